! Constructs allocate variables: by any assignment, in branches and loops, and under each kind of clause.
module grids
  implicit none
  type grid
    integer :: n = 0
    integer, allocatable :: v(:)
  end type
  integer, allocatable :: resident(:)
  !$acc declare create(resident)
contains
  subroutine show(a)
    integer, intent(in) :: a(:)
    print '(*(i0,:,1x))', size(a), sum(a), a(:min(3, size(a)))
  end subroutine
  subroutine grow(a)
    integer, allocatable :: a(:)
    !$acc kernels
    a = [a, a + 1]
    !$acc end kernels
  end subroutine
  subroutine intrinsics
    integer, allocatable :: a(:, :), kept(:), sums(:)
    integer :: b(3, 2), c(2, 4), i
    character(:), allocatable :: text
    b = 2; c = 3; text = 'ab'
    !$acc kernels
    do i = 1, 3
      b(i, 1) = i
    end do
    a = matmul(b, c)
    a(:, 1) = 0
    kept = pack(a, a > 10)
    sums = sum(a, dim=1)
    sums = sums * 2
    text = text // 'c'
    !$acc end kernels
    print '(*(i0,1x))', shape(a), sum(a), len(text)
    call show(kept); call show(sums)
  end subroutine
  subroutine branches_and_loops(n)
    integer :: n, i, k
    integer, allocatable :: a(:), never(:), b(:)
    allocate(b(n), source=1)
    !$acc kernels async(1)
    b = b + 1
    if (b(1) == 2) a = b + 1
    if (b(1) == 1) never = b
    do k = 1, 4
      a = b(1:10 * k) * k
      do i = 1, size(a)
        b(i) = b(i) + a(size(a) + 1 - i)
      end do
    end do
    do k = 1, size(a) / 10
      a = a(2:)
    end do
    !$acc end kernels
    !$acc wait
    call show(a); call show(b)
    print *, allocated(never)
  end subroutine
  subroutine under_clauses
    integer, allocatable :: a(:), late(:), entered(:), other(:)
    integer :: i
    a = [1, 2]; entered = [5]
    !$acc enter data copyin(entered)
    !$acc data copy(a) copyout(late)
    call grow(a)
    call grow(a)
    call grow(entered)
    !$acc kernels
    late = a * 2
    resident = a
    !$acc end kernels
    !$acc parallel loop present(a, entered)
    do i = 1, size(a)
      a(i) = a(i) + late(i) + entered(2) + resident(i)
      late(i) = i
    end do
    !$acc serial
    entered(1) = 9
    allocate(other(2))
    other = a(1)
    deallocate(resident)
    !$acc end serial
    !$acc end data
    !$acc exit data copyout(entered)
    call show(a); call show(late); call show(entered); call show(other)
    print *, allocated(resident)
  end subroutine
  subroutine components
    type(grid) :: g, h, copy
    integer :: b(20), i
    b = 1; h%v = [1, 2]
    !$acc kernels
    g%v = b + 1
    g%n = 20
    do i = 1, 20
      g%v(i) = g%v(i) + i
    end do
    !$acc end kernels
    !$acc data copy(h, h%v) copyin(g, g%v)
    !$acc kernels
    h%v = g%v(1:12)
    h%v(2) = 0
    !$acc end kernels
    !$acc parallel loop
    do i = 1, 12
      h%v(i) = h%v(i) + 100
    end do
    !$acc kernels
    copy = h
    !$acc end kernels
    !$acc end data
    call show(g%v); call show(h%v); call show(copy%v)
  end subroutine
  subroutine swap
    integer, allocatable :: a(:), b(:), spare(:)
    a = [1, 2, 3]; b = [7]
    !$acc data copy(a) copyin(b)
    !$acc serial
    b(1) = 8
    call move_alloc(a, spare); call move_alloc(b, a); call move_alloc(spare, b)
    !$acc end serial
    !$acc serial
    a(1) = a(1) + b(3)
    !$acc end serial
    !$acc end data
    call show(a)
  end subroutine
end module
program main
  use grids
  call intrinsics
  call branches_and_loops(50)
  call under_clauses
  call components
  call swap
end program
