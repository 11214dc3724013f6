//! What the model leaves out: descriptors, ranks above one, the user's memory, and the record.

use crate::{SITE, check_device, peek, poke};
use melior_acc_runtime::{Device, DeviceType, EventKind, Flags, Profile, Queue, Section, Site};
use std::ptr;

#[test]
fn the_host_device_moves_nothing() {
    let (device, mut data) = (Device::new(DeviceType::Host).unwrap(), [1, 2]);
    device.start_recording();
    assert_eq!(device.enter(SITE, &data, Flags::PRESENT).unwrap(), data.as_mut_ptr());
    device.update_self(SITE, &mut data).unwrap();
    device.exit(SITE, &mut data, Flags::COPY_OUT).unwrap();
    assert!(device.is_present(&data) && device.stop_recording().is_empty());
}

#[test]
fn a_device_address_keeps_the_hosts_alignment() {
    let (device, data) = (check_device(), [0u8; 64]);
    for byte in data.chunks(1) {
        let address = device.enter(SITE, byte, Flags::NONE).unwrap();
        assert_eq!(address as usize % 64, byte.as_ptr() as usize % 64);
        assert_eq!(device.host_address(address.cast()), Some(byte.as_ptr().cast_mut().cast()));
    }
}

#[test]
fn a_section_of_rank_two_copies_out_only_its_elements() {
    let (device, mut matrix) = (check_device(), [[1i32; 4]; 3]);
    // Columns 1 and 2 of rows 2 and 0.
    let first = matrix.as_mut_ptr().cast::<i32>().wrapping_add(9);
    let section = Section::strided(first, 4, [(2, 4), (2, -32)]);
    // SAFETY: the matrix outlives both calls.
    unsafe {
        device.map(SITE, Queue::Sync, &section, Flags::ZERO).unwrap();
        assert!(device.is_present(&matrix[0][1..3]) && device.is_present(&matrix[2][1..3]));
        assert!(!device.is_present(&matrix[1]) && !device.is_present(&matrix[0][2..]));
        device.unmap(SITE, Queue::Sync, &section, Flags::COPY_OUT).unwrap();
    }
    assert_eq!(matrix, [[1, 0, 0, 1], [1; 4], [1, 0, 0, 1]]);
}

#[test]
fn a_descriptor_is_attached_whole_and_shifted_to_its_section() {
    let (device, array) = (check_device(), [10u64, 11, 12, 13]);
    let mut record = [5, 0, 0, 6];
    let on_device = device.enter(SITE, &record, Flags::COPY_IN).unwrap().cast::<[usize; 4]>();
    let section = device.enter(SITE, &array[2..], Flags::COPY_IN).unwrap();
    let attach = |record: &[usize; 4]| {
        let whole = Section::contiguous(array.as_ptr(), size_of_val(&array));
        // SAFETY: the descriptor is words 1 and 2 of the record.
        unsafe { device.attach(SITE, Queue::Sync, record[1..].as_ptr().cast(), 16, Some(&whole)) }
            .unwrap();
    };
    let (host_base, device_base) = (array.as_ptr() as usize, section as usize - 16);

    record[1..3].copy_from_slice(&[host_base, 4]);
    attach(&record);
    assert_eq!(peek(on_device), [5, device_base, 4, 6]);

    record = [7, host_base, 3, 8];
    device.update_device(SITE, &record).unwrap();
    assert_eq!(peek(on_device), [7, device_base, 4, 8]);
    attach(&record);
    poke(on_device.cast(), 9usize);
    device.update_self(SITE, &mut record).unwrap();
    assert_eq!((peek(on_device), record), ([9, device_base, 3, 8], [9, host_base, 3, 8]));

    record[1..3].fill(0);
    attach(&record);
    assert_eq!(peek(on_device), [9, 0, 0, 8]);
}

#[test]
fn only_unmap_from_ends_a_mapping_onto_the_users_memory() {
    let (device, mut data) = (check_device(), [1u32, 2]);
    let memory = device.allocate(SITE, 8).unwrap();
    device.map_onto(SITE, &Section::contiguous(data.as_ptr(), 8), memory).unwrap();
    assert_eq!(device.enter(SITE, &data, Flags::DYNAMIC | Flags::COPY_IN).unwrap(), memory.cast());
    assert_eq!(peek(memory.cast::<u32>()), 0x7f7f_7f7f);
    device.exit(SITE, &mut data, Flags::DYNAMIC | Flags::FINALIZE | Flags::COPY_OUT).unwrap();
    assert!(device.is_present(&data) && data == [1, 2]);
    device.unmap_from(SITE, data.as_ptr().cast()).unwrap();
    assert!(!device.is_present(&data));
    device.free(SITE, memory).unwrap();
    assert_eq!(device.free_memory(), device.total_memory());
}

#[test]
fn a_null_address_changes_nothing() {
    let (device, null) = (check_device(), Section::contiguous(ptr::null::<u8>(), 8));
    // SAFETY: there is nothing to copy.
    let address = unsafe { device.map(SITE, Queue::Sync, &null, Flags::PRESENT | Flags::COPY_IN) };
    assert!(address.unwrap().is_null());
    assert_eq!(device.free_memory(), device.total_memory());
}

#[test]
fn shutdown_frees_everything() {
    let (device, data) = (check_device(), [0u8; 9]);
    device.enter(SITE, &data, Flags::NONE).unwrap();
    device.allocate(SITE, 100).unwrap();
    device.shutdown(SITE).unwrap();
    assert!(!device.is_present(&data));
    assert_eq!(device.free_memory(), device.total_memory());
}

#[test]
fn the_record_says_what_moved() {
    let (device, mut data) = (check_device(), [0.0f64; 8]);
    device.start_recording();
    device.enter(Site::new("a.f90:10", "u"), &data, Flags::COPY_IN).unwrap();
    device.enter(Site::new("a.f90:10", "u"), &data, Flags::COPY_IN).unwrap();
    device.launch(Site::new("a.f90:10", "sweep"), Queue::Sync, || ());
    device.update_self(Site::new("a.f90:9", "u"), &mut data[..2]).unwrap();
    let events = device.stop_recording();
    assert_eq!(events[1].kind, EventKind::Launch);
    assert_eq!(
        Vec::from_iter(events.iter().map(ToString::to_string)),
        [
            "a.f90:10: copy to device `u`, 64 bytes",
            "a.f90:10: launch `sweep`",
            "a.f90:9: copy to host `u`, 16 bytes"
        ]
    );
    let table = Profile::from_iter(&events).to_string();
    let without_times = |row: &str| {
        let cells = Vec::from_iter(row.split_whitespace());
        [0, 2, 3, 4, 6].map(|column| cells[column]).join(" ")
    };
    let rows = Vec::from_iter(table.lines().skip(1).map(without_times));
    assert_eq!(rows, ["0 1 0 16 a.f90:9", "1 1 64 0 a.f90:10"]);
}
