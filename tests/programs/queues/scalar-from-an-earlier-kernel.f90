! A scalar with no clause passes from one queued kernel to the next, and then to the host.
! EXPECT: 500500 500500000
program p
  implicit none
  integer :: a(1000), s, i
  a = [(i, i = 1, 1000)]
  s = 0
  !$acc data copy(a)
  !$acc kernels async(1)
  s = sum(a)
  !$acc end kernels
  !$acc wait(1) async(2)
  !$acc kernels async(2)
  a = s
  !$acc end kernels
  !$acc wait
  !$acc end data
  print '(i0,1x,i0)', s, sum(a)
end
