! Sections, scalars and allocatables that `data` names give the same result whatever its `if` says.
! EXPECT: 10 14 8
! EXPECT: 10 14 8
program p
  integer :: a(6), s, k
  integer, allocatable :: b(:)
  do k = 0, 1
    a = 1; s = 4; b = [1, 1, 1, 1]
    call work(a, 4, k == 1)
    print '(*(i0,:,1x))', sum(a), s, sum(b)
  end do
contains
  subroutine work(x, n, on)
    integer :: x(*), n, i, t
    integer, allocatable :: y(:)
    logical :: on
    t = s; y = b
    !$acc data copy(x(1:n), t, y) if(on)
    !$acc kernels
    do i = 1, n
      x(i) = x(i) + 1
    end do
    y(:) = 2 * y
    !$acc end kernels
    !$acc serial
    t = t + 10
    !$acc end serial
    !$acc end data
    s = t; b = y
  end subroutine
end
