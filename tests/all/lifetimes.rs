//! A process that compiles, calls and drops programs for hours.

use crate::{
    failures::{PROGRAM, TYPES, compile, fail_everywhere},
    support::*,
};
use melior_acc_runtime::{Device, DeviceType, Queue, Site};
use std::{
    env,
    sync::{LazyLock, mpsc},
    thread,
    time::Duration,
};

/// Adds a constant and a `declare` global, which both hold `number`, to `%a[0]` on a queue. The
/// global `@entered` is left on the device.
fn source(number: i64) -> String {
    format!(
        r#"
        memref.global "private" constant @constant : memref<1xi64> = dense<{number}>
        memref.global "private" @declared : memref<1xi64> = dense<{number}>
            {{acc.declare = #acc.declare<dataClause = acc_copyin>}}
        memref.global "private" @entered : memref<1xi64> = dense<{number}>
        acc.global_ctor @construct {{
          %0 = memref.get_global @declared : memref<1xi64>
          %1 = acc.copyin varPtr(%0 : memref<1xi64>) -> memref<1xi64> {{structured = false}}
          %2 = acc.declare_enter dataOperands(%1 : memref<1xi64>)
          acc.terminator
        }}
        func.func @add(%a: memref<1xi64>) attributes {{llvm.emit_c_interface}} {{
          %c0 = arith.constant 0 : index
          %queue = arith.constant 78 : i32
          %entered = memref.get_global @entered : memref<1xi64>
          %0 = acc.copyin varPtr(%entered : memref<1xi64>) -> memref<1xi64> {{structured = false}}
          acc.enter_data dataOperands(%0 : memref<1xi64>)
          acc.serial async(%queue : i32) {{
            %constant = memref.get_global @constant : memref<1xi64>
            %declared = memref.get_global @declared : memref<1xi64>
            %i = memref.load %a[%c0] : memref<1xi64>
            %index = arith.index_cast %i : i64 to index
            %is_first = arith.cmpi eq, %index, %c0 : index
            cf.assert %is_first, "{number}"
            %x = memref.load %constant[%index] : memref<1xi64>
            %y = memref.load %declared[%index] : memref<1xi64>
            %z = memref.load %entered[%index] : memref<1xi64>
            %xy = arith.addi %x, %y : i64
            %sum = arith.addi %xy, %z : i64
            memref.store %sum, %a[%c0] : memref<1xi64>
            acc.yield
          }}
          return
        }}"#
    )
}

/// Compiles a program that no other round has, calls it, and drops it on another thread.
fn round(device: &Device, number: i64) {
    let program = compile(&source(number), &[device.device_type()], &JitOptions::new());
    let mut a = [0_i64];
    // SAFETY: the subscripts are checked, and `a` outlives the queue's work.
    unsafe { program.call::<()>("add", (&mut a,)) }.unwrap();
    thread::spawn(|| drop(program)).join().unwrap();
    device.wait(Queue::Sync, Queue::Async(78)).unwrap();
    assert_eq!(a, [3 * number]);
}

/// `ROUNDS=1000` is the full measurement.
#[test]
fn memory_is_level_over_rounds_of_compiling() {
    if !is_alone("memory_is_level_over_rounds") {
        return;
    }
    let rounds = env::var("ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    let wanted = |it: &DeviceType| env::var("DEVICE").ok().is_none_or(|name| name == it.name());
    ptx_interpreter::load();
    for r#type in TYPES.into_iter().filter(wanted) {
        let device = Device::select(r#type).unwrap();
        // This fills the quarantine of `check`.
        let site = Site::here("filler");
        (0..300).for_each(|_| device.free(site, device.allocate(site, 8).unwrap()).unwrap());
        (0..3).for_each(|number| round(&device, number));
        let (heap, free) = (heap_in_use(), device.free_memory());
        (3..3 + rounds).for_each(|number| round(&device, number));
        let growth = heap_in_use() as i64 - heap as i64;
        println!("{type}: the heap grew by {growth} bytes in {rounds} rounds");
        assert!(growth < 100_000 + 2_000 * rounds, "{type}: {growth}");
        assert!(!device.has_separate_memory() || device.free_memory() == free, "{type}");
    }
}

#[test]
fn memory_is_level_over_failing_calls() {
    if !is_alone("memory_is_level_over_failing") {
        return;
    }
    LazyLock::force(&PROGRAM);
    for r#type in TYPES {
        let device = Device::select(r#type).unwrap();
        // This fills the quarantine of `check`.
        (0..if r#type == DeviceType::Check { 300 } else { 3 }).for_each(|_| fail_everywhere());
        let (heap, free) = (heap_in_use(), device.free_memory());
        (0..50).for_each(|_| fail_everywhere());
        // The smallest of the calls' allocations has 960 bytes.
        assert!(heap_in_use() < heap + 40_000, "{type}: {heap}, then {}", heap_in_use());
        assert!(!device.has_separate_memory() || device.free_memory() == free, "{type}");
    }
}

#[test]
fn dropping_a_program_waits_for_its_kernels_but_not_inside_a_queue() {
    if !is_alone("dropping_a_program_waits") {
        return;
    }
    for r#type in TYPES.into_iter().skip(1) {
        let [first, second] = [1, 2].map(|it| compile(&source(it), &[r#type], &JitOptions::new()));
        let (device, queue) = (Device::select(r#type).unwrap(), Queue::Async(78));
        let (mut a, mut b, (hand_over, handed)) = ([0_i64], [0_i64], mpsc::channel());
        device.launch(Site::here("drop"), queue, move || drop(handed.recv().unwrap()));
        // SAFETY: the subscripts are checked, and the arrays outlive the queue's work.
        unsafe {
            first.call::<()>("add", (&mut a,)).unwrap();
            second.call::<()>("add", (&mut b,)).unwrap();
        }
        let dropper = thread::spawn(|| drop(second));
        thread::sleep(Duration::from_millis(20));
        assert!(!dropper.is_finished());
        hand_over.send(first).unwrap();
        dropper.join().unwrap();
        device.wait(Queue::Sync, queue).unwrap();
        assert_eq!((a, b), ([3], [6]));
    }
}
