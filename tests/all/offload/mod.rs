//! `Acc::offload`, and arrays that live on a device.

mod device_arrays;
mod properties;
mod report;
mod transfers;

use crate::support::*;
use melior_acc::{
    jit::Program,
    runtime::{DeviceType, EventKind},
};

/// Writes out the short forms: `!v` and `!m` are arrays of rank 1 and 2, and `!s` any view of rank 1.
/// `EXPORT {` opens an exported function, and `START` defines `%c0` to `%c2` and `%one`.
fn expand(source: &str) -> String {
    let types =
        "!v = memref<?xi64> !m = memref<?x?xi64> !s = memref<?xi64, strided<[?], offset: ?>> ";
    let start = "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index \
                 %c2 = arith.constant 2 : index %one = arith.constant 1 : i64";
    let source = source.replace("EXPORT {", "attributes {llvm.emit_c_interface} { START");
    format!("{types}{}", source.replace("START", start))
}

/// Compiles for all four devices, with or without `offload`.
fn compile(source: &str, is_offloaded: bool, options: &JitOptions) -> Result<Program> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse_named(&expand(source), "test")?;
    if is_offloaded {
        acc.offload(&mut module, &OffloadOptions::new())?;
    }
    let targets = [DeviceTarget::Check, DeviceTarget::OpenCl, DeviceTarget::Nvidia];
    let host = DeviceOptions::new().host(HostOptions::new().threads(true));
    acc.lower_to_device(&mut module, &targets.into_iter().fold(host, DeviceOptions::device))?;
    acc.compile(&mut module, options)
}

/// One of each type, which no other test shares.
fn devices() -> [Device; 4] {
    ptx_interpreter::load();
    [DeviceType::Host, DeviceType::Check, DeviceType::OpenCl, DeviceType::Nvidia]
        .map(|it| Device::new(it).unwrap())
}

/// Runs `work`, and checks how many 8-byte elements each of its transfers moves, in order of size.
/// On the host, nothing may move. A reduction on a GPU sends a counter of its own, which has no name
/// and no place and is left out.
#[track_caller]
fn moving<T>(
    device: &Device,
    sent: &[usize],
    fetched: &[usize],
    work: impl FnOnce() -> Result<T>,
) -> T {
    device.start_recording();
    let result = work().unwrap_or_else(|error| panic!("{device:?}: {error}"));
    let events = device.stop_recording();
    for (kind, expected) in [(EventKind::ToDevice, sent), (EventKind::ToHost, fetched)] {
        let own = events.iter().filter(|event| event.kind == kind && !event.location.is_empty());
        let mut sizes = Vec::from_iter(own.map(|event| event.bytes / 8));
        sizes.sort_unstable();
        let expected = if device.has_separate_memory() { expected } else { &[] };
        assert_eq!(sizes, expected, "{kind:?} on {device:?}: {events:#?}");
    }
    result
}

fn counting(count: usize) -> Vec<i64> {
    (0..count as i64).collect()
}
