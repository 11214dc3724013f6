! A queued kernel does not copy back a scalar that the host assigns before it next reads it.
! SKIP: stock: Flang alone refuses a DO with an EXIT in `kernels`
! EXPECT: 625 7
program p
  implicit none
  integer :: a(100), i, j
  a = 0
  j = -1
  !$acc data copy(a)
  !$acc kernels async(1)
  do i = 1, 100
    do j = 1, 1000
      if (j * j > i) exit
      a(i) = j
    end do
  end do
  !$acc end kernels
  j = 7
  !$acc wait
  !$acc end data
  print '(i0," ",i0)', sum(a), j
end program
