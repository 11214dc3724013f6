! One thread's choice of a device does not move another thread.
! SKIP: stock: it calls the run-time library
! FLANG: -fopenmp
! EXPECT: 2
program p
  use openacc
  use omp_lib
  integer :: a(4) = 0
  !$acc enter data copyin(a)
  !$acc serial present(a)
  a = a + 1
  !$acc end serial
  !$omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) call acc_set_device_type(acc_device_host)
  !$omp end parallel
  !$acc serial present(a)
  a = a + 1
  !$acc end serial
  !$acc exit data copyout(a)
  print '(i0)', a(1)
end
