! A loop over the second dimension of gangs is divided along that one alone.
! EXPECT: 216
program p
  integer :: i, j, t(8), b(8,6)
  b = 0
  !$acc parallel num_gangs(1,3) copy(b) private(t)
  !$acc loop gang(dim:1)
  do i = 1, 8
    t(i) = i
  end do
  !$acc loop gang(dim:2)
  do j = 1, 6
    b(:,j) = t
  end do
  !$acc end parallel
  print '(i0)', sum(b)
end
