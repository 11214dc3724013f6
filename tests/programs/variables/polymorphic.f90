! Polymorphic variables under each data clause, under SELECT TYPE, and as the objects of bindings.
module shapes
  implicit none
  type, abstract :: shape
    integer :: scale = 1
    integer, allocatable :: v(:)
  contains
    procedure(measure), deferred :: area
    procedure :: corners, twice, fill
  end type
  abstract interface
    pure integer function measure(this, k)
      import shape
      class(shape), intent(in) :: this
      integer, intent(in) :: k
    end function
  end interface
  type, extends(shape) :: square
    integer :: side = 3
  contains
    procedure :: area => square_area
  end type
  type, extends(square) :: cube
  contains
    procedure :: area => cube_area
  end type
  type, extends(shape) :: dot
  contains
    procedure :: area => dot_area
  end type
contains
  pure integer function square_area(this, k)
    !$acc routine seq
    class(square), intent(in) :: this
    integer, intent(in) :: k
    square_area = k * this%side**2
  end function
  pure integer function cube_area(this, k)
    !$acc routine seq
    class(cube), intent(in) :: this
    integer, intent(in) :: k
    cube_area = 6 * k * this%side**2
  end function
  pure integer function dot_area(this, k)
    !$acc routine seq
    class(dot), intent(in) :: this
    integer, intent(in) :: k
    dot_area = -k
  end function
  pure function corners(this)
    !$acc routine seq
    class(shape), intent(in) :: this
    integer :: corners(2)
    corners = this%scale
  end function
  pure integer function twice(this, k)
    !$acc routine seq
    class(shape), intent(in) :: this
    integer, intent(in) :: k
    twice = 2 * this%area(k)
  end function
  subroutine fill(this, other, many)
    class(shape), intent(inout) :: this
    class(shape), intent(in), optional :: other
    class(square), intent(inout) :: many(:)
    integer :: i, kinds(4)
    !$acc parallel loop copy(this, this%v)
    do i = 1, 4
      this%v(i) = this%area(i) + this%twice(i) + sum(this%corners())
    end do
    !$acc enter data copyin(this)
    !$acc enter data copyin(this%v)
    !$acc parallel loop present(this) copyin(other) copyout(kinds)
    do i = 1, 4
      select type (it => this)
      type is (cube)
        kinds(i) = it%side
      class is (square)
        kinds(i) = 10 * it%side
      class default
        kinds(i) = 0
      end select
      if (present(other)) this%v(i) = this%v(i) + other%area(1)
    end do
    !$acc kernels default(present)
    this%v = this%v + 1
    this%scale = this%scale + 1
    !$acc end kernels
    !$acc update self(this%scale)
    !$acc exit data copyout(this%v)
    !$acc exit data delete(this)
    !$acc parallel loop
    do i = 1, size(many)
      many(i)%side = many(i)%area(i)
    end do
    select type (this)
    class is (square)
      !$acc parallel loop
      do i = 1, 4
        kinds(i) = kinds(i) + this%side
      end do
    end select
    print '(*(i0,:,1x))', this%v, this%scale, kinds, many%side
  end subroutine
end module
program main
  use shapes
  implicit none
  type(square) :: s
  type(cube) :: c, cubes(3)
  class(shape), allocatable :: d
  class(square), allocatable :: squares(:)
  allocate(dot :: d)
  allocate(squares(2), s%v(4), c%v(4), d%v(4))
  call s%fill(many=squares)
  call c%fill(s, cubes)
  call d%fill(c, cubes(1:3:2))
end program
