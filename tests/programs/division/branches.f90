! Bodies for which Flang writes a loop with no bounds.
! USES: owners.F90
! SKIP: check: it runs one gang
! EXPECT: done
program branches
  use owners
  implicit none
  integer :: who(n), a(n), b(50, 20), i, j, k, x, step, sum_of, calls
  integer(8) :: wide

  !$acc parallel loop gang copyout(a, who)
  do i = 1, n
    who(i) = me()
    k = 0
    do while (k < i)
      k = k + 1
    end do
    a(i) = k
  end do
  call check('do while', sum(a) == 500500, who)

  !$acc parallel loop gang num_gangs(4) vector_length(8) private(x) copyout(a, who)
  do i = 1, 40
    who(i) = me()
    x = i
    a(i) = 0
    do while (x /= 1)
      x = merge(x / 2, 3 * x + 1, mod(x, 2) == 0)
      a(i) = a(i) + 1
    end do
  end do
  call check('collatz', sum(a(:40)) == 709, who(:40))

  who = 0
  a = 0
  step = -3
  sum_of = 0
  !$acc parallel loop reduction(+:sum_of)
  do wide = n, 2, step
    who(wide) = me()
    select case (mod(wide, 4_8))
    case (0)
      cycle
    case (1:2)
      a(wide) = 1
    case default
      a(wide) = 2
    end select
    if (a(wide) > 2) stop 1
    if (a(wide) > 3) error stop 'too large'
    sum_of = sum_of + a(wide)
  end do
  call check('select case', sum_of == 332 .and. sum(a) == 332, who)

  !$acc parallel loop
  do i = 1, n
    who(i) = me()
    do j = 1, n
      if (j * j >= i) exit
    end do
    if (j == 1) go to 10
    j = -j
10  a(i) = j
  end do
  call check('exit', a(1) == 1 .and. a(100) == -10 .and. a(101) == -11, who)

  b = 0
  !$acc parallel loop collapse(2)
  do j = 20, 1, -1
    do i = 1, size(b, 1)
      who(i + 50 * (j - 1)) = me()
      select case (i)
      case (7)
        cycle
      end select
      b(i, j) = i + 100 * j
    end do
  end do
  call check('collapse', sum(b) == 1054360, who(:50 * 20))

  ! The outer loop has one iteration, so only the collapsed space can be divided.
  !$acc parallel loop collapse(2)
  do j = 1, 1
    do i = 1, n
      who(i) = me()
      do while (a(i) < 0)
        a(i) = a(i) + 1
      end do
    end do
  end do
  call check('short collapse', sum(a) == 1, who)

  b = 0
  !$acc parallel loop gang
  do j = 1, 20
    !$acc loop vector private(k)
    do i = 1, 50
      who(i + 50 * (j - 1)) = me()
      do k = 1, i
        if (k == j) exit
        b(i, j) = b(i, j) + 1
      end do
    end do
  end do
  call check('two levels', sum(b) == 8360, who)

  !$acc parallel loop
  do wide = size(a), 1, -1
    block
      integer :: own
      who(wide) = me()
      own = 0
      do while (own < 3)
        own = own + 1
      end do
      a(wide) = own
    end block
  end do
  call check('block', all(a == 3), who)

  ! The bound takes a temporary.
  a = 0
  !$acc parallel loop private(j)
  rows: do i = 1, sum([n, step, 3] * 1)
    who(i) = me()
    do j = 1, 9
      if (j > mod(i, 10)) cycle rows
      a(i) = a(i) + 1
    end do
  end do rows
  call check('named cycle', sum(a) == 4500, who)

  calls = 0
  !$acc serial loop copy(calls)
  do i = 1, counted(calls)
    do while (a(i) > 0)
      a(i) = a(i) - 1
    end do
  end do
  !$acc parallel loop
  do i = 1, calls - 1
    if (i > 0) stop 2
  end do
  if (calls /= 1 .or. sum(a(:6)) /= 6) print *, 'a bound is evaluated', calls, 'times'
  print '(a)', 'done'
contains
  integer function counted(calls)
    !$acc routine seq
    integer :: calls
    calls = calls + 1
    counted = 5
  end function
end program
