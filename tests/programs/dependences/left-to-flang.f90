! Statements that stay whole, loops that have no count, and the parallel loops around both.
! FLANG: -mllvm -openacc-do-loop-to-acc-loop=false
module leftovers
  implicit none
  integer, parameter :: n = 50
  type :: point
    integer :: x, y
  end type
contains
  elemental type(point) function swapped(p)
    !$acc routine seq
    type(point), intent(in) :: p
    swapped = point(p%y, p%x)
  end function

  subroutine whole(a, m, order, lengths)
    integer :: a(n), m(4, n), order(n), i, j
    real(8) :: lengths(n)
    !$acc kernels
    a(order) = a + 1
    forall (i=2:n, mod(a(i), 3) > 0) a(order(i)) = a(order(i - 1))
    forall (i=1:4) m(1:i, i) = m(i, 1:i)
    where (a(2:) > 20) a(2:) = a(:n - 1)
    m = m + spread(a, 1, 4) + spread(order(:4), 2, n)
    do j = 1, n ! divided
      lengths(j) = norm2(m(:, j) * 1d200) / 1d200
    end do
    !$acc end kernels
  end subroutine

  subroutine searches(a, p, q)
    integer :: a(n), i, round, largest
    type(point) :: p(n), q(n)
    !$acc kernels
    do i = 1, n ! sequential: cannot be counted
      if (mod(a(i), 7) == 3) exit
    end do
    a(1) = i
    do round = 1, 100
      largest = 0
      do i = 1, n ! divided
        a(i) = a(i) / 2
        largest = max(largest, a(i))
      end do
      if (largest < 9) exit
    end do
    do i = 1, n ! divided
      p(i) = swapped(q(i))
      p(i)%x = p(i)%x + round + a(i)
    end do
    !$acc end kernels
  end subroutine
end module

program main
  use leftovers
  integer :: a(n), m(4, n), order(n), i
  real(8) :: lengths(n)
  type(point) :: p(n), q(n)
  a = [(mod(i * i, 101), i = 1, n)]
  order = [(mod(7 * i, n) + 1, i = 1, n)]
  m = reshape([a, order, a + 1, order * 2], shape(m))
  call whole(a, m, order, lengths)
  print '(2(i0,1x),f12.4)', dot_product(a, order), sum(matmul(m, order)), sum(lengths)
  q = [(point(i, -i), i = 1, n)]
  call searches(a, p, q)
  print '(3(i0,1x))', dot_product(a, order), dot_product(p%x, order), sum(p%y)
end program
