! Prints the seconds that the sweeps take, then a checksum.
program jacobi
  implicit none
  integer, parameter :: n = 256, sweeps = 2000
  real(8), allocatable :: a(:, :), b(:, :)
  real(8) :: change
  integer(8) :: start, finish, rate
  integer :: step

  allocate (a(n, n), b(n, n))
  a = 0
  a(:, 1) = 100
  b = a
  call system_clock(start, rate)
  do step = 1, sweeps / 2
    call sweep(n, a, b, change)
    call sweep(n, b, a, change)
  end do
  call system_clock(finish)
  print '(f12.6)', real(finish - start, 8) / rate
  print '(2f16.6)', change, sum(a)

contains

  subroutine sweep(n, old, new, change)
    integer, intent(in) :: n
    real(8), intent(in) :: old(n, n)
    real(8), intent(inout) :: new(n, n)
    real(8), intent(out) :: change
    integer :: i, j

    change = 0
    !$acc parallel loop collapse(2) reduction(max:change) copyin(old) copy(new)
    do j = 2, n - 1
      do i = 2, n - 1
        new(i, j) = 0.25d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
  end subroutine
end program
