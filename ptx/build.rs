//! Makes `OUT_DIR` a directory in which the library has the driver's names.
//!
//! The library's own file must not have them: Cargo puts its directory on the `LD_LIBRARY_PATH` of
//! all that it runs, where it would hide a real driver.

use std::{env, io, os::unix::fs::symlink, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // `dlopen` takes a library that is loaded already if its SONAME is the name that was asked for.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so");
    let directory = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    for name in ["libcuda.so", "libcuda.so.1"] {
        match symlink("../../../deps/libptx_interpreter.so", directory.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
