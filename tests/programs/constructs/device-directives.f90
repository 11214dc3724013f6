! `declare`, `routine`, `if`, `self`, queues, `host_data`, `no_create` and `set`.
! SKIP: host: it needs separate memory
! EXPECT: 0 0 0
! EXPECT: 10 20 30
! EXPECT: F
! EXPECT: 3 1
! EXPECT: 12
! EXPECT: T F
! EXPECT: 0 4
! EXPECT: T
module state
  implicit none
  integer, allocatable :: grid(:)
  integer :: factor
  !$acc declare create(grid, factor)
contains
  subroutine on_device(i)
    !$acc routine seq nohost
    integer, value :: i
    grid(i) = factor * i ! FINDING: stale-on-device
  end subroutine
  subroutine set_cell(i)
    !$acc routine seq bind(on_device)
    integer, value :: i
    grid(i) = -1
  end subroutine
end module
program directives
  use state
  use openacc
  use iso_c_binding
  implicit none
  integer, target :: a(2)
  integer :: i
  type(c_ptr) :: inside, skipped
  !$acc init
  allocate(grid(3))
  grid(:) = 0
  factor = 10
  !$acc update device(factor)
  factor = 0
  !$acc parallel loop
  do i = 1, 3
    call set_cell(i)
  end do
  print '(*(i0,:," "))', grid ! FINDING: stale-on-host
  !$acc update self(grid)
  print '(*(i0,:," "))', grid
  deallocate(grid)
  print '(l1)', acc_is_present(a)

  a = 1
  !$acc data copyin(a)
  !$acc serial if(a(1) == 0)
  a(1) = a(1) + 1
  !$acc end serial
  !$acc serial self(a(2) == 1)
  a(1) = a(1) + 1
  !$acc end serial
  print '(*(i0,:," "))', a
  !$acc serial async(1)
  a(1) = a(1) + 5 ! FINDING: stale-on-device
  !$acc end serial
  !$acc serial async(2) wait(1)
  a(1) = 2 * a(1)
  !$acc end serial
  !$acc update self(a(1:1)) async(2)
  !$acc wait
  print '(i0)', a(1)
  !$acc host_data use_device(a)
  inside = c_loc(a)
  !$acc end host_data
  !$acc host_data use_device(a) if(a(1) == 0)
  skipped = c_loc(a)
  !$acc end host_data
  print '(l1,1x,l1)', c_associated(skipped, c_loc(a)), c_associated(inside, c_loc(a))
  !$acc end data

  !$acc data copyout(zero: a)
  !$acc serial no_create(a)
  a(2) = 4
  !$acc end serial
  !$acc end data
  print '(*(i0,:," "))', a
  !$acc set device_type(host)
  print '(l1)', acc_get_device_type() == acc_device_host
end program
