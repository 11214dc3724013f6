! A clause on a component of an absent OPTIONAL record does nothing.
! EXPECT: 12 22 32 42
module m
  implicit none
  type field
    integer, allocatable :: v(:)
  end type
contains
  subroutine add(a, extra)
    integer :: a(4), i
    type(field), optional :: extra
    !$acc enter data copyin(extra)
    !$acc enter data copyin(extra%v)
    !$acc parallel loop copy(a) present(extra)
    do i = 1, 4
      if (present(extra)) a(i) = a(i) + extra%v(i)
      a(i) = a(i) + 1
    end do
    !$acc exit data delete(extra%v)
    !$acc exit data delete(extra)
  end subroutine
end module
program main
  use m
  implicit none
  integer :: a(4) = 0
  type(field) :: f
  f%v = [10, 20, 30, 40]
  call add(a, f)
  call add(a)
  print '(*(i0,:," "))', a
end program
