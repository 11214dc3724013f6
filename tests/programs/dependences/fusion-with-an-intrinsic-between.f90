! An intrinsic that reads what an assignment writes stays after it.
! EXPECT: 1100
program p
  implicit none
  integer :: i, x(10), y(10), s
  x = [(i, i = 1, 10)]
  y = 0
  !$acc kernels
  y = 2 * x
  s = sum(y * maxloc(abs(y), 1))
  !$acc end kernels
  print '(i0)', s
end program
