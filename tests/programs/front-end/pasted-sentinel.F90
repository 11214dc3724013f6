! The only sentinel is one that the preprocessor pastes together.
! EXPECT: 1
#define ACC !$/**/acc
program main
  integer :: k
  k = 1
ACC serial
  k = 2
ACC end serial
  print '(i0)', k
end program
