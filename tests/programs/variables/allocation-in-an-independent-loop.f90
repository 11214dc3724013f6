! A device cannot allocate a component for each iteration of an independent loop, and says so.
! OR-ERROR: would allocate its variable anew
! EXPECT: 1 2 3
program main
  implicit none
  type cell
    integer, allocatable :: v(:)
  end type
  type(cell) :: cells(3)
  integer :: b(3), i
  b = 1
  !$acc parallel loop
  do i = 1, 3
    cells(i)%v = b(1:i)
  end do
  print '(*(i0,:,1x))', (size(cells(i)%v), i = 1, 3)
end program
