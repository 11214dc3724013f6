module m
  integer, allocatable :: a(:)
  !$acc declare create(a)
contains
  subroutine set(i)
    !$acc routine seq
    integer, value :: i
    a(i) = 3 * i
  end subroutine
end module
