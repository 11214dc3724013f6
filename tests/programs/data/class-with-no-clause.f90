! A polymorphic record with an allocatable component needs no clause.
! EXPECT: 8
module m
  type t
    integer, allocatable :: v(:)
  end type
contains
  subroutine twice(this)
    class(t) :: this
    !$acc parallel loop
    do i = 1, 4
      this%v(i) = 2 * this%v(i)
    end do
  end subroutine
end
program p
  use m
  type(t) :: r
  allocate(r%v(4), source=1)
  !$acc data copy(r, r%v)
  call twice(r)
  !$acc end data
  print '(i0)', sum(r%v)
end
