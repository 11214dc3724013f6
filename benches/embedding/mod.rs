//! What a Rust compiler sees: structured operations through the JIT, with sizes known only at run time.

mod compiling;
mod counts;
mod residence;
mod sources;
mod threads;
mod with_rayon;

use anyhow::Result;
use melior_acc::{Acc, DeviceOptions, DeviceTarget, HostOptions, JitOptions, jit::Program};
use sources::{Form, Kernel};
use std::env;

pub const CHILD: &str = "embedding-child";

/// The rows and the columns of the first array, and the columns of the second.
type Sizes = (usize, usize, usize);

const FORMS: [Form; 2] = [Form::Linalg, Form::ScfParallel];

/// `EMBEDDING` may name the parts to run.
pub fn run() -> Result<()> {
    let parts: [crate::Group; 4] = [
        ("threads", threads::run),
        ("counts", counts::run),
        ("residence", residence::run),
        ("compiling", compiling::run),
    ];
    let wanted = env::var("EMBEDDING").ok();
    let is_wanted = |name: &str| wanted.as_ref().is_none_or(|it| it.contains(name));
    parts.into_iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, run)| run())
}

pub use counts::run_child;

fn compile(acc: Acc<'_>, source: &str, device: Option<DeviceTarget>) -> Result<Program> {
    let (mut module, host) = (acc.parse(source)?, HostOptions::new().threads(true));
    match device {
        Some(it) => {
            acc.lower_to_device(&mut module, &DeviceOptions::new().host(host).device(it))?
        }
        None => acc.lower_to_host(&mut module, &host)?,
    }
    Ok(acc.compile(&mut module, &JitOptions::new().optimization_level(3))?)
}

fn call(program: &Program, a: &[f64], b: &mut [f64], (n, m, w): Sizes) -> Result<f64> {
    assert!(a.len() == n * m && b.len() >= n * w && w >= m);
    // SAFETY: each kernel keeps within arrays of these sizes, and writes only the second.
    Ok(unsafe { program.call("kernel", (a, b, n, m, w)) }?)
}

/// Small whole numbers, whose sums are exact in any order.
fn array(length: usize) -> Vec<f64> {
    (0..length).map(|index| (index % 23) as f64).collect()
}

fn each_kernel() -> impl Iterator<Item = (Kernel, Form)> {
    Kernel::ALL.into_iter().flat_map(|kernel| FORMS.map(|form| (kernel, form)))
}
