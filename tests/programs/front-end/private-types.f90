! Private copies of the types for which Flang has no recipe.
! SKIP: stock: Flang alone refuses these
! EXPECT: 8 keep
! EXPECT: 10
! EXPECT: 12 3
! EXPECT: 392
program main
  implicit none
  type cell
    integer :: k
  end type
  type list
    integer, allocatable :: v(:)
  end type
  type(list) :: r
  type(cell), target :: cells(4)
  type(cell), pointer :: q
  character(4) :: c, d
  integer :: a(4), i

  c = 'keep'; d = 'ab'
  !$acc parallel loop private(c) firstprivate(d)
  do i = 1, 4
    c = d
    a(i) = iachar(c(2:2)) - 96
  end do
  print '(i0,1x,a)', sum(a), c

  nullify(q)
  !$acc parallel loop private(q) copyout(cells)
  do i = 1, 4
    q => cells(i)
    q%k = i
  end do
  print '(i0)', sum(cells%k)


  r%v = [3]
  !$acc parallel loop firstprivate(r)
  do i = 1, 4
    a(i) = r%v(1)
  end do
  print '(i0,1x,i0)', sum(a), r%v
  call assumed('abc')
contains
  subroutine assumed(text)
    character(*) :: text
    !$acc parallel loop firstprivate(text)
    do i = 1, 4
      a(i) = iachar(text(2:2))
    end do
    print '(i0)', sum(a)
  end subroutine
end program
