! All of a gang's threads see its private allocatable allocated.
! EXPECT: 41 82 123 164
program p
  implicit none
  integer, allocatable :: w(:)
  integer :: i, j, ends(4)
  !$acc parallel loop gang private(w)
  do j = 1, 4
    allocate(w(40))
    !$acc loop vector
    do i = 1, 40
      w(i) = i * j
    end do
    ends(j) = w(1) + w(40)
    deallocate(w)
  end do
  print '(*(i0,:," "))', ends
end program
