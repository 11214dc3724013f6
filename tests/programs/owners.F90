! Says who ran each iteration, and has routines whose bodies other files cannot see.
module owners
  use iso_c_binding
  implicit none
  integer, parameter :: n = 1000
  interface
#ifndef ON_HOST
    pure integer(c_int64_t) function gang() bind(c, name='acc_gpu_gang_number')
      import
    end function
    pure integer(c_int64_t) function lane() bind(c, name='acc_gpu_thread_number')
      import
    end function
#else
    pure integer(c_int) function gang() bind(c, name='omp_get_thread_num')
      import
    end function
#endif
  end interface
contains
  pure integer function me()
    !$acc routine seq
#ifndef ON_HOST
    me = int(gang() * 1024 + lane())
#else
    me = gang() * 1025
#endif
  end function

  pure integer function same(k)
    !$acc routine seq
    integer, intent(in) :: k
    same = k
  end function

  pure integer function total(v)
    !$acc routine seq
    integer, intent(in) :: v(3)
    total = v(1) + v(2) + v(3)
  end function

  subroutine set(k, x)
    !$acc routine seq
    integer, intent(in) :: k
    integer, intent(out) :: x
    x = k
  end subroutine

  subroutine check(name, is_right, who)
    character(*) :: name
    logical :: is_right
    integer :: who(:)
    if (.not. is_right) print '(2a)', name, ' is wrong'
    if (all(who < 1024)) print '(2a)', name, ' has one gang'
    if (all(mod(who, 1024) == 0)) print '(2a)', name, ' has one lane'
    who = 0
  end subroutine
end module
