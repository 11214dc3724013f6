! The variable of a DO with a `loop` directive is private.
! EXPECT: 42 42 42 42
program p
  implicit none
  integer :: a(10), i, j, k, l
  i = 42; j = 42; k = 42; l = 42
  !$acc kernels
  !$acc loop
  do i = 1, 10
    a(i) = i
  end do
  !$acc loop gang
  do j = 1, 10
    a(j) = j
  end do
  !$acc loop independent
  do k = 1, 10
    a(k) = k
  end do
  !$acc end kernels
  !$acc kernels loop
  do l = 1, 10
    a(l) = l
  end do
  print '(*(i0,:,1x))', i, j, k, l
end program
