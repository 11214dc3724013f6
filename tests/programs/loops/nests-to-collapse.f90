! Nests that a GPU collapses, and others that look like them and must keep their loops.
module nests
  implicit none
  type :: grid
    integer :: nx, ny
    integer, allocatable :: u(:, :), v(:, :)
  end type
contains
  subroutine rows(a, m, n, k, extra)
    integer :: m, n, k, a(:, :), i, j, below, row_sum, total, top
    integer, optional :: extra
    ! The inner bounds may not be computed where the outer loop is empty.
    !$acc parallel loop copy(a)
    do j = 1, n
      do i = 1, m / k
        a(i, j) = a(i, j) + 1
      end do
    end do
    !$acc parallel loop copy(a)
    do j = 1, n
      do i = 1, extra
        a(i, j) = a(i, j) * 2
      end do
    end do
    ! A triangle, and rows whose lengths come from the array.
    !$acc kernels copy(a)
    do j = 1, n
      do i = j, m
        a(i, j) = a(i, j) + j
      end do
    end do
    !$acc end kernels
    !$acc parallel loop copy(a)
    do j = 1, n
      !$acc loop
      do i = 2, mod(a(1, j), m)
        a(i, j) = a(i, j) + 3
      end do
    end do
    ! Code between the loops sets a scalar, changes an element once, or reads what the row changes.
    total = 5; top = 0
    !$acc parallel loop copy(a) private(below) reduction(+:total) reduction(max:top)
    do j = n, 1, -2
      below = j - 1
      !$acc loop reduction(+:total) reduction(max:top)
      do i = m, 1, -3
        total = total + a(i, j) * below; top = max(top, a(i, j) + i)
      end do
    end do
    !$acc parallel loop copy(a)
    do j = 1, n
      a(1, j) = a(1, j) + 1
      !$acc loop
      do i = 2, m
        a(i, j) = a(i, j) + i
      end do
    end do
    !$acc parallel loop copy(a) private(below)
    do j = 1, n
      below = a(1, j)
      !$acc loop
      do i = 1, m
        a(i, j) = a(i, j) + below
      end do
    end do
    !$acc parallel loop copy(a) private(row_sum)
    do j = 1, n
      row_sum = 0
      !$acc loop reduction(+:row_sum)
      do i = 1, m
        row_sum = row_sum + a(i, j)
      end do
      a(1, j) = row_sum
    end do
    print *, total, top, sum(a * spread([(i, i = 1, size(a, 1))], 2, size(a, 2)))
  end subroutine
end module

program main
  use nests
  type(grid) :: g
  integer :: a(37, 21), i, j, total
  a = 1
  call rows(a, 37, 0, 0)
  call rows(a, 37, 21, 2, 30)

  ! This nest is large enough for each thread to take several points, and its last run is short.
  g%nx = 331; g%ny = 203
  allocate (g%u(0:332, 0:204), g%v(331, 203))
  g%u = reshape([(mod(i, 11), i = 1, size(g%u))], shape(g%u))
  total = 0
  !$acc kernels copyin(g, g%u) copyout(g%v)
  do j = 1, g%ny
    do i = 1, g%nx
      g%v(i, j) = g%u(i - 1, j) + 2 * g%u(i, j + 1) + j
      total = total + mod(g%v(i, j) * i, 7)
    end do
  end do
  !$acc end kernels
  print *, total, sum(g%v(:, 203)), sum(g%v(331, :)), sum(g%v)
end program
