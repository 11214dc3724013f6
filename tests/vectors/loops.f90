! One loop to a procedure, so that each has a function of its own in the optimized code.
subroutine total(n, x, y, s)
  real :: x(n), y(n), s
  !$acc parallel loop reduction(+:s)
  do i = 1, n
    s = s + x(i) * y(i)
  end do
end subroutine

subroutine largest(n, x, s)
  real :: x(n), s
  !$acc parallel loop reduction(max:s)
  do i = 1, n
    s = max(s, abs(x(i)))
  end do
end subroutine

! LLVM could neither prove these iterations independent, nor test it.
subroutine shifted(n, x, from)
  real :: x(2 * n), t
  integer :: from(n)
  !$acc parallel loop vector private(t)
  do i = 1, n
    t = sqrt(x(from(i)) / 4)
    x(i) = sqrt(t / 2)
  end do
end subroutine

! Each iteration's `t` is the same memory, which stays out of registers.
subroutine scratch(n, x, from)
  real :: x(n), t(0:7)
  integer :: from(n)
  !$acc parallel loop vector private(t)
  do i = 1, n
    t(iand(from(i), 7)) = x(i)
    x(i) = sqrt(t(iand(3 * from(i), 7)) / 4) / 2
  end do
end subroutine

! So it is for a gang's own array, when the loop does not say `vector`.
subroutine of_gang(n, x, from)
  real :: x(n), t(0:7)
  integer :: from(n)
  !$acc parallel private(t)
  !$acc loop gang
  do i = 1, n
    t(iand(from(i), 7)) = x(i)
    x(i) = sqrt(t(iand(3 * from(i), 7)) / 4) / 2
  end do
  !$acc end parallel
end subroutine

subroutine histogram(n, h, from)
  real :: h(0:7)
  integer :: from(n)
  !$acc parallel loop vector reduction(+:h)
  do i = 1, n
    h(iand(from(i), 7)) = h(iand(from(i), 7)) + sqrt(real(from(i)) / 4) / 2
  end do
end subroutine

subroutine in_order(n, x, s)
  real :: x(n), s
  !$acc parallel loop seq reduction(+:s)
  do i = 1, n
    s = s + x(i)
  end do
end subroutine

subroutine smallest(n, x, s)
  real :: x(n), s
  !$acc parallel loop reduction(min:s)
  do i = 1, n
    if (x(i) < s) s = x(i)
  end do
end subroutine

subroutine positives(n, x, s)
  real :: x(n), s
  !$acc parallel loop reduction(+:s)
  do i = 1, n
    if (x(i) > 0) s = s + x(i)
  end do
end subroutine

! The largest so far decides more than the next largest.
subroutine records(n, x, s, count)
  real :: x(n), s
  integer :: count
  !$acc parallel loop num_gangs(1) reduction(max:s) reduction(+:count)
  do i = 1, n
    if (x(i) > s) then
      s = x(i)
      count = count + 1
    end if
  end do
end subroutine

module descriptors
contains
  subroutine strided(x, y)
    real :: x(:, :)
    real, pointer :: y(:)
    !$acc parallel loop collapse(2)
    do j = 1, size(x, 2)
      do i = 1, size(x, 1)
        x(i, j) = x(i, j) * y(i)
      end do
    end do
  end subroutine

  ! Neither descriptor may be read ahead of the loop.
  subroutine maybe(n, x, y, z)
    real :: x(:)
    real, optional :: y(:), z(:)
    !$acc parallel loop
    do i = 1, size(x)
      if (present(y)) x(i) = y(i)
    end do
    !$acc parallel loop
    do i = 1, n
      x(i) = z(i)
    end do
  end subroutine
end module

subroutine largest_last(n, x, s)
  real :: x(n), s
  !$acc parallel loop reduction(max:s)
  do i = 1, n
    s = max(abs(x(i)), s)
  end do
end subroutine

! LLVM keeps `x(i)` for the next iteration, across the store.
subroutine relaxed(n, x, y, s)
  real :: x(n), y(n), s
  !$acc kernels
  y(2:n - 1) = (x(:n - 2) + x(3:)) / 2
  s = maxval(abs(y(2:n - 1) - x(2:n - 1)))
  !$acc end kernels
end subroutine
