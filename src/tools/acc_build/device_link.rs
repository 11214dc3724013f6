//! A link that finishes the GPU kernels that call other files' routines.
//!
//! Only the linker knows which members of an archive a program takes. So the program is linked, its
//! device code is read back from it, and if a kernel lacks its image, it is linked again with that.
//! Device code has no dynamic linker, so it gets a copy of the routines of shared libraries.

use super::{
    front_end::FrontEnd,
    job::Job,
    unit::new_context,
    workspace::{self, Workspace},
};
use crate::{
    Acc, Op,
    codegen::{
        device_link::{Linked, SECTION},
        native::{self, LLVM_PREFIX},
    },
};
use anyhow::{Context as _, Result, ensure};
use rustc_hash::FxHashSet;
use std::{
    ffi::OsString,
    fs::{self, File},
    io::Read,
    path::Path,
    process::Command,
};

pub fn link(front_end: &dyn FrontEnd, linker: &Job, workspace: &Workspace) -> Result<()> {
    linker.run()?;
    let Some(program) = linker.output().filter(|path| path.is_file()) else { return Ok(()) };
    let (tools, files) = (Path::new(LLVM_PREFIX).join("bin"), workspace.files_of(program));
    let scratch = files.temporary("device");
    let Some(section) = read_section(program, &scratch)? else { return Ok(()) };
    let mut linked = Linked::new(&section)?;
    if !linked.has_open_calls() {
        return Ok(());
    }
    for library in linker.libraries().iter().filter(|path| is_shared_library(path)) {
        read_section(library, &scratch)?.map_or(Ok(()), |it| linked.add_library(&it))?;
    }
    // A static program has C's library inside it.
    if !linker.has("-static") {
        linked.own_symbols = defined_symbols(program)?;
    }

    let context = new_context();
    let acc = Acc::new(&context)?;
    // The kernels may call the language's library.
    front_end.load(acc)?;
    let Some((images, mut module)) = linked.finish(acc)? else {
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

fn tool(name: &str) -> Command {
    Command::new(Path::new(LLVM_PREFIX).join("bin").join(name))
}

/// The device code of a linked file, if it has any.
fn read_section(file: &Path, scratch: &Path) -> Result<Option<Vec<u8>>> {
    let mut flag = OsString::from("--dump-section=");
    flag.extend([SECTION.as_ref(), "=".as_ref(), scratch.as_os_str()]);
    let output = tool("llvm-objcopy").arg(flag).arg("--").arg(file).arg("/dev/null").output();
    // The tool fails if there is no such section, as in most files.
    let has_section = output.context("cannot run llvm-objcopy")?.status.success();
    Ok(has_section.then(|| fs::read(scratch)).transpose()?)
}

fn is_shared_library(file: &Path) -> bool {
    let mut header = [0; 18];
    let is_read = File::open(file).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    // The last field is the type of an ELF file.
    is_read && header.starts_with(b"\x7fELF") && header.ends_with(&3_u16.to_ne_bytes())
}

fn defined_symbols(program: &Path) -> Result<FxHashSet<String>> {
    let flags = ["--just-symbol-name", "--defined-only", "--extern-only", "-"];
    let output = tool("llvm-nm").args(flags).stdin(File::open(program)?).output();
    let output = output.context("cannot run llvm-nm")?;
    ensure!(output.status.success(), "llvm-nm: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect())
}
