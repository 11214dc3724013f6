//! The `macc_gpu_*` structs, which tell the run-time library of images, kernels and globals.

use super::{ENTRY_PREFIX, Image};
use crate::{
    Op, Result, Value,
    codegen::{
        emit::{self, Llvm},
        output::Output,
    },
    ffi::{attribute, llvm},
};
use melior::{
    dialect::llvm::r#type,
    ir::{ValueLike, attribute::DenseI64ArrayAttribute},
};
use rustc_hash::FxHashSet;

const EXTERNAL: &str = "#llvm.linkage<external>";

enum Field<'f> {
    Null,
    Address(&'f str),
    Word(u64),
    Half(u32),
}
use Field::{Address, Half, Null, Word};

pub fn description_name(entry: &str) -> String {
    format!("macc.gpu_kernel.{}", &entry[ENTRY_PREFIX.len()..])
}

/// Defines each kernel's `macc_gpu_kernel`. At a link, those and the globals are other objects'.
pub fn define(output: &mut Output<'_>, image: &Image, is_at_link: bool) -> Result<()> {
    let (top, gpu) = (output.top(), image.gpu);
    let (code, module) = (format!("macc.gpu_code.{gpu}"), format!("macc.gpu_module.{gpu}"));
    let bytes = r#type::array(top.0.integer_type(8), image.code.len() as u32);
    let global = top.global(&code, bytes).flag("constant", true).number("alignment", 8);
    global.attribute("value", attribute::new_bytes(output.acc.context(), &image.code)).build()?;
    define_record(output, &module, &[Null, Address(&code), Word(image.code.len() as u64)])?;

    for kernel in &image.kernels {
        for global in &kernel.globals {
            if output.lookup(global).is_none() {
                declare_hidden(output, global, EXTERNAL)?;
            }
        }
        let (description, name) =
            (description_name(&kernel.entry), output.text(kernel.name.clone())?);
        let list = format!("{description}.globals");
        define_record(
            output,
            &list,
            &Vec::from_iter(kernel.globals.iter().map(|one| Address(one))),
        )?;
        let (count, r#type) = (Word(kernel.globals.len() as u64), Half(gpu.device_type() as u32));
        let fields = [
            Null,
            Address(&module),
            Address(&name),
            Address(&list),
            count,
            r#type,
            Half(kernel.flags),
        ];
        let record = define_record(output, &description, &fields)?;
        if is_at_link {
            share(output, record, EXTERNAL);
        }
    }
    Ok(())
}

/// Declares a description that the link defines. It is weak, since the first of the two links
/// comes before that.
pub fn declare(output: &mut Output<'_>, entry: &str) -> Result<()> {
    declare_hidden(output, &description_name(entry), "#llvm.linkage<extern_weak>")
}

/// Names the functions that device code calls in other files, so that the linker takes those files
/// from archives.
pub fn require<'a>(output: &mut Output<'a>, unit: &str, reached: &FxHashSet<Op<'a>>) -> Result<()> {
    let external = emit::functions(output.module).filter(|&op| emit::body(op).is_none());
    let names = external.filter(|op| reached.contains(op)).map(emit::symbol_name);
    let is_in_no_file = |name: &str| ["llvm.", "acc_gpu_"].iter().any(|one| name.starts_with(one));
    let names = Vec::from_iter(names.filter(|name| !is_in_no_file(name)));
    let fields = Vec::from_iter(names.iter().map(|name| Address(name)));
    let record = define_record(output, &format!("macc.gpu_callees.{unit}"), &fields)?;
    share(output, record, "#llvm.linkage<weak>");
    Ok(())
}

/// Defines the `macc_gpu_global` of one of the host's variables. Messages call that `label`.
pub fn describe_global<'a>(
    output: &mut Output<'a>,
    name: &str,
    global: Op<'a>,
    label: Option<&str>,
) -> Result<()> {
    let r#type = global.attribute("global_type").and_then(llvm::type_in);
    let bytes = r#type.and_then(|r#type| output.layout.size_of(r#type)).unwrap_or(0);
    let is_constant = global.attribute("constant").is_some() && label.is_some();
    let label = label.map(|label| output.text(label.into())).transpose()?;
    let (label, symbol) = (label.as_deref().map_or(Null, Address), emit::symbol_name(global));
    let record = define_record(
        output,
        name,
        &[label, Address(&symbol), Word(bytes), Word(is_constant.into())],
    )?;
    // Each file that names the variable describes it, and an image that the link makes may too.
    share(output, record, "#llvm.linkage<weak>");
    Ok(())
}

fn share<'a>(output: &Output<'a>, symbol: Op<'a>, linkage: &'static str) {
    emit::set_linkage(output.acc, symbol, linkage);
    symbol.set_attribute("visibility_", output.acc.own_attribute("1 : i64"));
}

fn declare_hidden(output: &mut Output<'_>, name: &str, linkage: &'static str) -> Result<()> {
    let top = output.top();
    let declaration = output.add(top.global(name, top.pointer()).build()?);
    share(output, declaration, linkage);
    Ok(())
}

fn define_record<'a>(output: &mut Output<'a>, name: &str, fields: &[Field]) -> Result<Op<'a>> {
    let top = output.top();
    let type_of = |field: &Field| match field {
        Null | Address(_) => top.pointer(),
        Word(_) => top.0.integer_type(64),
        Half(_) => top.0.integer_type(32),
    };
    let record = top.record(&Vec::from_iter(fields.iter().map(type_of)));
    let global = top.global(name, record).build()?;
    let inside = Llvm(top.0.add_block(global, 0, &[])?.0);
    let insert = |whole: Value<'a>, (index, field): (i64, &Field)| {
        let value = match *field {
            Null => return Ok(whole),
            Address(symbol) => inside.address_of(symbol)?,
            Word(number) => inside.integer(64, number as i64)?,
            Half(number) => inside.integer(32, number.into())?,
        };
        let position = DenseI64ArrayAttribute::new(top.0.context(), &[index]);
        let op = inside.0.op("llvm.insertvalue").attribute("position", position);
        op.operands(&[whole, value]).value(whole.r#type())
    };
    inside.r#return(&[(0..).zip(fields).try_fold(inside.zero(record)?, insert)?])?;
    Ok(output.add(global))
}
