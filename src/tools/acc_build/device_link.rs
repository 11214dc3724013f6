//! A link that finishes the GPU kernels that call other files' routines.
//!
//! Only the linker knows which members of an archive a program takes. So the program is linked, its
//! device code is read back from it, and if a kernel lacks its image, it is linked again with that.

use super::{
    front_end::FrontEnd,
    job::Job,
    unit::new_context,
    workspace::{self, Workspace},
};
use crate::{
    Acc, Op,
    codegen::{
        device_link,
        native::{self, LLVM_PREFIX},
    },
};
use anyhow::{Context as _, Result};
use std::{ffi::OsString, fs, path::Path, process::Command};

pub fn link(front_end: &dyn FrontEnd, linker: &Job, workspace: &Workspace) -> Result<()> {
    linker.run()?;
    let Some(program) = linker.output().filter(|path| path.is_file()) else { return Ok(()) };
    let (tools, files) = (Path::new(LLVM_PREFIX).join("bin"), workspace.files_of(program));
    let (section, mut flag) = (files.temporary("device"), OsString::from("--dump-section="));
    flag.extend([device_link::SECTION.as_ref(), "=".as_ref(), section.as_os_str()]);
    let mut reader = Command::new(tools.join("llvm-objcopy"));
    // The tool fails if there is no such section, as in most programs.
    let output = reader.arg(flag).arg("--").arg(program).arg("/dev/null").output();
    if !output.context("cannot run llvm-objcopy")?.status.success() {
        return Ok(());
    }

    let context = new_context();
    let acc = Acc::new(&context)?;
    // The kernels may call the language's library.
    front_end.load(acc)?;
    let Some((images, mut module)) = device_link::finish(acc, &fs::read(section)?)? else {
        return Ok(());
    };
    for image in images {
        files.show(image.extension, || &image.code)?;
    }
    let (text, object) = (files.temporary("images.ll"), files.temporary("images.o"));
    workspace::write(&text, &native::llvm_ir(acc, Op::of_module(&mut module))?)?;
    let compiler =
        Job::new(tools.join("llc")).with(["-filetype=obj", "-relocation-model=pic", "-o"]);
    compiler.with([&object, &text]).run()?;
    linker.clone().with([object]).run()
}
