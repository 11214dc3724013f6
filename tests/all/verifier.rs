//! A half-lowered module that was edited by hand is refused at the operation that is wrong.

use crate::support::*;

const SOURCE: &str = r#"
func.func @sum(%a: memref<64x64xi64>, %total: memref<i64>, %scratch: memref<i64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %own = acc.private varPtr(%scratch : memref<i64>) -> memref<i64> {name = "own"}
  acc.parallel private(%own : memref<i64>) {
    acc.loop gang control(%i : index) = (%c0 : index) to (%c64 : index) step (%c1 : index) {
      acc.loop vector control(%j : index) = (%c0 : index) to (%c64 : index) step (%c1 : index) {
        %x = memref.load %total[] : memref<i64>
        memref.store %x, %a[%i, %j] : memref<64x64xi64>
        acc.yield
      } attributes {independent = [#acc.device_type<none>], test.inner}
      acc.yield
    } attributes {independent = [#acc.device_type<none>], test.outer}
    acc.yield
  } attributes {test.parallel}
  acc.serial {
    acc.loop control(%k : index) = (%c0 : index) to (%c64 : index) step (%c1 : index) {
      acc.yield
    } attributes {seq = [#acc.device_type<none>]}
    acc.yield
  }
  return
}"#;

/// An edit of a module's text, the words of the error that it must cause, and the start of the
/// operation that the error must point at.
type Case = (&'static str, &'static str, &'static str, &'static str);

/// Runs the first `count` stages, and checks that lowering can go on, but not after any one edit.
#[track_caller]
fn check(count: usize, device: Option<DeviceTarget>, cases: &[Case]) {
    let context = Context::new();
    let acc = set_up(&context);
    let host = HostOptions::new().threads(true);
    let finish = |module: &mut Module| match device {
        Some(device) => {
            acc.lower_to_device(module, &DeviceOptions::new().host(host).device(device))
        }
        None => acc.lower_to_host(module, &host),
    };
    let options = if device.is_some() { "threads=true nvidia=true" } else { "threads=true" };
    let stages =
        ["prepare", "resolve", "schedule", "lower-data"].map(|it| format!("acc-{it}{{{options}}}"));
    let mut module = acc.parse(SOURCE).unwrap();
    if count > 0 {
        run_passes(&context, &mut module, &stages[..count].join(",")).unwrap();
    }
    let intact = text(&module);
    finish(&mut acc.parse(&intact).unwrap()).unwrap();

    for &(old, new, words, culprit) in cases {
        assert!(intact.contains(old), "{old} is not in {intact}");
        let edited = intact.replace(old, new);
        let mut module = acc.parse(&edited).unwrap();
        let before = text(&module);
        let error = assert_fails(finish(&mut module), ErrorKind::InvalidIr, words);
        let line = edited.lines().nth(error.location().unwrap().line - 1).unwrap();
        assert!(line.contains(culprit), "{error} points at {line}");
        assert_eq!(text(&module), before);
    }
}

#[test]
fn input_cannot_bring_decisions_of_its_own() {
    let early = "a stage that has not run";
    for count in [0, 1] {
        check(
            count,
            None,
            &[
                ("test.outer", r#"acc.schedule = "gangs""#, early, "acc.loop gang"),
                ("test.parallel", r#"acc.gangs = "many""#, early, "acc.parallel"),
                ("test.parallel", r#"acc.target = "check""#, early, "acc.parallel"),
                (r#"name = "own""#, "acc.isolated", early, "acc.private"),
            ],
        );
    }
}

#[test]
fn a_resolved_module_has_no_device_type_and_only_its_own_devices() {
    check(
        2,
        Some(DeviceTarget::Nvidia),
        &[
            (
                "acc.loop gang",
                "acc.loop gang([#acc.device_type<radeon>])",
                "`device_type` is left",
                "acc.loop gang",
            ),
            (
                r#"acc.target = "nvidia""#,
                r#"acc.target = "opencl""#,
                "is for `opencl`",
                "acc.parallel",
            ),
            (
                r#"acc.target = "nvidia""#,
                r#"acc.target = "abacus""#,
                "no known device",
                "acc.parallel",
            ),
        ],
    );
}

#[test]
fn decisions_must_be_present_and_well_formed() {
    let (gangs, many) = (r#"acc.schedule = "gangs""#, r#"acc.gangs = "many""#);
    let (seq, malformed) = (r#"["sequential", "seq"]"#, "holds no known decision");
    check(
        3,
        None,
        &[
            (gangs, "test.gone", "no schedule", "acc.loop gang"),
            (many, "test.gone", "not decided", "acc.parallel"),
            (gangs, r#"acc.schedule = "all""#, malformed, "acc.loop gang"),
            (many, "acc.gangs = 4", malformed, "acc.parallel"),
            (many, r#"acc.gangs = ["many", "serial"]"#, malformed, "acc.parallel"),
            (seq, r#""sequential""#, malformed, "acc.loop control"),
            (seq, r#"["sequential", "it is `seq`"]"#, malformed, "acc.loop control"),
            (seq, r#"["sequential", ["loop_repeats", -1]]"#, malformed, "acc.loop control"),
        ],
    );
}

#[test]
fn decisions_must_agree_with_each_other_and_with_the_host() {
    let (many, inner) = (r#"acc.gangs = "many""#, r#"["sequential", "nest_is_divided"]"#);
    let both = r#"acc.gangs = "many", acc.threads = "many""#;
    for count in [3, 4] {
        check(
            count,
            None,
            &[
                (many, r#"acc.gangs = ["one", "no_loop"]"#, "there is one gang", "acc.loop gang"),
                (inner, r#""gangs""#, "a loop around it has them", "acc.loop vector"),
                (inner, r#"["threads", "lanes"]"#, "is for threads", "acc.loop vector"),
                (r#"["sequential", "seq"]"#, r#""gangs""#, "not `independent`", "acc.loop control"),
                (r#"["one", "serial"]"#, r#""many""#, "runs in parallel", "acc.serial"),
                (many, both, "for no other target", "acc.parallel"),
                ("test.parallel", r#"acc.fission = "between""#, "kernel fission", "acc.parallel"),
                (r#"name = "own""#, r#"acc.placement = "shared""#, "only a GPU", "acc.private"),
                (r#"name = "own""#, "acc.isolated", "another kind of clause", "acc.private"),
            ],
        );
    }
}

#[test]
fn decisions_must_agree_with_a_gpu() {
    let (threads, gangs) = (r#"acc.threads = "many""#, r#"acc.schedule = "gangs""#);
    check(
        3,
        Some(DeviceTarget::Nvidia),
        &[
            (threads, "test.gone", "must be decided for a GPU", "acc.parallel"),
            (threads, r#"acc.threads = ["one", "no_loop"]"#, "a gang has one", "acc.loop vector"),
            (
                gangs,
                r#"acc.schedule = ["gangs_and_threads", "lanes"]"#,
                "around it",
                "acc.loop vector",
            ),
            ("test.outer", "acc.locked", "cannot lock", "acc.loop gang"),
            (r#"name = "own""#, r#"acc.placement = "partial""#, "another kind", "acc.private"),
        ],
    );
}

#[test]
fn no_data_directive_outlasts_the_data_stage() {
    check(4, None, &[("acc.serial", "acc.wait\nacc.serial", "is left", "acc.wait")]);
}

#[test]
fn a_name_in_a_reason_is_text_of_its_own() {
    let source = r#"
        func.func @shift(%n: index) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %a = memref.alloca() {acc.var_name = #acc.var_name<"x\22, 7]">} : memref<64xi64>
          acc.kernels {
            scf.for %i = %c0 to %n step %c1 {
              %next = arith.addi %i, %c1 : index
              %x = memref.load %a[%i] : memref<64xi64>
              memref.store %x, %a[%next] : memref<64xi64>
            }
            acc.terminator
          }
          return
        }"#;
    let stages = ["prepare", "resolve", "schedule"].map(|it| format!("--acc-{it}=threads=true"));
    let scheduled = acc_opt().args(stages).pipe(source);
    assert!(
        scheduled.contains(r#"["carried", ["named", "x\22, 7]"], 10, "read", 9]"#),
        "{scheduled}"
    );

    let context = Context::new();
    let acc = set_up(&context);
    let options = DeviceOptions::new().host(HostOptions::new().threads(true));
    let remarks = acc.report(&acc.parse(&scheduled).unwrap(), &options).unwrap();
    let words = "`x\", 7]` is written at line 10 and may be read at line 9 by another iteration";
    assert!(remarks.iter().any(|remark| remark.to_string().contains(words)), "{remarks:?}");
}
