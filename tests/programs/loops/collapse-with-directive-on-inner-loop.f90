! Flang writes an empty body when `!dir$` precedes the inner loop. `acc-build` mends that, and
! `acc-opt` refuses it.
! EXPECT: 30
! OR-ERROR: this collapsed nest has no body
program p
  implicit none
  integer :: i, j, visits
  visits = 0
  !$acc parallel loop collapse(2) reduction(+:visits)
  do j = 1, 6
    !dir$ ivdep
    do i = 1, 5
      visits = visits + 1
    end do
  end do
  print '(i0)', visits
end program
