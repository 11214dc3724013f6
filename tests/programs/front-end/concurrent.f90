! DO CONCURRENT with masks, locality, REDUCE and typed indices, with a directive and without.
! SKIP: stock: Flang alone drops or refuses these
module concurrent_routines
  implicit none
contains
  subroutine add_one(a, n)
    !$acc routine gang
    integer, intent(in) :: n
    integer, intent(inout) :: a(n)
    integer :: i
    do concurrent (i = 1:n, i /= 2)
      a(i) = a(i) + 1
    end do
  end subroutine
end module

program main
  use concurrent_routines
  implicit none
  type pair
    integer :: left = 3, right = 4
  end type
  integer, parameter :: n = 200, two = 2
  integer :: a(n), m(20, 10), i, j, t, s, top, start, work(3), seed(2)
  logical :: any_odd
  type(pair) :: p

  a = 0; m = 0; i = -5; j = -6
  !$acc parallel loop
  do concurrent (i = 1:n, i > 2)
    a(i) = 1
  end do
  !$acc end parallel loop
  !$acc parallel loop gang vector
  rows: do concurrent (integer(8) :: j = 1:10, k = 1:20:2, mod(k + j, 3_8) /= 0)
    if (k == 5) cycle rows
    m(k, j) = int(k + 100 * j) + kind(k)
  end do rows
  print *, sum(a), sum(m), i, j

  s = 0; top = 0; any_odd = .false.; t = 77
  !$acc parallel loop
  do concurrent (i = 1:n) local(t) shared(a) reduce(+:s) reduce(max:top) reduce(.or.:any_odd) default(none)
    t = a(i) * i
    s = s + t
    top = max(top, t)
    any_odd = any_odd .or. mod(t, 2) == 1
  end do
  print *, s, top, any_odd, t

  ! Each iteration starts with the outer value, or with the type's default.
  start = 10; seed = [1, 2]; p = pair(0, 0)
  !$acc parallel loop num_gangs(3)
  do concurrent (i = 1:n) local_init(start, seed) local(work, p)
    start = start + i
    seed(2) = seed(2) * i
    work = [start, sum(seed), p%left]
    p%left = i
    a(i) = sum(work) + p%left
  end do
  print *, sum(a), start, seed, p

  ! With no directive, each gang would add to each element if the loop were not divided.
  a = 0; s = 0
  !$acc parallel num_gangs(4) copy(a, s)
  do concurrent (i = 1:n, mod(i, 7) /= 0) reduce(+:s) local(t)
    t = i
    do while (t > 10)
      t = t / 2
    end do
    select case (t)
    case (6); cycle
    end select
    a(i) = a(i) + t
    s = s + t
  end do
  !$acc end parallel
  !$acc parallel num_gangs(3) copy(a)
  call add_one(a, n)
  !$acc end parallel
  print *, sum(a), s

  s = 0
  !$acc kernels
  do concurrent (j = 1:10) local(work)
    work = j
    do concurrent (i = 1:20, i > j)
      m(i, j) = sum(work)
    end do
  end do
  do concurrent (j = 1:10, i = 1:20, m(i, j) > 6) reduce(+:s)
    s = s + m(i, j)
  end do
  !$acc end kernels
  !$acc serial
  do concurrent (integer :: i = n:1:-3) local_init(start)
    start = start + i
    a(i) = start
  end do
  !$acc end serial
  print *, sum(m), s, sum(a)

  !$acc parallel loop collapse(two)
  do concurrent (j = 1:10, j /= 4)
    !dir$ ivdep
    do concurrent (i = 1:20, i /= j)
      m(i, j) = m(i, j) + 1
    end do
  end do
  !$acc parallel loop tile(2, 4)
  do concurrent (j = 1:10, i = 1:20, i < j)
    m(i, j) = m(i, j) + 5
  end do
  print *, sum(m)

  ! These run on the host.
  !$acc data create(work)
  do concurrent (i = 1:n, i > 3) local(t) local_init(start)
    start = start + 1
    t = start
    a(i) = t
  end do
  forall (integer(8) :: p = 1:3) a(p) = kind(p)
  !$acc end data
  print *, sum(a), t, start
end program
