! Data clauses in the forms for which Flang's own IR is wrong.
module awkward
  implicit none
  integer, allocatable :: declared(:)
  !$acc declare create(declared)
contains
  ! Flang reads the lower bound of an absent OPTIONAL.
  subroutine sections(total, p, a, s)
    integer, pointer, optional :: p(:)
    integer, allocatable, optional :: a(:, :)
    integer, optional :: s(0:)
    integer :: total
    !$acc data copy(p(-1:2), s(1:2))
    !$acc serial copy(total) copyin(a(1:2, 3:4), p(0:1))
    if (present(p)) total = total + p(1)
    if (present(a)) total = total + a(2, 4)
    if (present(s)) total = total + s(2)
    !$acc end serial
    !$acc update self(p(:), s(1:2))
    !$acc end data
  end subroutine

  ! Flang marks the end of the region, and not the allocation in it.
  subroutine allocate_in_a_region(total)
    integer, allocatable :: local(:)
    !$acc declare create(local)
    integer :: total
    allocate (declared(2))
    !$acc data copy(total)
    deallocate (declared)
    allocate (declared(50), local(9))
    declared = 100
    local = 1000
    !$acc update device(declared, local)
    !$acc serial present(declared, local)
    total = total + declared(50) + local(9)
    !$acc end serial
    deallocate (declared, local)
    !$acc end data
  end subroutine
end module

program awkward_forms
  use awkward
  implicit none
  integer, pointer :: p(:)
  integer, allocatable :: a(:, :)
  integer :: total = 0, s(4) = 4
  allocate (p(-1:2), source=1)
  allocate (a(2, 3:4), source=2)
  call sections(total)
  call sections(total, p, a, s)
  call allocate_in_a_region(total)
  print '(i0)', total
  deallocate (p)
end program
