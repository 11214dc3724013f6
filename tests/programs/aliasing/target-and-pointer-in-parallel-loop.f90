! A pointer and its target overlap in a kernel.
! EXPECT: 110
subroutine s(n)
  integer :: n, i, r(n)
  integer, target :: t(n)
  integer, pointer :: p(:)
  p => t
  call k(n, t, p, r)
  print '(i0)', sum(r)
contains
  subroutine k(n, t, p, r)
    integer :: n, r(n), i
    integer, target :: t(n)
    integer, pointer :: p(:)
    !$acc parallel loop
    do i = 1, n
      t(i) = i
      p(i) = 2 * p(i)
      r(i) = t(i)
    end do
  end subroutine
end subroutine
program q
  call s(10 + command_argument_count())
end program
