! Names for the same memory stay so in a kernel, which gets descriptors of its own.
! EXPECT: 0 660 1
! EXPECT: 4851
! EXPECT: 5050
! EXPECT: 5149
! EXPECT: 150 100
module shifts
contains
  subroutine masked(a, c, missed)
    integer, target :: a(:), c(:)
    integer :: missed(20)
    !$acc serial
    where (a(1:20) > 400)
      c(1:20) = 33
    elsewhere
      missed = 1
    end where
    !$acc end serial
  end subroutine

  subroutine from_pointer(a, p)
    integer, allocatable, target :: a(:)
    integer, pointer :: p(:)
    !$acc serial
    a(2:) = p(:98) + 0
    !$acc end serial
  end subroutine

  subroutine rows(x, y)
    integer :: x(:), y(:)
    !$acc kernels
    x = x + 2
    y = y + 1
    !$acc end kernels
  end subroutine
end module

program names
  use shifts
  integer, target :: big(100)
  integer, allocatable, target :: held(:)
  integer, pointer :: p(:), q(:)
  integer :: missed(20), i
  big = 500
  missed = 0
  !$acc data copy(big)
  call masked(big(1:80), big(4:83), missed)
  !$acc end data
  print '(2(i0,1x),i0)', sum(missed), sum(big(4:23)), merge(1, 0, big(24) == 500)

  held = [(i, i = 1, 99)]
  p => held(:98)
  call from_pointer(held, p)
  print '(i0)', sum(held(2:))

  ! No clause says what these lie in.
  big = 1
  p => big(2:)
  !$acc serial
  do i = 1, 99
    p(i) = big(i) + 1
  end do
  !$acc end serial
  print '(i0)', sum(big)
  q => big(:99)
  !$acc kernels
  p = q + 2
  !$acc end kernels
  print '(i0)', sum(big)
  big = 1
  call rows(big(1::2), big(2::2))
  print '(i0,1x,i0)', sum(big(1::2)), sum(big(2::2))
end program
