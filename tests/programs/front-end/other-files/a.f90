module base
  implicit none
  integer :: on_device, temporary, shared_one, shared_two
  integer, bind(c, name='Bound') :: bound
  common /pair/ shared_one, shared_two
  !$acc declare create(on_device, bound) copyin(/pair/)
  integer, external :: tripled
  !$acc routine(tripled) seq
  interface
    module subroutine fill(a)
      integer, intent(out) :: a(4)
    end subroutine
  end interface
contains
  subroutine set_on_device()
    !$acc serial
    on_device = 7
    bound = 8
    shared_two = 9
    !$acc end serial
  end subroutine

  ! A GPU cannot run this, and this file does not declare what it is bound to.
  integer function slow(i)
    !$acc routine seq bind(fast)
    integer :: i
    character(12) :: text
    write (text, *) 2 * i
    read (text, *) slow
  end function
end module
