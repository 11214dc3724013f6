! The lock of an atomic is not that of the program's own `critical`.
! FLANG: -fopenmp
! EXPECT: 100
program p
  implicit none
  complex :: z
  integer :: i
  z = 0
  !$omp critical
  call work(z)
  !$omp end critical
  print '(i0)', nint(real(z))
contains
  subroutine work(z)
    complex :: z
    integer :: i
    !$acc parallel loop copy(z)
    do i = 1, 100
      !$acc atomic update
      z = z + (1, 0)
    end do
  end subroutine
end program
