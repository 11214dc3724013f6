! Loops of one length with one `gang(static:)` give each gang the same iterations, whatever else they say.
program static
  implicit none
  integer, parameter :: n = 512
  integer :: a(n), b(8, n), c(32, 16), d(n), i, j, k, chunk
  do chunk = 3, 203, 100
    a = 0; b = 0; c = 0; d = 0
    !$acc parallel num_gangs(4) copy(a, b, c, d)
    !$acc loop gang(static:*) vector
    do j = 1, n
      a(j) = j
    end do
    !$acc loop gang(static:*) worker
    do j = 1, n
      !$acc loop vector
      do i = 1, 8
        b(i, j) = a(j) + i
      end do
    end do
    !$acc loop gang(static:*) vector collapse(2)
    do j = 1, 16
      do i = 1, 32
        c(i, j) = b(8, i + 32 * j - 32)
      end do
    end do
    !$acc loop gang(static:*)
    do j = 2 * n, 2, -2
      k = n - j / 2
      d(k + 1) = c(mod(k, 32) + 1, k / 32 + 1)
    end do
    !$acc end parallel
    !$acc parallel copy(a, b, d)
    !$acc loop gang(static:chunk)
    do j = 1, n
      !$acc loop vector
      do i = 1, 8
        b(i, j) = d(j) * i
      end do
    end do
    !$acc loop gang(static:chunk) vector
    do j = 1, n
      a(j) = b(3, j)
    end do
    !$acc end parallel
    print '(3i9)', sum(a), sum(c), sum(d)
  end do
end program
