! A plain DO that one gang runs in order sees all of the reduction's copy in each iteration.
! EXPECT: 1048575
program p
  implicit none
  real :: digits(20), s
  integer :: i
  digits = 1
  s = 0
  !$acc parallel num_gangs(1) reduction(+:s)
  do i = 1, 20
    if (digits(i) > 0) s = 2 * s + digits(i)
  end do
  !$acc end parallel
  print '(i0)', nint(s)
end program
