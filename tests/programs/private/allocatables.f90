! A private allocatable keeps its bounds and its status, and may be allocated in the region.
! EXPECT: -2 2 0 15 1
! EXPECT: 0 7 0
! EXPECT: 5 3
! EXPECT: 1 12 13 4
program allocatables
  implicit none
  integer, allocatable :: a(:), none(:), s, r(:)
  integer :: low, high, total, status, seen, i
  allocate(a(-2:2))
  a = [1, 2, 3, 4, 5]
  !$acc serial firstprivate(a, none) copyout(low, high, status, total)
  low = lbound(a, 1)
  high = ubound(a, 1)
  status = merge(1, 0, allocated(none))
  total = sum(a)
  a = 0
  !$acc end serial
  print '(*(i0, :, 1x))', low, high, status, total, a(-2)

  !$acc serial private(none) copyout(status, seen)
  status = merge(1, 0, allocated(none))
  allocate(none(3))
  none = 7
  seen = none(3)
  !$acc end serial
  print '(*(i0, :, 1x))', status, seen, merge(1, 0, allocated(none))

  s = 3
  !$acc serial firstprivate(s) copyout(seen)
  s = s + 2
  seen = s
  !$acc end serial
  print '(*(i0, :, 1x))', seen, s

  r = [1, 2, 3, 4]
  !$acc parallel loop reduction(+:r(2:3))
  do i = 1, 10
    r(2:3) = r(2:3) + 1
  end do
  print '(*(i0, :, 1x))', r
  deallocate(a, s, r)
end program
