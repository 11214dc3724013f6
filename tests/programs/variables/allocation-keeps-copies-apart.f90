! The host runs an assignment that allocates on the device's data, and keeps its own.
! SKIP: host: it needs separate memory
! EXPECT: 8 8 8 8
! EXPECT: 7 7 7
program main
  implicit none
  integer, allocatable :: a(:)
  integer :: b(3)
  b = 1
  !$acc data copyin(b)
  b = 7
  !$acc kernels
  b = b + 1 ! FINDING: stale-on-device
  !$acc end kernels
  !$acc serial
  a = [b, b(1)] * 4
  b = 0
  !$acc end serial
  !$acc end data
  print '(*(i0,:,1x))', a
  print '(*(i0,:,1x))', b
end program
