//! Each error that the Rust API returns.

use crate::{SITE, check_device};
use melior_acc_runtime::{Device, DeviceType, ErrorKind, Flags, Queue, Result, Section, Site};
use std::fmt::Debug;

#[track_caller]
fn assert_fails(result: Result<impl Debug>, kind: ErrorKind, text: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(text), "{error}");
}

#[test]
fn absent_data() {
    let (device, mut data) = (check_device(), [0u16; 4]);
    let text = "test.f90:7: `a` is not present on the `check` device (8 bytes at 0x";
    assert_fails(device.enter(SITE, &data, Flags::PRESENT), ErrorKind::NotPresent, text);
    assert_fails(device.update_self(SITE, &mut data), ErrorKind::NotPresent, text);
    let (error, line) = (device.update_device(Site::here("b"), &data).unwrap_err(), line!());
    assert_eq!((error.location(), error.variable()), (&*format!("{}:{line}", file!()), "b"));
}

#[test]
fn partly_present_data_names_the_parts() {
    let (device, data) = (check_device(), [0u32; 8]);
    device.enter(Site::new("test.f90:3", "a(3:4)"), &data[2..4], Flags::NONE).unwrap();
    let text = "8 bytes at offset 8 were mapped as `a(3:4)` at test.f90:3";
    assert_fails(device.enter(SITE, &data, Flags::NONE), ErrorKind::PartlyPresent, text);
    device.enter(Site::new("test.f90:4", "a(7:8)"), &data[6..], Flags::NONE).unwrap();
    let text = "test.f90:3, and 8 bytes at offset 24 were mapped as `a(7:8)`";
    assert_fails(device.enter(SITE, &data, Flags::IMPLICIT), ErrorKind::PartlyPresent, text);
}

#[test]
fn too_little_memory() {
    let (device, mut data) = (check_device(), [0u8; 120]);
    device.limit_memory(100).unwrap();
    device.enter(SITE, &data[..60], Flags::NONE).unwrap();
    let text = "out of device memory: `a` needs 60 bytes, and `check` has 40 of 100 free";
    assert_fails(device.enter(SITE, &data[60..], Flags::NONE), ErrorKind::OutOfMemory, text);
    device.exit(SITE, &mut data[..60], Flags::NONE).unwrap();
    device.enter(SITE, &data[60..], Flags::NONE).unwrap();
    assert_fails(device.allocate(SITE, usize::MAX), ErrorKind::OutOfMemory, "needs");
}

#[test]
fn a_missing_device() {
    assert_fails(Device::new(DeviceType::Radeon), ErrorKind::NoSuchDevice, "no `radeon` device");
    assert_fails(Device::select(DeviceType::Radeon), ErrorKind::NoSuchDevice, "no `radeon` device");
}

#[test]
fn a_section_that_overflows() {
    let (device, data) = (check_device(), [0u8; 8]);
    for dimension in [(i64::MAX, 8), (i64::MAX, -8), (2, i64::MIN)] {
        let section = Section::strided(data.as_ptr(), 8, [dimension]);
        // SAFETY: nothing is copied.
        let result = unsafe { device.map(SITE, Queue::Sync, &section, Flags::NONE) };
        assert_fails(result, ErrorKind::InvalidArgument, "larger than the address space");
    }
}

#[test]
fn misuse_of_the_users_memory() {
    let (device, mut data) = (check_device(), [0u8; 8]);
    let (host, invalid) = (Section::contiguous(data.as_ptr(), 8), ErrorKind::InvalidArgument);
    let [small, memory] = [4, 8].map(|bytes| device.allocate(SITE, bytes).unwrap());
    assert_fails(device.map_onto(SITE, &host, small), invalid, "were not allocated");
    assert_fails(device.unmap_from(SITE, data.as_ptr().cast()), invalid, "was not mapped");
    device.map_onto(SITE, &host, memory).unwrap();
    assert_fails(
        device.map_onto(SITE, &host, memory),
        ErrorKind::AlreadyPresent,
        "already present",
    );
    assert_fails(device.free(SITE, memory), invalid, "still mapped");
    device.enter(SITE, &data, Flags::PRESENT).unwrap();
    assert_fails(device.unmap_from(SITE, data.as_ptr().cast()), invalid, "region still uses");
    device.exit(SITE, &mut data, Flags::NONE).unwrap();
    device.unmap_from(SITE, data.as_ptr().cast()).unwrap();
    device.free(SITE, memory).unwrap();
    assert_fails(device.free(SITE, memory), invalid, "freed already");
}

#[test]
fn a_queued_panic_reaches_the_next_wait() {
    let device = check_device();
    device.launch(SITE, Queue::Async(1), || std::panic::resume_unwind(Box::new(())));
    assert_fails(
        device.wait_all(Queue::Sync),
        ErrorKind::Execution,
        "test.f90:7: a kernel panicked",
    );
    device.launch(SITE, Queue::Async(1), || ());
    device.wait_all(Queue::Sync).unwrap();
}

#[test]
fn queued_work_cannot_wait_or_free() {
    static DATA: [u8; 8] = [0; 8];
    let (device, (send, results)) = (check_device(), std::sync::mpsc::channel());
    let (inside, memory) = (device.clone(), device.allocate(SITE, 8).unwrap() as usize);
    device.enter(SITE, &DATA, Flags::NONE).unwrap();
    device.launch(SITE, Queue::Async(1), move || {
        let data = Section::contiguous(DATA.as_ptr(), 8);
        let attempts = [
            inside.wait(Queue::Sync, Queue::Async(1)),
            inside.wait_all(Queue::Sync),
            inside.free(SITE, memory as _),
            inside.shutdown(SITE),
            // SAFETY: nothing is copied.
            unsafe { inside.unmap(SITE, Queue::Sync, &data, Flags::NONE) },
        ];
        send.send((attempts, inside.wait_any(&[Queue::Async(1)]))).unwrap();
    });
    let (attempts, first_done) = results.recv().unwrap();
    attempts.into_iter().for_each(|it| assert_fails(it, ErrorKind::Deadlock, "cannot wait"));
    assert!(first_done.is_none() && device.is_present(&DATA));
    device.free(SITE, memory as _).unwrap();
}
