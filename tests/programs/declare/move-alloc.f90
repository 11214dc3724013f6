! A `declare` variable has a device copy after MOVE_ALLOC.
! EXPECT: 6
module m
  integer, allocatable :: a(:)
  !$acc declare create(a)
end
program p
  use m
  integer, allocatable :: t(:)
  integer :: s
  allocate(a(2))
  t = [1, 2, 3]
  call move_alloc(t, a)
  !$acc update device(a)
  !$acc serial copyout(s)
  s = sum(a)
  !$acc end serial
  print '(i0)', s
end
