! Routines of Flang's library that have a state are called in order.
! SKIP: opencl nvidia: a GPU refuses these routines
! THREADED: 0
! EXPECT: T
program state
  integer :: a(3000), b(3000), i
  real :: x
  x = rand(7)
  do i = 1, 3000
    b(i) = irand(0)
  end do
  x = rand(7)
  !$acc kernels
  do i = 1, 3000
    a(i) = irand(0)
  end do
  !$acc end kernels
  print '(l1)', all(a == b)
end program
