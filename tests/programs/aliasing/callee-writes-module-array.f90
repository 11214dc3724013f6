! The second loop reads a module array that a callee of the first wrote.
! EXPECT: 1000
module m
  integer :: a(1000)
  !$acc declare create(a)
contains
  subroutine put(i)
    !$acc routine seq
    integer, value :: i
    a(i) = 1
  end
end
program p
  use m
  integer :: b(1000), i
  a = 0
  !$acc update device(a)
  !$acc parallel copyout(b)
  !$acc loop vector
  do i = 1, 1000
    call put(i)
  end do
  !$acc loop vector
  do i = 1, 1000
    b(i) = a(1001-i)
  end do
  !$acc end parallel
  print '(i0)', sum(b)
end
