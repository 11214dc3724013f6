! Directives that move or wait for data, `routine`, `declare`, `cache` and `tile`.
! EXPECT: 330 64 2
module shared_state
  implicit none
  integer :: factor = 2
  integer, allocatable :: table(:)
  !$acc declare create(factor, table)
contains
  subroutine scale(row)
    !$acc routine vector
    integer :: row(10), i
    !$acc loop vector
    do i = 1, 10
      row(i) = row(i) * factor
    end do
  end subroutine
end module

program directives
  use shared_state
  implicit none
  integer :: a(10, 3), grid(8, 8), i, j
  !$acc init
  !$acc set device_num(0)
  allocate(table(10))
  table = [(i, i = 1, 10)]
  !$acc update device(factor, table)
  !$acc enter data create(a) async(1)
  !$acc parallel loop gang present(a) async(1)
  do j = 1, 3
    !$acc cache(table(1:10))
    a(:, j) = table
    call scale(a(:, j))
  end do
  !$acc wait(1)
  !$acc host_data use_device(a)
  j = size(a)
  !$acc end host_data
  !$acc update self(a)
  !$acc exit data delete(a) finalize
  !$acc kernels loop independent tile(3, 3) copyout(grid) if(j > 0)
  do j = 1, 8
    do i = 1, 8
      grid(i, j) = 1
    end do
  end do
  print '(*(i0, :, 1x))', sum(a), sum(grid), factor
  deallocate(table)
  !$acc shutdown
end program
