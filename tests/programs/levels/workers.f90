! Workers and their lanes. A sum that each iteration sets to 1 counts the threads that had work.
! SKIP: host check: it counts a GPU's threads
! EXPECT: 64 96 128 8 32 64 T T T T T T
module parts
  implicit none
contains
  integer function lanes_used(n) result(used)
    !$acc routine vector
    integer :: n, i
    used = 0
    !$acc loop vector reduction(+:used)
    do i = 1, n
      used = 1
    end do
  end function

  subroutine count_in_gangs(counts)
    !$acc routine gang
    integer :: counts(:), j
    !$acc loop gang
    do j = 1, size(counts)
      counts(j) = lanes_used(100)
    end do
  end subroutine
end module

program workers
  use parts
  implicit none
  integer, parameter :: l = 45, m = 11, n = 7
  integer :: counts(6), used, i, j, k, part, total, visits(m, n), sums(m, n), totals(n), grid(l, m, n), row(l)
  integer(2) :: small
  logical :: ok(6), flags(5), seen(l)

  used = 0
  !$acc parallel loop gang num_gangs(2) num_workers(4) vector_length(8) reduction(+:used)
  do k = 1, n
    !$acc loop worker
    do j = 1, m
      !$acc loop vector
      do i = 1, l
        used = 1
      end do
    end do
  end do
  counts(1) = used

  used = 0
  !$acc parallel loop gang worker num_gangs(3) num_workers(2) vector_length(16) reduction(+:used)
  do j = 1, m
    !$acc loop vector
    do i = 1, l
      used = 1
    end do
  end do
  counts(2) = used

  ! A gang has a thread for each point of a tile.
  used = 0
  !$acc parallel loop tile(16, 4) num_gangs(2) reduction(+:used)
  do j = 1, 10
    do i = 1, 16
      used = 1
    end do
  end do
  counts(3) = used

  !$acc parallel num_gangs(3) vector_length(8)
  call count_in_gangs(totals)
  !$acc end parallel
  counts(4) = minval(totals)

  !$acc parallel loop gang vector_length(32)
  do k = 1, n
    totals(k) = lanes_used(l)
  end do
  counts(5) = minval(totals)

  ! A tile that is wider than the nest leaves threads idle, where `collapse` would not.
  used = 0
  !$acc parallel loop tile(32, 4) num_gangs(1) reduction(+:used)
  do j = 1, 20
    do i = 1, 16
      used = 1
    end do
  end do
  counts(6) = used

  visits = 0
  !$acc parallel loop gang num_workers(4) vector_length(8) private(total)
  do k = 1, n
    total = 0
    !$acc loop worker private(part) reduction(+:total)
    do j = 1, m
      !$acc loop vector
      do i = 1, l
        grid(i, j, k) = i * j + k
      end do
      visits(j, k) = visits(j, k) + 1
      part = visits(j, k)
      !$acc loop vector reduction(+:part)
      do i = 1, l
        part = part + grid(l + 1 - i, j, k)
      end do
      sums(j, k) = part
      total = total + part
    end do
    totals(k) = total
  end do
  ok(1) = all(visits == 1) .and. all(sums == 1 + sum(grid, 1)) .and. all(totals == sum(sums, 1))
  ok(2) = all(grid(l, m, :) == [(l * m + k, k=1, n)])

  ! These leave a gang one worker: an array for each, and a barrier that only some would reach.
  !$acc parallel loop gang worker num_workers(4) private(row)
  do j = 1, m
    !$acc loop vector
    do i = 1, l
      row(i) = i * j
    end do
    sums(j, 1) = row(1) + row(l)
  end do
  !$acc parallel loop gang worker num_workers(4) private(part)
  do j = 1, m
    part = 0
    if (mod(j, 3) == 0) then
      !$acc loop vector reduction(+:part)
      do i = 1, l
        part = part + j
      end do
    end if
    sums(j, 2) = part
  end do
  ok(3) = all(sums(:, 1) == [((l + 1) * j, j=1, m)]) .and. all(sums(:, 2) == [(merge(l * j, 0, mod(j, 3) == 0), j=1, m)])

  grid = 0
  !$acc parallel loop tile(*, 3, 2)
  do k = n, 1, -1
    do j = 1, m
      do i = 1, l
        grid(i, j, k) = grid(i, j, k) + i + j * k
      end do
    end do
  end do
  ok(4) = all(grid == reshape([(((i + j * k, i=1, l), j=1, m), k=1, n)], shape(grid)))

  !$acc parallel loop
  do small = 1, l
    row(small) = small * 1000
  end do
  ok(5) = all(row == [(i * 1000, i=1, l)])

  flags = .false.
  !$acc parallel loop
  do i = 1, l
    !$acc atomic capture
    seen(i) = flags(mod(i, 5) + 1)
    flags(mod(i, 5) + 1) = flags(mod(i, 5) + 1) .neqv. .true.
    !$acc end atomic
  end do
  ok(6) = all(flags) .and. count(seen) == 5 * 4
  print '(6(i0, 1x), *(l1, :, 1x))', counts, ok
end program
