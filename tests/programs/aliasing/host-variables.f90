! Internal procedures touch their host's variables, called directly or not.
! SKIP: opencl nvidia: a GPU refuses a call through a pointer
! EXPECT: 1000
! EXPECT: 1000
! EXPECT: 2000
! EXPECT: 1
! EXPECT: 1000
! EXPECT: 2
! EXPECT: 28
subroutine outer(d, n)
  integer :: d(n), own(1000), b(1000), s
  integer, pointer :: q(:)
  integer, allocatable :: h(:)
  allocate(q(1000), h(1000))
  d = 0; own = 0; q = 0; h = 0
  !$acc parallel
  !$acc loop
  do i = 1, 1000
    call via(seto, i)
  end do
  !$acc loop
  do i = 1, 1000
    b(i) = own(1001 - i)
  end do
  !$acc end parallel
  print '(i0)', sum(b)
  !$acc parallel
  !$acc loop
  do i = 1, 1000
    call twice(i)
  end do
  !$acc loop
  do i = 1, 1000
    b(i) = d(1001 - i)
  end do
  !$acc end parallel
  print '(i0)', sum(b)
  !$acc parallel
  !$acc loop
  do i = 1, 1000
    call setq(i)
  end do
  !$acc loop
  do i = 1, 1000
    b(i) = q(1001 - i) + h(1001 - i)
  end do
  !$acc end parallel
  print '(i0)', sum(b)
  !$acc serial copy(s)
  own(1) = 5
  call via(seto, 1)
  s = own(1)
  !$acc end serial
  print '(i0)', s
  s = 0
  !$acc parallel copy(s)
  !$acc loop reduction(+:s)
  do i = 1, 1000
    s = s + 1
  end do
  !$acc loop
  do i = 1, 1000
    b(i) = gets()
  end do
  !$acc end parallel
  print '(i0)', minval(b)
contains
  integer function gets()
   gets = s
  end function
  subroutine seto(k)
   own(k) = 1
  end subroutine
  subroutine twice(k)
   call setd(k)
  end subroutine
  subroutine setd(k)
   d(k) = 1
  end subroutine
  subroutine setq(k)
   q(k) = 1
   h(k) = 1
  end subroutine
end
subroutine via(f, k)
  call f(k)
end
program p
  integer :: d(1000), own(1000), b(1000), r
  call outer(d, 1000)
  !$acc serial copy(r)
  b(1) = 1
  call setb()
  r = b(1)
  !$acc end serial
  print '(i0)', r
  block
    integer :: z(4), k
    k = 0
    !$acc kernels
    do j = 1, 4
      do k = 1, 3
        z(j) = k
      end do
      z(j) = z(j) + k
    end do
    !$acc end kernels
    print '(i0)', sum(z)
  end block
contains
  subroutine setb()
   b(1) = 2
  end subroutine
end
