! Flang must be told to leave the plain loops of this file alone, and they are divided all the same.
! USES: owners.F90
! SKIP: check: it runs one gang
! EXPECT: done
recursive subroutine kernels
  use owners
  implicit none
  integer :: who(n), a(n), i, j, k, last

  !$acc kernels loop independent private(k)
  do i = 1, n
    who(i) = me()
    k = 0
    do while (k < i)
      k = k + 1
    end do
    a(i) = k
  end do
  call check('do while', sum(a) == 500500, who)

  !$acc kernels
  do i = n, 1, -1
    who(i) = me()
    a(i) = 2 * i
  end do
  last = i
  !$acc end kernels
  if (last /= 0) stop 1
  who = 0

  !$acc kernels
  do i = 1, n
    who(i) = me()
    a(i) = 2 * i
  end do
  !$acc end kernels
  call check('plain', sum(a) == 1001000, who)

  !$acc kernels
  do i = 1, n
    who(i) = me()
    do j = 1, 9
      if (j > mod(i, 10)) exit
      a(i) = a(i) + 1
    end do
    select case (i)
    case (1)
      cycle
    end select
    a(i) = a(i) - 2 * i
  end do
  !$acc end kernels
  call check('exit and cycle', sum(a) == 4502, who)

  ! These keep their order.
  a = 1
  !$acc kernels copy(i)
  do i = 2, n
    select case (i)
    case (3:)
      a(i) = a(i - 1) + 1
    end select
  end do
  last = i
  do i = 1, n
    if (a(i) > 9) exit
  end do
  !$acc end kernels
  if (a(n) /= n - 1 .or. last /= n + 1 .or. i /= 11) stop 2
  print '(a)', 'done'
end subroutine

call kernels
end
