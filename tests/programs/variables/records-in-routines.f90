! Device code makes, assigns and frees records that have allocatable components.
module rows
  implicit none
  type row
    integer :: tag = 5
    integer, allocatable :: v(:)
    character(:), allocatable :: name
  end type
  type table
    type(row) :: first(2)
    type(row), allocatable :: more(:)
    real, allocatable :: scale
    integer, pointer :: link => null()
  end type
contains
  pure type(row) function make(k)
    !$acc routine seq
    integer, intent(in) :: k
    allocate(make%v(0:k))
    make%v = k
    make%name = 'ab'
  end function
  pure subroutine reset(r)
    !$acc routine seq
    type(row), intent(out) :: r
  end subroutine
  integer function total(k)
    !$acc routine seq
    integer, intent(in) :: k
    type(row) :: r, s, several(3)
    type(table) :: a, b
    r = make(k)
    s = r
    r%v(0) = 100
    total = sum(s%v) + lbound(s%v, 1) + len(s%name) + s%tag
    r = row(7, [1, 2, 3])
    total = total + size(r%v) + r%tag + merge(1000, 0, allocated(r%name))
    several = s
    several(1) = r
    several(2:3) = several(1:2)
    total = total + several(2)%v(3) + several(3)%v(k)
    a%first(2) = s
    a%scale = 2
    b = a
    a%first(2)%v = 0
    total = total + int(b%scale) * sum(b%first(2)%v) + merge(1000, 0, allocated(b%more))
    call reset(r)
    total = total + r%tag + merge(1000, 0, allocated(r%v))
  end function
end module
program main
  use rows
  implicit none
  integer :: s(3), i
  type(row) :: old(3), new(3)
  !$acc parallel loop copyout(s)
  do i = 1, 3
    s(i) = total(i)
  end do
  print '(*(i0,:," "))', s
  do i = 1, 3
    old(i)%v = [i, i]; new(i)%v = [0, 0]; old(i)%tag = i
  end do
  !$acc enter data copyin(old, new)
  do i = 1, 3
    !$acc enter data copyin(old(i)%v, new(i)%v)
  end do
  !$acc parallel loop present(old, new)
  do i = 1, 3
    new(i) = old(4 - i)
  end do
  do i = 1, 3
    !$acc exit data delete(old(i)%v) copyout(new(i)%v)
  end do
  !$acc exit data delete(old) copyout(new)
  print '(*(i0,:," "))', (new(i)%tag, new(i)%v, i = 1, 3)
end program
