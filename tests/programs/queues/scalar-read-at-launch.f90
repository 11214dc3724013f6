! A queued kernel gets the value that a scalar with no clause has at the launch, and does not copy it back.
! EXPECT: 21000 21
program p
  implicit none
  integer :: a(100, 20), k, i
  a = 0
  !$acc data copy(a)
  do k = 1, 20
    !$acc kernels async(1)
    do i = 1, 100
      a(i, k) = k
    end do
    !$acc end kernels
  end do
  !$acc wait
  !$acc end data
  print '(i0," ",i0)', sum(a), k
end program
