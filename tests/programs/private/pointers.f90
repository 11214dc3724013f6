! A private pointer that the region aims elsewhere frees only its own copy.
! EXPECT: 9 40 0 1 40
program pointers
  implicit none
  integer, target :: t(6) = [1, 2, 3, 4, 5, 6], other(2) = [40, 50]
  integer, pointer :: p(:), q(:)
  integer :: total, seen, status
  p => t(1:6:2)
  nullify(q)
  !$acc serial firstprivate(p, q) copy(other) copyout(total, seen, status)
  total = sum(p)
  p = 0
  p => other
  seen = p(1)
  status = merge(1, 0, associated(q))
  !$acc end serial
  print '(*(i0, :, 1x))', total, seen, status, t(1), other(1)
end program
