! `collapse` is for another device, so the inner loop is sequential.
! SKIP: nvidia: the clause applies there, and makes a race
! EXPECT: 2000000
program p
  implicit none
  integer, parameter :: n = 2000000
  integer :: a(0:n, 1), i, j
  a = 0
  !$acc parallel loop gang device_type(nvidia) collapse(2)
  do j = 1, 1
    do i = 1, n
      a(i, j) = a(i - 1, j) + 1
    end do
  end do
  print '(i0)', a(n, 1)
end program
