//! Kernels on the host's threads, against C with OpenMP and against rayon.

use super::{array, call, compile, each_kernel, sources, with_rayon};
use crate::measure::{LLVM, ROOT, compare, output_of, time};
use anyhow::{Result, ensure};
use libloading::Library;
use melior_acc::{Acc, melior::Context};
use rayon::ThreadPoolBuilder;
use std::{cell::RefCell, hint::black_box, path::Path, process::Command, thread, time::Duration};

const SIDE: usize = 1000;
const CALLS: usize = 20;
const ROUNDS: usize = 7;
/// OpenMP's idle threads spin for 200 ms, and would take a core from rayon.
const SETTLING: Duration = Duration::from_millis(220);

type InC = unsafe extern "C" fn(*const f64, *mut f64, usize, usize, usize) -> f64;
type Side<'r> = &'r dyn Fn(&mut [f64]) -> Result<f64>;

pub fn run() -> Result<()> {
    let (directory, context) = (tempfile::tempdir()?, Context::new());
    let (library, acc) = (build_c(directory.path())?, Acc::new(&context)?);
    let (sizes, a) = (black_box((SIDE, SIDE, SIDE)), array(SIDE * SIDE));
    let b = RefCell::new(a.clone());
    let outcome = |side: Side| {
        let mut b = a.clone();
        side(&mut b).map(|result| (result, b))
    };
    let fastest_call = |side: Side| -> Result<Duration> {
        let times = (0..CALLS).map(|_| time(|| side(&mut b.borrow_mut())));
        Ok(times.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or_default())
    };

    for (is_checked, (kernel, form)) in
        [false, true].into_iter().flat_map(|it| each_kernel().map(move |k| (it, k)))
    {
        let program = compile(acc, &sources::module(kernel, form, is_checked), None)?;
        // SAFETY: the library defines both functions, with these types.
        let (in_c, set_threads) = unsafe {
            let set_threads = *library.get::<extern "C" fn(i32)>("set_threads")?;
            (*library.get::<InC>(kernel.name())?, set_threads)
        };
        for (threads, words) in [(1, "one thread"), (2, "two threads")] {
            // The JIT's code has the same libomp.
            set_threads(threads as i32);
            let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
            let ours: Side = &|b| call(&program, &a, b, sizes);
            // SAFETY: both arrays have these sizes.
            let c: Side =
                &|b| Ok(unsafe { in_c(a.as_ptr(), b.as_mut_ptr(), sizes.0, sizes.1, sizes.2) });
            let rust: Side =
                &|b| Ok(pool.install(|| with_rayon::run(kernel, is_checked, &a, b, sizes)));
            let (title, expected) = (kernel.title(form), outcome(c)?);
            ensure!(outcome(ours)? == expected && outcome(rust)? == expected, "{title} is wrong");

            let peer = || {
                let in_c = if is_checked { Duration::MAX } else { fastest_call(c)? };
                thread::sleep(SETTLING);
                Ok(fastest_call(rust)?.min(in_c))
            };
            let against = match is_checked {
                true => " with assertions, against safe Rust with rayon",
                false => ", against the faster of C and rayon",
            };
            compare(&format!("{words}: {title}{against}"), ROUNDS, || fastest_call(ours), peer)?;
        }
    }
    Ok(())
}

fn build_c(directory: &Path) -> Result<&'static Library> {
    let path = directory.join("embedding.so");
    let mut clang = Command::new(format!("{LLVM}/bin/clang"));
    clang.args(["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]);
    clang.arg(format!("-Wl,-rpath,{LLVM}/lib")).arg(format!("{ROOT}/benches/programs/embedding.c"));
    output_of(clang.arg("-o").arg(&path))?;
    // SAFETY: the library has no constructor of its own. It stays loaded, as libomp's threads do.
    Ok(Box::leak(Box::new(unsafe { Library::new(&path) }?)))
}
