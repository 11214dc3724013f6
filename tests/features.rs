//! What works in a build that leaves features out, and what the rest says.

use melior_acc::{melior::Context, *};

/// It returns 42 if its region has run.
const ANSWER: &str = "func.func @answer() -> i64 attributes {llvm.emit_c_interface} {
  %cell = memref.alloca() : memref<1xi64>
  %first = arith.constant 0 : index
  acc.serial {
    %answer = arith.constant 42 : i64
    memref.store %answer, %cell[%first] : memref<1xi64>
    acc.yield
  }
  %result = memref.load %cell[%first] : memref<1xi64>
  return %result : i64
}";

/// Lowers and runs `source` for the host, or else for `device`.
fn run(source: &str, device: Option<DeviceTarget>) -> Result<i64> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse(source)?;
    match device {
        Some(device) => acc.lower_to_device(&mut module, &DeviceOptions::new().device(device))?,
        None => acc.lower_to_host(&mut module, &HostOptions::new())?,
    }
    let program = acc.compile(&mut module, &JitOptions::new())?;
    // SAFETY: the functions of these tests touch only their own variables.
    unsafe { program.call("answer", ()) }
}

/// The result must be 42, unless one of the features is off: then it must name the first of those.
#[track_caller]
fn assert_needs(result: Result<i64>, features: &[(&str, bool)]) {
    match features.iter().find(|(_, is_on)| !is_on) {
        None => assert_eq!(result.unwrap(), 42),
        Some((feature, _)) => {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.message().ends_with(&format!("`{feature}` feature")), "{error}");
        }
    }
}

const OFFLOAD: (&str, bool) = ("offload", cfg!(feature = "offload"));
const GPU: (&str, bool) = ("gpu", cfg!(feature = "gpu"));

#[test]
fn the_host_needs_no_feature() {
    assert_needs(run(ANSWER, None), &[]);
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    let remarks = acc.report(&acc.parse(ANSWER).unwrap(), &DeviceOptions::new()).unwrap();
    assert!(!remarks.is_empty());
}

#[test]
fn each_device_needs_its_features() {
    assert_needs(run(ANSWER, Some(DeviceTarget::Check)), &[OFFLOAD]);
    assert_needs(run(ANSWER, Some(DeviceTarget::OpenCl)), &[OFFLOAD, GPU]);
}

#[test]
fn a_routine_of_the_library_needs_offload() {
    let source = "func.func private @acc_wait_all()
        func.func @answer() -> i64 attributes {llvm.emit_c_interface} {
          call @acc_wait_all() : () -> ()
          %answer = arith.constant 42 : i64
          return %answer : i64
        }";
    assert_needs(run(source, None), &[OFFLOAD]);
}
