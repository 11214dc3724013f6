! A kernel that leaves its section stops, and the message has the user's name for the variable.
! SKIP: host opencl nvidia: only `check` knows where a section ends
! ERROR: past-the-section.f90:12
! ERROR: of `heights` reaching
program past_the_section
  implicit none
  real :: heights(8)
  integer :: i
  heights = 0
  !$acc parallel loop copy(heights(1:4))
  do i = 1, 8
    heights(i) = 1
  end do
end program
