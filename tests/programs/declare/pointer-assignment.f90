! The device's copy of a `declare` pointer follows a pointer assignment on the host.
! EXPECT: 7
module m
  integer, target :: a(4)
  integer, pointer :: q(:)
  !$acc declare create(a, q)
contains
  integer function first()
    !$acc routine seq
    first = q(1)
  end function
end
program p
  use m
  integer :: r
  a = 7
  !$acc update device(a)
  q => a
  !$acc serial copyout(r)
  r = first()
  !$acc end serial
  print '(i0)', r
end
