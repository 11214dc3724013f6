! A clause on a field, a global or a host's variable covers each way that the body names it.
! EXPECT: 1 1 1 1
! EXPECT: 55 1
! EXPECT: 1 1
! EXPECT: 1 110
! EXPECT: 42 42 42
module parts
  implicit none
  type inner
    integer :: x = 1, v(4) = 1
  end type
  type outer
    type(inner) :: i, many(3)
    integer :: y = 1
  end type
  type(outer) :: g
  integer :: scalar = 1
contains
  subroutine hosted()
    integer :: h, s
    h = 1
    s = 0
    call work()
    print '(*(i0,:,1x))', h, s
  contains
    subroutine work()
      integer :: i
      !$acc parallel loop private(h) reduction(+:s)
      do i = 1, 10
        h = 2 * i
        s = s + h
      end do
    end subroutine
  end subroutine
end module
program p
  use parts
  type(outer) :: r
  integer :: i, j, k, c1, c2, a(10)
  common /block/ c1, c2
  !$acc parallel loop private(r%i%x, g%i, scalar, r%many(2)%x)
  do i = 1, 10
    r%i%x = i
    g%i%v(2) = i
    scalar = i
    r%many(2)%x = i
  end do
  print '(*(i0,:,1x))', r%i%x, g%i%v(2), scalar, r%many(2)%x
  scalar = 0
  !$acc parallel loop reduction(+:scalar)
  do i = 1, 10
    scalar = scalar + i
  end do
  print '(*(i0,:,1x))', scalar, g%i%x
  c1 = 1
  c2 = 1
  !$acc parallel loop private(c2)
  do i = 1, 10
    c2 = i
    a(i) = c2 + c1
  end do
  print '(*(i0,:,1x))', c1, c2
  call hosted()
  i = 42
  j = 42
  k = 42
  !$acc kernels loop collapse(2)
  do i = 1, 2
    do j = 1, 2
      a(i) = j
    end do
  end do
  !$acc serial
  !$acc loop
  do k = 1, 3
    a(k) = k
  end do
  !$acc end serial
  print '(*(i0,:,1x))', i, j, k
end program
