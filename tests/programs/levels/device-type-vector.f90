! A clause for another type of device does not apply.
! SKIP: stock: MLIR cannot parse its own short form of the clause
! EXPECT: 55
program p
  implicit none
  integer :: i, s
  s = 0
  !$acc parallel loop reduction(+:s) device_type(nvidia) vector
  do i = 1, 10
    s = s + i
  end do
  print '(i0)', s
end program
