! An assignment that allocates, and that only the device knows will run, is never silently lost.
! OR-ERROR: would allocate its variable anew
! EXPECT: 400
program p
  integer, allocatable :: a(:), b(:)
  allocate(b(200), source=1)
  !$acc kernels
  if (b(1) > 0) a = b + 1
  !$acc end kernels
  print '(i0)', sum(a)
end
