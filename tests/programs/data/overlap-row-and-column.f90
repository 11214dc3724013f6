! Implicit clauses that overlap share a mapping, and what is written through either comes back.
! EXPECT: 1 3 3 3 3 3
program p
  implicit none
  integer :: m(6, 6)
  m = 1
  call eliminate(m(2:6, 3), m(1, :))
  print '(*(i0,:," "))', m(:, 3)
contains
  subroutine eliminate(column, row)
    integer :: column(5), row(:)
    integer :: i
    !$acc parallel loop
    do i = 1, 5
      column(i) = column(i) + 2 * row(i)
    end do
  end subroutine
end program
