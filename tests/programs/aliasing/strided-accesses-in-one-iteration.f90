! With no dependence between iterations, LLVM moved the loads of `m` ahead of the store to `m(k, i)`.
! EXPECT: 2656 5184 3104
subroutine direct(m, a, k)
  integer :: m(2, 64), a(64), k, i
  !$acc parallel loop
  do i = 1, 64
    m(k, i) = mod(m(1, i) + i, 211)
    a(i) = mod(m(2, i) + 7, 211)
  end do
end subroutine

subroutine unrolled(m, a, k)
  integer :: m(2, 64), a(64), k, i, j
  !$acc parallel loop
  do i = 1, 64
    !$acc loop seq
    do j = 1, 2
      a(i) = mod(m(j, i) + 7, 211)
      m(k, i) = mod(a(i) + i, 211)
    end do
  end do
end subroutine

program main
  integer :: m(2, 64), a(64), first, k
  k = 2 + command_argument_count()
  m = 2
  call direct(m, a, k)
  first = sum(a)
  m = 2
  call unrolled(m, a, k)
  print '(2(i0,1x),i0)', first, sum(m(2, :)), sum(a)
end program
