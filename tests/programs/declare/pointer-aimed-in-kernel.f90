! A `declare` pointer that one kernel aims elsewhere stays so for the next.
! EXPECT: 2
module m
  integer, target :: a(2), b(2)
  integer, pointer :: q(:)
  !$acc declare create(a, b, q)
end
program p
  use m
  a = 1; b = 2; q => a
  !$acc update device(a, b)
  !$acc serial
  q => b
  !$acc end serial
  !$acc serial copyout(n)
  n = q(1)
  !$acc end serial
  print '(i0)', n
end
