//! The host's side: launches, and the constructor that says that there is code for the device.

use super::{output::Output, versions::VERSION_PREFIX};
use crate::{
    Acc, Error, Op, Result,
    driver::emit::{self, Llvm},
    ffi::llvm,
    ir::integer_width,
};
use melior::{dialect::llvm::r#type, ir::Attribute};
use rustc_hash::FxHashMap;

pub fn validate<'a>(acc: Acc<'a>, kernel: Op<'a>) -> Result<()> {
    let (arguments, result) = llvm::signature(kernel).expect("a kernel is a function");
    let fault = if emit::body(kernel).is_none() {
        "have a body"
    } else if result != r#type::void(acc.context()) {
        "have no result"
    } else if arguments.first().copied().and_then(integer_width) != Some(64) {
        "take its queue, an `i64`, first"
    } else {
        return Ok(());
    };
    let message = format!("the kernel `{}` must {fault}", emit::symbol_name(kernel));
    Err(Error::unsupported(message).at(kernel.location()))
}

/// `kernels` have their device versions' names by now, so what uses an old name is host code.
pub fn replace_calls<'a>(output: &mut Output<'a>, kernels: &[Op<'a>]) -> Result<()> {
    let mut launchers = FxHashMap::default();
    for &kernel in kernels {
        let name = emit::symbol_name(kernel)[VERSION_PREFIX.len()..].to_owned();
        let launcher = define_launcher(output, kernel, &name)?;
        launchers.insert(name, launcher);
    }
    for op in output.module.descendants() {
        let Some((_, name)) = emit::reference(op) else { continue };
        let Some(launcher) = launchers.get(&*name) else { continue };
        if op.name() != "llvm.call" {
            let message = format!("the kernel `{name}` can only be launched by a plain call");
            return Err(Error::unsupported(message).at(op.location()));
        }
        let at = Llvm::before(output.acc, op);
        let arguments = [vec![output.site(at, "")?], op.operand_group(0)].concat();
        at.call(launcher, &arguments).build()?;
        op.erase();
    }
    Ok(())
}

/// Defines a function that takes a site and the kernel's arguments, and returns its name. The block
/// lives in its frame, so launching in a loop or on many threads needs no care.
fn define_launcher<'a>(output: &mut Output<'a>, kernel: Op<'a>, name: &str) -> Result<String> {
    let top = output.top();
    let (types, _) = llvm::signature(kernel).expect("a kernel is a function");
    // The ABI passes some values, such as a wide complex number, as the address of a copy.
    let by_value = |index| llvm::type_in(llvm::argument_attribute(kernel, index, "llvm.byval")?);
    let fields: Vec<_> =
        types.iter().enumerate().map(|(index, &own)| by_value(index).unwrap_or(own)).collect();
    let block_type = top.record(&fields);
    let bytes = output.layout.size_of(block_type).expect("a struct has a size");

    let entry = format!("macc.entry.{name}");
    let (_, inside, block) = top.define(&entry, &[top.pointer()], top.void())?;
    let mut arguments = Vec::new();
    for (index, &r#type) in types.iter().enumerate() {
        let field = inside.member(block[0], block_type, index)?;
        arguments.push(if by_value(index).is_some() {
            field
        } else {
            inside.load(field, r#type)?
        });
    }
    // Inlined into a function that has no debug information, the kernel would lose its own.
    inside.call(&emit::symbol_name(kernel), &arguments).flag("no_inline", true).build()?;
    inside.r#return(&[])?;

    let description = format!("macc.kernel.{name}");
    let global = top.address_pair(&description, [&output.text(name.into())?, &entry])?;
    global.set_attribute("constant", Attribute::unit(output.acc.context()));

    let launcher = format!("macc.launch.{name}");
    let parameters = [&[top.pointer()], &types[..]].concat();
    let (_, inside, values) = top.define(&launcher, &parameters, top.void())?;
    let (site, arguments) = (values[0], &values[1..]);
    let block = inside.alloca(block_type)?;
    for (index, &argument) in arguments.iter().enumerate() {
        let value = by_value(index).map_or(Ok(argument), |r#type| inside.load(argument, r#type))?;
        inside.store(value, inside.member(block, block_type, index)?)?;
    }
    let (description, bytes) =
        (inside.address_of(&description)?, inside.integer(64, bytes as i64)?);
    output
        .call(inside, "macc_launch", &[site, arguments[0], description, block, bytes])?
        .build()?;
    inside.r#return(&[]).map(|()| launcher)
}

/// Its priority puts it ahead of the program's own constructors, which may choose the device.
pub fn register_target(output: &mut Output<'_>) -> Result<()> {
    output.import("macc.register_check")?;
    let constructors = output.top().0.op("llvm.mlir.global_ctors");
    let constructors = constructors.own_attribute("ctors", "[@macc.register_check]");
    let constructors = constructors.own_attribute("priorities", "[101 : i32]");
    constructors.own_attribute("data", "[#llvm.zero]").build().map(drop)
}
