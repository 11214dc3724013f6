! A reduction of one element leaves its neighbours in the original.
! EXPECT: 100
program p
  integer :: a(10,10), i, j
  a = 1
  !$acc parallel loop gang copy(a)
  do j = 1, 10
    !$acc loop vector reduction(+:a(1,j))
    do i = 2, 10
      a(1,j) = a(1,j) + a(i,j)
    end do
  end do
  print '(i0)', sum(a(1,:))
end
