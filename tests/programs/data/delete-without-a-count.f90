! `exit data` on data whose dynamic counter is zero does nothing, and so detaches nothing.
! EXPECT: 5
program p
  type t
    integer, allocatable :: a(:)
  end type
  type(t) :: r
  allocate(r%a(4), source=1)
  !$acc data copyin(r)
  !$acc data copy(r%a)
  !$acc exit data delete(r%a)
  !$acc serial
  r%a(1) = 5
  !$acc end serial
  !$acc end data
  !$acc end data
  print '(i0)', r%a(1)
end
