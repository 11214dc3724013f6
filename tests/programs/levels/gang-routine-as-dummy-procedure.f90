! A gang loop in a dummy procedure runs once over all gangs.
! SKIP: opencl nvidia: a GPU refuses a call through a pointer
! EXPECT: 8
module m
  abstract interface
    subroutine shape(a)
      integer :: a(8)
    end subroutine
  end interface
  type t
  contains
    procedure, nopass :: go => fill
  end type
contains
  subroutine fill(a)
    !$acc routine gang
    integer :: a(8), i
    !$acc loop gang
    do i = 1, 8
      !$acc atomic
      a(i) = a(i) + 1
    end do
  end subroutine
  subroutine run(f, a)
    procedure(shape) :: f
    integer :: a(8)
    !$acc parallel num_gangs(4) copy(a)
    call f(a)
    !$acc end parallel
  end subroutine
end module
program p
  use m
  integer :: a(8)
  a = 0
  call run(fill, a)
  print '(i0)', sum(a)
end program
