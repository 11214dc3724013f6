! Sections, strided views, OPTIONAL, strings, COMMON, polymorphism and firstprivate aggregates.
! EXPECT: 1 12 1 14 1 16
! EXPECT: 1 14 1 16 1 18
! EXPECT: 0 5 5 0
! EXPECT: hbllo
! EXPECT: 7 7 7 3
! EXPECT: 65 1
! EXPECT: 4 8
! EXPECT: 2 2 9 9
module shapes
  implicit none
  type pair
    integer :: left, right
    integer, allocatable :: a(:), b(:)
  end type
contains
  subroutine add(x, extra)
    integer :: x(0:), i
    integer, optional, intent(in) :: extra(:)
    !$acc parallel loop
    do i = 0, size(x) - 1
      if (present(extra)) then
        x(i) = x(i) + extra(1)
      else
        x(i) = 12 + 2 * i
      end if
    end do
  end subroutine
  subroutine fill(x, n)
    integer :: n, x(*), i
    !$acc data copyout(x(2:n))
    !$acc parallel loop
    do i = 2, n
      x(i) = 5
    end do
    !$acc end data
  end subroutine
  subroutine spell(text)
    character(*) :: text
    !$acc serial
    text(2:2) = 'b'
    !$acc end serial
  end subroutine
  subroutine double(self)
    class(pair) :: self
    !$acc serial copy(self)
    self%right = 2 * self%left
    !$acc end serial
  end subroutine
end module
program descriptors
  use shapes
  implicit none
  integer :: v(6), w(4), c(3), k, table(10), total, i
  common /block/ c, k
  character(5) :: word
  type(pair) :: p
  v = 1
  call add(v(2::2))
  print '(*(i0,:," "))', v
  call add(v(6:2:-2), [2])
  print '(*(i0,:," "))', v
  w = 0
  call fill(w, 3)
  print '(*(i0,:," "))', w
  word = 'hello'
  call spell(word)
  print '(a)', word
  c = 4
  k = 3
  !$acc data copy(/block/)
  !$acc parallel loop
  do i = 1, 3
    c(i) = c(i) + k
  end do
  !$acc end data
  print '(*(i0,:," "))', c, k
  table = [(i, i = 1, 10)]
  total = 0
  !$acc serial firstprivate(table) reduction(+:total)
  table(1) = 11
  total = total + sum(table)
  !$acc end serial
  print '(*(i0,:," "))', total, table(1)
  p%left = 4
  call double(p)
  print '(*(i0,:," "))', p%left, p%right
  p%a = [2, 2]
  p%b = [0, 0]
  !$acc data copyin(p%a) copyout(p%b)
  !$acc parallel loop
  do i = 1, 2
    p%b(i) = p%a(i) + 7
  end do
  !$acc end data
  print '(*(i0,:," "))', p%a, p%b
end program
