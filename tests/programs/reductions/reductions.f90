! Each operator, and each kind of variable, across threads and gangs.
! EXPECT: T T T T T T T
program reductions
  implicit none
  integer, parameter :: n = 10007
  integer :: v(n), i, j, round, total, least, both, either, odd, bins(7), rows(13), part(3)
  integer(1) :: small
  integer(8) :: product
  integer(8), allocatable :: wide(:)
  real :: sums(3), x, greatest
  complex(8) :: z
  logical :: every, some, same, differ, ok(7)

  v = [(mod(i * 7919, 1013) + 1024, i=1, n)]
  total = 5; least = huge(1); both = -1; either = 0; odd = 0; product = 3; greatest = -1; small = 0
  every = .true.; some = .false.; same = .true.; differ = .false.; z = (1, 1)
  !$acc parallel loop reduction(+:total, z) reduction(min:least) reduction(max:greatest, small) &
  !$acc reduction(iand:both) reduction(ior:either) reduction(ieor:odd) reduction(*:product) &
  !$acc reduction(.and.:every) reduction(.or.:some) reduction(.eqv.:same) reduction(.neqv.:differ)
  do i = 1, n
    total = total + v(i)
    z = z + cmplx(v(i), -i, 8)
    least = min(least, v(i))
    greatest = max(greatest, real(v(i)))
    small = max(small, int(mod(i, 100), 1))
    both = iand(both, v(i))
    either = ior(either, v(i))
    odd = ieor(odd, v(i))
    if (mod(i, 500) == 0) product = product * 2
    every = every .and. i /= 9000
    some = some .or. i == 9001
    same = same .eqv. i > 3
    differ = differ .neqv. i > 4
  end do
  ok(1) = total == 5 + sum(v) .and. least == minval(v) .and. greatest == maxval(v) .and. small == 99 &
          .and. z == cmplx(1 + sum(v), 1 - n * (n + 1) / 2, 8) .and. product == 3 * 2**20
  ok(2) = both == iall(v) .and. either == iany(v) .and. odd == iparity(v) &
          .and. .not. every .and. some .and. .not. same .and. differ

  bins = 1
  !$acc parallel loop reduction(+:bins)
  do i = 1, n
    bins(mod(v(i), 7) + 1) = bins(mod(v(i), 7) + 1) + 1
  end do
  ok(3) = all(bins == [(1 + count(mod(v, 7) == j), j=0, 6)])

  allocate (wide(0:99))
  wide = -1
  !$acc parallel loop reduction(+:wide(10:59))
  do i = 1, n
    wide(10 + mod(i, 50)) = wide(10 + mod(i, 50)) + i
  end do
  ok(4) = all(wide(:9) == -1) .and. all(wide(60:) == -1) .and. sum(wide) == n * (n + 1) / 2 - 100 &
          .and. wide(10) == 50 * 200 * 201 / 2 - 1

  !$acc parallel loop gang private(part)
  do j = 1, 13
    part = j
    !$acc loop vector reduction(+:part)
    do i = 1, 77 * j
      part(mod(i, 3) + 1) = part(mod(i, 3) + 1) + 1
    end do
    rows(j) = part(1) + part(2) + part(3)
  end do
  ok(5) = all(rows == [(80 * j, j=1, 13)])

  rows = 1
  !$acc parallel loop gang
  do j = 1, 13
    !$acc loop vector reduction(+:rows(j))
    do i = 1, 77
      rows(j) = rows(j) + j
    end do
  end do
  ok(6) = all(rows == [(1 + 77 * j, j=1, 13)])

  do round = 1, 3
    x = 0
    !$acc parallel loop reduction(+:x)
    do i = 1, n
      x = x + 1.0 / v(i)
    end do
    sums(round) = x
  end do
  ok(7) = all(sums == x) .and. abs(x - sum(1d0 / v)) < 1e-4
  print '(*(l1, :, 1x))', ok
end program
