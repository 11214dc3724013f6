! The device's copy of a `declare` variable follows an allocation in another file.
! EXPECT: 3 6
program main
  use m
  call grow(1)
  call grow(2)
  !$acc parallel loop
  do i = 1, 2
    call set(i)
  end do
  !$acc update self(a)
  print '(i0, 1x, i0)', a
end program
