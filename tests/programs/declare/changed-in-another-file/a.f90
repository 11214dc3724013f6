module m
  integer, allocatable, target :: a(:), b(:)
  integer, allocatable :: plain(:)
  integer, pointer :: q(:)
  !$acc declare create(a, b, q)
contains
  integer function total(which)
    !$acc routine seq
    integer, value :: which
    total = -1
    if (which == 1 .and. allocated(a)) total = sum(a)
    if (which == 2 .and. allocated(b)) total = sum(b)
    if (which == 3 .and. associated(q)) total = sum(q)
  end function
  subroutine show()
    integer :: r(3), i
    !$acc serial copyout(r)
    do i = 1, 3
      r(i) = total(i)
    end do
    !$acc end serial
    print '(*(i0,:,1x))', r
  end subroutine
  subroutine resize(x, n)
    integer, allocatable, intent(out) :: x(:)
    allocate(x(n), source=n)
  end subroutine
end
