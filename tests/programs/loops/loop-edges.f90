! Loops at the ends of their types, and clauses that are for other devices.
! SKIP: opencl nvidia: the clauses for other devices apply there, and make races
! EXPECT: 57
! EXPECT: 100
! EXPECT: -195
! EXPECT: 4140
! EXPECT: 180
! EXPECT: 8855
! EXPECT: 340
! EXPECT: 2
! EXPECT: 30
program p
  implicit none
  integer :: i, j, k, c, a(20), m(6, 5)
  integer(1) :: small
  integer(8) :: big, gangs
  c = 0
  !$acc parallel loop reduction(+:c)
  do small = -127_1, 126_1, 50_1
    c = c + 1
  end do
  !$acc parallel loop reduction(+:c)
  do big = huge(big) - 10, huge(big) - 1
    c = c + 1
  end do
  !$acc parallel loop reduction(+:c)
  do i = 2000000000, -2000000000, -100000000
    c = c + 1
  end do
  print '(i0)', c
  gangs = 2_8**32
  c = 0
  !$acc parallel loop gang num_gangs(gangs) reduction(+:c)
  do i = 1, 100
    c = c + 1
  end do
  print '(i0)', c
  !$acc serial copy(k)
  do i = 10, 1, -4
  end do
  k = i
  do j = 5, 1
  end do
  k = 100 * k + j
  !$acc end serial
  print '(i0)', k
  c = 0
  !$acc parallel loop collapse(force:3) reduction(+:c)
  do k = 1, 2
    do j = 1, 3
      do i = 1, 4
        c = c + i + 10 * j + 100 * k
      end do
    end do
  end do
  print '(i0)', c
  m = 0
  !$acc parallel loop collapse(force:2) private(k)
  do j = 1, 5
    k = j * 2
    do i = 1, 6
      m(i, j) = m(i, j) + k
    end do
  end do
  print '(i0)', sum(m)
  a = 1
  !$acc parallel loop device_type(*) seq
  do i = 2, 20
    a(i) = a(i) + a(i - 1)
  end do
  !$acc parallel loop device_type(nvidia) gang device_type(*) seq
  do i = 2, 20
    a(i) = a(i) + a(i - 1)
  end do
  !$acc parallel loop seq device_type(nvidia) gang
  do i = 2, 20
    a(i) = a(i) + a(i - 1)
  end do
  !$acc kernels
  !$acc loop device_type(nvidia) independent
  do i = 2, 20
    a(i) = a(i) + a(i - 1)
  end do
  !$acc end kernels
  print '(i0)', a(20)
  m = 1
  !$acc parallel loop device_type(*) collapse(2) device_type(host) collapse(1)
  do j = 1, 5
    do i = 2, 6
      m(i, j) = m(i, j) + m(i - 1, j) ! FINDING: race
    end do
  end do
  !$acc parallel loop device_type(nvidia) tile(2, 2)
  do j = 1, 5
    do i = 2, 6
      m(i, j) = m(i, j) + m(i - 1, j)
    end do
  end do
  !$acc parallel loop tile(2, *)
  do j = 1, 5
    do i = 1, 6
      m(i, j) = m(i, j) + 1
    end do
  end do
  !$acc parallel loop collapse(2) device_type(nvidia) collapse(1)
  do j = 1, 5
    do i = 1, 6
      m(i, j) = m(i, j) + 1
    end do
  end do
  print '(i0)', sum(m)
  c = 0
  !$acc parallel device_type(nvidia) num_gangs(7) device_type(*) num_gangs(1)
  a(1) = a(1) + 1
  !$acc end parallel
  print '(i0)', a(1)
  m = 0
  !$acc parallel num_gangs(2, 3)
  !$acc loop gang(dim:2)
  do j = 1, 5
    !$acc loop gang(dim:1)
    do i = 1, 6
      m(i, j) = m(i, j) + 1
    end do
  end do
  !$acc end parallel
  print '(i0)', sum(m)
end program
