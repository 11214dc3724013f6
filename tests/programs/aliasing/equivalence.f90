! Equivalenced variables overlap in a kernel.
! EXPECT: 2
subroutine e(k)
  integer :: a(8), b(4), r(1), k
  equivalence (a(2), b(1))
  !$acc serial
  a(k) = 1
  b(1) = 2
  r(1) = a(k)
  !$acc end serial
  print '(i0)', r
end subroutine
program q
  call e(2 + command_argument_count())
end program
