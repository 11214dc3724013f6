//! NVIDIA's library of math functions, which comes as bitcode with CUDA.

use crate::ffi::bitcode::{Module, Outcome, Value};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// NVIDIA starts the name of each of the library's functions with this.
pub const PREFIX: &str = "__nv_";

const LIBDEVICE_VARIABLE: &str = "MELIOR_ACC_LIBDEVICE";
const IN_A_TOOLKIT: &str = "nvvm/libdevice/libdevice.10.bc";

/// Reads the library, unless `module` calls nothing that could be in it. Most programs then need no
/// CUDA toolkit.
pub fn load_for<'c>(module: &Module<'c>) -> Outcome<Option<Module<'c>>> {
    let called = module.functions().into_iter().filter(|function| function.is_used());
    let first = called.map(Value::name).find(|name| name.starts_with(PREFIX));
    first.map(|name| module.context.parse(&read_libdevice(&name[PREFIX.len()..])?)).transpose()
}

/// Gives `module` its own copy of each of the library's functions that it calls.
pub fn link<'c>(module: &mut Module<'c>, libdevice: Module<'c>) -> Outcome {
    let declared = module.functions().into_iter().filter(|function| !function.is_defined());
    let names = Vec::from_iter(declared.map(Value::name));
    libdevice.functions().into_iter().for_each(Value::make_optional);
    module.link(libdevice)?;
    let linked = names.iter().filter_map(|name| module.function(name));
    linked.filter(|function| function.is_defined()).for_each(Value::make_internal);
    Ok(())
}

fn read_libdevice(function: &str) -> Result<Vec<u8>, String> {
    let named = env::var_os(LIBDEVICE_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let path = named.or_else(find_libdevice).ok_or_else(|| {
        format!(
            "`{function}` needs NVIDIA's libdevice.10.bc: install the CUDA toolkit or \
             `pip install nvidia-cuda-nvcc-cu12`, or set {LIBDEVICE_VARIABLE} to the file"
        )
    })?;
    fs::read(&path).map_err(|error| {
        format!(
            "cannot read {}: {error}; set {LIBDEVICE_VARIABLE} to libdevice.10.bc",
            path.display()
        )
    })
}

fn find_libdevice() -> Option<PathBuf> {
    let variables = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "VIRTUAL_ENV"];
    let mut roots = Vec::from_iter(variables.iter().filter_map(env::var_os).map(PathBuf::from));
    // A toolkit's `bin`, or that of a Python with NVIDIA's packages, may be on the path.
    let path = env::var_os("PATH").unwrap_or_default();
    roots.extend(env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned())));
    roots.extend(env::var_os("HOME").map(|home| Path::new(&home).join(".local")));
    roots.extend(["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    let toolkits =
        roots.into_iter().flat_map(|root| [vec![root.clone()], wheels_in(&root)].concat());
    let debian = PathBuf::from("/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc");
    toolkits.map(|toolkit| toolkit.join(IN_A_TOOLKIT)).chain([debian]).find(|path| path.is_file())
}

/// The directories of NVIDIA's packages that pip has put under a prefix.
fn wheels_in(prefix: &Path) -> Vec<PathBuf> {
    let list = |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten();
    let libraries = list(prefix.join("lib"));
    let pythons =
        libraries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
    let sites = pythons.flat_map(|python| {
        ["site-packages/nvidia", "dist-packages/nvidia"].map(|site| python.path().join(site))
    });
    sites.flat_map(list).map(|package| package.path()).collect()
}
