subroutine proved(a, b, n, total)
  real :: a(n, n), b(n, n), total, t
  !$acc kernels
  do j = 1, n
    do i = 1, n
      t = 2 * b(i, j)
      a(i, j) = t
      total = total + t
    end do
  end do
  !$acc end kernels
end subroutine

subroutine dependent(a, n)
  real :: a(n)
  !$acc kernels loop gang
  do i = 2, n
    a(i) = a(i - 1)
  end do
end subroutine

subroutine waiting(a, b, n, x)
  real :: a(n), b(n), x
  !$acc parallel default(present)
  b(1) = x
  !$acc loop
  do i = 1, n
    a(i) = b(i)
  end do
  !$acc end parallel
end subroutine

subroutine nested(a, n, top)
  real :: a(n, n), top
  !$acc parallel loop gang reduction(max:top) copyin(a)
  do j = 1, n
    !$acc loop seq
    do i = 1, n
      top = max(top, a(i, j))
    end do
  end do
end subroutine

subroutine in_routine(a, n)
  !$acc routine gang
  real :: a(n)
  !$acc loop gang
  do i = 1, n
    a(i) = 0
  end do
end subroutine
