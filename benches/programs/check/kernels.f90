! Usage: jacobi|csr SIZE REPEATS. Prints the seconds, a checksum, and the peak memory in KiB.
module kernels
  implicit none
contains
  subroutine sweep(n, old, new, change)
    integer :: n, i, j
    real(8) :: old(n, n), new(n, n), change
    change = 0
    !$acc parallel loop collapse(2) reduction(max:change) present(old, new)
    do j = 2, n - 1
      do i = 2, n - 1
        new(i, j) = 0.25d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
  end subroutine

  subroutine multiply(rows, starts, columns, values, x, y)
    integer :: rows, starts(rows + 1), columns(starts(rows + 1) - 1), row, k
    real(8) :: values(starts(rows + 1) - 1), x(rows), y(rows), total
    !$acc parallel loop gang present(starts, columns, values, x, y) private(total)
    do row = 1, rows
      total = 0
      !$acc loop vector reduction(+:total)
      do k = starts(row), starts(row + 1) - 1
        total = total + values(k) * x(columns(k))
      end do
      y(row) = total
    end do
  end subroutine

  real(8) function now()
    integer(8) :: count, rate
    call system_clock(count, rate)
    now = real(count, 8) / rate
  end function

  subroutine jacobi(n, repeats)
    integer :: n, repeats, step
    real(8), allocatable :: a(:, :), b(:, :)
    real(8) :: change, start
    allocate (a(n, n), b(n, n))
    a = 1
    a(:, 1) = 100
    b = a
    !$acc data copy(a) copyin(b)
    start = now()
    do step = 1, repeats / 2
      call sweep(n, a, b, change)
      call sweep(n, b, a, change)
    end do
    print '(f12.6)', now() - start
    !$acc end data
    print '(es16.8)', change + sum(a)
  end subroutine

  subroutine csr(rows, repeats)
    integer, parameter :: per_row = 16
    integer :: rows, repeats, step, k
    integer, allocatable :: starts(:), columns(:)
    real(8), allocatable :: values(:), x(:), y(:)
    real(8) :: start
    allocate (starts(rows + 1), columns(per_row * rows), values(per_row * rows), x(rows), y(rows))
    do k = 1, rows + 1
      starts(k) = 1 + per_row * (k - 1)
    end do
    do k = 1, per_row * rows
      columns(k) = 1 + mod((k - 1) / per_row + 37 * mod(k - 1, per_row), rows)
    end do
    values = 0.5d0
    x = 2
    !$acc data copyin(starts, columns, values, x) copyout(y)
    start = now()
    do step = 1, repeats
      call multiply(rows, starts, columns, values, x, y)
    end do
    print '(f12.6)', now() - start
    !$acc end data
    print '(es16.8)', sum(y)
  end subroutine
end module

program main
  use kernels
  implicit none
  character(80) :: kernel, word
  integer :: size, repeats, unit
  call get_command_argument(1, kernel)
  call get_command_argument(2, word)
  read (word, *) size
  call get_command_argument(3, word)
  read (word, *) repeats
  if (kernel == 'jacobi') call jacobi(size, repeats)
  if (kernel == 'csr') call csr(size, repeats)
  open (newunit=unit, file='/proc/self/status', action='read')
  do while (word(1:6) /= 'VmHWM:')
    read (unit, '(a)') word
  end do
  print '(a)', trim(word(7:))
end program
