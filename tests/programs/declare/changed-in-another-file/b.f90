! `declare` follows its variables from another file, through assignment, MOVE_ALLOC, pointer
! assignment and a procedure that allocates its argument. A variable with no `declare` stays absent.
! EXPECT: 6 -1 -1
! EXPECT: -1 6 5
! EXPECT: 25 6 -1
! EXPECT: 2
program p
  use m
  integer :: s
  a = [1, 2, 3]
  !$acc update device(a)
  call show()
  call move_alloc(a, b)
  q => b(2:3)
  call show()
  nullify(q)
  call resize(a, 5)
  !$acc update device(a)
  call show()
  plain = [1, 1]
  !$acc serial copyout(s)
  s = sum(plain)
  !$acc end serial
  print '(i0)', s
end
