! OPTIONAL arrays and reduction variables, absent and present.
! EXPECT: -1
! EXPECT: 6
! EXPECT: 1 1 15
program optional_arrays
  implicit none
  integer :: a(3) = [1, 2, 3], b(3) = 1, total = 5
  call use()
  call use(a, b, total)
  print '(*(i0, :, 1x))', a(1), b(1), total
contains
  subroutine use(x, y, s)
    integer :: seen, i
    integer, optional :: x(:), y(3), s
    !$acc serial firstprivate(x) private(y) copyout(seen)
    seen = -1
    if (present(x) .and. present(y)) then
      y = x
      seen = sum(y)
      x = 0
      y = 0
    end if
    !$acc end serial
    !$acc parallel loop reduction(+:s)
    do i = 1, 10
      if (present(s)) s = s + 1
    end do
    print '(i0)', seen
  end subroutine
end program
