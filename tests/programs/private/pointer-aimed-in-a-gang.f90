! All of a gang's threads see where its private pointer is aimed.
! EXPECT: 16400
program p
  implicit none
  integer, target :: a(40, 20), spare(40)
  integer, pointer :: column(:)
  integer :: i, j
  a = 1
  column => spare
  !$acc parallel loop private(column) copy(a)
  do j = 1, 20
    column => a(:, j)
    do i = 1, 40
      column(i) = i
    end do
  end do
  print '(i0)', sum(a)
end program
