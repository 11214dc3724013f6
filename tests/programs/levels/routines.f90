! Routines of each level, atomics, tiles, `kernels`, and a large array that no gang writes.
! EXPECT: T T T T T
module levels
  implicit none
contains
  pure integer function twice(x)
    !$acc routine seq
    integer, intent(in) :: x
    twice = 2 * x
  end function

  subroutine add_to_column(column, amount, total)
    !$acc routine vector
    integer :: column(:), amount, total, k
    total = 0
    !$acc loop vector reduction(+:total)
    do k = 1, size(column)
      column(k) = column(k) + twice(amount)
      total = total + column(k)
    end do
  end subroutine

  subroutine add_to_all(grid)
    !$acc routine gang
    integer :: grid(:, :), j, total
    !$acc loop gang private(total)
    do j = 1, size(grid, 2)
      call add_to_column(grid(:, j), j, total)
    end do
  end subroutine
end module

program routines
  use levels
  implicit none
  integer, parameter :: l = 45, n = 301
  integer :: grid(l, n), other(l, n), sums(n), table(100000), bins(5), i, j, total
  real :: weight
  real(8) :: most
  logical :: ok(5)

  grid = 1
  !$acc parallel loop gang private(total)
  do j = 1, n
    call add_to_column(grid(:, j), j, total)
    sums(j) = total
  end do
  !$acc parallel num_gangs(7)
  call add_to_all(grid)
  !$acc end parallel
  ok(1) = all(sums == [(l * (1 + 2 * j), j=1, n)]) .and. all(grid(l, :) == [(1 + 4 * j, j=1, n)])

  bins = 0; weight = 0; most = 0
  !$acc parallel loop tile(8, 4) copy(weight, most)
  do j = 1, n
    do i = 1, l
      !$acc atomic
      bins(mod(i, 5) + 1) = bins(mod(i, 5) + 1) + 1
      !$acc atomic
      weight = weight + 0.5
      !$acc atomic
      most = max(most, i * j * 1d0)
    end do
  end do
  ok(2) = all(bins == 9 * n) .and. weight == 0.5 * l * n .and. most == l * n

  total = 0
  !$acc kernels
  !$acc loop independent collapse(2)
  do j = 1, n
    do i = 1, l
      other(i, j) = i + j
    end do
  end do
  other(1, 1) = 100
  !$acc loop independent reduction(+:total)
  do j = 1, n
    sums(j) = other(1, n + 1 - j)
    total = total + sums(j)
  end do
  !$acc end kernels
  ok(3) = sums(n) == 100 .and. sums(1) == n + 1 .and. total == sum(sums)

  table = [(i, i=1, size(table))]
  !$acc parallel loop firstprivate(table)
  do j = n, 1, -3
    sums(j) = table(300 * j)
  end do
  ok(4) = all(sums(1::3) == [(300 * j, j=1, n, 3)])

  !$acc parallel loop
  do j = 1, n
    grid(:, j) = other(l:1:-1, j) * 2
    grid(:, j) = grid(l:1:-1, j)
  end do
  ok(5) = all(grid == 2 * other)
  print '(*(l1, :, 1x))', ok
end program
