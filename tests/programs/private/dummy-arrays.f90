! Sections of assumed-shape (strided), explicit-shape and assumed-size dummy arguments.
! EXPECT: 25 1
! EXPECT: 34 6
! EXPECT: 9 2
! EXPECT: 1 2 8 4 10 6 7
program dummy_arrays
  implicit none
  integer :: a(12), i
  a = [(i, i = 1, 12)]
  call shaped(a(1:9:2))
  call explicit(a, 4, 3)
  call sized(a, 4)
  call reduced(a(7:1:-2))
  print '(*(i0, :, 1x))', a(1:7)
contains
  subroutine shaped(x)
    integer :: x(0:), total
    !$acc serial firstprivate(x) copyout(total)
    total = sum(x) + lbound(x, 1)
    x(0) = 0
    !$acc end serial
    print '(*(i0, :, 1x))', total, x(0)
  end subroutine
  subroutine explicit(x, n, m)
    integer :: n, m, x(n, -1:m - 2), total
    !$acc serial firstprivate(x(2:3, 0:1)) copyout(total)
    total = sum(x(2:3, 0:1))
    x(2, 0) = 0
    !$acc end serial
    print '(*(i0, :, 1x))', total, x(2, 0)
  end subroutine
  subroutine sized(x, n)
    integer :: n, x(*), total
    !$acc serial firstprivate(x(2:n)) copyout(total)
    total = sum(x(2:n))
    x(2) = 0
    !$acc end serial
    print '(*(i0, :, 1x))', total, x(2)
  end subroutine
  subroutine reduced(x)
    integer :: x(:), i
    !$acc parallel loop reduction(+:x(2:3))
    do i = 1, 5
      x(2:3) = x(2:3) + 1
    end do
  end subroutine
end program
