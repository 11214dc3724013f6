! Calls the routines of the openacc module on the check device.
program routines
  use, intrinsic :: iso_c_binding
  use openacc
  implicit none
  interface
    subroutine macc_register_target(device_type) bind(c)
      import
      integer(acc_device_kind), value :: device_type
    end subroutine
  end interface

  call macc_register_target(acc_device_check)
  call devices
  call arrays
  call lengths
  call device_memory
  call pointers
  call acc_shutdown(acc_device_check)
  print '(a)', 'passed'

contains
  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what
  end subroutine

  subroutine devices
    character(8) :: name
    call expect(openacc_version == 202211, 'version')
    call expect(acc_get_device_type() == acc_device_host, 'default')
    call acc_init(acc_device_not_host)
    call acc_get_property_string(0, acc_get_device_type(), acc_property_name, name)
    call expect(name == 'check', 'name')
    call acc_get_property_string(0, acc_device_current, acc_property_vendor, name(:6))
    call expect(name == 'melior', 'short string')
    call expect(acc_get_property(0, acc_device_check, acc_property_memory) > 0, 'memory')
    call expect(acc_on_device(acc_device_host), 'on the host')
  end subroutine

  subroutine arrays
    integer :: a(4, 3), scalar
    character(5) :: text
    a = 1
    call acc_copyin(a)
    call acc_pcopyin(a(:, 2))
    a = 2
    call acc_update_self(a(4:1:-3, 1:3:2))
    call expect(sum(a) == 20 .and. a(1, 3) == 1, 'strided update')
    call acc_copyout_finalize_async(a, 1)
    call expect(acc_wait_any(2, [acc_async_sync, 1]) == 2, 'wait_any')
    call expect(all(a == 1) .and. .not. acc_is_present(a), 'copyout')
    call acc_present_or_create(scalar)
    call acc_create(text)
    call acc_create(a(2:1, :))
    call expect(acc_is_present(scalar) .and. acc_is_present(text(5:)), 'scalars')
    call expect(.not. acc_is_present(a(2, 1)), 'empty section')
    call acc_delete(scalar)
    call acc_delete(text)
  end subroutine

  subroutine lengths
    real(8) :: a(4)
    a = 1
    call acc_copyin_async(a(2), 16, 2)
    call acc_wait(2)
    call expect(acc_is_present(a(2:3)) .and. .not. acc_is_present(a(2), 24_8), 'lengths')
    a = 2
    call acc_update_device(a(3), 8_c_size_t)
    call acc_copyout(a(2), 16)
    call expect(all(a == [2, 1, 2, 2]), 'copyout with a length')
  end subroutine

  subroutine device_memory
    integer, target :: a(2, 2), scalar
    type(c_ptr) :: memory
    memory = acc_malloc(c_sizeof(a))
    call acc_memcpy_to_device(memory, [5, 6, 7, 8], c_sizeof(a))
    call acc_map_data(a, memory, c_sizeof(a))
    call expect(c_associated(acc_deviceptr(a), memory), 'deviceptr')
    call expect(c_associated(acc_hostptr(memory), c_loc(a)), 'hostptr')
    call acc_update_self(a)
    call acc_memcpy_from_device(scalar, acc_deviceptr(a(2, 2)), 4_c_size_t)
    call expect(a(1, 2) == 7 .and. scalar == 8, 'mapped data')
    call acc_unmap_data(a)
    call acc_free(memory)
  end subroutine

  subroutine pointers
    type record
      integer, pointer :: view(:)
      real, allocatable :: owned(:, :)
    end type
    type(record), target :: host
    type(record), pointer :: device
    integer, target :: a(4)
    nullify(host%view)
    call acc_copyin(host)
    call c_f_pointer(acc_deviceptr(host), device)
    a = [1, 2, 3, 4]
    host%view(5:) => a
    allocate(host%owned(2, 3), source=1.0)
    call acc_copyin(a(2:3))
    call acc_copyin(host%owned)
    call acc_attach(host%view)
    call acc_attach_async(host%owned, 1)
    call acc_wait_all()
    a = 0
    host%owned = 0
    call acc_update_self(host)
    call expect(device%view(6) == 2 .and. sum(device%owned) == 6, 'attached')
    call expect(associated(host%view, a) .and. sum(host%owned) == 0, 'host addresses')
    call acc_detach(host%view)
    call acc_detach_finalize(host%owned)
    call expect(associated(device%view, a) .and. sum(device%owned) == 0, 'detached')
  end subroutine
end program
