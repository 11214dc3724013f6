! A routine is the user's even if its name starts as those of the run-time library do.
! EXPECT: 42
module state
  integer :: total = 0
  !$acc declare copyin(total)
end module
subroutine macc_step(x, y)
  use state
  !$acc routine seq
  integer, value :: x, y
  total = total + x * y
end subroutine
program main
  use state
  interface
    subroutine macc_step(x, y)
      !$acc routine seq
      integer, value :: x, y
    end subroutine
  end interface
  !$acc serial present(total)
  call macc_step(6, 7)
  !$acc end serial
  !$acc update host(total)
  print '(i0)', total
end program
