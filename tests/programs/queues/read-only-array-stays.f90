! An array with no clause that a kernel only reads is not copied back over the host's.
! EXPECT: 100 700
program p
  implicit none
  integer :: a(100), b(4), i
  b = 1
  !$acc parallel loop async(1)
  do i = 1, 100
    a(i) = b(mod(i, 4) + 1)
  end do
  b = 175
  !$acc wait
  print '(i0,1x,i0)', sum(a), sum(b)
end
