! Characters, complex numbers and logicals.
! EXPECT: bcd abc
! EXPECT: 10 -4 -4 0
! EXPECT: F T T F
! EXPECT: 8 15 4 -9 7
program element_types
  implicit none
  character(3) :: words(2) = ['abc', 'bcd'], seen
  complex :: z, p
  logical :: every, some, same
  logical(1) :: odd
  integer(1) :: both, either, differ
  real(8) :: least
  integer(8) :: most
  integer :: i
  !$acc serial firstprivate(words) copyout(seen)
  words(1) = words(2)
  seen = words(1)
  !$acc end serial
  print '(a, 1x, a)', seen, words(1)

  z = 0
  p = 1
  every = .true.
  some = .false.
  same = .true.
  odd = .false.
  both = -1
  either = 0
  differ = 0
  least = 0
  most = -5
  !$acc parallel loop reduction(+:z) reduction(*:p) reduction(.and.:every) reduction(.or.:some) &
  !$acc reduction(.eqv.:same) reduction(.neqv.:odd) reduction(iand:both) reduction(ior:either) &
  !$acc reduction(ieor:differ) reduction(min:least) reduction(max:most)
  do i = 1, 4
    z = z + cmplx(i, -1)
    p = p * (1, 1)
    every = every .and. i /= 3
    some = some .or. i == 3
    same = same .eqv. i > 2
    odd = odd .neqv. i > 2
    both = iand(both, int(8 + i, 1))
    either = ior(either, int(8 + i, 1))
    differ = ieor(differ, int(8 + i, 1))
    least = min(least, -5d0 - i)
    most = max(most, 3_8 + i)
  end do
  print '(*(i0, :, 1x))', nint(z%re), nint(z%im), nint(p%re), nint(p%im)
  print '(*(l1, :, 1x))', every, some, same, odd
  print '(*(i0, :, 1x))', both, either, differ, nint(least), most
end program
