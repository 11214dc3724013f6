! EXPECT: 100
program p
  integer :: a(100), i
  !$acc kernels loop gang vector copyout(a)
  do i = 1, 100 ! divided
    a(i) = 1
  end do
  print '(i0)', sum(a)
end
