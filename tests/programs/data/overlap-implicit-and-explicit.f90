! An implicit clause that overlaps an explicit one of its construct is mapped whole.
! EXPECT: 57
program p
  implicit none
  integer :: a(20), b(19)
  a = 1
  a(20) = 20
  call add(a(1:19), a(2:20), b)
  print '(i0)', sum(b)
contains
  subroutine add(x, y, z)
    integer, intent(in) :: x(19), y(19)
    integer :: z(19), i
    !$acc parallel loop copyin(x)
    do i = 1, 19
      z(i) = x(i) + y(i)
    end do
  end subroutine
end program
