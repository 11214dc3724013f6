! Clauses and loops at which Flang's front end stops.
! SKIP: stock: Flang alone refuses these
program main
  implicit none
  type sums
    integer :: total = 0, parts(2) = 0
  end type
  class(sums), allocatable :: any
  type(sums) :: r
  integer, parameter :: n = 100
  integer :: a(n), m(5, 6), i, j, k

  !$acc parallel loop default(none) copyout(a(1:n))
  named: do i = 1, n
    a(i) = i
  end do named
  !$acc data default(none) copy(a(:))
  !$acc parallel loop reduction(+:r%total) copy(r)
  do i = 1, n
    r%total = r%total + a(i)
  end do
  !$acc end data
  !$acc parallel loop reduction(max:r%parts)
  do i = 1, n
    r%parts(1 + mod(i, 2)) = max(r%parts(1 + mod(i, 2)), a(i))
  end do
  print *, r

  !$acc parallel loop collapse(2)
  do j = 1, 6
    !dir$ ivdep
    do i = 1, 5
      m(i, j) = i * j
    end do
  end do
  !$acc parallel loop gang private(k)
  columns: do j = 1, 6
    k = 0
    !$acc loop seq
    do i = 1, 5
      if (m(i, j) == 12) goto 10
      if (m(i, j) == 10) cycle columns
      go to (20, 10), m(i, j) - 14
      k = k + m(i, j)
20    continue
    end do
    k = -k
10  a(j) = k
  end do columns
  print *, a(:6)

  any = sums(3)
  select type (any)
  type is (sums)
    !$acc parallel loop copyin(any)
    do i = 1, n
      a(i) = any%total
    end do
  end select
  print *, sum(a)

  call strings('abc', 2)
  call optionals(3, a)
  call optionals(3)
contains
  subroutine strings(given, length)
    character(*), intent(in) :: given
    integer, intent(in) :: length
    character(length) :: own
    integer :: code
    own = 'xy'
    !$acc enter data copyin(own)
    !$acc serial copyin(given) present(own) copyout(code)
    code = iachar(given(3:3))
    own(2:2) = given(2:2)
    !$acc end serial
    !$acc update self(own)
    !$acc exit data delete(own)
    print *, code, own
  end subroutine

  subroutine optionals(length, scratch)
    integer, intent(in) :: length
    integer, optional :: scratch(length)
    integer :: b(8)
    !$acc parallel loop private(scratch)
    do i = 1, 8
      b(i) = i
      if (present(scratch)) then
        scratch = i
        b(i) = sum(scratch)
      end if
    end do
    print *, b
  end subroutine
end program
