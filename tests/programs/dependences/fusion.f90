! An assignment, and then a reduction. They share a loop only where that gives the same.
module pairs
  implicit none
  integer, parameter :: m = 40
contains
  subroutine relax(x, y, n, change)
    integer :: n
    real(8) :: x(n, n), y(n, n), change
    !$acc kernels
    y(2:n - 1, 2:n - 1) = (x(2:n - 1, :n - 2) + x(3:, 2:n - 1)) / 2 ! divided
    change = maxval(abs(y(2:n - 1, 2:n - 1) - x(2:n - 1, 2:n - 1))) ! fused
    !$acc end kernels
  end subroutine

  subroutine fused(a, b, c, r)
    integer :: a(:), b(:), c(m), r(4)
    !$acc kernels
    a = b * 3 ! divided
    c = sum(a, mask=a > b + 9) ! fused
    c = c + b ! divided
    r(1) = dot_product(c, a) ! fused
    c = r(1) / 1000 ! divided
    b = count(c > a) ! fused
    b = sum(b) ! fused
    r(2) = minval(b + a) ! fused
    !$acc end kernels
  end subroutine

  subroutine apart(a, b, p, q, k, r)
    integer :: a(m), b(m), k, r(7)
    integer, pointer :: p(:), q(:)
    !$acc kernels
    a = a + b
    r(1) = dot_product(a, a(m:1:-1)) ! divided
    a(3:3) = 1000
    r(2) = sum(b(1:1) * a(3))
    a = mod(a, 7) + 1
    r(3) = sum(b(:a(5))) ! divided
    b(:k) = 2
    r(4) = sum(b(:k + 1)) ! divided
    a(:a(1)) = 9
    r(5) = sum(a(:a(1)) * b(:a(1))) ! divided
    a = a * 2
    b = cshift(a + 1, 1) * sum(a)
    r(6) = sum(b) ! divided
    p = p + 5
    r(7) = dot_product(p, q) ! divided
    !$acc end kernels
  end subroutine
end module

program main
  use pairs
  integer :: a(m), b(m), c(m), r(7), i
  integer, target :: t(m + 1)
  integer, pointer :: p(:), q(:)
  real(8) :: x(m, m), y(m, m), change
  x = reshape([(mod(i * i, 23), i = 1, m * m)], shape(x))
  y = 0
  call relax(x, y, m, change)
  print '(2f10.2)', change, sum(y)
  b = [(mod(i * i, 17), i = 1, m)]
  call fused(a, b, c, r)
  print '(5(i0,1x))', r(:2), sum(a), sum(b), sum(c)
  b = [(mod(i * i, 13), i = 1, m)]
  t = [(i, i = 0, m)]
  p => t(:m)
  q => t(2:)
  call apart(a, b, p, q, 20, r)
  print '(9(i0,1x))', r, sum(a), sum(b)
end program
