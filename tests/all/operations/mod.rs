//! Each operation of `arith`, `math` and `vector`, and LLVM's common intrinsics, on each device.
//!
//! The host is the reference: LLVM compiles these for it with none of the devices' rewrites.

mod cases;

use crate::support::*;
use cases::Case;
use melior_acc_runtime::{Device, DeviceType};
use std::fmt::Write;

/// The most numbers that a case gives.
const SLOTS: usize = 16;

/// A module whose `f` runs each case on each row of three operands, which come as their bits.
fn source(r#type: &str, cases: &[Case]) -> String {
    let mut body = String::new();
    for (number, name) in ["a", "b", "c"].into_iter().enumerate() {
        let narrow = match r#type {
            "i64" => "arith.bitcast %bits_NAME : i64 to i64",
            "f64" => "arith.bitcast %bits_NAME : i64 to f64",
            _ if r#type.starts_with('i') => "arith.trunci %bits_NAME : i64 to T",
            _ => "arith.truncf %wide_NAME : f64 to T",
        };
        let lines = format!(
            "%bits_NAME = memref.load %in[%row, %c{number}] : memref<?x3xi64>
             %wide_NAME = arith.bitcast %bits_NAME : i64 to f64
             %NAME = {narrow}\n"
        );
        body += &lines.replace("NAME", name);
    }
    body += cases::operands(r#type);
    for (number, case) in cases.iter().enumerate() {
        let (shape, element) = case.result.rsplit_once('x').unwrap_or(("", &case.result));
        let count = shape.split('x').map(|size| size.parse().unwrap_or(1)).product::<usize>();
        writeln!(body, "scf.execute_region {{\n{}", case.text).unwrap();
        if !shape.is_empty() {
            writeln!(body, "%all:{count} = vector.to_elements %r : vector<{}>", case.result)
                .unwrap();
        }
        for slot in 0..count {
            let value = if shape.is_empty() { "%r".into() } else { format!("%all#{slot}") };
            let element = if element == "T" { r#type } else { element };
            let widen = match element {
                "i64" | "f64" => format!("arith.bitcast {value} : {element} to {element}"),
                _ if element.starts_with('i') => format!("arith.extsi {value} : {element} to i64"),
                _ => format!("arith.extf {value} : {element} to f64"),
            };
            let wide = if element.starts_with('i') { "i64" } else { "f64" };
            let place = number * SLOTS + slot;
            writeln!(
                body,
                "%wide{slot} = {widen}
                 %bits{slot} = arith.bitcast %wide{slot} : {wide} to i64
                 %place{slot} = arith.constant {place} : index
                 memref.store %bits{slot}, %out[%row, %place{slot}] : memref<?x?xi64>"
            )
            .unwrap();
        }
        body += "scf.yield }\n";
    }
    let table = if r#type.starts_with('i') { "1, 0, 0, 1" } else { "0.5, 3.0, -1.0, 0.0" };
    let constants = (0..=6).map(|it| format!("%c{it} = arith.constant {it} : index\n"));
    let text = format!(
        "memref.global constant @table : memref<4xT> = dense<[{table}]>
         func.func @f(%in: memref<?x3xi64>, %out: memref<?x?xi64>) attributes {{llvm.emit_c_interface}} {{
           {}
           %rows = memref.dim %in, %c0 : memref<?x3xi64>
           acc.parallel {{
             acc.loop gang vector control(%row : index) = (%c0 : index) to (%rows : index) step (%c1 : index) {{
               {body}
               acc.yield
             }} attributes {{independent = [#acc.device_type<none>]}}
             acc.yield
           }}
           return
         }}",
        String::from_iter(constants)
    );
    text.replace("BITS", r#type.trim_start_matches(['b', 'f', 'i'])).replace('T', r#type)
}

/// Every pair of the type's edge cases, with a third operand that varies.
fn rows(r#type: &str) -> Vec<[u64; 3]> {
    let values = match r#type.strip_prefix('i').map(|bits| bits.parse::<u32>().unwrap()) {
        Some(bits) => {
            let least = 1 << (bits - 1);
            vec![
                0,
                1,
                2,
                7,
                u64::MAX,
                least,
                least - 1,
                least + 1,
                1 << (bits / 2),
                0x9e37_79b9_7f4a_7c15,
            ]
        }
        None => {
            // The last two lie just above a tie of `f16` and of `bf16`, and round down if rounded twice.
            let ties = [11, 8].map(|bits| 1.0 + 0.5_f64.powi(bits) + 0.5_f64.powi(40));
            let edges = [0.0, -0.0, 0.3, -1.5, 2.5, 77.25, -3e-6, 65519.0, f64::INFINITY, f64::NAN];
            edges.into_iter().chain(ties).map(f64::to_bits).collect()
        }
    };
    let count = values.len();
    let row =
        |it: usize| [it / count, it % count, (it * 7 + it / count) % count].map(|at| values[at]);
    (0..count * count).map(row).collect()
}

fn compare(r#type: &str, cases: &[Case]) -> Result<(), String> {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = acc.parse(&source(r#type, cases)).map_err(|error| error.to_string())?;
    let targets = [DeviceTarget::Check, DeviceTarget::OpenCl, DeviceTarget::Nvidia];
    let options = targets.into_iter().fold(DeviceOptions::new(), DeviceOptions::device);
    acc.lower_to_device(&mut module, &options).map_err(|error| error.to_string())?;
    let program =
        acc.compile(&mut module, &JitOptions::new()).map_err(|error| error.to_string())?;

    let (rows, width) = (rows(r#type), cases.len() * SLOTS);
    let run = |device| {
        Device::select(device).unwrap();
        let mut out = vec![0_u64; rows.len() * width];
        let table = melior_acc::jit::Argument::from(&mut out).shape(&[rows.len(), width]);
        // SAFETY: `f` stays within both tables, and writes only the second.
        unsafe { program.call::<()>("f", (&rows, table)) }
            .map(|()| out)
            .map_err(|it| it.to_string())
    };
    let (expected, mut faults) = (run(DeviceType::Host)?, Vec::new());
    for device in [DeviceType::Check, DeviceType::OpenCl, DeviceType::Nvidia] {
        let results = run(device)?;
        for (number, case) in cases.iter().enumerate() {
            let places = (0..rows.len())
                .flat_map(|row| (0..SLOTS).map(move |slot| row * width + number * SLOTS + slot));
            if let Some(at) =
                places.into_iter().find(|&at| !case.agrees(r#type, results[at], expected[at]))
            {
                let (row, got, wanted) = (rows[at / width], results[at], expected[at]);
                faults.push(format!(
                    "{device:?}: {row:x?} gives {got:x}, not {wanted:x}, in {}",
                    case.text
                ));
            }
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}

/// Compiles many cases at once, which is quicker, and halves the list to find one that does not.
fn faults(r#type: &str, cases: &[Case]) -> Vec<String> {
    match (compare(r#type, cases), cases) {
        (Ok(()), _) => Vec::new(),
        (Err(fault), _) if fault.contains(" gives ") => vec![fault],
        (Err(fault), [case]) => vec![format!("{fault}, in {}", case.text)],
        _ => cases.chunks(cases.len().div_ceil(2)).flat_map(|half| faults(r#type, half)).collect(),
    }
}

fn assert_agree(types: &[&str], cases: fn(&str) -> Vec<Case>) {
    ptx_interpreter::load();
    let of_type = |r#type: &&str| {
        let faults = cases(r#type).chunks(24).flat_map(|it| faults(r#type, it)).collect::<Vec<_>>();
        faults.into_iter().map(|fault| format!("{type}: {fault}\n")).collect::<String>()
    };
    let faults: String = types.iter().map(of_type).collect();
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn integers_give_the_hosts_results() {
    assert_agree(&["i1", "i8", "i16", "i32", "i64"], cases::integers);
}

#[test]
fn floats_give_the_hosts_results() {
    assert_agree(&["f16", "bf16", "f32", "f64"], cases::floats);
}

#[test]
fn vectors_give_the_hosts_results() {
    assert_agree(&["i8", "i64", "f16", "f32"], cases::vectors);
}

#[test]
fn what_cannot_run_is_an_error_at_its_line() {
    use DeviceTarget::*;
    for (device, text, words) in [
        (Check, "%n = vector.vscale\n%r = arith.index_cast %n : index to i32", "scalable vectors"),
        (
            Nvidia,
            "%r = llvm.call_intrinsic \"llvm.get.rounding\"() : () -> i32",
            "`llvm.get.rounding`",
        ),
        (
            OpenCl,
            "%r = llvm.call_intrinsic \"llvm.get.rounding\"() : () -> i32",
            "`llvm.get.rounding`",
        ),
        (
            OpenCl,
            "%n = arith.extsi %a : T to i128\n%m = math.ctpop %n : i128\n%r = arith.trunci %m : i128 to T",
            "128 bits",
        ),
    ] {
        let context = Context::new();
        let acc = set_up(&context);
        let source = source("i32", &[Case::exact(text, "T")]);
        let mut module = acc.parse(&source).unwrap();
        acc.lower_to_device(&mut module, &DeviceOptions::new().device(device)).unwrap();
        let error = assert_fails(
            acc.compile(&mut module, &JitOptions::new()),
            ErrorKind::Unsupported,
            words,
        );
        let line = source.lines().nth(error.location().unwrap().line - 1).unwrap();
        assert_eq!(line, text.lines().next().unwrap().replace('T', "i32"));
    }
}
