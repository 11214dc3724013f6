! Each kind of variable that a kernel puts together for itself, in loops that the host runs around it.
module sweeps
  implicit none
  type field
    integer, allocatable :: x(:, :)
  end type
contains
  subroutine in_kernels(a, b, p, f, word, extra)
    integer :: a(:, :), i, j, k
    integer, allocatable :: b(:, :)
    integer, pointer :: p(:, :)
    type(field) :: f
    character(*) :: word
    integer, optional :: extra(:)
    !$acc kernels copy(f, f%x)
    do k = 1, 2
      do j = 2, size(a, 2)
        do i = 1, size(a, 1)
          a(i, j) = a(i, j - 1) + b(i, j - 1) + p(i, j - 1) + f%x(i, j) + ichar(word(k:k))
          if (present(extra)) a(i, j) = a(i, j) + extra(i)
        end do
        b(:, j) = a(:, j) / 2
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine in_parallel(a, step, scratch)
    integer :: a(:, :), step, i, j
    integer, optional :: scratch
    !$acc parallel firstprivate(step)
    !$acc loop seq
    do j = 2, size(a, 2)
      !$acc loop private(scratch)
      do i = 1, size(a, 1)
        a(i, j) = a(size(a, 1) + 1 - i, j - 1) + step
        if (present(scratch)) then
          scratch = i
          a(i, j) = a(i, j) + scratch
        end if
      end do
    end do
    !$acc end parallel
  end subroutine

  subroutine until_done(a)
    integer :: a(:, :), i, total
    total = 0
    !$acc kernels
    do while (total < 10**6)
      total = 0
      do i = 1, size(a, 1)
        a(i, 1) = 2 * a(i, 1) + 1
        total = total + a(i, 1)
      end do
    end do
    !$acc end kernels
  end subroutine
end module
program main
  use sweeps
  implicit none
  integer :: a(100, 6), extra(100), scratch
  integer, allocatable :: b(:, :)
  integer, pointer :: p(:, :)
  type(field) :: f
  allocate (b(100, 6), p(100, 6), f%x(100, 6))
  a = 1; b = 2; p = 3; f%x = 4; extra = 5
  call in_kernels(a, b, p, f, 'ab')
  call in_kernels(a, b, p, f, 'cd', extra)
  print *, sum(a), sum(b)
  call in_parallel(a, 3)
  call in_parallel(a, 4, scratch)
  print *, sum(a)
  call until_done(a)
  print *, sum(a)
end program
