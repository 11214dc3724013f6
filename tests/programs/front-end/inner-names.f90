! Names that BLOCK, ASSOCIATE, SELECT TYPE and SELECT RANK declare inside a construct hide outer ones.
! SKIP: stock: Flang alone takes them for the outer ones
module inner_names
  implicit none
  private
  integer, public :: x = 40, y = 50
  integer :: t = 60
  type, public :: shape
    integer :: t = 2
  end type
  type, public, extends(shape) :: box
    integer :: side = 3
  end type
  public :: scaled, odd
contains
  pure integer function scaled(t, by)
    !$acc routine seq
    integer, intent(in) :: t, by
    scaled = t * by
  end function

  ! `private` on an ASSOCIATE name leaves its selector shared.
  subroutine odd(n, out)
    !$acc routine vector
    integer, intent(in) :: n
    integer, intent(inout) :: out(n)
    integer :: i
    associate (scratch => out)
      !$acc loop vector private(scratch)
      do i = 1, n
        scratch(i) = 2 * i
        out(i) = scratch(i) + 1
      end do
    end associate
  end subroutine
end module

program main
  use inner_names, only: shape, box, scaled, odd
  implicit none
  class(shape), allocatable :: s
  type(shape) :: r
  integer :: a(8), b(3), i, n, t, x, y, data, len, wp, target
  t = 1; x = 1; y = 0; data = 5; len = 6; wp = 7; target = 8
  allocate(box :: s)

  !$acc data copyout(a)
  associate (x => y, y => x)
    x = 7 + y
  end associate
  select type (s)
  type is (box)
    n = s%side
  class default
    n = -1
  end select
  block
    integer, parameter :: wp = kind(1d0)
    integer, target :: t, data(2), len, target
    character(len=4) :: text
    type holder
      real(wp) :: t = 0.5_wp
    end type
    type(holder) :: h
    t = 5; len = 2; target = 3; text = 't;\'
    data = [(t * len, len = 1, 2)]
    if (t > len) r%t = scaled(t=t, by=len) + target
    write (*, *) (data(len), len = 1, 2), text, h%t, kind(1.0_wp), r
    !$acc parallel loop firstprivate(t)
    do i = 1, 8
      block
        integer :: x
        x = t + i
        associate (t => x * 2)
          block
            integer :: x(2)
            x = t
            a(i) = sum(x) + n
          end block
        end associate
      end block
    end do
  end block
  block
    use inner_names
    x = x + t
    print *, x, y
  end block
  block
    use inner_names, only: y, t => x
    print *, y, t
  end block
  call ranks(b)
  !$acc end data
  print *, a, t, x, y, data, len, wp, target

  ! A gang's BLOCK variable is its own, so the outer one keeps its value.
  !$acc kernels copy(t)
  do i = 1, 8
    block
      integer :: t
      t = i * i
      a(i) = t
    end block
  end do
  !$acc end kernels
  print *, a, t

  b = -1
  !$acc parallel num_gangs(1) copy(b)
  call odd(3, b)
  !$acc end parallel
  print *, b
contains
  subroutine ranks(v)
    integer :: v(..)
    !$acc data create(x)
    select rank (v)
    rank (1)
      v(2) = 9
      print *, v(2)
    end select
    !$acc end data
  end subroutine
end program
