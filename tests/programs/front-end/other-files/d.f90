! `declare`, `routine` and `bind` of other files, through ONLY, renames, a re-export and a submodule.
! EXPECT: 7 8 9
! EXPECT: 7 14 21 28
! EXPECT: 6 12 18 24
program main
  use exporter, only: again => renamed, bound, shared_two
  use base, only: set_on_device, fill, slow, tripled, temporary
  implicit none
  integer :: a(4), i
  again = 1; bound = 1; shared_two = 1
  call set_on_device()
  !$acc serial copyout(a)
  a(1) = again; a(2) = bound; a(3) = shared_two
  !$acc end serial
  print '(*(i0,:," "))', a(:3)
  call fill(a)
  print '(*(i0,:," "))', a

  !$acc parallel loop copyout(a)
  do i = 1, 4
    temporary = slow(i)
    a(i) = tripled(temporary)
  end do
  print '(*(i0,:," "))', a
end program
