! Loops whose subscripts decide.
module shapes
  implicit none
  type :: cell
    integer :: x, y, v(3)
    integer, allocatable :: own(:)
  end type
contains
  subroutine show(a)
    integer :: a(:), i
    print '(i0)', sum([(int(a(i), 8) * (i + 7), i = 1, size(a))])
  end subroutine

  pure integer function twice(x)
    integer, intent(in) :: x
    twice = 2 * x
  end function

  subroutine spread_from(a)
    integer :: a(2)
    a(2) = a(1) + 1
  end subroutine

  subroutine one_dimension(a, b, n, k, step)
    integer :: n, k, step, a(4 * n), b(4 * n), i, m
    !$acc kernels
    do i = 1, n ! divided
      a(i) = a(i) + twice(b(i + k))
    end do
    do i = 2, n ! sequential: `a` is written at line 31 and may be read at line 31
      a(i) = a(i - 1) + 1
    end do
    do i = n - 1, 1, -1 ! sequential: `b`
      b(i + 1) = b(i) + a(i)
    end do
    do i = n, 2, -2 ! divided
      b(i) = b(i - 1) + 3
    end do
    do i = 1, n ! divided
      a(i + n) = a(i) + a(3 * n + 1 - i)
    end do
    do i = 1, n + 1 ! sequential: `a`
      a(i + n) = a(i) + 1
    end do
    do i = 1, n ! sequential: `a`
      a(i + k) = a(i) + 2
    end do
    do i = 1, n ! divided
      m = 3 * (i - 1)
      b(m + 1) = b(m + 2) + b(m + 3)
    end do
    do i = 1, n ! sequential: `a`
      a(mod(b(i), 7) + 1) = i
    end do
    do i = 1, n ! divided
      a(i) = b(mod(a(i), 7) + 1)
    end do
    do i = 1, n, step ! divided
      b(i) = b(i) + i
    end do
    do i = 1, n ! sequential: `b`
      b(1 + i * (step - 2)) = i
    end do
    do i = 1, n ! sequential: `a`
      a(i / 2 + 1) = a(i / 2 + 1) + i
    end do
    do i = 1, n ! sequential: `a`
      call spread_from(a(i))
    end do
    do i = n, 1 ! divided
      a(i) = 0
    end do
    !$acc end kernels
  end subroutine

  subroutine wraps(a)
    integer :: a(-128:127), i
    integer(1) :: small
    !$acc kernels
    do i = 1, 1000 ! sequential: `a`
      a(int(i, 1)) = a(int(i, 1)) + i
    end do
    do i = 1, 100 ! sequential: `a`
      small = int(i, 1) * 64_1
      a(small) = a(small) + i
    end do
    do i = 1, 200 ! divided
      a(int(i, 1)) = a(int(i, 1)) + i
    end do
    !$acc end kernels
  end subroutine

  subroutine two_dimensions(a, flat, n)
    integer :: n, a(n, n), flat(n * n + 1), i, j, k
    !$acc kernels
    do j = 2, n ! sequential: `a`
      do i = 1, n ! divided
        a(i, j) = a(i, j - 1) + i
      end do
    end do
    do j = 1, n ! divided
      do i = 2, n ! sequential: `a`
        a(i, j) = mod(a(i - 1, j) + a(i, j), 1000)
      end do
    end do
    do j = 1, n ! divided
      do i = 1, j - 1 ! proved
        a(i, j) = a(j, i) + 1
      end do
    end do
    do j = 1, n ! sequential: `a`
      do i = 1, n ! divided
        a(i, j) = a(j, i) + 1
      end do
    end do
    do k = 1, 3 ! sequential: `a`
      do j = k + 1, n ! divided
        do i = k + 1, n ! proved
          a(i, j) = mod(a(i, j) + a(i, k) * a(k, j), 1000)
        end do
      end do
    end do
    do j = 1, n ! divided
      do i = 1, n ! proved
        flat(i + (j - 1) * n) = flat(i + (j - 1) * n) + a(i, j)
      end do
    end do
    do j = 1, n ! sequential: `flat`
      do i = 1, n + 1 ! divided
        flat(i + (j - 1) * n) = mod(3 * flat(i + (j - 1) * n), 1000) + j
      end do
    end do
    !$acc loop collapse(2)
    do j = 1, n
      do i = 2, n ! sequential: `a`
        a(i, j) = a(i - 1, j) + 1
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine records(c, n)
    integer :: n, i, j
    type(cell) :: c(n)
    !$acc kernels
    do i = 2, n ! divided
      c(i)%x = c(i - 1)%y + 1
    end do
    do i = 2, n ! divided
      c(i)%v(1) = c(i - 1)%v(2) + c(i)%x
    end do
    do i = 2, n ! sequential: `c`
      c(i)%v(2) = c(i - 1)%v(2) + 1
    end do
    !$acc end kernels
    !$acc kernels if(.false.)
    do i = 1, n ! divided
      do j = 1, 2 ! proved
        c(i)%own(j) = c(i)%v(j)
      end do
    end do
    !$acc end kernels
  end subroutine
end module

program subscripts
  use shapes
  integer, parameter :: n = 40
  integer :: a(4 * n), b(4 * n), square(n, n), flat(n * n + 1), bytes(256), i
  type(cell) :: c(n)
  a = [(i, i = 1, 4 * n)]
  b = 3 * a
  call one_dimension(a, b, n, 3, 2)
  call show(a)
  call show(b)
  bytes = 1
  call wraps(bytes)
  call show(bytes)
  flat = [(mod(i, 17), i = 0, n * n)]
  square = reshape(flat, [n, n])
  call two_dimensions(square, flat, n)
  call show([square, flat])
  c = [(cell(i, 2 * i, [1, i, 3], [0, 0]), i = 1, n)]
  call records(c, n)
  call show([c%x, c%v(1), c%v(2), (c(i)%own, i = 1, n)])

  !$acc parallel loop auto
  do i = 1, n ! divided
    a(i) = b(i) + 1
  end do
  !$acc parallel loop auto gang
  do i = 2, n ! sequential: `a`
    a(i) = a(i - 1) + a(i)
  end do
  !$acc parallel num_gangs(3) private(b)
  do i = 1, n ! sequential
    b(i) = 0
  end do
  !$acc end parallel
  call show(a)
end program
