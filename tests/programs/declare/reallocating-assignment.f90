! The device copy of a `declare` variable follows an assignment that allocates it anew.
! EXPECT: 2 3
module m
  integer, allocatable :: a(:)
  !$acc declare create(a)
contains
  subroutine look(n, s)
    !$acc routine seq
    integer :: n, s
    n = size(a); s = sum(a)
  end subroutine
end
program p
  use m
  integer :: n, s
  allocate(a(3), source=100)
  !$acc update device(a)
  a = [1, 2]
  !$acc update device(a)
  !$acc serial copyout(n, s)
  call look(n, s)
  !$acc end serial
  print '(i0,1x,i0)', n, s
end
