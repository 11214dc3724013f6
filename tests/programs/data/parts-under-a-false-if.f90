! Under a false `if`, no clause reads its way to a component.
! EXPECT: 1
program main
  implicit none
  type field
    integer, allocatable :: v(:)
  end type
  type(field), pointer :: p => null()
  type(field), allocatable :: list(:)
  integer :: n
  !$acc enter data copyin(p%v) if(associated(p))
  !$acc update self(list(1)%v) if(allocated(list))
  !$acc serial copyout(n)
  n = 1
  !$acc end serial
  print '(i0)', n
end program
