! A DO variable in `kernels` has its final value after its loop, and reaches the host only by a clause.
! EXPECT: 11 42
! EXPECT: 11
program p
  integer :: i, k, a(10)
  i = 42
  !$acc kernels
  do i = 1, 10
    a(i) = i
  end do
  k = i
  !$acc end kernels
  print '(i0,1x,i0)', k, i
  !$acc kernels copy(i)
  do i = 1, 10
    a(i) = i
  end do
  !$acc end kernels
  print '(i0)', i
end program
