! Loops that need each other's results, with code between and around them.
module stages
  implicit none
contains
  subroutine relax(a, b, n, rounds, change)
    integer :: n, rounds, a(n), b(n), change, i, t, shift
    !$acc kernels
    do t = 1, rounds ! sequential: `
      change = 0
      do i = 2, n - 1 ! divided
        b(i) = (a(i - 1) + a(i + 1)) / 2 + t
        change = max(change, abs(b(i) - a(i)))
      end do
      shift = mod(change, 5)
      if (shift > 1) then
        do i = 2, n - 1 ! divided
          a(i) = b(n + 1 - i) + shift
        end do
      else
        call note(a(1), t)
      end if
      do i = 1, shift + 20 ! divided
        a(i) = a(i) + change
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine note(total, t)
    !$acc routine seq
    integer :: total, t
    total = total + t
  end subroutine

  subroutine converge(a, n, rounds)
    integer :: n, a(n), rounds, i, largest
    logical :: goes_on
    largest = 100
    rounds = 0
    goes_on = .true.
    !$acc kernels async(3)
    do while (largest > 3 .and. goes_on)
      largest = 0
      do i = 1, n ! divided
        a(i) = a(i) / 2
        largest = max(largest, a(i))
      end do
      rounds = rounds + 1
      goes_on = rounds < 50
    end do
    a(2:) = a(:n - 1) + a(2:) + rounds ! divided
    !$acc end kernels
    !$acc wait
  end subroutine

  ! The host's bound is stale.
  subroutine counted_on_device(a, n)
    integer :: n, a(n), rounds, t, i
    rounds = 1
    !$acc data copyin(rounds)
    !$acc kernels
    rounds = 3
    !$acc end kernels
    !$acc kernels copy(a(3:n - 2))
    do t = 1, rounds
      do i = 4, n - 2, 2 ! divided
        a(i) = a(i - 1) + t
      end do
      do i = 3, n - 3, 2 ! divided
        a(i) = a(i + 1) * 2
      end do
    end do
    !$acc end kernels
    !$acc end data
  end subroutine

  subroutine scratch(a, m)
    integer :: a(:), m(:, :), i, j
    !$acc kernels
    block
      integer :: reversed(200), first
      first = a(1)
      do i = 1, 200 ! divided
        reversed(i) = a(201 - i)
      end do
      do i = 1, 200 ! divided
        a(i) = reversed(i) - first
      end do
    end block
    do j = 2, size(m, 2)
      do i = 1, 3 ! proved
        m(i, j) = m(i, j - 1) + a(j)
      end do
    end do
    !$acc end kernels
  end subroutine

  ! Only one launch would see the new target.
  subroutine repoints(a, b)
    integer, target :: a(200), b(200)
    integer, pointer :: p(:)
    integer :: i
    p => a
    !$acc kernels copy(a, b)
    do i = 1, 200
      p(i) = p(i) + 1
    end do
    p => b
    do i = 1, 200
      p(i) = p(i) + a(201 - i)
    end do
    !$acc end kernels
  end subroutine
end module

program sequences
  use stages
  integer, parameter :: n = 200
  integer :: a(n), b(n), m(3, 30), i, k
  a = [(mod(i * i, 101), i = 1, n)]
  b = 0
  m = 1
  call relax(a, b, n, 9, k)
  print '(3(i0,1x))', sum(a), sum(b), k
  call converge(a, n, k)
  print '(2(i0,1x))', sum(a), k
  call counted_on_device(a, n)
  print '(i0)', dot_product(a, b)
  call scratch(a, m)
  print '(2(i0,1x))', dot_product(a, b), sum(m)
  call repoints(a, b)
  print '(2(i0,1x))', sum(a), sum(b * a)
end program
