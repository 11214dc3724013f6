! A scalar may lie in an array of the same construct, whichever is used first.
! EXPECT: 15150
program p
  implicit none
  integer :: x(100), y(100), i
  x = [(i, i = 1, 100)]
  call times(y, x(3), x, 100)
  print '(i0)', sum(y)
contains
  subroutine times(y, factor, x, n)
    integer, intent(in) :: n, factor, x(n)
    integer, intent(out) :: y(n)
    integer :: i
    !$acc kernels
    do i = 1, n
      y(i) = factor * x(i)
    end do
    !$acc end kernels
  end subroutine
end program
