! The loops of kernels.c: as `parallel loop`, as plain loops in `kernels`, and as array syntax.
module kernels
  use iso_c_binding
  implicit none
contains
  subroutine loop_saxpy(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    integer :: i
    !$acc parallel loop
    do i = 1, n
      y(i) = 2.5d0 * x(i) + y(i)
    end do
  end subroutine

  subroutine plain_saxpy(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    integer :: i
    !$acc kernels
    do i = 1, n
      y(i) = 2.5d0 * x(i) + y(i)
    end do
    !$acc end kernels
  end subroutine

  subroutine array_saxpy(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    !$acc kernels
    y = 2.5d0 * x + y
    !$acc end kernels
  end subroutine

  subroutine loop_dot(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    real(c_double) :: total
    integer :: i
    total = 0
    !$acc parallel loop reduction(+:total)
    do i = 1, n
      total = total + x(i) * y(i)
    end do
    y(1) = total
  end subroutine

  subroutine plain_dot(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    real(c_double) :: total
    integer :: i
    total = 0
    !$acc kernels
    do i = 1, n
      total = total + x(i) * y(i)
    end do
    !$acc end kernels
    y(1) = total
  end subroutine

  subroutine array_dot(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    real(c_double) :: total
    !$acc kernels
    total = dot_product(x, y)
    !$acc end kernels
    y(1) = total
  end subroutine

  subroutine loop_jacobi(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    real(c_double) :: change
    integer :: i, j
    change = 0
    !$acc parallel loop gang reduction(max:change)
    do j = 2, n - 1
      !$acc loop vector reduction(max:change)
      do i = 2, n - 1
        y(i, j) = (x(i, j - 1) + x(i, j + 1) + x(i - 1, j) + x(i + 1, j)) * 0.25d0
        change = max(change, abs(y(i, j) - x(i, j)))
      end do
    end do
    y(1, 1) = change
  end subroutine

  subroutine loop_collapsed(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    real(c_double) :: change
    integer :: i, j
    change = 0
    !$acc parallel loop collapse(2) reduction(max:change)
    do j = 2, n - 1
      do i = 2, n - 1
        y(i, j) = (x(i, j - 1) + x(i, j + 1) + x(i - 1, j) + x(i + 1, j)) * 0.25d0
        change = max(change, abs(y(i, j) - x(i, j)))
      end do
    end do
    y(1, 1) = change
  end subroutine

  subroutine plain_jacobi(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    real(c_double) :: change
    integer :: i, j
    change = 0
    !$acc kernels
    do j = 2, n - 1
      do i = 2, n - 1
        y(i, j) = (x(i, j - 1) + x(i, j + 1) + x(i - 1, j) + x(i + 1, j)) * 0.25d0
        change = max(change, abs(y(i, j) - x(i, j)))
      end do
    end do
    !$acc end kernels
    y(1, 1) = change
  end subroutine

  subroutine array_jacobi(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    real(c_double) :: change
    !$acc kernels
    y(2:n - 1, 2:n - 1) = (x(2:n - 1, :n - 2) + x(2:n - 1, 3:) &
                           + x(:n - 2, 2:n - 1) + x(3:, 2:n - 1)) * 0.25d0
    change = maxval(abs(y(2:n - 1, 2:n - 1) - x(2:n - 1, 2:n - 1)))
    !$acc end kernels
    y(1, 1) = change
  end subroutine

  subroutine loop_matmul(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    integer :: i, j, k
    !$acc parallel loop gang
    do j = 1, n
      do k = 1, n
        !$acc loop vector
        do i = 1, n
          y(i, j) = y(i, j) + x(k, j) * x(i, k)
        end do
      end do
    end do
  end subroutine

  subroutine plain_matmul(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    integer :: i, j, k
    !$acc kernels
    do j = 1, n
      do k = 1, n
        do i = 1, n
          y(i, j) = y(i, j) + x(k, j) * x(i, k)
        end do
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine array_matmul(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n, n), y(n, n)
    integer :: j, k
    !$acc kernels
    do j = 1, n
      do k = 1, n
        y(:, j) = y(:, j) + x(k, j) * x(:, k)
      end do
    end do
    !$acc end kernels
  end subroutine

  ! It is called with no iteration to run.
  subroutine loop_empty(n, x, y) bind(c)
    integer(c_int), value :: n
    real(c_double) :: x(n), y(n)
    integer :: i
    !$acc parallel loop
    do i = 1, n
      y(i) = 0
    end do
  end subroutine
end module
