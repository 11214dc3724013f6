//! Data that stays on the device: between the kernels of `Acc::offload`, and between calls.

use super::array;
use crate::measure::{compare, report_counts, time};
use anyhow::{Result, ensure};
use melior_acc::{
    Acc, Device, DeviceOptions, DeviceTarget, JitOptions, OffloadOptions,
    jit::Program,
    melior::Context,
    runtime::{DeviceType, EventKind},
};

const LENGTH: usize = 1 << 16;
const CALLS: u32 = 1000;
const ROUNDS: usize = 15;

const MODULE: &str = "
!v = memref<?xf64>
!part = memref<?xf64, strided<[1], offset: ?>>
func.func @steps(%a: !v, %b: !v) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %steps = arith.constant 100 : index
  %half = arith.constant 0.5 : f64
  %n = memref.dim %a, %c0 : !v
  %inner = arith.subi %n, %c2 : index
  scf.for %step = %c0 to %steps step %c1 iter_args(%old = %a, %new = %b) -> (!v, !v) {
    %left = memref.subview %old[%c0] [%inner] [1] : !v to !part
    %right = memref.subview %old[%c2] [%inner] [1] : !v to !part
    %middle = memref.subview %new[%c1] [%inner] [1] : !v to !part
    linalg.map ins(%left, %right : !part, !part) outs(%middle : !part) (%l: f64, %r: f64, %unused: f64) {
      %sum = arith.addf %l, %r : f64
      %mean = arith.mulf %sum, %half : f64
      linalg.yield %mean : f64
    }
    scf.yield %new, %old : !v, !v
  }
  return
}
func.func @bare() attributes {llvm.emit_c_interface} {
  acc.parallel { acc.yield }
  return
}
func.func @empty(%a: !v, %b: !v) attributes {llvm.emit_c_interface} {
  %0 = acc.present varPtr(%a : !v) -> !v
  %1 = acc.present varPtr(%b : !v) -> !v
  acc.parallel dataOperands(%0, %1 : !v, !v) { acc.yield }
  acc.delete accPtr(%0 : !v) {dataClause = #acc<data_clause acc_present>}
  acc.delete accPtr(%1 : !v) {dataClause = #acc<data_clause acc_present>}
  return
}
func.func @copy(%a: !v, %b: !v) attributes {llvm.emit_c_interface} {
  linalg.copy ins(%a : !v) outs(%b : !v)
  return
}";

pub fn run() -> Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse(MODULE)?;
    acc.offload(&mut module, &OffloadOptions::new())?;
    acc.lower_to_device(&mut module, &DeviceOptions::new().device(DeviceTarget::OpenCl))?;
    let program = acc.compile(&mut module, &JitOptions::new().optimization_level(3))?;
    let device = Device::new(DeviceType::OpenCl)?;
    stencil(&program, &device)?;
    calls(&program, &device)
}

fn stencil(program: &Program, device: &Device) -> Result<()> {
    let (mut a, mut b) = (array(LENGTH), array(LENGTH));
    let (mut old, mut new) = (a.clone(), b.clone());
    for _ in 0..100 {
        (1..LENGTH - 1).for_each(|i| new[i] = (old[i - 1] + old[i + 1]) * 0.5);
        (old, new) = (new, old);
    }
    device.start_recording();
    // SAFETY: the function keeps within two arrays of one length.
    unsafe { program.call_on::<()>(device, "steps", (&mut a, &mut b)) }?;
    let events = device.stop_recording();
    ensure!((a, b) == (old, new), "the stencil is wrong");
    for (kind, way) in [(EventKind::ToDevice, "sent"), (EventKind::ToHost, "fetched")] {
        let bytes: usize = events.iter().filter(|it| it.kind == kind).map(|it| it.bytes).sum();
        let work =
            format!("bytes {way} in 100 stencil steps through `offload`, against each array once");
        report_counts(&work, bytes as u64, (2 * LENGTH * size_of::<f64>()) as u64);
    }
    Ok(())
}

fn calls(program: &Program, device: &Device) -> Result<()> {
    let (a, mut b) = (device.upload(&[1.0_f64])?, device.upload(&[2.0_f64])?);
    // SAFETY: the function uses no memory.
    let bare = || unsafe { program.call_on::<()>(device, "bare", ()) };
    for (function, words) in
        [("empty", "an empty kernel"), ("copy", "an offloaded copy of one element")]
    {
        // SAFETY: each function keeps within two arrays of one length.
        let mut call = || unsafe { program.call_on::<()>(device, function, (&a, &mut b)) };
        device.start_recording();
        call().and_then(|()| bare())?;
        let events = device.stop_recording();
        let count = |kind| events.iter().filter(|event| event.kind == kind).count();
        ensure!(count(EventKind::Launch) == 2, "each side must launch one kernel");
        ensure!(
            count(EventKind::ToDevice) + count(EventKind::ToHost) == 0,
            "`{function}` moves data"
        );
        compare(
            &format!("on OpenCL, a call with `DeviceArray`s and {words}, against a bare launch"),
            ROUNDS,
            || Ok(time(|| Ok((0..CALLS).try_for_each(|_| call())?))? / CALLS),
            || Ok(time(|| Ok((0..CALLS).try_for_each(|_| bare())?))? / CALLS),
        )?;
    }
    Ok(())
}
