! The end of the program waits for the queues, so a STOP in a queued kernel gives it a failing status.
! SKIP: stock: that route has no queues
! ERROR: STOP
program p
  integer :: a(1000), i, j
  a = 0
  !$acc enter data copyin(a)
  !$acc serial async(1) present(a)
  do j = 1, 3000
    do i = 1, 1000
      a(i) = mod(a(i) * 3 + j, 1009)
    end do
  end do
  if (a(1) >= 0) error stop
  !$acc end serial
end
