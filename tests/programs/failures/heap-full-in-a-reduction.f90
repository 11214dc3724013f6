! The lanes' copies of a large reduction overflow the heap, while the last gang waits for all results.
! EXPECT: 4000.0
! OR-ERROR: MELIOR_ACC_DEVICE_HEAP
program main
  implicit none
  real(8), allocatable :: bins(:)
  integer :: i
  allocate (bins(5000000))
  bins = 0
  !$acc parallel loop gang vector num_gangs(4) vector_length(32) reduction(+:bins)
  do i = 1, 4000
    bins(i) = bins(i) + 1
  end do
  print '(f0.1)', sum(bins)
end program
