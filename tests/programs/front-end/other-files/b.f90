module exporter
  use base, only: renamed => on_device, bound, shared_two
end module

integer function fast(i)
  !$acc routine seq
  integer :: i
  fast = i + i
end function

integer function tripled(i)
  !$acc routine seq
  integer :: i
  tripled = 3 * i
end function
