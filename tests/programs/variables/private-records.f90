! Private and firstprivate strings, polymorphic variables, pointers to records, and records that own
! memory. No copy may change its original.
! SKIP: stock: Flang alone refuses these clauses
! EXPECT: 16 18 20 22 | 3 4 1 keep
! EXPECT: 12 16 20 24 | 5 6
! EXPECT: 105 106 107 108 | 10
! EXPECT: 6 8 10 12 | 1 2
! EXPECT: 56 58 60 62 | 1 2
! EXPECT: 101 101 101 101 | abc
module work
  implicit none
  type scratch
    integer :: k = 1
    integer, allocatable :: v(:)
  end type
  type nest
    type(scratch), allocatable :: levels(:)
    character(:), allocatable :: name
    integer, pointer :: shared(:) => null()
  end type
  type, extends(scratch) :: larger
    integer, allocatable :: more(:)
  end type
  character(*), parameter :: form = '(4(i0,1x),"|",*(1x,g0))'
contains
  subroutine solve(this)
    class(scratch), intent(in) :: this
    class(scratch), allocatable :: own
    integer :: a(4), i
    allocate(own, source=this)
    !$acc parallel loop firstprivate(this) private(own)
    do i = 1, 4
      own%v = this%v + i
      a(i) = sum(own%v) + this%k
      select type (this)
      type is (larger)
        a(i) = a(i) + this%more(1)
      end select
    end do
    print form, a, own%v
  end subroutine
  subroutine strings(text)
    character(*) :: text
    integer :: a(4), i
    !$acc parallel loop firstprivate(text)
    do i = 1, 4
      text(1:1) = 'x'
      a(i) = iachar(text(2:2)) + len(text)
    end do
    print form, a, text
  end subroutine
end module
program main
  use work
  implicit none
  type(nest) :: n
  type(scratch) :: w(2)
  type(scratch), target :: cells(4)
  type(scratch), pointer :: q
  class(scratch), pointer :: any
  integer, target :: table(4) = [1, 2, 3, 4]
  integer :: a(4), i, j
  character(3) :: text = 'abc'
  allocate(n%levels(2))
  n%levels(2)%v = [3, 4]; n%name = 'keep'; n%shared => table
  !$acc parallel loop gang firstprivate(n) copyin(table)
  do i = 1, 4
    n%levels(1)%k = i
    n%levels(1)%v = [i, 1, 2]
    n%name(1:1) = 'x'
    a(i) = sum(n%levels(2)%v) + len(n%name) + size(n%levels(1)%v) + n%levels(1)%k + n%shared(i)
  end do
  print form, a, n%levels(2)%v, n%levels(1)%k, n%name
  w(2)%v = [5, 6]
  !$acc parallel
  !$acc loop gang private(w)
  do i = 1, 4
    !$acc loop vector
    do j = 1, 2
      w(2)%v(j) = i + j
    end do
    w(1) = w(2)
    a(i) = sum(w(1)%v) + sum(w(2)%v) + 2
  end do
  !$acc end parallel
  print form, a, w(2)%v
  !$acc parallel loop private(q, any)
  do i = 1, 4
    q => cells(i)
    any => q
    q%k = i
    a(i) = any%k + 104
  end do
  print form, a, sum(cells%k)
  call solve(scratch(1, [1, 2]))
  call solve(larger(1, [1, 2], [50]))
  call strings(text)
end program
