! Assignments in `kernels` give their arrays Fortran's shapes and bounds, each from those before it.
! EXPECT: 1 4 8 | 1 4 24 | -1 2 4 | 1 3 3
! EXPECT: 1 6 12 | 1 6 36 | -1 4 6 | 1 3 3
program p
  implicit none
  integer, allocatable :: a(:), b(:), c(:), d(:), e(:)
  integer :: n, k
  n = 3
  allocate(c(9))
  do k = 2, 4, 2
    allocate(b(-1:k), source=1)
    !$acc kernels copyout(d)
    a = b + 1
    c = 3 * a
    d = b
    e = b(1 - n + 1:n - 2)
    !$acc end kernels
    print '(3(3(i0,1x),"| "),2(i0,1x),i0)', lbound(a), ubound(a), sum(a), lbound(c), ubound(c), sum(c), &
      lbound(d), ubound(d), sum(d), lbound(e), ubound(e), sum(e)
    deallocate(b)
  end do
end
