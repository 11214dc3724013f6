//! From a finished module to PTX.

use super::math::LIBDEVICE_PREFIX;
use crate::{
    codegen::toolchain,
    ffi::bitcode::{Module, Value},
};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// The oldest GPUs on which a lock is safe. The driver compiles it for whatever it finds.
const TARGET: [&str; 3] = ["-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_70", "-mattr=+ptx70"];

const LIBDEVICE_VARIABLE: &str = "MELIOR_ACC_LIBDEVICE";
const IN_A_TOOLKIT: &str = "nvvm/libdevice/libdevice.10.bc";

pub fn assemble(mut module: Module<'_>, level: u8) -> Result<Vec<u8>, String> {
    let names = module.functions().into_iter().map(Value::name);
    let needed = Vec::from_iter(names.filter(|name| name.starts_with(LIBDEVICE_PREFIX)));
    if let Some(first) = needed.first() {
        let libdevice = module.context.parse(&read_libdevice(&first[LIBDEVICE_PREFIX.len()..])?)?;
        libdevice.functions().into_iter().for_each(Value::make_optional);
        module.link(libdevice)?;
        for name in needed {
            let function = module.function(&name).filter(|function| function.is_defined());
            function.ok_or_else(|| format!("libdevice has no `{name}`"))?.make_internal();
        }
    }
    module.forget_target();
    // libdevice needs passes to become valid for the back end.
    let level = format!("-O{}", level.clamp(1, 3));
    let flags = [&TARGET[..], &[&level]].concat();
    toolchain::run("llc", &flags, &toolchain::run("opt", &flags, &module.bitcode())?)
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
    // Both a toolkit and a Python have a `bin`.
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
