! A firstprivate keeps its value though the region writes the original through a pointer.
! EXPECT: 2000
program p
  integer, target :: a(1000)
  integer, pointer :: q(:)
  integer :: i
  a = 1; q => a
  !$acc parallel loop gang num_gangs(4) firstprivate(a) copy(q)
  do i = 1, 1000
    q(i) = a(1001-i) + 1
  end do
  print '(i0)', sum(a)
end
