! The clauses of `update` act in the order in which they are written.
! SKIP: host: it needs separate memory
! EXPECT: 1 1 2 2
program p
  integer :: a(2), b(2)
  a = 1; b = 1
  !$acc enter data copyin(a, b)
  a = 2; b = 2
  !$acc update self(a) device(a)
  !$acc update device(b) self(b)
  !$acc exit data copyout(a, b)
  print '(4(i0,:,1x))', a, b
end
