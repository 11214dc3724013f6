//! Order within a queue, and independence between queues and from the host.

use crate::{SITE, block, check_device, peek, poke};
use melior_acc_runtime::{Flags, Queue, Section};
use std::{sync::mpsc, thread, time::Duration};

const FIRST: Queue = Queue::Async(1);
const SECOND: Queue = Queue::Async(2);

/// Opens a gate once the caller has had time to get past a wait that is missing.
fn open_later(gate: mpsc::Sender<()>) {
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(50));
        drop(gate);
    });
}

#[test]
fn a_queue_keeps_its_order_when_its_thread_comes_and_goes() {
    let (device, (sender, receiver)) = (check_device(), mpsc::channel());
    for number in 0..300 {
        let sender = sender.clone();
        device.launch(SITE, FIRST, move || sender.send(number).unwrap());
        if number % 100 == 0 {
            thread::sleep(Duration::from_millis(40));
        }
    }
    device.wait(Queue::Sync, FIRST).unwrap();
    assert!(receiver.try_iter().eq(0..300));
}

#[test]
fn a_blocked_queue_holds_up_only_those_that_wait_for_it() {
    let (device, third) = (check_device(), Queue::Async(3));
    let gate = block(&device, FIRST);
    device.wait(third, FIRST).unwrap();
    device.launch(SITE, SECOND, || ());
    assert_eq!(device.wait_any(&[Queue::Sync, FIRST, third, SECOND]), Some(3));
    assert!(device.is_done(SECOND) && !device.is_done(third) && !device.is_all_done());
    drop(gate);
    device.wait(Queue::Sync, third).unwrap();
    assert!(device.is_all_done());
    assert_eq!(device.wait_any(&[Queue::Sync]), None);
}

#[test]
fn queues_that_wait_for_each_other_do_not_deadlock() {
    let device = check_device();
    let gates = [FIRST, SECOND].map(|queue| block(&device, queue));
    for queue in [FIRST, SECOND, FIRST] {
        device.wait_all(queue).unwrap();
    }
    drop(gates);
    device.wait_all(Queue::Sync).unwrap();
    assert!(device.is_all_done());
}

#[test]
fn the_table_changes_at_once_and_the_data_moves_later() {
    let (device, mut data) = (check_device(), [1u32]);
    let section = Section::contiguous(data.as_mut_ptr(), 4);
    let gate = block(&device, FIRST);
    // SAFETY: the data outlives the wait, and is untouched while the queue runs.
    let address = unsafe { device.map(SITE, FIRST, &section, Flags::COPY_IN) }.unwrap() as usize;
    assert!(device.is_present(&data));
    device.launch(SITE, FIRST, move || poke(address as *mut u32, peek(address as *const u32) + 1));
    // SAFETY: as above.
    unsafe { device.unmap(SITE, FIRST, &section, Flags::COPY_OUT) }.unwrap();
    assert!(!device.is_present(&data) && data == [1]);
    assert_eq!(device.total_memory() - device.free_memory(), 4);
    drop(gate);
    device.wait(Queue::Sync, FIRST).unwrap();
    assert_eq!((data, device.free_memory()), ([2], device.total_memory()));
}

#[test]
fn a_mapping_outlives_the_queued_clauses_that_name_it() {
    let (device, mut data) = (check_device(), [1u32]);
    let section = Section::contiguous(data.as_ptr(), 4);
    let address = device.enter(SITE, &data, Flags::COPY_IN).unwrap() as usize;
    open_later(block(&device, FIRST));
    // SAFETY: neither call copies.
    unsafe {
        device.map(SITE, FIRST, &section, Flags::PRESENT).unwrap();
        device.launch(SITE, FIRST, move || poke(address as *mut u32, 2));
        device.unmap(SITE, FIRST, &section, Flags::NONE).unwrap();
    }
    device.exit(SITE, &mut data, Flags::COPY_OUT).unwrap();
    assert_eq!(data, [2]);
}

#[test]
fn a_region_ends_after_the_kernels_queued_inside_it_but_no_others() {
    let (device, mut data) = (check_device(), [1u32]);
    let _earlier = block(&device, SECOND);
    let address = device.enter(SITE, &data, Flags::COPY_IN).unwrap() as usize;
    open_later(block(&device, FIRST));
    device.launch(SITE, FIRST, move || poke(address as *mut u32, 2));
    device.exit(SITE, &mut data, Flags::COPY_OUT).unwrap();
    assert_eq!(data, [2]);
}

#[test]
fn data_that_is_found_present_has_arrived() {
    let (device, data) = (check_device(), [1u32]);
    open_later(block(&device, FIRST));
    // SAFETY: the data outlives the copy, which `enter` waits for.
    unsafe { device.map(SITE, FIRST, &Section::contiguous(data.as_ptr(), 4), Flags::COPY_IN) }
        .unwrap();
    assert_eq!(peek(device.enter(SITE, &data, Flags::COPY_IN).unwrap()), 1);
}

#[test]
fn an_update_does_not_overtake_a_queued_detach() {
    let (device, target) = (check_device(), [0u8]);
    let mut pointer = [target.as_ptr() as usize];
    device.enter(SITE, &target, Flags::NONE).unwrap();
    device.enter(SITE, &pointer, Flags::COPY_IN).unwrap();
    // SAFETY: both calls read a live pointer.
    unsafe {
        device.attach(SITE, Queue::Sync, pointer.as_ptr().cast(), 8, None).unwrap();
        open_later(block(&device, FIRST));
        device.detach(SITE, FIRST, pointer.as_ptr().cast(), Flags::NONE);
    }
    device.update_self(SITE, &mut pointer).unwrap();
    assert_eq!(pointer, [target.as_ptr() as usize]);
}

#[test]
fn a_full_device_waits_for_queued_frees() {
    let (device, data) = (check_device(), [0u8; 16]);
    device.limit_memory(8).unwrap();
    device.enter(SITE, &data[..8], Flags::NONE).unwrap();
    open_later(block(&device, FIRST));
    // SAFETY: nothing is copied.
    unsafe { device.unmap(SITE, FIRST, &Section::contiguous(data.as_ptr(), 8), Flags::NONE) }
        .unwrap();
    device.enter(SITE, &data[8..], Flags::NONE).unwrap();
    assert!(device.is_present(&data[8..]));
}
