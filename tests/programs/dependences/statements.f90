! Ways to set a scalar first, to name a part of an element, and to share storage.
! FLANG: -mllvm -openacc-do-loop-to-acc-loop=false
module statements
  implicit none
  integer, parameter :: n = 200
contains
  pure subroutine split(x, low, high)
    !$acc routine seq
    integer, intent(in) :: x
    integer, intent(out) :: low
    integer, intent(inout) :: high
    low = mod(x, 7)
    if (low > 3) high = x / 7
  end subroutine

  subroutine setters(a, kept)
    integer :: a(n), kept, i, t, u
    u = 1
    !$acc kernels
    do i = 1, n ! divided
      select case (mod(a(i), 4))
      case (0:1)
        kept = a(i)
      case default
        kept = i
      end select
      a(i) = kept + 1
    end do
    do i = 1, n ! sequential: `u`
      select case (mod(a(i), 4))
      case (0)
        u = a(i)
      case (1)
        u = i
      end select
      a(i) = u + i
    end do
    do i = 1, n ! divided
      call split(i, t, a(i))
      a(i) = a(i) + t
    end do
    do i = 1, n ! sequential: `u`
      call split(a(i), t, u)
      a(i) = u + t
    end do
    !$acc end kernels
  end subroutine

  subroutine kinds(a, m)
    integer :: a(n), m
    integer(8) :: long
    integer(2) :: short
    !$acc kernels
    do long = 1, m ! divided
      a(long) = a(long) + 1
    end do
    !$acc loop
    do short = m, 1, -3 ! divided
      a(short) = a(short) * 2
    end do
    !$acc end kernels
  end subroutine

  subroutine parts(z, s, word)
    complex :: z(n)
    character(3) :: s(n)
    character(8) :: word
    integer :: i
    !$acc kernels
    do i = 1, n ! divided
      z(i)%re = z(i)%im + z(i)%re
      s(i)(2:2) = achar(48 + mod(i, 10))
    end do
    do i = 2, n ! sequential: `z`
      z(i)%im = z(i - 1)%im + 1
    end do
    do i = 2, 8 ! sequential: `word`
      word(i:i) = achar(iachar(word(i - 1:i - 1)) + 1)
    end do
    !$acc end kernels
  end subroutine

  subroutine blocks
    integer :: a(n), b(n), total, t, i, shifted(n)
    common /shared/ a, b, total, t
    equivalence (shifted(1), a(2))
    a = 1
    b = 2
    total = 0
    !$acc kernels
    do i = 1, n ! divided
      t = a(i) + i
      b(i) = t
      total = total + t
    end do
    !$acc end kernels
    !$acc kernels copy(a)
    do i = 1, n - 1 ! tested
      shifted(i) = a(i) + 1
    end do
    !$acc end kernels
    print '(4(i0,1x))', sum(a), sum(b), total, t
  end subroutine

  subroutine concurrently(m, total)
    integer :: m(20, 10), total, i, j, t, start, pair(2)
    i = 77
    start = 5
    !$acc kernels
    do concurrent (j = 1:10, i = 1:20:2, m(i, j) > 50) local(t) local_init(start) reduce(+:total) ! divided
      t = m(i, j) + start
      start = t
      m(i, j) = start + i
      total = total + t
    end do
    !$acc end kernels
    !$acc kernels
    do concurrent (j = 1:10) local(pair)
      pair = [m(1, j), j]
      m(2, j) = pair(mod(j, 2) + 1)
    end do
    !$acc end kernels
    !$acc parallel loop
    do j = 1, 10
      do concurrent (i = 1:20, mod(i + j, 3) == 0)
        m(i, j) = -m(i, j)
      end do
    end do
    total = total + i + start
  end subroutine
end module

program main
  use statements
  integer :: a(n), m(20, 10), i, kept
  complex :: z(n)
  character(3) :: s(n)
  character(8) :: word
  a = [(mod(i * i, 101), i = 1, n)]
  m = reshape(a, shape(m))
  call setters(a, kept)
  call kinds(a, n - 1)
  print '(2(i0,1x))', dot_product(a, [(i, i = 1, n)]), kept
  z = cmplx(a, 1)
  s = 'abc'
  word = 'aaaaaaaa'
  call parts(z, s, word)
  print '(2f12.1,3(1x,a))', sum(z), s(7), s(n), word
  call blocks
  call concurrently(m, kept)
  print '(2(i0,1x))', sum(m), kept
end program
