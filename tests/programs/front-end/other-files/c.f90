submodule (base) filler
contains
  module procedure fill
    integer :: i
    !$acc parallel loop
    do i = 1, 4
      temporary = on_device * i
      a(i) = temporary
    end do
  end procedure
end submodule
