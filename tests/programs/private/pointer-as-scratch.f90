! The data of a gang's private pointer is the gang's own, so its threads cannot all use it at once.
! EXPECT: 50200
program p
  implicit none
  integer, pointer :: w(:)
  integer :: i, j, o(200)
  allocate(w(4))
  !$acc parallel private(w)
  !$acc loop gang
  do j = 1, 200
    do i = 1, 4
      w(i) = i * j
    end do
    o(j) = w(1 + mod(j, 4))
  end do
  !$acc end parallel
  print '(i0)', sum(o)
end program
