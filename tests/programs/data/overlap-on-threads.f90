! Host threads may map the same overlapping arrays at once.
! FLANG: -fopenmp
! EXPECT: 0
program p
  implicit none
  integer :: table(64), m(32, 8), q, k
  table = 1
  m = 0
  !$omp parallel do num_threads(8) private(k)
  do q = 1, 8
    do k = 1, 500
      call add(m(:, q), table(1:40), table(20:64), q)
    end do
  end do
  print '(i0)', count(m /= 1000)
contains
  subroutine add(x, y, z, q)
    integer :: x(32), q, i
    integer, intent(in) :: y(40), z(45)
    !$acc parallel loop async(q)
    do i = 1, 32
      x(i) = x(i) + y(i) + z(i)
    end do
    !$acc wait(q)
  end subroutine
end program
