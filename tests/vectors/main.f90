program main
  use descriptors
  use ieee_arithmetic
  integer, parameter :: n = 1003
  real :: x(2 * n), y(n), h(0:7), s
  real, target :: grid(40, 3), factors(80)
  real, pointer :: p(:)
  integer :: from(n), i, count

  x = [(mod(i, 7), i = 1, 2 * n)]
  y = 2
  s = 1
  call total(n, x, y, s)
  if (s /= 1 + 2 * sum(x(:n))) stop 1

  ! A NaN loses to a number, wherever it is.
  x(500) = -77
  x(1:n:8) = ieee_value(s, ieee_quiet_nan)
  x(501:) = ieee_value(s, ieee_quiet_nan)
  s = 0
  call largest(n, x, s)
  if (s /= 77) stop 2
  call smallest(n, x, s)
  if (s /= -77) stop 7
  x = [(mod(i, 7) - 3, i = 1, 2 * n)]
  s = 0
  call positives(n, x, s)
  if (s /= sum(x(:n), x(:n) > 0)) stop 8
  s = -9
  count = 0
  call records(n, x, s, count)
  if (s /= 3 .or. count /= 6) stop 9

  grid = 1
  factors = [(i, i = 1, 80)]
  p => factors
  call maybe(0, factors)
  call strided(grid, p)
  p => factors(::2)
  call strided(grid(::2, :), p)
  if (any(grid(:4, 3) /= [1, 2, 9, 4]) .or. sum(grid) /= 3 * (420 + 10660)) stop 10

  x = [(16.0 * mod(i, 9)**4, i = 1, 2 * n)]
  from = [(2 * n + 1 - i, i = 1, n)]
  call shifted(n, x, from)
  if (any(x(:n) /= mod(from, 9))) stop 3

  from = 16
  x = [(16.0 * mod(i, 9)**2, i = 1, 2 * n)]
  call scratch(n, x, from)
  call of_gang(n, x(n + 1:), from)
  if (any(x /= [(mod(i, 9), i = 1, 2 * n)])) stop 4

  h = 0
  call histogram(n, h, from)
  if (h(0) /= n) stop 5

  ! In order, each 1 is rounded away.
  x = 1
  x(1) = 2.0**24
  s = 0
  call in_order(n, x, s)
  if (s /= x(1)) stop 6
  print '(a)', 'done'
end program
