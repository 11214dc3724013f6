! Arrays of records, pointers that are swapped, `deviceptr`, a local `declare`, and constants.
! SKIP: host: it needs separate memory
! EXPECT: 2 4 3 6
! EXPECT: 4 3
! EXPECT: 8 8
! EXPECT: 60
! EXPECT: 5 5
! EXPECT: 1 7 1 7
! EXPECT: 3 3
module m
  implicit none
  type cell
    integer, pointer :: p(:)
    complex(8) :: z
  end type
  integer, parameter :: weights(3) = [10, 20, 30]
contains
  subroutine raw(x, n)
    integer :: n, x(n), i
    !$acc kernels deviceptr(x)
    do i = 1, n
      x(i) = 8
    end do
    !$acc end kernels
  end subroutine
  subroutine scratch(n, total, factors)
    integer, intent(in) :: n, factors(3)
    integer :: total, fixed(n), i
    integer, allocatable :: grown(:)
    !$acc declare create(fixed, grown)
    allocate(grown(n))
    !$acc parallel loop
    do i = 1, n
      fixed(i) = weights(i)
      grown(i) = factors(i)
    end do
    total = 0
    !$acc parallel loop reduction(+:total)
    do i = 1, n
      total = total + (fixed(i) + grown(i)) / 2
    end do
  end subroutine
end module
program records
  use m
  implicit none
  type(cell) :: cells(2)
  integer, pointer :: a(:), b(:), t(:)
  integer :: i, k, v(2), total, g(2, 2)
  integer, allocatable :: s
  complex(8) :: z
  do k = 1, 2
    allocate(cells(k)%p(2))
    cells(k)%p = k + 1
  end do
  !$acc enter data copyin(cells)
  do k = 1, 2
    !$acc enter data copyin(cells(k)%p)
  end do
  !$acc parallel loop collapse(2) default(present)
  do k = 1, 2
    do i = 1, 2
      cells(k)%p(i) = i * cells(k)%p(i)
    end do
  end do
  do k = 1, 2
    !$acc exit data copyout(cells(k)%p)
  end do
  !$acc exit data copyout(cells)
  print '(*(i0,:," "))', cells(1)%p, cells(2)%p

  allocate(a(1), b(1))
  a = 1
  !$acc data copy(a) copyout(b)
  do k = 1, 3
    !$acc serial
    b(1) = a(1) + 1
    !$acc end serial
    t => a
    a => b
    b => t
  end do
  !$acc end data
  print '(*(i0,:," "))', a, b

  !$acc data copyout(v)
  !$acc host_data use_device(v)
  call raw(v, 2)
  !$acc end host_data
  !$acc end data
  print '(*(i0,:," "))', v

  call scratch(3, total, weights)
  call scratch(3, total, weights)
  print '(i0)', total

  s = 2
  z = (1, 3)
  !$acc parallel loop firstprivate(s)
  do i = 1, 2
    v(i) = s + int(aimag(z))
  end do
  print '(*(i0,:," "))', v

  g = 1
  !$acc data copyin(g)
  !$acc kernels
  g = 7
  !$acc end kernels
  !$acc update self(g(2, :))
  !$acc end data
  print '(*(i0,:," "))', g ! FINDING: stale-on-host

  v = 0
  associate (column => g(1, :))
    !$acc parallel loop reduction(+:v)
    do i = 1, 3
      v = v + column ! FINDING: stale-on-host
    end do
  end associate
  print '(*(i0,:," "))', v
end program
