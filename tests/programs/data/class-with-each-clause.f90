! A polymorphic dummy works with each data clause, in a type-bound procedure, and with an extension.
! EXPECT: 4 40 16
module m
  implicit none
  type t
    integer :: n = 0
    integer, allocatable :: v(:)
  contains
    procedure :: step
  end type
  type, extends(t) :: u
    integer :: more(8) = 2
  end type
contains
  subroutine step(this)
    class(t) :: this
    integer :: i
    !$acc parallel loop copy(this, this%v)
    do i = 1, 4
      this%v(i) = this%v(i) + 1
    end do
    !$acc parallel loop copy(this%v)
    do i = 1, 4
      this%v(i) = this%v(i) + 1
    end do
    !$acc enter data copyin(this, this%v)
    !$acc parallel loop present(this)
    do i = 1, 4
      this%v(i) = this%v(i) + 1
    end do
    !$acc kernels default(present)
    this%v(:) = this%v + 2
    this%n = this%n + 1
    !$acc end kernels
    !$acc update self(this%n)
    !$acc exit data copyout(this%v) delete(this)
    !$acc serial
    this%n = this%n + 1
    !$acc end serial
  end subroutine
  subroutine count_up(list, s)
    class(t), allocatable :: list
    integer :: s
    !$acc serial copy(s)
    s = s + list%n
    !$acc end serial
  end subroutine
end
program p
  use m
  type(u) :: r
  class(t), allocatable :: c
  integer :: s = 0
  allocate(r%v(4), source=0)
  call r%step()
  call r%step()
  allocate(c, source=r)
  call count_up(c, s)
  print '(*(i0,:,1x))', s, sum(r%v), sum(r%more)
end
