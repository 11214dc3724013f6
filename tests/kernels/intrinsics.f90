! A kernel that leans on Flang's run-time library, and touches only its own variables.
module shapes
  implicit none
  type, abstract :: shape
  contains
    procedure(measure), deferred :: area
  end type
  abstract interface
    real function measure(s)
      import
      class(shape) :: s
    end
  end interface
  type, extends(shape) :: square
    real :: side = 2
  contains
    procedure :: area => square_area
  end type
contains
  real function square_area(s)
    class(square) :: s
    square_area = s%side**2
  end

  function counting(n) result(r)
    integer :: n, i
    real, allocatable :: r(:)
    r = [(real(i), i = 1, n)]
  end

  subroutine kernel(queue) bind(c, name='acc_device_kernel_0')
    integer(8), value :: queue
    real :: a(4, 4), v(4)
    integer :: order(3), i
    character(:), allocatable :: s
    character(20) :: buffer
    class(shape), allocatable :: any_shape
    type(square) :: squares(3)
    real, allocatable :: t(:), u(:)
    real, pointer :: p(:)

    a = reshape(counting(16), [4, 4])
    v = counting(4)
    order = [3, 1, 2]
    print *, matmul(a, v), transpose(a), sum(a, dim=1), maxloc(a), maxval(a, mask=a < 5)
    print *, pack(a, a > 9), spread(v, 1, 2), eoshift(v, 1), count(a > 3, dim=2), findloc(v, 2.)

    s = 'ab'
    s = repeat(s // 'cd', 2)
    write (buffer, '(i0)') 42
    read (buffer, *) i
    print *, s, len_trim(s), index(s, 'c'), adjustl(s), s < 'b', i, trim(buffer)

    where (v > 2) v = v(4:1:-1)
    forall (i = 1:3) v(order(i)) = v(i)
    forall (i = 1:3) a(1:i, i) = a(i, 1:i)
    print *, v, v(order), a, transfer(v, order)

    allocate (square :: any_shape)
    print *, any_shape%area(), squares%side

    t = v
    call move_alloc(t, u)
    u = [u, u]
    allocate (t, source=u)
    allocate (p(3))
    p = 1
    print *, t, p, associated(p)
    deallocate (p)
  end
end

use shapes
! The next line makes the file pass through the lowering.
!@acc continue
call kernel(-2_8)
end
