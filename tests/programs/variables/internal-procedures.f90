! Constructs call internal procedures that use each kind of their host's variables, and hold them.
module physics
  implicit none
  type gas
    integer :: weight = 2
  end type
contains
  subroutine advance(u, n, medium, label, floor, extra)
    integer, intent(in) :: n
    integer, intent(inout) :: u(0:)
    class(gas), intent(in) :: medium
    character(*), intent(in) :: label
    integer, intent(in), optional :: floor, extra(:)
    integer :: work(2:n + 1), fixed(3), i, calls, total, scratch
    integer, allocatable :: table(:)
    integer, pointer :: shift
    integer, save :: saved(2) = [100, 200]
    character(2) :: tag
    allocate(table(n), source=3)
    allocate(shift, source=7)
    fixed = [1, 2, 3]; tag = 'ab'; calls = 0; total = 0
    !$acc parallel loop
    do i = 1, n
      call fill
    end do
    !$acc parallel loop private(scratch) reduction(+:total)
    do i = 1, n
      scratch = i
      u(i - 1) = flux(i)
      call add
    end do
    !$acc serial
    call count
    call count
    !$acc end serial
    call smooth
    !$acc parallel loop gang
    do i = 1, 2
      call half(i)
    end do
    call count
    print '(*(i0,:,1x))', sum(u), u(0), total, calls, flux(1)
  contains
    subroutine fill
      !$acc routine seq
      work(i + 1) = i * medium%weight + table(i)
    end subroutine
    integer function flux(k)
      !$acc routine seq
      integer, intent(in) :: k
      flux = work(k + 1) + limiter(k) + len(label) + iachar(label(1:1)) + iachar(tag(2:2))
      if (present(floor)) flux = max(flux, floor)
      if (present(extra)) flux = flux + extra(k)
    end function
    integer function limiter(k)
      integer, intent(in) :: k
      limiter = fixed(mod(k, 3) + 1) + saved(2) + shift + lbound(work, 1)
    end function
    subroutine add
      total = total + scratch
    end subroutine
    subroutine count
      calls = calls + 1
    end subroutine
    subroutine smooth
      integer :: j
      !$acc parallel loop
      do j = 1, n
        u(j - 1) = u(j - 1) + flux(j) - work(j + 1)
      end do
    end subroutine
    subroutine half(part)
      !$acc routine vector
      integer, value :: part
      integer :: j
      !$acc loop vector
      do j = (part - 1) * (n / 2), part * (n / 2) - 1
        u(j) = u(j) + part
      end do
    end subroutine
  end subroutine
end module
program main
  use physics
  implicit none
  integer :: u(40), weights(40), i, offset
  type(gas) :: air
  call advance(u, 40, air, 'xyz')
  call advance(u, 40, air, 'q', 500, [(i, i = 1, 40)])
  weights = 2; offset = 5
  !$acc kernels
  do i = 1, 40
    u(i) = weighted(i)
  end do
  !$acc end kernels
  print '(i0)', sum(u)
contains
  pure integer function weighted(k)
    !$acc routine seq
    integer, intent(in) :: k
    weighted = k * weights(k) + offset
  end function
end program
