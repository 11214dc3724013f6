//! Compiles a small array language and runs it on threads: `sample.tiny`, or the file given. With
//! `--device check`, `opencl` or `nvidia` first, it runs there.
//!
//! ```text
//! var x = 1.5;  array a[100];     # only outside loops; an array starts as zeros
//! a[0] = -x * (2 + x) max 0;      # all values are f64; `max` and `min` bind loosest
//! for i in 1..100 { ... }         # the end is excluded
//! parallel for i in 0..100 private(a) reduce(+: x) { ... }    # also `*`, `max` and `min`
//! result x;                       # comes last
//! ```
//!
//! Parallel loops do not nest, and assign only the scalars that their clauses name. A private
//! variable is zero at the start of each iteration. A reduced one holds a partial result, and an
//! array reduces element by element. Other arrays are shared, and races on them are not detected.
//!
//! Bounds and subscripts drop their fractions. A subscript outside `0..length` ends the run with a
//! located error in place of its result.

#[path = "../shared/device.rs"]
#[expect(dead_code, reason = "this example takes more arguments than a device")]
mod device;
mod generate;
mod syntax;

use anyhow::Context as _;
use device::Choice;
use melior_acc::melior::{Context, ir::Location, ir::Module};
use melior_acc::{Acc, DeviceOptions, HostOptions, JitOptions};
use melior_acc_runtime::Device;
use std::{env, ffi::OsString, fs, path::Path, process::ExitCode};

const SAMPLE: &str = include_str!("sample.tiny");

fn main() -> ExitCode {
    // Returning the error would put a prefix before its location, and maybe a backtrace after.
    match run_command(&Vec::from_iter(env::args_os().skip(1)), None) {
        Ok(number) => println!("{number}"),
        Err(error) => {
            eprintln!("{error:#}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn run_command(arguments: &[OsString], device: Option<Choice>) -> anyhow::Result<f64> {
    match arguments {
        [] => run("sample.tiny", SAMPLE, device),
        [flag, name, rest @ ..] if flag == "--device" => {
            run_command(rest, Some(device::named(name)?))
        }
        [path, ..] => {
            let name = Path::new(path).display().to_string();
            run(
                &name,
                &fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?,
                device,
            )
        }
    }
}

fn run(file: &str, source: &str, device: Option<Choice>) -> anyhow::Result<f64> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let program = syntax::parse(&context, file, source)?;
    let location = Location::new(&context, file, 1, 1);
    let mut module = Module::new(location);
    generate::generate(&acc.module_builder(&module, location)?, &program)?;
    if let Some((target, r#type)) = device {
        acc.lower_to_device(&mut module, &DeviceOptions::new().device(target))?;
        Device::select(r#type)?;
    } else {
        acc.lower_to_host(&mut module, &HostOptions::new().threads(true))?;
    }

    let program = acc.compile(&mut module, &JitOptions::new().optimization_level(2))?;
    // SAFETY: every subscript in `main` is checked.
    Ok(unsafe { program.call("main", ()) }?)
}

#[cfg(test)]
mod tests {
    use super::{SAMPLE, device::DEVICES, run};

    #[test]
    fn the_sample_agrees_with_rust() {
        let signal: Vec<f64> = (0..1000).map(|i| f64::from(i * (999 - i))).collect();
        let averages = signal.windows(5).map(|window| window.iter().sum::<f64>() / 5.0);
        let expected = averages.clone().sum::<f64>() / 996.0 / averages.fold(0.0, f64::max);
        ptx_interpreter::load();
        for device in DEVICES.map(Some).into_iter().chain([None]) {
            assert!((run("sample.tiny", SAMPLE, device).unwrap() - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn each_reduction_agrees_with_rust() {
        type Combine = fn(f64, f64) -> f64;
        let operators: [(&str, Combine); 4] =
            [("+", |x, y| x + y), ("*", |x, y| x * y), ("max", f64::max), ("min", f64::min)];
        for (operator, combine) in operators {
            let source = format!(
                "var x = 2; array a[3]; a[1] = 3;
                 parallel for i in -4..9 reduce({operator}: x, a) {{
                     x = x {operator} (i + 0.5); a[1] = a[1] {operator} (i + 0.5);
                 }}
                 result x + a[1];"
            );
            let from = |start: f64| (-4..9).map(|i| f64::from(i) + 0.5).fold(start, combine);
            assert_eq!(run("test", &source, None).unwrap(), from(2.0) + from(3.0), "{operator}");
        }
    }

    #[test]
    fn errors_are_located() {
        for (line, expected) in [
            ("x = 1 +;", "2:8: `;` is where an expression should be"),
            ("x = y;", "2:5: `y` is not declared"),
            ("x[0] = 1;", "2:1: `x` is a scalar"),
            ("parallel for i in 0..4 reduce(-: x) {}", "2:31: `-` is where `+`"),
            ("parallel for i in 0..4 { x = i; }", "2:26: `x` must be in"),
            ("parallel for i in 0..5 { a[i] = 1; }", "2:26: `a` has a subscript out of range"),
            ("x = a[0 / 0];", "2:5: `a` has a subscript out of range"),
            (&"for i in 0..1 {\n".repeat(9999), "52:10: `0` is nested too deeply"),
        ] {
            let source = format!("var x = 0; array a[4];\n{line}\nresult x;");
            let message = run("test", &source, None).unwrap_err().to_string();
            assert!(message.starts_with(&format!("test:{expected}")), "{message}");
        }
    }
}
