! `parallel` regions whose loops need each other's results. Each runs as one gang would.
module waiting
  implicit none
contains
  subroutine reverse(a, b, n)
    integer :: n, a(n), b(n), i
    !$acc parallel
    !$acc loop
    do i = 1, n ! divided
      a(i) = a(i) + i
    end do
    !$acc loop
    do i = 1, n ! divided
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
  end subroutine

  ! `t` is a gang's own, and so is the sum until the region ends.
  subroutine relax(a, b, n, rounds, total)
    integer :: n, a(n), b(n), rounds, total, i, round, t, largest
    largest = 5
    !$acc parallel reduction(+:total) async(2)
    do round = 1, rounds
      !$acc loop reduction(max:largest)
      do i = 2, n - 1 ! divided
        t = a(i - 1) + a(i + 1)
        b(i) = mod(t + round, 1000)
        largest = max(largest, b(i))
      end do
      a(1) = largest + total
      !$acc loop
      do i = 2, n - 1 ! divided
        a(i) = b(i + 1) + largest
        total = total + mod(a(i), 3)
      end do
    end do
    !$acc end parallel
    !$acc wait
  end subroutine

  subroutine last(a, n)
    integer :: n, a(n), i, t
    !$acc parallel
    !$acc loop
    do i = 1, n ! divided
      t = a(i) * 2
      a(i) = t + 1
    end do
    !$acc loop
    do i = 1, n ! divided
      a(i) = a(i) - t
    end do
    !$acc end parallel
  end subroutine

  ! Threads would share the scratch array.
  subroutine scratch(a, b, n)
    integer :: n, a(n), b(n), i, j, work(40)
    !$acc parallel private(work)
    !$acc loop
    do i = 1, n ! sequential: `work`
      do j = 1, 40
        work(j) = a(i) + j
      end do
      a(i) = work(mod(i, 40) + 1)
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
  end subroutine

  subroutine add(a, n)
    !$acc routine gang
    integer :: n, a(n), i
    !$acc loop gang
    do i = 1, n
      a(i) = a(i) + i
    end do
  end subroutine
end module

program waits
  use waiting
  integer, parameter :: n = 3001
  integer :: a(n), b(n), i, total
  a = [(mod(i * i, 101), i = 1, n)]
  total = 0
  call reverse(a, b, n)
  call show
  call relax(a, b, n, 4, total)
  call show
  call last(a, n)
  call show
  call scratch(a, b, n)
  call show
  !$acc parallel
  call add(a, n)
  !$acc end parallel
  call show
contains
  subroutine show
    print '(3(i0,1x))', sum(int(a, 8) * [(i, i = 1, n)]), sum(int(b, 8) * [(i, i = 1, n)]), total
  end subroutine
end program
