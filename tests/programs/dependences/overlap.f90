! Variables that may be the same memory.
module aliases
  implicit none
  type :: pair
    integer, pointer :: from(:), to(:)
  end type
contains
  subroutine pointers(p, q, n)
    integer, pointer :: p(:), q(:)
    integer :: n, i
    !$acc kernels
    do i = 1, n ! tested
      p(i) = q(i) + 1
    end do
    !$acc end kernels
    !$acc parallel loop auto
    do i = 1, n ! tested
      p(i) = p(i) + q(i)
    end do
  end subroutine

  subroutine targets(p, q, total)
    integer, target :: p(:, :), q(:, :), total
    integer :: i, j
    !$acc kernels
    do j = 1, size(p, 2) ! tested
      do i = 1, size(p, 1) ! proved
        p(i, j) = mod(q(i, j) + i, 1000)
        total = total + q(i, j)
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine unknown_size(p, q, n)
    integer, target :: p(*), q(:)
    integer :: n, i
    !$acc kernels if(.false.)
    do i = 1, n
      p(i) = q(i) + 1
    end do
    !$acc end kernels
  end subroutine

  subroutine fields(both, n)
    type(pair) :: both
    integer :: n, i
    !$acc kernels if(.false.)
    do i = 1, n ! tested
      both%to(i) = both%from(i) + 1
    end do
    !$acc end kernels
  end subroutine
end module

program overlap
  use aliases
  integer, parameter :: n = 200
  integer, target :: a(2 * n), m(20, 21), total
  integer, pointer :: p(:), q(:)
  integer :: e(n), f(n), g(n), h(n), s, i
  equivalence (e(2), f(1)), (s, g(5))
  common /block/ g, h
  a = 1; m = 2; total = 0; e = 1; g = 3; h = 4
  !$acc data copy(a, m, total)
  q => a(1:n)
  p => a(n + 1:)
  call pointers(p, q, n)
  p => a(2:n + 1)
  call pointers(p, q, n)
  p => a(2 * n - 1:n:-1)
  call pointers(q, p, n)
  call targets(m(:, 1:10), m(:, 11:20), total)
  call targets(m(:, 2:21), m(:, 1:20), total)
  call targets(m(:, 1:10), m(:, 11:20), m(3, 15))
  !$acc end data
  print '(3(i0,1x))', sum(a), sum(m), total
  call unknown_size(a(2), a(1:n), n)
  call fields(pair(a(1:n), a(n + 1:)), n)
  call fields(pair(a(1:n), a(2:)), n)
  print '(i0)', sum(a)

  !$acc kernels if(.false.)
  do i = 1, n - 1
    f(i) = e(i) + 1
  end do
  do i = 1, n ! divided
    h(i) = g(i) + i
  end do
  do i = 1, n
    s = i
    h(i) = g(i) + h(i)
  end do
  !$acc end kernels
  print '(3(i0,1x))', sum(e), sum(g), sum(h)
end program
