! Large copies, and those made in each iteration, do not fill the stack.
! SKIP: opencl nvidia: a GPU refuses REPEAT
! EXPECT: 44
! EXPECT: 306000
module m
contains
 subroutine big(n, t)
  integer :: n, t(n), i, s, u(3000000)
  save u
  s = 0
  !$acc parallel loop private(t, u) reduction(+:s)
  do i = 1, 8
    t = i
    u = 1
    s = s + t(n) + u(3000000)
  end do
  print '(i0)', s
 end subroutine
 subroutine temp()
  integer :: i, s, w(2000)
  character(200) :: c
  s = 0
  !$acc parallel loop reduction(+:s)
  do i = 1, 300000
    !$acc loop seq private(w)
    do k = 1, 1
      w(k) = 1
      s = s + w(k) + len_trim(repeat("a", mod(i, 50)) // "b") / 50
    end do
  end do
  print '(i0)', s
 end subroutine
end module
program p
 use m
 integer, allocatable :: heap(:)
 allocate(heap(10000000))
 call big(10000000, heap)
 call temp()
end
