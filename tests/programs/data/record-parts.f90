! A kernel reaches the parts of a record that is not mapped itself.
! SKIP: host: it needs separate memory
! EXPECT: 3 3 1 1
! EXPECT: 4 4
program record_parts
  implicit none
  type record
    integer :: x(2), between(50), y(2)
    integer, allocatable :: from(:), to(:)
  end type
  type(record) :: r
  integer :: i
  r%x = 1
  !$acc data copyin(r%x) copyout(r%y)
  !$acc parallel loop
  do i = 1, 2
    r%x(i) = r%x(i) + 2
    r%y(i) = r%x(i)
  end do
  !$acc end data
  print '(*(i0,:," "))', r%y, r%x ! FINDING: stale-on-host
  r%from = [4, 4]
  r%to = [0, 0]
  !$acc enter data copyin(r%from) create(r%to)
  !$acc parallel loop default(present)
  do i = 1, 2
    r%to(i) = r%from(i)
  end do
  !$acc exit data copyout(r%to) delete(r%from)
  print '(*(i0,:," "))', r%to
end program
