! Flang collapses the inner loop and also writes it again.
! EXPECT: 30
program p
  implicit none
  integer :: i, j, visits
  visits = 0
  !$acc parallel loop collapse(force:2) reduction(+:visits)
  do j = 1, 6
    do i = 1, 5
      visits = visits + 1
    end do
  end do
  print '(i0)', visits
end program
