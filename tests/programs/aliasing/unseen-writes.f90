! The second loop of each region reads what the first wrote in a way that is easy to overlook.
! SKIP: opencl nvidia: a GPU refuses a call through a pointer
! EXPECT: forall_write 1000
! EXPECT: vector_subscript 1000
! EXPECT: vector_subscript_read 1000
! EXPECT: elemental_call 1000
! EXPECT: type_bound 1000
! EXPECT: type_bound_field 1000
! EXPECT: procedure_pointer 1000
! EXPECT: pointer_field 1000
! EXPECT: pointer_set_inside 1000
! EXPECT: defined_assignment 1000
! EXPECT: sequence_association 1000
! EXPECT: copy_in_out 1000
! EXPECT: intrinsic_call 1000
! EXPECT: substring 1000
! EXPECT: complex_part 1000
! EXPECT: overlaid 1000
! EXPECT: parent_field 1000
! EXPECT: recursion 1000
! EXPECT: concurrent 1000
! EXPECT: function_result 1000
! EXPECT: pointer_result 1000
! EXPECT: selected_type 1000
! EXPECT: intent_in_pointer 1000
module unseen
  implicit none
  integer, parameter :: n = 1000
  integer :: global(n)
  integer, target :: aimed(n)
  type base
    integer :: v(n) = 0
  contains
    procedure :: put, keep
  end type
  type, extends(base) :: child
  end type
  type link
    integer, pointer :: p(:)
  end type
  interface assignment(=)
    module procedure assign
  end interface
contains
  subroutine put(o, i)
    class(base) :: o
    integer :: i
    global(i) = 1
  end subroutine
  subroutine keep(o, i)
    class(base) :: o
    integer :: i
    o%v(i) = 1
  end subroutine
  subroutine put_global(i)
    integer :: i
    global(i) = 1
  end subroutine
  elemental subroutine set_one(x)
    integer, intent(out) :: x
    x = 1
  end subroutine
  subroutine through(l, i)
    type(link), intent(in) :: l
    integer :: i
    l%p(i) = 1
  end subroutine
  subroutine assign(l, i)
    type(link), intent(inout) :: l
    integer, intent(in) :: i
    global(i) = 1
  end subroutine
  subroutine first(x)
    integer :: x(*)
    x(1) = 1
  end subroutine
  recursive subroutine descend(i, depth)
    integer :: i, depth
    if (depth > 0) call descend(i, depth - 1)
    if (depth == 0) global(i) = 1
  end subroutine
  integer function noting(i)
    integer :: i
    global(i) = 1
    noting = i
  end function
  function element(i)
    integer :: i
    integer, pointer :: element
    element => aimed(i)
  end function
  subroutine aim(q, i)
    integer, pointer, intent(in) :: q(:)
    integer :: i
    q(i) = 1
  end subroutine
  subroutine forall_write()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      forall (k = i:i) a(k) = 1
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'forall_write', sum(b)
  end subroutine
  subroutine vector_subscript()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      a([i]) = [1]
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'vector_subscript', sum(b)
  end subroutine
  subroutine vector_subscript_read()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      a(i) = 1
    end do
    !$acc loop
    do i = 1, n
      b(i) = sum(a([n + 1 - i]))
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'vector_subscript_read', sum(b)
  end subroutine
  subroutine elemental_call()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      call set_one(a(i:i))
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'elemental_call', sum(b)
  end subroutine
  subroutine type_bound()
    integer :: a(n), b(n), i, k
    class(base), allocatable :: o
    a = 0
    global = 0
    allocate(o)
    !$acc parallel
    !$acc loop
    do i = 1, n
      call o%put(i)
    end do
    !$acc loop
    do i = 1, n
      b(i) = global(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'type_bound', sum(b)
  end subroutine
  subroutine type_bound_field()
    integer :: a(n), b(n), i, k
    class(base), allocatable :: o
    a = 0
    global = 0
    allocate(o)
    !$acc parallel
    !$acc loop
    do i = 1, n
      call o%keep(i)
    end do
    !$acc loop
    do i = 1, n
      b(i) = o%v(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'type_bound_field', sum(b)
  end subroutine
  subroutine procedure_pointer()
    integer :: a(n), b(n), i, k
    procedure(put_global), pointer :: f
    a = 0
    global = 0
    f => put_global
    !$acc parallel
    !$acc loop
    do i = 1, n
      call f(i)
    end do
    !$acc loop
    do i = 1, n
      b(i) = global(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'procedure_pointer', sum(b)
  end subroutine
  subroutine pointer_field()
    integer :: a(n), b(n), i, k
    type(link) :: l
    integer, target :: t(n)
    a = 0
    global = 0
    t = 0
    l%p => t
    !$acc parallel
    !$acc loop
    do i = 1, n
      call through(l, i)
    end do
    !$acc loop
    do i = 1, n
      b(i) = t(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'pointer_field', sum(b)
  end subroutine
  subroutine pointer_set_inside()
    integer :: a(n), b(n), i, k
    integer, target :: t(n)
    integer, pointer :: q
    a = 0
    global = 0
    t = 0
    !$acc parallel
    !$acc loop private(q)
    do i = 1, n
      q => t(i)
      q = 1
    end do
    !$acc loop
    do i = 1, n
      b(i) = t(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'pointer_set_inside', sum(b)
  end subroutine
  subroutine defined_assignment()
    integer :: a(n), b(n), i, k
    type(link) :: l
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      l = i
    end do
    !$acc loop
    do i = 1, n
      b(i) = global(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'defined_assignment', sum(b)
  end subroutine
  subroutine sequence_association()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      call first(a(i))
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'sequence_association', sum(b)
  end subroutine
  subroutine copy_in_out()
    integer :: a(n), b(n), i, k
    integer :: m(2, n)
    a = 0
    global = 0
    m = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      call first(m(1, i:i))
    end do
    !$acc loop
    do i = 1, n
      b(i) = m(1, n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'copy_in_out', sum(b)
  end subroutine
  subroutine intrinsic_call()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      call mvbits(1, 0, 1, a(i), 0)
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'intrinsic_call', sum(b)
  end subroutine
  subroutine substring()
    integer :: a(n), b(n), i, k
    character(n) :: c
    a = 0
    global = 0
    c = ''
    !$acc parallel
    !$acc loop
    do i = 1, n
      c(i:i) = 'x'
    end do
    !$acc loop
    do i = 1, n
      b(i) = index(c(n + 1 - i:n + 1 - i), 'x')
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'substring', sum(b)
  end subroutine
  subroutine complex_part()
    integer :: a(n), b(n), i, k
    complex, target :: z(n)
    real, pointer :: x(:)
    a = 0
    global = 0
    z = 0
    x => z%re
    !$acc parallel
    !$acc loop
    do i = 1, n
      z(i) = (1, 0)
    end do
    !$acc loop
    do i = 1, n
      b(i) = int(x(n + 1 - i))
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'complex_part', sum(b)
  end subroutine
  subroutine overlaid()
    integer :: a(n), b(n), i, k
    real :: x(n)
    integer :: e(n)
    equivalence (x, e)
    a = 0
    global = 0
    e = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      x(i) = 1
    end do
    !$acc loop
    do i = 1, n
      b(i) = min(e(n + 1 - i), 1)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'overlaid', sum(b)
  end subroutine
  subroutine parent_field()
    integer :: a(n), b(n), i, k
    type(child) :: o
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      o%base%v(i) = 1
    end do
    !$acc loop
    do i = 1, n
      b(i) = o%v(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'parent_field', sum(b)
  end subroutine
  subroutine recursion()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      call descend(i, 3)
    end do
    !$acc loop
    do i = 1, n
      b(i) = global(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'recursion', sum(b)
  end subroutine
  subroutine concurrent()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      do concurrent (k = i:i)
        a(k) = 1
      end do
    end do
    !$acc loop
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'concurrent', sum(b)
  end subroutine
  subroutine function_result()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      k = noting(i)
    end do
    !$acc loop
    do i = 1, n
      b(i) = global(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'function_result', sum(b)
  end subroutine
  subroutine pointer_result()
    integer :: a(n), b(n), i, k
    a = 0
    global = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      element(i) = 1
    end do
    !$acc loop
    do i = 1, n
      b(i) = aimed(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'pointer_result', sum(b)
  end subroutine
  subroutine selected_type()
    integer :: a(n), b(n), i, k
    class(base), allocatable :: o
    a = 0
    global = 0
    allocate(child :: o)
    !$acc parallel
    !$acc loop
    do i = 1, n
      select type (o)
      type is (child)
        o%v(i) = 1
      end select
    end do
    !$acc loop
    do i = 1, n
      b(i) = o%v(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'selected_type', sum(b)
  end subroutine
  subroutine intent_in_pointer()
    integer :: a(n), b(n), i, k
    integer, target :: t(n)
    a = 0
    global = 0
    t = 0
    !$acc parallel
    !$acc loop
    do i = 1, n
      call aim(t, i)
    end do
    !$acc loop
    do i = 1, n
      b(i) = t(n + 1 - i)
    end do
    !$acc end parallel
    print '(a,1x,i0)', 'intent_in_pointer', sum(b)
  end subroutine
end module
program p
  use unseen
  call forall_write()
  call vector_subscript()
  call vector_subscript_read()
  call elemental_call()
  call type_bound()
  call type_bound_field()
  call procedure_pointer()
  call pointer_field()
  call pointer_set_inside()
  call defined_assignment()
  call sequence_association()
  call copy_in_out()
  call intrinsic_call()
  call substring()
  call complex_part()
  call overlaid()
  call parent_field()
  call recursion()
  call concurrent()
  call function_result()
  call pointer_result()
  call selected_type()
  call intent_in_pointer()
end program
