! A DO variable's final value is computed without overflow.
! EXPECT: 2100000000
program p
  integer :: k, r(1)
  !$acc serial copyout(r)
  do k = -2000000000, 2000000000, 100000000
  end do
  r(1) = k
  !$acc end serial
  print '(i0)', r
end
