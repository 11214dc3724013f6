! One routine makes each form of atomic on a thread's own variables, a gang's, and shared ones.
module forms
  implicit none
  type cells
    integer(1) :: small
    integer(2) :: half
    integer :: last
    integer(8) :: wide
    real :: top
    real(8) :: product
    logical :: seen
  end type
contains
  subroutine update(c, i, old)
    !$acc routine seq
    type(cells) :: c
    integer :: i, old
    !$acc atomic
    c%small = ior(c%small, int(i, 1))
    !$acc atomic
    c%half = c%half + 2_2
    !$acc atomic
    c%wide = c%wide - i
    !$acc atomic
    c%top = max(c%top, real(i))
    !$acc atomic
    c%product = c%product * 2
    !$acc atomic
    c%seen = c%seen .or. i == 7
    !$acc atomic write
    c%last = 9
    !$acc atomic read
    old = c%last
    !$acc atomic capture
    old = c%last
    c%last = 9
    !$acc end atomic
  end subroutine
end module
program main
  use forms
  implicit none
  type(cells), parameter :: start = cells(0, 0, 0, 0, 0, 1, .false.)
  type(cells) :: own, all, results(40), of_gangs(3)
  integer :: i, j, old
  all = start
  !$acc parallel loop private(own, old) copy(all) copyout(results)
  do i = 1, 40
    own = start
    if (mod(i, 2) == 0) then
      call update(own, i, old)
    else
      call update(all, i, old)
    end if
    call update(own, 3, old)
    results(i) = own
  end do
  !$acc parallel loop gang private(own) copyout(of_gangs)
  do j = 1, 3
    own = start
    !$acc loop vector private(old)
    do i = 1, 40
      call update(own, i, old)
    end do
    of_gangs(j) = own
  end do
  print *, all, results(1), results(40), of_gangs(3)
end program
