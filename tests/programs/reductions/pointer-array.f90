! Iterations share the data of a reduction's copy of a pointer, so they depend on each other.
! EXPECT: 2000 2000
program p
  implicit none
  real, pointer :: totals(:)
  real :: x(1000)
  integer :: bin(1000), i
  allocate(totals(2))
  totals = 0
  x = 4
  bin(:500) = 1
  bin(501:) = 2
  !$acc parallel loop reduction(+:totals)
  do i = 1, 1000
    totals(bin(i)) = totals(bin(i)) + x(i) / sqrt(x(i)) + sqrt(4 * x(i)) / (x(i) - 2) / (x(i) - 3)
  end do
  print '(*(i0,:," "))', nint(totals)
end program
