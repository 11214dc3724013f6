! An inlined routine's automatic array ends with its call, in any kind of loop.
! SKIP: nvidia: it is too slow on the interpreter
! EXPECT: 3000
module steps
contains
  subroutine advance(a, n)
    !$acc routine gang
    integer :: n, a(n), w(n), i
    w = 1
    !$acc loop gang
    do i = 1, n
      a(i) = a(i) + w(i)
    end do
  end subroutine
end module
program p
  use steps
  implicit none
  integer :: a(2000), k, n
  a = 0
  n = 2000
  !$acc parallel num_gangs(1)
  k = 0
  do while (k < 3000)
    call advance(a, n)
    k = k + 1
  end do
  !$acc end parallel
  print '(i0)', a(1)
end program
