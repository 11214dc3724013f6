! The clauses of one directive may overlap in any way, and each copies its own elements.
! EXPECT: 1 2 3 2 4 6 8 10 9 10
! EXPECT: 2 3 2 3 2 3 2 3
! EXPECT: 5 5 5 5
program p
  implicit none
  integer :: a(10), m(2, 4), b(4), i
  a = [(i, i = 1, 10)]
  call double(a(1:5), a(4:8))
  print '(*(i0,:,1x))', a
  m = 1
  call rows(m(1, :), m(2, :))
  print '(*(i0,:,1x))', m
  b = 1
  call same(b, b)
  print '(*(i0,:,1x))', b
contains
  subroutine double(x, y)
    integer, target :: x(:), y(:)
    integer :: i
    !$acc serial copyin(x) copyout(y) async(1)
    do i = 5, 1, -1
      y(i) = 2 * x(i)
    end do
    !$acc end serial
    !$acc wait
  end subroutine
  subroutine rows(x, y)
    integer :: x(:), y(:), i
    !$acc data copy(x, y)
    !$acc parallel loop present(x, y)
    do i = 1, 4
      x(i) = x(i) + 1
      y(i) = y(i) + 2
    end do
    !$acc end data
  end subroutine
  subroutine same(x, y)
    integer, target :: x(:), y(:)
    integer :: i
    !$acc parallel loop
    do i = 1, 4
      x(i) = y(i) + 4
    end do
  end subroutine
end
