! A clause on one element covers each subscript that comes to it, and no other.
! EXPECT: 80
! EXPECT: 100002
! EXPECT: 7
program p
  implicit none
  integer :: a(10, 4), i, j, k
  integer, allocatable :: b(:)
  a = 1
  k = 1
  !$acc parallel loop gang copy(a)
  do j = 1, 4
    !$acc loop vector reduction(max:a(1, j))
    do i = 2, 10
      a(k, j) = max(a(k, j), a(i, j) + i)
    end do
  end do
  print '(i0)', sum(a)
  allocate(b(-1:100000))
  b = 1
  k = -1
  !$acc parallel loop gang reduction(+:b(-1))
  do i = 0, 100000
    b(k) = b(k) + b(i)
  end do
  print '(i0)', b(-1)
  k = 2
  a = 0
  !$acc serial private(a(2, 1)) copy(j)
  a(k, 1) = 7
  j = a(2, 1)
  !$acc end serial
  print '(i0)', j
end program
