! Private records get their defaults, and sections of their components are private too.
! EXPECT: 7 1
! EXPECT: 30 10
! EXPECT: 50 20
! EXPECT: 9 2
program derived_types
  implicit none
  type plain
    integer :: a = 7
    integer :: v(4) = 0
  end type
  type(plain) :: x, row(2)
  integer :: seen
  x%a = 1
  !$acc serial private(x) copyout(seen)
  seen = x%a
  !$acc end serial
  print '(*(i0, :, 1x))', seen, x%a

  row%a = [10, 20]
  !$acc serial firstprivate(row) copyout(seen)
  seen = row(1)%a + row(2)%a
  row(1)%a = 0
  !$acc end serial
  print '(*(i0, :, 1x))', seen, row(1)%a

  x%v = [10, 20, 30, 40]
  !$acc serial firstprivate(x%v(2:3)) copyout(seen)
  seen = x%v(2) + x%v(3)
  x%v(2) = 0
  !$acc end serial
  print '(*(i0, :, 1x))', seen, x%v(2)

  row(2)%v = [1, 2, 3, 4]
  !$acc serial firstprivate(row(2)%v(2:4)) copyout(seen)
  seen = row(2)%v(2) + row(2)%v(3) + row(2)%v(4)
  row(2)%v(2) = 0
  !$acc end serial
  print '(*(i0, :, 1x))', seen, row(2)%v(2)
end program
