! A firstprivate keeps its value from the start, and a reduction ends with its loop, whatever a callee does.
! SKIP: check opencl nvidia: its routines use a module variable that no directive declares
! EXPECT: 1000
! EXPECT: 1000 1000
! EXPECT: 500500
! EXPECT: 1000
module moved
  implicit none
  integer :: g, total
contains
  subroutine spoil()
    !$acc routine seq
    !$acc atomic write
    g = 5
  end subroutine
  integer function peek()
    !$acc routine seq
    peek = total
  end function
end module
program p
  use moved
  integer :: i, a(1000), seen
  integer, target :: t
  integer, pointer :: q
  g = 1
  !$acc parallel loop gang num_gangs(16)
  do i = 1, 1000
    a(i) = g
    call spoil()
  end do
  print '(i0)', sum(a)
  total = 0
  !$acc parallel copy(total, seen)
  !$acc loop reduction(+:total)
  do i = 1, 1000
    total = total + 1
  end do
  seen = peek()
  !$acc end parallel
  print '(i0,1x,i0)', total, seen
  t = 0
  q => t
  !$acc parallel copy(t)
  !$acc loop reduction(+:t)
  do i = 1, 1000
    t = t + i
  end do
  !$acc loop
  do i = 1, 1000
    a(i) = q
  end do
  !$acc end parallel
  print '(i0)', minval(a)
  t = 1
  !$acc kernels
  !$acc loop independent reduction(+:t)
  do i = 1, 999
    t = t + 1
  end do
  a(1) = q
  !$acc end kernels
  print '(i0)', a(1)
end program
