//! The [records](crate::abi::Record) that tell the run-time library of images, kernels and globals.

use super::{Machine, compile::Binary, names::Entry};
use crate::{
    Op, Result,
    abi::Runtime,
    codegen::{
        emit::{
            self, EXTERN_WEAK, EXTERNAL,
            Field::{Address, Half, Null, Word},
            WEAK,
        },
        host_module::HostModule,
    },
};

/// Embeds an image, and returns the name of each of its kernels' descriptions. At a link, other
/// objects name those descriptions, and have the records of the globals.
pub fn define(
    host: &mut HostModule<'_>,
    machine: &Machine,
    binary: &Binary,
    is_at_link: bool,
) -> Result<Vec<String>> {
    let (top, bytes) = (host.top(), binary.code.len() as u64);
    let [code, module] = ["macc.gpu_code", "macc.gpu_module"].map(|hint| host.fresh_name(hint));
    top.bytes(&code, &binary.code).number("alignment", 8).build()?;
    top.define_record(&module, &[Null, Address(&code), Word(bytes)])?;

    let mut descriptions = Vec::new();
    for kernel in &binary.kernels {
        for global in kernel.globals.iter().filter(|_| is_at_link) {
            declare_hidden(host, global, EXTERNAL)?;
        }
        let list = host.fresh_name("macc.gpu_globals");
        top.define_record(&list, &Vec::from_iter(kernel.globals.iter().map(|it| Address(it))))?;
        // A link's module has no symbol of the user's, so there the name is free.
        let description = host.fresh_name(&kernel.description);
        let fields = [
            Null,
            Address(&module),
            Address(&host.text(kernel.name.clone())?),
            Address(&list),
            Word(kernel.globals.len() as u64),
            Half(machine.device.runtime_type() as u32),
            Half(kernel.flags),
        ];
        let record = top.define_record(&description, &fields)?;
        if is_at_link {
            share(host, record, EXTERNAL);
        }
        descriptions.push(description);
    }
    Ok(descriptions)
}

/// Declares the descriptions that the link defines, and returns their names. They are weak, since
/// the first of the two links comes before that.
pub fn declare(host: &mut HostModule<'_>, entries: &[Entry]) -> Result<Vec<String>> {
    let names = Vec::from_iter(entries.iter().map(Entry::description));
    names.iter().try_for_each(|name| declare_hidden(host, name, EXTERN_WEAK))?;
    Ok(names)
}

/// Makes a link fail unless it finishes device code. Also names the `callees` that kernels call in
/// other files, so that the linker takes those files from archives.
pub fn require_link(
    host: &mut HostModule<'_>,
    machine: &Machine,
    file: &str,
    callees: &[String],
) -> Result<()> {
    let name = format!("macc.gpu_callees.{file}.{}", machine.device.name());
    host.claim_name(&name)?;
    let known = callees.iter().filter(|callee| host.lookup(callee).is_some());
    let record = host.top().define_record(&name, &Vec::from_iter(known.map(|it| Address(it))))?;
    share(host, record, WEAK);
    host.run_first("macc.require_device_link", |host, at| {
        host.call_runtime(at, Runtime::RequireDeviceLink, &[]).map(drop)
    })
}

/// Defines the record of one of the host's globals, and returns its name. The library passes the
/// address of an opaque one on as it is. With a `file`, an image that the link makes can name it.
pub fn describe_global<'a>(
    host: &mut HostModule<'a>,
    global: Op<'a>,
    file: Option<&str>,
    is_opaque: bool,
) -> Result<String> {
    let (acc, symbol) = (host.acc, emit::symbol_name(global));
    // Each file that names an external global describes it, and the linker keeps one record.
    let owner = file.filter(|_| emit::is_local(acc, global)).unwrap_or_default();
    let mut name = format!("macc.gpu_global.{owner}.{symbol}");
    if file.is_none() {
        name = host.fresh_name(&name);
    } else if !host.claim_name(&name)? {
        return Ok(name);
    }
    let label = acc.source_name(&symbol).unwrap_or(&symbol);
    let label = if is_opaque { None } else { Some(host.text(label.into())?) };
    let is_constant = global.attribute("constant").is_some() && !is_opaque;
    let fields = [
        label.as_deref().map_or(Null, Address),
        Address(&symbol),
        Word(host.size_of_global(global)),
        Word(is_constant.into()),
    ];
    let record = host.top().define_record(&name, &fields)?;
    if file.is_some() {
        share(host, record, WEAK);
    }
    Ok(name)
}

/// Lets the other objects of the same program or shared library name a symbol.
fn share<'a>(host: &HostModule<'a>, symbol: Op<'a>, linkage: &'static str) {
    emit::set_linkage(host.acc, symbol, linkage);
    symbol.set_attribute("visibility_", host.acc.own_attribute("1 : i64"));
}

fn declare_hidden(host: &mut HostModule<'_>, name: &str, linkage: &'static str) -> Result<()> {
    if host.claim_name(name)? {
        let top = host.top();
        share(host, top.global(name, top.pointer()).build()?, linkage);
    }
    Ok(())
}
