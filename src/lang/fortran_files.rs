//! Which inputs of `acc-build` are Fortran. A build without Flang knows that too, in order to say
//! what such an input needs.

use crate::tools::{Driver, FrontEnd, Unit};
use anyhow::{Result, bail};
use std::{ffi::OsStr, path::Path};

/// These may be in either case.
const EXTENSIONS: [&str; 11] =
    ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", "cuf"];

/// `language` is the value of `-x`, such as `f95`.
pub fn is_fortran(path: &Path, language: Option<&OsStr>) -> bool {
    match (language, path.extension()) {
        (Some(language), _) => language.as_encoded_bytes().starts_with(b"f"),
        (None, Some(extension)) => EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)),
        (None, None) => false,
    }
}

/// The front end of a build without the `flang` feature. It leaves all but MLIR to Clang.
#[cfg_attr(feature = "flang", allow(dead_code))]
pub struct WithoutFlang;

impl FrontEnd for WithoutFlang {
    fn driver(&self) -> Driver {
        Driver {
            program: "clang",
            language: "Fortran",
            front_end: "Clang's front end",
            compilation_flag: "-cc1",
            flags_with_value: &[],
        }
    }

    fn is_source(&self, path: &Path, language: Option<&OsStr>) -> Result<bool> {
        if is_fortran(path, language) { refuse(path) } else { Ok(false) }
    }

    fn to_mlir(&self, unit: &Unit<'_>, _: &Path) -> Result<()> {
        refuse(unit.source())
    }
}

#[cfg_attr(feature = "flang", allow(dead_code))]
fn refuse<T>(source: &Path) -> Result<T> {
    bail!(
        "{} is Fortran, which needs acc-build to be built with `--features flang`",
        source.display()
    )
}
