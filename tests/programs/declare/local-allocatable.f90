! A local `declare` variable follows assignments that allocate it, in `kernels` too, and leaves the
! device with its procedure.
! EXPECT: 3 12 8
! EXPECT: 3 12 8
program p
  call work()
  call work()
contains
  subroutine work()
    integer, allocatable :: a(:), b(:)
    integer :: r(3)
    !$acc declare create(a)
    a = [1, 2]
    !$acc update device(a)
    !$acc serial present(a) copyout(r(1:1))
    r(1) = sum(a)
    !$acc end serial
    a = [3, 4, 5]
    !$acc update device(a)
    !$acc serial present(a) copyout(r(2:2))
    r(2) = sum(a)
    !$acc end serial
    b = [1, 1, 1, 1]
    !$acc kernels
    a = 2 * b
    !$acc end kernels
    !$acc update self(a)
    r(3) = sum(a)
    print '(*(i0,:,1x))', r
  end subroutine
end
