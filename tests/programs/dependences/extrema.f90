! A maximum or minimum that the compiler finds has the bits that the plain loop gives, with NaNs and zeros of either sign.
module spellings
  implicit none
contains
  subroutine guarded(a, n, s)
    integer :: n, i
    real :: a(n), s(6), first, last, least, reversed, merged, size
    first = s(1); last = s(2); least = -s(3); reversed = s(4); merged = s(5); size = s(6)
    !$acc kernels
    do i = 1, n ! divided
      if (a(i) > first) first = a(i)
      if (a(i) >= last) last = a(i)
      if (-a(i) < least) least = -a(i)
      if (abs(a(i)) > size) size = abs(a(i))
    end do
    do i = n, 1, -3 ! divided
      if (reversed < a(i)) reversed = a(i)
    end do
    do i = 1, n ! sequential: `merged`
      merged = merge(merged, a(i), merged > a(i))
    end do
    !$acc end kernels
    s = [first, last, least, reversed, merged, size]
  end subroutine

  subroutine nests(a, n, s)
    integer :: n, i, j
    real :: a(n / 10, 10), s(6), nested, collapsed, twice, mixed, asked
    real(8) :: wide
    nested = s(1); collapsed = s(2); twice = s(3); mixed = s(4); asked = s(5); wide = s(6)
    !$acc kernels
    do j = 1, 10 ! divided
      do i = 1, n / 10
        if (a(i, j) > nested) nested = a(i, j)
      end do
    end do
    !$acc loop collapse(2)
    do i = 1, n / 10
      do j = 1, 10
        collapsed = max(a(i, j), collapsed)
        wide = max(dble(a(i, j)), wide)
      end do
    end do
    do i = 1, n / 10 ! divided
      if (a(i, 4) > twice) twice = a(i, 4)
      if (a(i, 2) > twice) twice = a(i, 2)
    end do
    do i = 1, n / 10 ! sequential: `mixed`
      if (a(i, 4) > mixed) mixed = a(i, 4)
      if (a(i, 2) >= mixed) mixed = a(i, 2)
    end do
    !$acc end kernels
    !$acc parallel num_gangs(4) copy(asked)
    !$acc loop auto gang
    do j = 1, 10
      do i = 1, n / 10
        if (a(i, j) >= asked) asked = a(i, j)
      end do
    end do
    !$acc end parallel
    s = [nested, collapsed, twice, mixed, asked, real(wide)]
  end subroutine

  subroutine intrinsics(a, n, s)
    integer :: n, i
    real :: a(n), b(n), s(6), most, least
    most = s(5); least = -s(6)
    !$acc kernels
    s(1) = maxval(a) ! divided
    b = -a
    s(2) = minval(b)
    s(3) = maxval(a, mask=a /= 0)
    s(4) = maxval(a(n:1:-1))
    ! Fortran does not say what MAX makes of a NaN.
    do i = 1, n ! divided
      if (a(i) == a(i)) most = max(most, a(i))
      if (a(i) == a(i)) least = min(least, -a(i))
    end do
    !$acc end kernels
    if (s(5) == s(5)) s(5:6) = [most, least]
  end subroutine
end module

program extrema
  use ieee_arithmetic
  use spellings
  implicit none
  integer, parameter :: n = 700
  real :: a(n), s(6, 3), nan, starts(4)
  integer :: i, data, start
  nan = ieee_value(nan, ieee_quiet_nan)
  starts = [-9.0, nan, 0.0, -0.0]
  do data = 1, 6
    a = [(-1.0 - mod(i * 7, 5), i = 1, n)]
    if (data <= 4) a(85 + data:n:43) = [(sign(0.0, (-1.0)**(i / 2 + data)), i = 85 + data, n, 43)]
    if (data >= 3) a(1:n:99) = nan
    if (data == 6) a = nan
    do start = 1, 4
      s = starts(start)
      call guarded(a, n, s(:, 1))
      call nests(a, n, s(:, 2))
      call intrinsics(a, n, s(:, 3))
      print '(18f5.1)', s
    end do
  end do
end program
