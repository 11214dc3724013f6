! Jumps in loops, downward loops, DO CONCURRENT, and a plain DO's variable after its loop.
! EXPECT: 25 4 11 22 55 42
program control_flow
  implicit none
  integer :: odd, first, past, down, i, j, a(10), waited
  odd = 0
  !$acc parallel loop reduction(+:odd)
  do i = 1, 10
    select case (mod(i, 2))
    case (0)
      cycle
    end select
    odd = odd + i
  end do
  !$acc serial copyout(first, past)
  do i = 1, 10
    if (i * i > 10) exit
  end do
  first = i
  past = 0
  do j = 1, 10
    past = past + 1
  end do
  past = j
  !$acc end serial
  down = 0
  !$acc parallel loop reduction(+:down)
  do i = 10, 1, -3
    down = down + i
  end do
  !$acc parallel loop copyout(a)
  do concurrent (i = 1:10)
    a(i) = i
  end do
  waited = 0
  !$acc kernels
  do while (waited < 40)
    waited = waited + 7
  end do
  !$acc end kernels
  print '(*(i0, :, 1x))', odd, first, past, down, sum(a), waited
end program
