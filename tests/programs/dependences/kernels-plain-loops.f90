! No loop says `independent`, but the nest and the array assignment can be proved so.
! EXPECT: 1.0 3844.0
module jacobi
contains
  subroutine sweep(old, new, change)
    real(8) :: old(:, :), new(:, :), change, mean
    integer :: i, j
    change = 0
    !$acc kernels
    new = 0
    do j = 2, size(old, 2) - 1 ! divided
      do i = 2, size(old, 1) - 1 ! proved
        mean = (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1)) / 4
        new(i, j) = mean + 1
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
    !$acc end kernels
  end subroutine
end module
program kernels_plain_loops
  use jacobi
  real(8) :: old(64, 64), new(64, 64), change
  old = 0
  call sweep(old, new, change)
  print '(f3.1,1x,f6.1)', change, sum(new)
end program
