//! Many host threads on one device.

use crate::{SITE, check_device, peek, poke};
use melior_acc_runtime::{Device, DeviceType, Flags, Queue, Section};
use std::thread;

const THREADS: u64 = 16;
const ROUNDS: u64 = 200;

#[test]
fn threads_share_one_mapping_and_keep_their_own() {
    let (device, shared) = (check_device(), [3u64; 512]);
    let work = |queue| {
        let mut total = [0u64];
        let (own, common) = (
            Section::contiguous(total.as_mut_ptr(), 8),
            Section::contiguous(shared.as_ptr(), 4096),
        );
        let copy = Flags::COPY_IN | Flags::COPY_OUT;
        for _ in 0..ROUNDS {
            // Whoever maps it first, the data has arrived when this returns.
            let last = device.enter(SITE, &shared, Flags::COPY_IN).unwrap() as usize + 511 * 8;
            // SAFETY: both arrays outlive the wait below, and only this queue touches `total`.
            unsafe {
                let sum = device.map(SITE, queue, &own, copy).unwrap() as usize;
                device.launch(SITE, queue, move || {
                    poke(sum as *mut u64, peek(sum as *const u64) + peek(last as *const u64));
                });
                device.unmap(SITE, queue, &own, copy).unwrap();
                device.unmap(SITE, queue, &common, Flags::NONE).unwrap();
            }
        }
        device.wait(Queue::Sync, queue).unwrap();
        assert_eq!(total, [3 * ROUNDS]);
    };
    thread::scope(|scope| {
        for number in 0..THREADS {
            let queue = if number % 2 == 0 { Queue::Sync } else { Queue::Async(number % 3) };
            scope.spawn(move || work(queue));
        }
    });
    assert!(!device.is_present(&shared));
    assert_eq!(device.free_memory(), device.total_memory());
}

#[test]
fn each_thread_selects_its_own_device() {
    let data = [0u8; 4];
    Device::select(DeviceType::Check).unwrap().enter(SITE, &data, Flags::NONE).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            assert!(Device::select(DeviceType::Check).unwrap().is_present(&data));
            Device::select(DeviceType::Host).unwrap();
            assert_eq!(Device::current().unwrap().device_type(), DeviceType::Host);
        });
    });
    let device = Device::current().unwrap();
    assert_eq!(device.device_type(), DeviceType::Check);
    device.shutdown(SITE).unwrap();
}
