! An atomic changes the subscript of a loop's reduction variable.
! EXPECT: 0
! EXPECT: 0
! EXPECT: 100
! EXPECT: 0
program p
  integer :: a(4), i, k
  a = 0; k = 1
  !$acc parallel copy(a)
  !$acc atomic write
  k = 3
  !$acc loop gang reduction(+:a(k))
  do i = 1, 100
    a(k) = a(k) + 1
  end do
  !$acc end parallel
  print '(i0)', a
end
