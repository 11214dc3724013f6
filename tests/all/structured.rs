//! `linalg`, `scf` and `affine` in constructs, against the same code outside one.

use crate::support::*;

const DRIVER: &str = include_str!("../structured/driver.mlir");
const CASES: &str = include_str!("../structured/cases.mlir");

struct Case {
    name: &'static str,
    divided_loops: usize,
    body: &'static str,
}

fn cases() -> Vec<Case> {
    let case = |text: &'static str| {
        let (title, body) = text.split_once('\n').unwrap();
        let (name, count) = title.split_once(": ").unwrap();
        Case { name, divided_loops: count.parse().unwrap(), body }
    };
    CASES.split("\n// case ").skip(1).map(case).collect()
}

/// A program that runs each case in `construct`, where that stands for `BODY`.
fn source(cases: &[Case], construct: &str) -> String {
    const TYPE: &str = "(!m, !m, !m, memref<i64>) -> ()";
    let (common, function) = DRIVER.split_once("// Each case:").unwrap();
    let (mut functions, mut main) = (String::new(), String::new());
    for Case { name, body, .. } in cases {
        functions +=
            &function.replace("NAME", name).replace("BODY", &construct.replace("BODY", body));
        main += &format!("%{name} = func.constant @{name} : {TYPE}\n");
        main += &format!("func.call @run(%{name}) : ({TYPE}) -> ()\n");
    }
    format!("{common}{functions}func.func @main() {{\n{main}return\n}}")
}

fn check(construct: &str, devices: &[&str]) {
    let cases = cases();
    let expected = Everywhere::source("-O0", &source(&cases, "BODY")).on("host");
    let program = Everywhere::source("-O2", &source(&cases, construct));
    for device in devices {
        let found = program.on(device);
        assert_eq!(found.len(), cases.len());
        for ((case, found), expected) in cases.iter().zip(found).zip(&expected) {
            assert_eq!(found, *expected, "{} on {device}", case.name);
        }
    }

    let context = Context::new();
    let acc = set_up(&context);
    let host = HostOptions::new().threads(true);
    let options = DeviceOptions::new().host(host).device(DeviceTarget::Nvidia);
    for case in cases.chunks(1) {
        let text = source(case, construct) + "func.func private @record(i64)";
        let remarks = acc.report(&acc.parse(&text).unwrap(), &options).unwrap();
        for device in [None, Some(DeviceTarget::Nvidia)] {
            let has_gangs = |remark: &&Remark| matches!(&remark.finding, Finding::Parallel { levels, .. } if levels.contains(&dialect::Level::Gang));
            let count = remarks.iter().filter(has_gangs).filter(|it| it.device == device).count();
            assert_eq!(count, case[0].divided_loops, "{} on {device:?}", case[0].name);
        }
    }
}

#[test]
fn kernels_divide_them_and_keep_their_results() {
    check("acc.kernels {\nBODY\nacc.terminator\n}", &DEVICES);
}

#[test]
fn the_gangs_of_parallel_do_each_of_them_once() {
    let construct = "acc.parallel num_gangs({%c2 : index}) {\nBODY\nacc.yield\n}";
    check(construct, &["host", "check", "nvidia"]);
}

#[test]
fn neighbouring_threads_access_neighbouring_memory() {
    let body = "
      linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
      %x = memref.subview %b[%c1, 0] [1, %n] [1, 1] : !m to !row
      linalg.reduce { arith.addi } ins(%a : !m) outs(%x : !row) dimensions = [1]
      scf.parallel (%j, %i) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
        memref.store %seven, %a[%i, %j] : !m
      }";
    let case = Case { name: "case", divided_loops: 3, body };
    let program = Everywhere::source("-O2", &source(&[case], "acc.kernels {BODY acc.terminator}"));
    let launches = program.0.interpret(&[]).1.launches;
    assert_eq!(launches.len(), 3);
    for (kernel, counts) in launches {
        assert!(counts.blocks > 1 && counts.threads > 1, "{kernel}: {counts}");
        // A warp that strides over rows touches 32 sectors with each request.
        assert!(counts.sectors <= 9 * counts.global_requests, "{kernel}: {counts}");
    }
}

#[test]
fn a_remark_names_the_operation_and_its_line() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%a: memref<?xf32>, %x: f32) {
      acc.parallel {
        linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
        acc.yield
      }
      return
    }";
    let options = DeviceOptions::new().host(HostOptions::new().threads(true));
    let remarks = acc.report(&acc.parse(source).unwrap(), &options).unwrap();
    let last = remarks.last().unwrap().to_string();
    assert!(
        last.ends_with(":3:9: remark: in `linalg.fill`, the loop runs as `gang vector`"),
        "{last}"
    );
}
