! Everyday regions, whose result must not change on threads.
! THREADED: 17
! EXPECT: 5050 10100 100 338453 5050 5648 500
! EXPECT: 1095 1335
! EXPECT: 5150
! EXPECT: 100 200 300
module everyday
  implicit none
  integer, parameter :: n = 100
  real, allocatable :: u(:), v(:)
  real, pointer :: pu(:), pv(:)
  real :: scale = 2, table(n)
  type field
    real, allocatable :: x(:), y(:)
    real, pointer :: p(:)
    real :: total
    integer :: count
  end type
contains
  pure real function twice(x)
    !$acc routine seq
    real, intent(in) :: x
    twice = scale * x
  end function
  subroutine put(x, y)
    !$acc routine seq
    real :: x, y
    y = x + table(1)
  end subroutine
  subroutine allocatables()
    integer :: i
    !$acc parallel
    !$acc loop
    do i = 1, n
      u(i) = i
    end do
    !$acc loop
    do i = 1, n
      v(i) = twice(real(i))
    end do
    !$acc end parallel
  end subroutine
  subroutine pointers(m)
    integer :: i, m
    !$acc parallel
    !$acc loop
    do i = 1, m
      pu(i) = pv(i) + scale
    end do
    !$acc end parallel
  end subroutine
  subroutine pointer_bounds()
    integer :: i
    !$acc parallel loop
    do i = lbound(pu, 1), ubound(pu, 1)
      pu(i) = pv(i)
    end do
  end subroutine
  subroutine fields(f)
    type(field) :: f
    integer :: i
    !$acc parallel
    !$acc loop
    do i = 1, f%count
      f%x(i) = sqrt(real(i * i))
    end do
    !$acc loop
    do i = 1, size(f%y)
      f%y(i) = mod(i, 3) + max(i, 2) ** 2
    end do
    !$acc end parallel
  end subroutine
  subroutine pointer_field(f)
    type(field) :: f
    integer :: i
    !$acc parallel loop
    do i = 1, f%count
      f%p(i) = f%x(i)
    end do
  end subroutine
  subroutine polymorphic(f)
    class(field), target :: f
    integer :: i
    !$acc parallel loop
    do i = 1, f%count
      f%x(i) = f%y(i)
    end do
  end subroutine
  subroutine dummies(a, b, c, m, s)
    real :: a(:), b(m), c(*), s, t
    integer :: m, i
    !$acc parallel copyin(c(1:m))
    t = twice(scale)
    !$acc loop
    do i = 1, size(a)
      call put(c(i), a(i))
    end do
    !$acc loop reduction(+:s)
    do i = 1, m
      s = s + b(i) * t
    end do
    !$acc end parallel
  end subroutine
  subroutine pointer_sum(s)
    real :: s
    integer :: i
    !$acc parallel
    !$acc loop reduction(+:s)
    do i = 1, size(pu)
      s = s + pu(i)
    end do
    !$acc end parallel
  end subroutine
  subroutine internal(a, m)
    real :: a(:), s, w(n)
    integer :: m
    s = 0
    call work()
    a(1) = s + w(1)
  contains
    subroutine work()
      integer :: i
      !$acc parallel
      !$acc loop
      do i = 1, m
        w(i) = i
      end do
      !$acc loop reduction(+:s)
      do i = 1, m
        s = s + a(i)
      end do
      !$acc end parallel
      !$acc kernels
      !$acc loop independent reduction(+:s)
      do i = 1, m
        s = s + w(i)
      end do
      !$acc end kernels
    end subroutine
  end subroutine
  subroutine intrinsics(a, b)
    real :: a(4, 4), b(4), t(4), s
    character(8) :: name
    integer :: i
    name = 'ab'
    !$acc parallel private(t)
    t = [1, 2, 3, 4]
    s = sum(t) + maxval(a) + len_trim(name) + dot_product(t, t) + 2.0 ** scale
    !$acc loop
    do i = 1, 4
      b(i) = s + sum(matmul(a, t)) + minloc(a(:, i), 1)
      if (b(i) < 0) stop 'negative'
    end do
    !$acc end parallel
  end subroutine
  subroutine summing(a)
    real :: a(n), s
    integer :: i
    s = 0
    !$acc kernels
    !$acc loop independent reduction(+:s)
    do i = 1, n
      s = s + a(i)
    end do
    !$acc end kernels
    a(1) = s
  end subroutine
  subroutine optional_argument(a, b, w)
    real :: a(n), b(n)
    real, optional :: w
    integer :: i
    !$acc parallel
    !$acc loop
    do i = 1, n
      a(i) = 1
      if (present(w)) a(i) = w
    end do
    !$acc loop
    do i = 1, n
      b(i) = 2
    end do
    !$acc end parallel
  end subroutine
  subroutine rows(a, r)
    real :: a(10, 10), r(10), s
    integer :: i, j
    !$acc data default(none) copy(a, r, s)
    !$acc parallel loop private(s)
    do j = 1, 10
      s = 0
      !$acc loop reduction(+:s)
      do i = 1, 10
        s = s + a(i, j)
      end do
      do i = 1, 2
        s = s + 3
      end do
      r(j) = s
    end do
    !$acc end data
  end subroutine
  subroutine in_common()
    real :: x(n), y(n), s
    integer :: i, m
    common /state/ x, y, s, m
    m = n
    s = 0
    !$acc parallel loop
    do i = 1, m
      x(i) = i
    end do
    !$acc parallel
    !$acc loop
    do i = 1, m
      y(i) = 1
    end do
    !$acc loop reduction(+:s)
    do i = 1, m
      s = s + x(i)
    end do
    !$acc end parallel
    print '(i0)', nint(s + sum(y))
  end subroutine
  subroutine counts(c, m)
    integer, pointer :: c(:)
    integer, pointer :: m
    integer :: i
    !$acc parallel loop
    do i = 1, size(c)
      c(i) = m
    end do
  end subroutine
end module
program p
  use everyday
  type(field), target :: f
  real :: a(n), b(n), c(n), s
  integer, pointer :: k(:), m
  allocate(u(n), v(n), pu(n), pv(n), f%x(n), f%y(n), f%p(n), k(n), m)
  table = 1
  pv = 1
  f%count = n
  b = 1
  c = 2
  s = 0
  m = 3
  !$acc enter data copyin(scale, table)
  call allocatables()
  call pointers(n)
  call pointer_bounds()
  !$acc data copy(f%x, f%y, f%p)
  call fields(f)
  call pointer_field(f)
  call polymorphic(f)
  !$acc end data
  call dummies(a, b, c, n, s)
  call pointer_sum(s)
  call internal(a, n)
  print '(*(i0,:,1x))', nint([sum(u), sum(v), sum(pu), sum(f%x), sum(f%p), sum(a), s])
  call intrinsics(c, b)
  call summing(b)
  call rows(b, c)
  print '(*(i0,:,1x))', nint([sum(b), sum(c)])
  call optional_argument(a, b)
  call in_common()
  call counts(k, m)
  print '(*(i0,:,1x))', nint([sum(a), sum(b)]), sum(k)
end program
