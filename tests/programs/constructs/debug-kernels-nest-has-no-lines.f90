! The kernel of a loop in `kernels` has a line table.
! EXPECT: 5050
program p
  integer :: a(100), i
  !$acc kernels copyout(a)
  !$acc loop independent
  do i = 1, 100
    a(i) = i
  end do
  !$acc end kernels
  print '(i0)', sum(a)
end
