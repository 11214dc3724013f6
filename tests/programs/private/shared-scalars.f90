! A scalar is shared if a clause names its COMMON block. A DO variable is private to its construct
! unless a clause shares it.
! EXPECT: 8 9 2
! EXPECT: 8
! EXPECT: 8
program shared_scalars
  implicit none
  integer :: mapped, declared, unnamed, i, a(7)
  common /first/ mapped
  common /second/ declared
  common /third/ unnamed
  !$acc declare create(/second/)

  mapped = 2
  unnamed = 2
  !$acc data copy(/first/)
  !$acc serial
  mapped = 8
  declared = 9
  unnamed = 10
  !$acc end serial
  !$acc end data
  !$acc update self(declared)
  print '(*(i0, :, 1x))', mapped, declared, unnamed

  !$acc serial copy(i)
  do i = 1, 7
    a(i) = 1
  end do
  !$acc end serial
  print '(i0)', i

  !$acc kernels
  do i = 1, 5
    a(i) = 2
  end do
  !$acc end kernels
  print '(i0)', i
end program
