! With one gang, an atomic stays atomic under the program's own threads.
! FLANG: -fopenmp
! PASSES: --acc-lower-to-host
! EXPECT: 200000000
program p
  implicit none
  integer :: s(1), k
  s = 0
  !$omp parallel do num_threads(2)
  do k = 1, 2
    call work(s)
  end do
  print '(i0)', s
contains
  subroutine work(s)
    integer :: s(1), i
    !$acc parallel loop copy(s)
    do i = 1, 100000000
      !$acc atomic update
      s(1) = s(1) + 1
    end do
  end subroutine
end program
