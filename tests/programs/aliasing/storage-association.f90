! Scalars in modules and COMMON blocks are firstprivate too, and pointers may overlap.
! EXPECT: 6 1 2
! EXPECT: 1 1 2 3
module globals
  integer :: in_module = 1
end module

program storage_association
  use globals
  implicit none
  integer :: padding, in_common, seen
  integer, target :: t(4) = [1, 2, 3, 4]
  integer, pointer :: p(:), q(:)
  common /block/ padding, in_common
  in_common = 2
  !$acc serial copyout(seen)
  in_module = in_module + 1
  in_common = in_common + 2
  seen = in_module + in_common
  !$acc end serial
  print '(*(i0, :, 1x))', seen, in_module, in_common
  p => t(2:4)
  q => t(1:3)
  !$acc serial
  p = q
  !$acc end serial
  print '(*(i0, :, 1x))', t
end program
