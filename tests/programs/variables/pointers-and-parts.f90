! Kernels aim pointers, use records whose parts are mapped apart, and name parts that do not exist.
module parts
  implicit none
  type field
    integer, allocatable :: v(:)
    integer :: fixed(2) = 0
  end type
  type node
    type(field), pointer :: inner => null()
  end type
  type state
    integer :: x(2), n, y(2)
    integer, allocatable :: v(:)
  end type
contains
  subroutine aim
    integer, target :: a(6), b(3, 3)
    integer, pointer :: p(:), found, none(:)
    integer :: i
    a = [(i, i = 1, 6)]; b = 2; p => a; none => a; found => null()
    !$acc serial async(1)
    p(0:) => b(2, 3:1:-1)
    p(0) = 9
    nullify(none)
    !$acc end serial
    !$acc wait
    !$acc data copy(a(3:6))
    !$acc parallel loop
    do i = 3, 6
      if (a(i) == 5) found => a(i)
    end do
    !$acc end data
    found = 50
    !$acc kernels
    p = p + 1
    !$acc end kernels
    print *, associated(none), lbound(p), p, b(2, 3), a(5)
  end subroutine
  subroutine apart
    type(state) :: r
    integer :: i
    r = state([1, 1], 10, [2, 2], [3, 3])
    !$acc enter data copyin(r%x, r%y, r%v)
    !$acc parallel loop async(2)
    do i = 1, 2
      r%x(i) = r%x(i) + r%y(i) + r%n + r%v(i)
    end do
    !$acc wait
    !$acc kernels default(present)
    r%y = r%x + 1
    r%n = r%y(1)
    !$acc end kernels
    !$acc exit data copyout(r%y)
    !$acc serial
    r%x(2) = r%n + r%y(2)
    !$acc end serial
    !$acc exit data copyout(r%x, r%v)
    print '(*(i0,:,1x))', r%x, r%n, r%y
  end subroutine
  subroutine missing(p, extra)
    type(node), pointer :: p
    class(field), optional :: extra
    integer :: i, a(2)
    logical :: has
    a = 1
    has = associated(p)
    if (has) has = associated(p%inner)
    !$acc parallel loop copy(p%inner%v(1:2), p%inner%fixed) if(has)
    do i = 1, 2
      if (has) p%inner%v(i) = p%inner%fixed(i) + i
    end do
    !$acc parallel loop copyin(extra%v, p%inner%v)
    do i = 1, 2
      if (present(extra)) a(i) = a(i) + extra%v(i)
      if (has) a(i) = a(i) + p%inner%v(i)
    end do
    print '(*(i0,:,1x))', a
  end subroutine
end module
program main
  use parts
  implicit none
  type(node), pointer :: p => null()
  call aim
  call apart
  call missing(p)
  allocate(p)
  call missing(p, field([4, 5]))
  allocate(p%inner, source=field([0, 0], [6, 7]))
  call missing(p)
end program
