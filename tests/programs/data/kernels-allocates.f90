! An assignment in `kernels` allocates its array.
! EXPECT: 4 8
program p
  integer, allocatable :: a(:), b(:)
  allocate(b(4), source=1)
  !$acc kernels
  a = b + 1
  !$acc end kernels
  print '(i0,1x,i0)', size(a), sum(a)
end
