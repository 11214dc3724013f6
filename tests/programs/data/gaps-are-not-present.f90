! What lies between the elements of a strided section is not present, so no clause may take it for that.
! OR-ERROR: partly present
! EXPECT: 6 7 8 9
program p
  implicit none
  integer :: m(2, 5)
  m = 1
  !$acc enter data copyin(m(1, :))
  m(2, :) = 5
  call add(m(2, 1:4))
  !$acc exit data copyout(m(1, :))
  print '(*(i0,:," "))', m(2, 1:4)
contains
  subroutine add(y)
    integer :: y(:), i
    !$acc parallel loop copy(y)
    do i = 1, 4
      y(i) = y(i) + i
    end do
  end subroutine
end program
