! A clause on a part reads nothing under a false `if` or of an absent record, however deep the part
! lies and whatever its bounds, and works as usual otherwise.
! EXPECT: 4
! EXPECT: 13
module m
  implicit none
  type inner
    integer, allocatable :: v(:)
  end type
  type outer
    type(inner), pointer :: q => null()
  end type
contains
  subroutine add(r, n)
    type(outer), pointer :: r
    integer :: n
    !$acc data copy(r%q%v(1:n)) if(associated(r))
    !$acc update device(r%q%v(2:n)) if(associated(r))
    if (associated(r)) call increment(r%q%v, n)
    !$acc end data
  end subroutine
  subroutine maybe(n, r)
    class(inner), optional :: r
    integer :: n
    !$acc enter data copyin(r%v(1:n))
    !$acc data present(r%v(1:n))
    if (present(r)) call increment(r%v, n)
    !$acc end data
    !$acc exit data copyout(r%v(1:n))
  end subroutine
  subroutine maybe_first(n, r)
    type(inner), optional :: r
    integer :: n
    !$acc serial copy(r%v(1:n))
    if (present(r)) r%v(1) = r%v(1) + 1
    !$acc end serial
  end subroutine
  subroutine increment(v, n)
    integer :: n, v(n), i
    !$acc parallel loop present(v)
    do i = 1, n
      v(i) = v(i) + 1
    end do
  end subroutine
end
program p
  use m
  type(outer), pointer :: r => null()
  call add(r, 4)
  call maybe(4)
  call maybe_first(4)
  allocate(r)
  allocate(r%q)
  r%q%v = [0, 0, 0, 0]
  call add(r, 4)
  print '(i0)', sum(r%q%v)
  call maybe(4, r%q)
  call maybe_first(4, r%q)
  call maybe(4, r%q)
  print '(i0)', sum(r%q%v)
end
