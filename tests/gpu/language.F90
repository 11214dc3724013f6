! Runs the same Fortran on the host and in a kernel, and compares the results. The kernel is
! written as a lowering of !$acc would leave it. The test marks it as one.
! The conditional line makes Flang's output pass through the lowering.
module cases
  !@acc use iso_c_binding
  use iso_c_binding
  implicit none
  integer, parameter :: results = 80, lanes = 12
  real(8), parameter :: table(4) = [2.5d0, -1d0, 7d0, 0.125d0]
  real(8) :: weights(3) = 0
  type point
    real(8) :: x = 1.5d0
    integer :: tags(3) = [4, 5, 6]
  end type
contains
  subroutine real_math(x, n, r)
    real(8) :: x, r(:)
    integer :: n
    real :: s
    s = real(x)
    r(1:8) = [sin(x), cos(x), tan(x), exp(x), log(x), log10(x), sqrt(x), x**x]
    r(9:16) = [asin(x), acos(x), atan2(x, 2d0), sinh(x), cosh(x), tanh(x), erf(x), gamma(x)]
    r(17:24) = [real(8) :: sin(s), exp(s), log(s), s**s, hypot(s, 2.0), erfc(s), asinh(s), s**n]
    r(25:29) = [x**(-n), mod(7 * x, 0.3d0), modulo(-7 * x, 0.3d0), sign(x, -1d0), max(x, 0.5d0)]
    r(30:35) = [nint(9 * x), floor(-9 * x), ceiling(9 * x), 3**n, exponent(9 * x), popcnt(n)]
    r(36:40) = [fraction(9 * x), scale(x, n), spacing(x) * 1d16, anint(9 * x), aint(9 * x)]
  end subroutine

  subroutine complex_math(x, n, r)
    real(8) :: x, r(:)
    integer :: n
    complex(8) :: z, w(14)
    complex :: c
    z = cmplx(0.4d0 - 2 * x, x - 0.31d0, 8)
    c = cmplx(z)
    w(1:8) = [sqrt(z), exp(z), log(z), sin(z), cos(z), tan(z), z**n, z**z]
    w(9:14) = [asin(z), acos(z), atan(z), acosh(z), atanh(z), (1 + z) / z]
    r(1:14) = real(w) + 3 * aimag(w)
    r(15:18) = [real(8) :: abs(z), abs(c), aimag(sqrt(c) / c), real(exp(c) * c**n)]
  end subroutine

  subroutine double_all(a, n)
    integer :: n
    real(8) :: a(n)
    a = 2 * a
  end subroutine

  subroutine arrays(x, n, r)
    real(8) :: x, r(:)
    integer :: n, i
    real(8) :: automatic(n + 4), large(5000)
    real(8), allocatable :: grown(:)
    type(point) :: one, many(3)
    character(8) :: word
    automatic = [(x * i, i = 1, n + 4)]
    automatic = automatic(n + 4:1:-1)
    automatic(2:) = automatic(:n + 3)
    call double_all(automatic(1::2), 2)
    large = x
    large(n * 7 + 1) = 3
    grown = automatic + 1
    grown = [grown, x]
    many(2)%x = x
    many(2:3) = many(1:2)
    word = merge('lane ', 'lanes', n == 1)
    r(1:5) = [automatic(1), automatic(3), sum(automatic), maxval(large), sum(large)]
    r(6:8) = [real(8) :: size(grown), dot_product(grown, grown), table(mod(n, 4) + 1)]
    r(9:12) = [real(8) :: one%x, one%tags(mod(n, 3) + 1), many(3)%x, sum(many(mod(n, 3) + 1)%tags)]
    r(13:15) = [real(8) :: len_trim(word), merge(1, 0, word == 'lane'), weights(mod(n, 3) + 1)]
    r(16) = transfer(transfer(x, 1_8) + 2_8**52, x)
  end subroutine

  subroutine compute(n, r)
    integer :: n
    real(8) :: r(results), x
    x = (n + 1) / (lanes + 1.5d0)
    r = 0
    call real_math(x, n, r(1:40))
    call complex_math(x, n, r(41:60))
    call arrays(x, n, r(61:))
  end subroutine

  subroutine kernel(queue, gangs, threads, r) bind(c, name='all')
    use openacc
    integer(8), value :: queue, gangs, threads
    real(8) :: r(results, 0:lanes - 1)
    integer :: n
    interface
      integer(8) function gang() bind(c, name='acc_gpu_gang_number')
      end function
      integer(8) function thread() bind(c, name='acc_gpu_thread_number')
      end function
    end interface
    n = int(gang() * threads + thread())
    call compute(n, r(:, n))
    if (acc_on_device(acc_device_host)) print *, 'this is not compiled for a device'
    if (.not. acc_on_device(acc_device_not_host)) r(1, n) = -1
  end subroutine
end module

program language
  use cases
  use openacc
  implicit none
  real(8), target :: found(results, 0:lanes - 1)
  real(8), pointer :: on_device(:, :)
  real(8) :: expected(results, 0:lanes - 1), tolerance
  integer :: n, i
  weights = [3, 5, 8]
  do n = 0, lanes - 1
    call compute(n, expected(:, n))
  end do
  call acc_copyin(weights)
  weights = 0
  call acc_create(found)
  call c_f_pointer(acc_deviceptr(found), on_device, shape(found))
  call kernel(-2_8, 3_8, 4_8, on_device)
  call acc_copyout(found)
  do n = 0, lanes - 1
    do i = 1, results
      tolerance = merge(1d-5, 1d-12, i >= 17 .and. i <= 24 .or. i >= 56 .and. i <= 58)
      if (abs(found(i, n) - expected(i, n)) <= tolerance * (1 + abs(expected(i, n)))) cycle
      print *, 'result', i, 'of lane', n, 'is', found(i, n), 'and not', expected(i, n)
    end do
  end do
  print '(a)', 'done'
end program
