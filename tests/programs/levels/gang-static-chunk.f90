! `static` deals an iteration to the same gang in both loops.
! EXPECT: 10 20 30 40
program p
  implicit none
  integer :: t(8), r(4), i
  t = -1
  !$acc parallel num_gangs(2) firstprivate(t) copyout(r)
  !$acc loop gang(static:1)
  do i = 1, 8
    t(i) = 10 * i
  end do
  !$acc loop gang(static:1)
  do i = 1, 4
    r(i) = t(i)
  end do
  !$acc end parallel
  print '(*(i0,:,1x))', r
end program
