! Code between loops has its effects once for each gang, and each loop sees what the last wrote.
! EXPECT: T T T T T T
program between_loops
  implicit none
  integer, parameter :: n = 37, l = 71
  integer :: visits(n), sums(n), row(l), grid(l, n), want(l), ring(l), next(l)
  integer :: i, j, k, part, total, last, tickets(n), counter, mine, m
  integer, allocatable :: line(:)
  logical :: ok(6)

  visits = 0
  total = 0
  !$acc parallel loop gang num_workers(4) vector_length(32) private(row, part) reduction(+:total)
  do i = 1, n
    !$acc loop vector
    do k = 1, l
      row(k) = i * k
    end do
    visits(i) = visits(i) + 1
    part = 0
    !$acc loop worker reduction(+:part)
    do j = 1, 5
      !$acc loop vector reduction(+:part)
      do k = 1, l
        part = part + row(l + 1 - k) * j
      end do
    end do
    sums(i) = part
    total = total + part
  end do
  ok(1) = all(visits == 1) .and. all(sums == [(15 * i * l * (l + 1) / 2, i=1, n)]) .and. total == sum(sums)

  ! A gang's array of a size that is not known, which starts as the original.
  allocate (line(-2:l - 3))
  line = [(k, k=1, l)]
  !$acc parallel loop gang firstprivate(line)
  do i = 1, n
    !$acc loop vector
    do k = -2, l - 3
      line(k) = line(k) + i
    end do
    !$acc loop vector
    do k = 1, l
      grid(k, i) = line(l - 2 - k)
    end do
    !$acc loop vector
    do k = -2, l - 3
      line(k) = line(k) - i
    end do
  end do
  ok(2) = all(grid == reshape([((l + 1 - k + i, k=1, l), i=1, n)], [l, n])) .and. line(-2) == 1

  ring = [(k, k=1, l)]
  want = ring
  do j = 1, 9
    want = cshift(want, 33) + j
  end do
  !$acc parallel num_gangs(1) vector_length(16)
  do j = 1, 9
    !$acc loop vector
    do k = 1, l
      next(k) = ring(mod(k + 32, l) + 1) + j
    end do
    !$acc loop vector
    do k = 1, l
      ring(k) = next(k)
    end do
  end do
  !$acc end parallel
  ok(3) = all(ring == want)

  ! A scalar that leaves a loop.
  !$acc parallel loop gang private(last)
  do i = 1, n
    last = 0
    !$acc loop vector
    do k = 1, l
      if (k == i) last = k
    end do
    sums(i) = last
  end do
  ok(4) = all(sums == [(i, i=1, n)])

  counter = 0
  !$acc parallel loop gang private(mine) copy(counter)
  do i = 1, n
    !$acc atomic capture
    counter = counter + 1
    mine = counter
    !$acc end atomic
    tickets(i) = mine
    !$acc loop vector
    do k = 1, l
      grid(k, i) = mine
    end do
  end do
  ok(5) = counter == n .and. sum(tickets) == n * (n + 1) / 2 .and. all(grid == spread(tickets, 1, l))

  ! An array that is scratch for each iteration of a loop that says only `gang`.
  m = l
  !$acc parallel num_gangs(4) private(row)
  !$acc loop gang
  do i = 1, n
    do k = 1, m
      row(k) = i + k
    end do
    sums(i) = sum(row)
  end do
  !$acc end parallel
  ok(6) = all(sums == [(i * l + l * (l + 1) / 2, i=1, n)])
  print '(*(l1, :, 1x))', ok
end program
