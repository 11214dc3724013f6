! A mapping that sticks out of a variable is no part of it, and so cannot stand for the whole.
! SKIP: host: it needs separate memory
! ERROR: `y` is only partly present
program p
  integer :: a(20)
  a = 1
  !$acc data copy(a(1:19))
  call clear(a(2:20))
  !$acc end data
contains
  subroutine clear(y)
    integer :: y(19), i
    !$acc parallel loop
    do i = 1, 19
      y(i) = 0
    end do
  end subroutine
end
