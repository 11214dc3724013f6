! The product of the gang counts does not wrap.
! EXPECT: 100
program p
  integer :: i, a(100), n
  a = 0; n = 4194304
  !$acc parallel loop gang num_gangs(n,n,n) copy(a)
  do i = 1, 100
    a(i) = 1
  end do
  print '(i0)', sum(a)
end
