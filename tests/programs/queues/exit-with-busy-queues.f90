! A program may end while its queues are busy.
! EXPECT: done
program p
  implicit none
  integer :: a(64), i, k
  a = 0
  !$acc enter data copyin(a)
  do k = 1, 5000
    !$acc parallel loop present(a) async(mod(k, 4))
    do i = 1, 64
      a(i) = a(i) + 1 ! FINDING: not-waited-for
    end do
  end do
  print '(a)', 'done'
end program
