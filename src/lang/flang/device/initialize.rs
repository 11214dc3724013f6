//! Default initialization of Fortran's records, from Flang's type information at compile time.

use crate::{
    Op, Result, Value,
    language::{GpuCall, llvm, uses},
};
use melior::ir::{ValueLike, attribute::DenseI64ArrayAttribute};
use std::{borrow::Cow, iter};

/// This function of `library.c` takes a descriptor, an offset into each element, a value and its size.
const INITIALIZE_PART: &str = "_FortranAInitializePart";

/// Where Flang 22's `DerivedType` and `Component` have what is needed.
const SIZE: &[i64] = &[2];
const COMPONENTS: &[i64] = &[6, 0];
const HAS_PARENT: &[i64] = &[10];
const GENRE: &[i64] = &[1];
const RANK: &[i64] = &[4];
const OFFSET: &[i64] = &[6];
const COMPONENT_TYPE: &[i64] = &[8, 0];
const BOUNDS: &[i64] = &[10, 0];
const INITIAL_VALUE: &[i64] = &[11, 0];
/// The genre of a component that is neither a pointer nor allocatable.
const DATA: i64 = 1;

const MOST_PARTS: usize = 1024;

/// Whether a global is Flang's description of a derived type. Device code only passes its address on, and compares it.
pub fn is_type_information(symbol: &str) -> bool {
    symbol.starts_with("_Q") && (symbol.contains("XdtX") || symbol.contains(".dt."))
}

/// Builds a copy of each default value to take the place of a call of `Initialize`. Returns false if
/// the type is unknown. Its descriptors were made null ahead of the call, in FIR.
pub fn expand(call: &GpuCall<'_, '_>) -> Result<bool> {
    let Some(descriptor) = call.op().operand(0) else { return Ok(false) };
    let stores = uses(descriptor).into_iter().map(|r#use| r#use.user);
    let stored = stores.filter(|op| op.name() == "llvm.store").filter_map(|op| op.operand(0));
    let fields = stored.flat_map(inserts).filter_map(|insert| global_at(call, insert.operand(1)?));
    let types = Vec::from_iter(fields.filter(|&op| is_type_information(&name_of(op))));
    let [r#type] = types[..] else { return Ok(false) };
    let Some(parts) = parts(call, r#type) else { return Ok(false) };
    let builder = call.builder();
    let word = |number| llvm::constant(&builder, 64, number);
    for (offset, value, bytes) in parts {
        let address = builder.op("llvm.mlir.addressof").symbol("global_name", &name_of(value));
        let value = address.value(descriptor.r#type())?;
        builder.call_libc(
            INITIALIZE_PART,
            &[descriptor, word(offset)?, value, word(bytes)?],
            None,
        )?;
    }
    Ok(true)
}

pub fn name_of(global: Op<'_>) -> Cow<'_, str> {
    global.text("sym_name").unwrap_or_default()
}

/// The type that a type extends, which is that of its first component.
pub fn parent_of<'a>(call: &GpuCall<'_, 'a>, r#type: Op<'a>) -> Option<Op<'a>> {
    let value = value_of(r#type).filter(|&it| number(it, HAS_PARENT).is_some_and(|it| it != 0))?;
    let components = value_of(global_at(call, member(value, COMPONENTS)?)?)?;
    global_at(call, member(member(components, &[0])?, COMPONENT_TYPE)?)
}

/// The offset, the global and the size of each default value.
fn parts<'a>(call: &GpuCall<'_, 'a>, r#type: Op<'a>) -> Option<Vec<(i64, Op<'a>, i64)>> {
    let list = value_of(global_at(call, member(value_of(r#type)?, COMPONENTS)?)?)?;
    let mut found = Vec::new();
    for component in (0..).map_while(|index| member(list, &[index])) {
        let global = |path| global_at(call, member(component, path)?);
        let offset = number(component, OFFSET)?;
        let is_data = number(component, GENRE)? == DATA;
        if let Some(value) = global(INITIAL_VALUE) {
            let bytes = call.layout().size_of(llvm::type_in(value.attribute("global_type")?)?)?;
            found.push((offset, value, bytes as i64));
        } else if let Some(inner) = global(COMPONENT_TYPE).filter(|_| is_data) {
            let extent = |dimension| {
                let bound = |side| number(value_of(global(BOUNDS)?)?, &[dimension, side, 2]);
                Some((bound(1)? - bound(0)? + 1).max(0))
            };
            let count: i64 = (0..number(component, RANK)?).map(extent).product::<Option<_>>()?;
            let size = number(value_of(inner)?, SIZE)?;
            for (own, value, bytes) in parts(call, inner)? {
                let copies = (0..count).map(|index| (offset + index * size + own, value, bytes));
                found.extend(copies.take(MOST_PARTS + 1));
            }
        }
    }
    (member(list, &[0]).is_some() && found.len() <= MOST_PARTS).then_some(found)
}

fn value_of(global: Op<'_>) -> Option<Value<'_>> {
    global.operations_in(0).last()?.operand(0)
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

pub fn global_at<'a>(call: &GpuCall<'_, 'a>, address: Value<'a>) -> Option<Op<'a>> {
    let op = Op::defining(address)?;
    match op.name() {
        "llvm.mlir.addressof" => call.lookup(&op.text("global_name")?),
        "llvm.ptrtoint" | "llvm.bitcast" => global_at(call, op.operand(0)?),
        // A `c_ptr` is read out of another.
        "llvm.extractvalue" => global_at(call, member(op.operand(0)?, &[0])?),
        _ => None,
    }
}
