! A loop's bounds are read once, though its body changes what they come from.
! EXPECT: 1000
! EXPECT: 1000 1
! THREADED: 2
program p
  implicit none
  integer, target :: counts(1000)
  integer, pointer :: q(:)
  integer :: i, k, visits
  q => counts
  counts = 1000
  k = 1
  !$acc parallel loop
  do i = 1, counts(k)
    q(i) = 1
  end do
  print '(i0)', sum(counts)
  counts = 1000
  visits = 0
  !$acc parallel loop reduction(+:visits)
  do i = lbound(q, 1), counts(1)
    counts(i) = 1
    visits = visits + 1
  end do
  print '(i0,1x,i0)', visits, counts(1)
end program
