//! The host's side of any device's kernels: launches, and constructors that say that there is code.

use super::{
    emit::{self, Llvm},
    output::Output,
};
use crate::{Acc, Error, Op, Result, ffi::llvm, ir::integer_width};
use melior::{
    dialect::llvm::r#type,
    ir::{
        Type,
        attribute::{ArrayAttribute, FlatSymbolRefAttribute},
    },
};
use rustc_hash::FxHashMap;

/// Whether device code may be linked with that of other modules.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    WholeProgram,
    OneFile,
}

/// The first `count` arguments are `i64`s, which `meaning` describes.
pub fn validate<'a>(acc: Acc<'a>, kernel: Op<'a>, count: usize, meaning: &str) -> Result<()> {
    let (arguments, result) = llvm::signature(kernel).expect("a kernel is a function");
    let fault = if emit::body(kernel).is_none() {
        "have a body".into()
    } else if result != r#type::void(acc.context()) {
        "have no result".into()
    } else if arguments.iter().take_while(|&&one| integer_width(one) == Some(64)).count() < count {
        format!("take {meaning}, first")
    } else {
        return Ok(());
    };
    let message = format!("the kernel `{}` must {fault}", emit::symbol_name(kernel));
    Err(Error::unsupported(message).at(kernel.location()))
}

/// A kernel's arguments as one struct, which the run-time library copies.
pub struct ArgumentBlock<'a> {
    kernel: Op<'a>,
    types: Vec<Type<'a>>,
    /// The ABI passes some values, such as a wide complex number, as the address of a copy.
    by_value: Vec<Option<Type<'a>>>,
    record: Type<'a>,
}

impl<'a> ArgumentBlock<'a> {
    pub fn new(output: &Output<'a>, kernel: Op<'a>) -> Self {
        let (types, _) = llvm::signature(kernel).expect("a kernel is a function");
        let copied = |index| llvm::type_in(llvm::argument_attribute(kernel, index, "llvm.byval")?);
        let by_value: Vec<_> = (0..types.len()).map(copied).collect();
        let fields = by_value.iter().zip(&types).map(|(copied, &own)| copied.unwrap_or(own));
        let record = output.top().record(&fields.collect::<Vec<_>>());
        Self { kernel, types, by_value, record }
    }

    /// Defines a function that takes the block's address and calls the kernel.
    pub fn define_entry(&self, output: &mut Output<'a>, name: &str) -> Result<Op<'a>> {
        let top = output.top();
        let (entry, inside, block) = top.define(name, &[top.pointer()], top.void())?;
        let mut arguments = Vec::new();
        for (index, (&r#type, by_value)) in self.types.iter().zip(&self.by_value).enumerate() {
            let field = inside.member(block[0], self.record, index)?;
            arguments.push(if by_value.is_some() { field } else { inside.load(field, r#type)? });
        }
        // Inlined into a function that has no debug information, the kernel would lose its own.
        inside.call(&emit::symbol_name(self.kernel), &arguments).flag("no_inline", true).build()?;
        inside.r#return(&[]).map(|()| output.add(entry))
    }

    /// Defines a function that takes a site and the kernel's arguments, and gives them and the
    /// global `description` to the library's function `launch`. The block lives in its frame, so
    /// launching in a loop or on many threads needs no care.
    pub fn define_launcher(
        &self,
        output: &mut Output<'a>,
        name: &str,
        launch: &str,
        description: &str,
    ) -> Result<()> {
        let top = output.top();
        let parameters = [&[top.pointer()], &self.types[..]].concat();
        let (_, inside, values) = top.define(name, &parameters, top.void())?;
        let (site, arguments) = (values[0], &values[1..]);
        let block = inside.alloca(self.record)?;
        for (index, (&argument, by_value)) in arguments.iter().zip(&self.by_value).enumerate() {
            let value = by_value.map_or(Ok(argument), |r#type| inside.load(argument, r#type))?;
            inside.store(value, inside.member(block, self.record, index)?)?;
        }
        let bytes = output.layout.size_of(self.record).expect("a struct has a size");
        let (description, bytes) =
            (inside.address_of(description)?, inside.integer(64, bytes as i64)?);
        output.call(inside, launch, &[site, arguments[0], description, block, bytes])?.build()?;
        inside.r#return(&[])
    }
}

pub fn launcher_name(kernel: &str) -> String {
    format!("macc.launch.{kernel}")
}

/// Makes each call of one of these kernels a call of its launcher.
pub fn replace_calls<'a>(output: &mut Output<'a>, kernels: &[String]) -> Result<()> {
    let launchers: FxHashMap<_, _> =
        kernels.iter().map(|name| (name.as_str(), launcher_name(name))).collect();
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

/// Runs a function of the prelude ahead of the program's own constructors, which may choose the
/// device.
pub fn run_first(output: &mut Output<'_>, function: &str) -> Result<()> {
    output.import(function)?;
    let context = output.acc.context();
    let list =
        ArrayAttribute::new(context, &[FlatSymbolRefAttribute::new(context, function).into()]);
    let constructors = output.top().0.op("llvm.mlir.global_ctors").attribute("ctors", list);
    let constructors = constructors.own_attribute("priorities", "[101 : i32]");
    constructors.own_attribute("data", "[#llvm.zero]").build().map(drop)
}
