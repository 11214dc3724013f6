! Work arrays come from a pool through Cray pointers: in a routine, in a loop, and from the host.
module pools
  implicit none
contains
  subroutine column(n, x, top)
    !$acc routine vector
    integer :: n, i
    real(8) :: x(n), t(n), s(0:1, n)
    integer(8) :: top
    pointer (address, t), (second, s)
    address = top
    second = top + 8 * n
    !$acc loop vector
    do i = 1, n
      t(i) = 2 * x(i)
      s(1, i) = i
    end do
    !$acc loop vector
    do i = 1, n
      x(i) = t(i) + t(n + 1 - i) * s(1, i)
    end do
  end subroutine
  subroutine views(x, n)
    integer :: n, b, i
    real(8) :: x(n, 6), row(n), flat(6 * n), open(*)
    pointer (at, row), (whole, flat), (start, open)
    !$acc parallel loop gang private(at) copy(x)
    do b = 1, 6
      at = loc(x(1, b))
      !$acc loop vector
      do i = 1, n
        row(i) = row(i) + b
      end do
    end do
    whole = loc(x)
    !$acc parallel loop
    do i = 1, 6 * n
      flat(i) = flat(i) + 1
    end do
    !$acc data copy(flat)
    start = loc(x(1, 2))
    !$acc kernels
    flat(1:n) = 0
    open(3) = 1000
    !$acc end kernels
    !$acc end data
  end subroutine
end module
program main
  use pools
  implicit none
  real(8) :: x(50, 6)
  real(8), allocatable :: pool(:, :)
  integer(8) :: top
  integer :: b, i
  allocate(pool(150, 6))
  x = reshape([(i, i = 1, 300)], [50, 6])
  !$acc parallel loop gang create(pool) copy(x) private(top)
  do b = 1, 6
    top = loc(pool(1, b))
    call column(50, x(:, b), top)
  end do
  print '(i0)', nint(sum(x))
  call views(x, 50)
  print '(i0)', nint(sum(x))
end program
