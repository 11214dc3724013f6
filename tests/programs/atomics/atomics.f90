! Every form of atomic, on types with and without an instruction.
! EXPECT: 5050 100 200 5050 3 100 T
program atomics
  implicit none
  integer :: total, ticket, mine, tickets(100), written, i
  real :: twice, as_real
  complex :: z
  logical :: flag
  total = 0
  ticket = 0
  twice = 0
  z = 0
  flag = .false.
  !$acc parallel loop copy(total, ticket, twice, z, written, flag) private(mine) copyout(tickets)
  do i = 1, 100
    !$acc atomic update
    total = total + i
    !$acc atomic
    twice = 2 + twice
    !$acc atomic
    z = z + (1, 0)
    !$acc atomic
    flag = flag .or. i == 50
    !$acc atomic capture
    ticket = ticket + 1
    mine = ticket
    !$acc end atomic
    tickets(i) = mine
    !$acc atomic write
    written = 3
  end do
  !$acc serial copyin(ticket) copyout(as_real)
  !$acc atomic read
  as_real = ticket
  !$acc end serial
  print '(6(i0, 1x), l1)', total, nint(as_real), nint(twice), sum(tickets), written, nint(z%re), flag
end program
