//! Default initialization of Fortran's records, from Flang's type information at compile time.

use crate::{
    Op, Result, Value,
    codegen::{
        emit::{self, Llvm},
        output::Output,
    },
    ffi::{ValueExt, llvm},
};
use melior::ir::attribute::DenseI64ArrayAttribute;
use std::iter;

/// In the prelude. It takes a descriptor, an offset into each element, a value and its size.
pub const INITIALIZE_PART: &str = "macc_initialize_part";

/// Where Flang 22's `DerivedType` and `Component` have what is needed.
const SIZE: &[i64] = &[2];
const COMPONENTS: &[i64] = &[6, 0];
const GENRE: &[i64] = &[1];
const RANK: &[i64] = &[4];
const OFFSET: &[i64] = &[6];
const COMPONENT_TYPE: &[i64] = &[8, 0];
const BOUNDS: &[i64] = &[10, 0];
const INITIAL_VALUE: &[i64] = &[11, 0];
/// The genre of a component that is neither a pointer nor allocatable.
const DATA: i64 = 1;

const MOST_PARTS: usize = 1024;

/// Flang's description of a derived type. Device code only passes its address on, and compares it.
pub fn is_type_information(symbol: &str) -> bool {
    symbol.starts_with("_Q") && (symbol.contains("XdtX") || symbol.contains(".dt."))
}

/// Replaces a call of `_FortranAInitialize` by a copy of each default value, unless the type is
/// unknown or has pointer or allocatable components.
pub fn expand<'a>(output: &Output<'a>, call: Op<'a>) -> Result<()> {
    let Some(descriptor) = call.operand(0) else { return Ok(()) };
    let stores = descriptor.uses().into_iter().map(|r#use| r#use.user);
    let stored = stores.filter(|op| op.name() == "llvm.store").filter_map(|op| op.operand(0));
    let fields =
        stored.flat_map(inserts).filter_map(|insert| global_at(output, insert.operand(1)?));
    let types = Vec::from_iter(fields.filter(|&op| is_type_information(&emit::symbol_name(op))));
    let [r#type] = types[..] else { return Ok(()) };
    let Some(parts) = parts(output, r#type) else { return Ok(()) };
    let at = Llvm::before(output.acc, call);
    for (offset, value, bytes) in parts {
        let value = at.address_of(&emit::symbol_name(value))?;
        let arguments = [descriptor, at.integer(64, offset)?, value, at.integer(64, bytes)?];
        at.call(INITIALIZE_PART, &arguments).build()?;
    }
    call.erase();
    Ok(())
}

/// The offset, the global and the size of each default value.
fn parts<'a>(output: &Output<'a>, r#type: Op<'a>) -> Option<Vec<(i64, Op<'a>, i64)>> {
    let list = value_of(global_at(output, member(value_of(r#type)?, COMPONENTS)?)?)?;
    let mut found = Vec::new();
    for component in (0..).map_while(|index| member(list, &[index])) {
        let global = |path| global_at(output, member(component, path)?);
        let offset = number(component, OFFSET)?;
        if number(component, GENRE)? != DATA {
            return None;
        } else if let Some(value) = global(INITIAL_VALUE) {
            let bytes = output.layout.size_of(llvm::type_in(value.attribute("global_type")?)?)?;
            found.push((offset, value, bytes as i64));
        } else if let Some(inner) = global(COMPONENT_TYPE) {
            let extent = |dimension| {
                let bound = |side| number(value_of(global(BOUNDS)?)?, &[dimension, side, 2]);
                Some((bound(1)? - bound(0)? + 1).max(0))
            };
            let count: i64 = (0..number(component, RANK)?).map(extent).product::<Option<_>>()?;
            let size = number(value_of(inner)?, SIZE)?;
            for (own, value, bytes) in parts(output, inner)? {
                let copies = (0..count).map(|index| (offset + index * size + own, value, bytes));
                found.extend(copies.take(MOST_PARTS + 1));
            }
        }
    }
    (member(list, &[0]).is_some() && found.len() <= MOST_PARTS).then_some(found)
}

fn value_of(global: Op<'_>) -> Option<Value<'_>> {
    emit::body(global)?.last()?.operand(0)
}

/// The `llvm.insertvalue`s that build an aggregate, the last one first.
fn inserts(aggregate: Value<'_>) -> impl Iterator<Item = Op<'_>> {
    let insert = |value| Op::defining(value).filter(|op| op.name() == "llvm.insertvalue");
    iter::successors(insert(aggregate), move |op| insert(op.operand(0)?))
}

fn member<'a>(aggregate: Value<'a>, path: &[i64]) -> Option<Value<'a>> {
    if path.is_empty() {
        return Some(aggregate);
    }
    inserts(aggregate).find_map(|insert| {
        let position = DenseI64ArrayAttribute::try_from(insert.attribute("position")?).ok()?;
        let position = (0..position.len()).map(|index| position.element(index).ok());
        member(insert.operand(1)?, path.strip_prefix(&position.collect::<Option<Vec<_>>>()?[..])?)
    })
}

fn number(aggregate: Value<'_>, path: &[i64]) -> Option<i64> {
    Op::defining(member(aggregate, path)?)?.number("value")
}

fn global_at<'a>(output: &Output<'a>, address: Value<'a>) -> Option<Op<'a>> {
    let op = Op::defining(address)?;
    match op.name() {
        "llvm.mlir.addressof" => output.lookup(&op.text("global_name")?),
        "llvm.ptrtoint" | "llvm.bitcast" => global_at(output, op.operand(0)?),
        // A `c_ptr` is read out of another.
        "llvm.extractvalue" => global_at(output, member(op.operand(0)?, &[0])?),
        _ => None,
    }
}
