! Copies that a gang's threads would share or fold, of variables that are absent.
! EXPECT: 0 0 1500 300 900
program absent_copies
  implicit none
  integer :: first, second, row(300), sums(3), total
  row = 1; sums = 0; total = 0
  call work(first)
  call work(second, row, sums, total)
  print '(*(i0, :, 1x))', first, row(1) - 1, second, sums(2), total
contains
  subroutine work(seen, own, parts, whole)
    integer :: seen, i, j
    integer, optional :: own(300), parts(:), whole
    seen = 0
    !$acc parallel loop gang firstprivate(own) reduction(+:seen)
    do j = 1, 5
      !$acc loop vector reduction(+:seen)
      do i = 1, 300
        if (present(own)) then
          own(i) = 1
          seen = seen + own(i)
        end if
      end do
    end do
    !$acc parallel loop reduction(+:parts, whole)
    do i = 1, 900
      if (present(parts)) parts(mod(i, 3) + 1) = parts(mod(i, 3) + 1) + 1
      if (present(whole)) whole = whole + 1
    end do
  end subroutine
end program
