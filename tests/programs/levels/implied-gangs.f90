! Loops that do not say `gang` are divided only where the result stays that of one gang.
! EXPECT: 100
! EXPECT: 9900
! EXPECT: 1 10
! EXPECT: 100
! EXPECT: 100
! EXPECT: 1 100
! EXPECT: 55
program implied_gangs
  implicit none
  integer, allocatable :: own(:)
  integer :: a(100), b(100), c(100, 100), i, j, total

  b = 0
  !$acc parallel num_gangs(4)
  !$acc loop vector
  do i = 1, 100
    b(i) = 1
  end do
  !$acc loop vector
  do i = 1, 100
    a(i) = b(101 - i)
  end do
  !$acc end parallel
  print '(i0)', sum(a)

  c = 0
  !$acc parallel loop seq
  do j = 2, 100
    !$acc loop worker
    do i = 1, 100
      c(i, j) = c(101 - i, j - 1) + 1
    end do
  end do
  print '(i0)', sum(c(:, 100))

  b = 0
  total = 0
  !$acc parallel
  b(1) = b(1) + 1
  !$acc loop
  do i = 1, 100
    a(i) = 0
  end do
  !$acc end parallel
  !$acc parallel loop seq reduction(+:total)
  do j = 1, 10
    total = total + 1
    !$acc loop
    do i = 1, 100
      a(i) = 0
    end do
  end do
  print '(i0, 1x, i0)', b(1), total

  allocate(own(100), source=0)
  !$acc parallel num_gangs(4) firstprivate(own)
  !$acc loop
  do i = 1, 100
    own(i) = 1
  end do
  !$acc loop gang
  do i = 1, 100
    b(i) = own(101 - i)
  end do
  !$acc end parallel
  print '(i0)', sum(b)
  deallocate(own)

  total = 0
  !$acc parallel num_gangs(4) firstprivate(total)
  !$acc loop
  do i = 1, 100
    !$acc atomic
    total = total + 1
  end do
  !$acc loop gang
  do i = 1, 100
    b(i) = total
  end do
  !$acc end parallel
  print '(i0)', minval(b)

  a = 0
  !$acc kernels
  !$acc loop independent
  do j = 1, 100
    a(j) = a(j) + 1
    !$acc loop gang independent
    do i = 1, 100
      c(i, j) = 0
    end do
  end do
  !$acc end kernels
  print '(i0, 1x, i0)', maxval(a), sum(a)

  total = 0
  !$acc parallel copy(total)
  !$acc loop seq reduction(+:total)
  do i = 1, 10
    total = total + i
  end do
  !$acc loop gang
  do i = 1, 100
    a(i) = 0
  end do
  !$acc end parallel
  print '(i0)', total
end program
