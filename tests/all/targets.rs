//! A module records what it is lowered for, and goes on with nothing else.

use crate::support::*;

const SOURCE: &str = r#"
func.func @main() {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i64
  %a = memref.alloca() : memref<4xi64>
  acc.serial {
    memref.store %seven, %a[%c0] : memref<4xi64>
    acc.yield
  }
  %x = memref.load %a[%c0] : memref<4xi64>
  vector.print %x : i64
  return
}"#;

const STAGES: [&str; 5] = ["prepare", "resolve", "schedule", "lower-data", "lower-compute"];

/// `SOURCE` after the first `count` stages.
fn through(count: usize, options: &str) -> String {
    acc_opt().args(STAGES[..count].iter().map(|it| format!("--acc-{it}={options}"))).pipe(SOURCE)
}

fn for_devices(devices: &[DeviceTarget]) -> DeviceOptions {
    devices.iter().copied().fold(DeviceOptions::new(), DeviceOptions::device)
}

/// Checks that `step` refuses `source`, and leaves it as it was.
#[track_caller]
fn assert_refused<T>(source: &str, words: &str, step: impl Fn(Acc, &mut Module) -> Result<T>) {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = acc.parse(source).unwrap();
    let before = text(&module);
    let error = assert_fails(step(acc, &mut module), ErrorKind::InvalidArgument, words);
    assert!(error.location().is_some(), "{error}");
    assert_eq!(text(&module), before);
}

#[test]
fn other_devices_are_refused_after_every_stage() {
    use DeviceTarget::{Check, Nvidia};
    for count in 1..=5 {
        let (host, check) = (through(count, "threads=false"), through(count, "check=true"));
        let words = "for the host alone, and cannot go on for the host and `check`";
        assert_refused(&host, words, |acc, it| acc.lower_to_device(it, &for_devices(&[Check])));
        assert_refused(&host, words, |acc, it| acc.report(it, &for_devices(&[Check])));
        for devices in [&[][..], &[Nvidia], &[Check, Nvidia]] {
            let words = "lowered for the host and `check`, and cannot";
            assert_refused(&check, words, |acc, it| acc.lower_to_device(it, &for_devices(devices)));
        }
        let words = "cannot go on for the host alone";
        assert_refused(&check, words, |acc, it| acc.lower_to_host(it, &HostOptions::new()));
    }
}

#[test]
fn other_options_are_refused_after_every_stage() {
    let threads = HostOptions::new().threads(true);
    for count in 1..=5 {
        let (without, with) = (through(count, "threads=false"), through(count, "threads=true"));
        assert_refused(&without, "go on with `threads=true`", |acc, it| {
            acc.lower_to_host(it, &threads)
        });
        assert_refused(&with, "go on with `threads=false`", |acc, it| {
            acc.lower_to_host(it, &HostOptions::new())
        });
        assert_refused(&with, "go on with `stack-limit=8`", |acc, it| {
            acc.lower_to_host(it, &threads.stack_limit(8))
        });
    }
}

#[test]
fn the_data_stage_settles_whether_the_library_is_called() {
    let lowered = acc_opt().arg("--acc-lower-to-device").pipe(through(3, "threads=false"));
    assert!(lowered.contains("runtime = true"), "{lowered}");
    assert_refused(&through(4, "threads=false"), "without the run-time library", |acc, module| {
        acc.lower_to_device(module, &DeviceOptions::new())
    });
}

#[test]
fn a_single_stage_checks_its_options_too() {
    let output = acc_opt().arg("--acc-resolve=check=true").feed(through(1, "threads=false"));
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && errors.contains("half lowered for the host alone"),
        "{errors}"
    );
}

#[test]
fn the_same_devices_go_on_in_any_order() {
    let context = Context::new();
    let acc = set_up(&context);
    let options = for_devices(&[DeviceTarget::Nvidia, DeviceTarget::Check]);
    let mut module = acc.parse(&through(3, "check=true nvidia=true")).unwrap();
    acc.lower_to_device(&mut module, &options).unwrap();
    assert_eq!(melior_acc::dialect::KernelOp::all_in(&module).len(), 3);
}

#[test]
fn directives_that_are_added_to_a_lowered_module_are_lowered() {
    let lowered = through(5, "threads=true")
        .replace("vector.print", "acc.parallel { acc.yield }\nvector.print");
    let again = acc_opt().arg("--acc-lower-to-host=threads=true").pipe(lowered);
    assert!(again.contains("@acc_kernel_main_1") && !again.contains("acc."), "{again}");
}

#[test]
fn a_nested_module_must_fit_the_one_around_it() {
    let context = Context::new();
    let acc = set_up(&context);
    for (count, words) in [(1, "nested module is half lowered"), (5, "with `threads=false`")] {
        let mut module =
            acc.parse(&format!("module {{ {} }}", through(count, "threads=false"))).unwrap();
        let result = acc.lower_to_host(&mut module, &HostOptions::new().threads(true));
        assert_fails(result, ErrorKind::InvalidArgument, words);
    }
}

#[test]
fn a_lowered_module_answers_for_those_in_it() {
    let lower = |source: String| acc_opt().arg("--acc-lower-to-device=check=true").pipe(source);
    let lowered = lower(format!("module {{ module {{ {SOURCE} }} }}"));
    assert_eq!(lower(lowered.clone()), lowered);
}

#[test]
fn a_record_of_another_format_is_refused() {
    for (old, new) in
        [("format = 1", "format = 2"), ("devices = []", "devices = 0"), ("acc-prepare", "acc-tune")]
    {
        let edited = through(1, "threads=false").replace(old, new);
        assert_refused(&edited, "another release", |acc, it| {
            acc.lower_to_host(it, &HostOptions::new())
        });
    }
}

#[test]
fn acc_build_takes_only_the_targets_that_a_module_is_lowered_for() {
    for count in [1, 5] {
        let (host, check) =
            (through(count, "threads=true"), through(count, "threads=true check=true"));
        let project = Project::new(&[("host.mlir", &host), ("check.mlir", &check)]);
        for (file, targets) in [("host", "check"), ("check", "nvidia"), ("check", "host")] {
            let message = project.refusal(&format!("-c {file}.mlir --acc-targets={targets}"));
            assert!(message.contains("cannot go on for the host"), "{message}");
        }
        for device in ["host", "check"] {
            project.build(&format!("{device}.mlir --acc-targets={device} -lmlir_c_runner_utils"));
            assert_eq!(project.program(device).pipe(""), "7\n");
        }
    }
}
