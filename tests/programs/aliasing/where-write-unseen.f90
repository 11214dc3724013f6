! The second loop reads what a WHERE in the first wrote.
! EXPECT: 1000
program p
  integer :: a(1000), i
  logical :: m(1000)
  a = 7; m = .true.
  !$acc parallel copy(a) copyin(m)
  where (m) a = 0
  !$acc loop
  do i = 1, 1000
    a(i) = a(i) + 1
  end do
  !$acc end parallel
  print '(i0)', sum(a)
end
