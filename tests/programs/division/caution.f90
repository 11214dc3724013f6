! What only seems to stand in the way of many gangs.
! USES: owners.F90
! SKIP: check: it runs one gang
! EXPECT: done
program caution
  use owners
  implicit none
  type record
    integer :: count, values(n)
  end type
  type(record) :: r
  integer :: who(n), a(n), v(3), i, m
  integer, allocatable :: h(:)
  real :: x, y

  m = n
  !$acc parallel loop copyout(a, who)
  do i = 1, m
    who(i) = me()
    a(i) = same(m) + inner(m)
  end do
  call check('bound as argument', all(a == 2 * n), who)

  !$acc parallel loop copyin(m)
  do i = 1, m
    who(i) = me()
    a(i) = same(i + 1) + inner(i + 1)
  end do
  call check('expression as argument', sum(a) == 1003000, who)

  !$acc parallel loop
  do i = 1, m
    who(i) = me()
    call set(m, a(i))
  end do
  call check('bound as argument of a subroutine', all(a == n), who)

  v = [1, 2, 3]
  !$acc parallel loop
  do i = 1, m
    who(i) = me()
    a(i) = total(v * i) + sum(v + i)
  end do
  call check('array expression', sum(a) == 4510500, who)

  r%count = n
  !$acc parallel loop
  do i = 1, r%count
    who(i) = me()
    r%values(i) = same(r%count)
  end do
  call check('bound in a record', all(r%values == n), who)

  allocate (h(0:5), source=0)
  !$acc parallel loop gang reduction(+:h(1:4))
  do i = 1, n
    who(i) = me()
    h(mod(i, 4) + 1) = h(mod(i, 4) + 1) + 1
  end do
  call check('section reduction', all(h == [0, 250, 250, 250, 250, 0]), who)

  x = 16
  !$acc parallel
  y = sqrt(x) + inner(v(2) + 0) + maxval(v)
  !$acc loop
  do i = 1, m
    who(i) = me()
    a(i) = int(y)
  end do
  !$acc end parallel
  call check('calls before the loop', all(a == 9), who)

  call fill(m)
  print '(a)', 'done'
contains
  pure integer function inner(k)
    !$acc routine seq
    integer, intent(in) :: k
    inner = k
  end function

  subroutine fill(count)
    integer, intent(in) :: count
    !$acc parallel loop
    do i = 1, count
      who(i) = me()
      call set(count, a(i))
    end do
    call check('intent(in)', all(a == n), who)
  end subroutine
end program
