! Variables that overlap reach a kernel under two names, which the optimizer must not tell apart.
! EXPECT: 2
! EXPECT: 3
! EXPECT: 195
! EXPECT: 150
! EXPECT: 1 1 2 3 4 5 6 7 8 9
! EXPECT: 75
! EXPECT: 13 1 1 7 3 4 5 6 7 8 9
! EXPECT: 9 9 9 2 3 4 5 6 7 8 9
! EXPECT: 11
! EXPECT: 12 10 9 8 7 6 5 4 3 2 1
module shared
  implicit none
  integer, target :: grid(10)
  integer, pointer :: window(:)
  type holder
    integer, pointer :: p(:)
    integer :: own(10)
  end type
contains
  subroutine targets(x, y)
    integer, target :: x(:), y(:)
    integer :: r
    !$acc serial copy(r)
    x(1) = 1
    y(1) = 2
    r = x(1)
    !$acc end serial
    print '(i0)', r
  end subroutine
  subroutine target_and_global(x)
    integer, target :: x(:)
    integer :: r
    !$acc serial copy(r)
    x(1) = 1
    grid(1) = 3
    r = x(1)
    !$acc end serial
    print '(i0)', r
  end subroutine
  subroutine host(d)
    integer :: d(10), own(10), r, i
    integer, allocatable :: heap(:)
    allocate(heap(10))
    r = 0
    !$acc serial loop reduction(+:r)
    do i = 1, 10
      d(i) = 1
      own(i) = 1
      heap(i) = 1
      call bump(i)
      r = r + d(i) + own(i) + heap(i)
    end do
    print '(i0)', r
    call inner()
  contains
    subroutine bump(k)
      !$acc routine seq
      integer, value :: k
      d(k) = d(k) + k
      own(k) = own(k) + k
      heap(k) = heap(k) + k
    end subroutine
    subroutine inner()
      integer :: j, s
      s = 0
      !$acc parallel loop reduction(+:s)
      do j = 1, 10
        own(j) = 2
        d(j) = 2
        call bump(j)
        s = s + own(j) + d(j)
      end do
      print '(i0)', s
    end subroutine
  end subroutine
  subroutine equivalent()
    integer :: a(10), b(9), r, i
    equivalence (a(2), b(1))
    a = [(i, i = 1, 10)]
    !$acc serial
    b(1:9) = a(1:9)
    !$acc end serial
    print '(*(i0,:,1x))', a
  end subroutine
  subroutine in_common()
    integer :: c(10), e(10), r
    common /block/ c
    equivalence (c, e)
    !$acc serial copy(r)
    c(3) = 1
    e(3) = 5
    r = c(3)
    call set_common()
    r = r + c(3)
    !$acc end serial
    print '(i0)', r
  end subroutine
  subroutine set_common()
    !$acc routine seq
    integer :: other(10)
    common /block/ other
    other(3) = 70
  end subroutine
  subroutine associated_names()
    integer :: a(10), r, i
    type(holder), target :: h
    a = [(i, i = 1, 10)]
    associate (b => a(2:), c => a)
      !$acc serial copy(r)
      a(2) = 1
      b(1) = 6
      r = a(2)
      c(2) = 7
      r = r + b(1)
      b(1:9) = a(1:9)
      !$acc end serial
    end associate
    print '(*(i0,:,1x))', r, a
    h%p => h%own
    h%own = [(i, i = 1, 10)]
    associate (q => h%p)
      !$acc serial copy(r)
      h%own(1) = 1
      q(1) = 9
      r = h%own(1)
      q(2:10) = h%own(1:9)
      !$acc end serial
    end associate
    print '(*(i0,:,1x))', r, h%own
  end subroutine
  subroutine cray()
    integer, target :: a(10)
    integer :: b(10), r
    pointer (address, b)
    address = loc(a)
    !$acc serial copy(r)
    a(1) = 1
    b(1) = 11
    r = a(1)
    !$acc end serial
    print '(i0)', r
  end subroutine
  subroutine pointers()
    integer, allocatable, target :: t(:)
    integer, target :: s
    integer, pointer :: ps
    integer :: r, i
    t = [(i, i = 1, 10)]
    window => t(10:1:-1)
    ps => s
    !$acc serial copy(r, s)
    t(:) = window
    s = 1
    ps = 12
    r = s
    !$acc end serial
    print '(*(i0,:,1x))', r, t
  end subroutine
end module
program p
  use shared
  integer :: d(10)
  call targets(grid, grid)
  call target_and_global(grid)
  call host(d)
  call equivalent()
  call in_common()
  call associated_names()
  call cray()
  call pointers()
end program
