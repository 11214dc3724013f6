//! Replaces loads of plain locals by the values that they give, where those are known.

use super::{
    construct_around,
    survey::{Access, Exposure, Local, Locals},
};
use crate::{
    Acc, Op, Result, TypeCategory, Value,
    dialect::{DataEntry, Kind, Queues},
    ffi::ValueExt,
    ir::pointers::{Displacement, parts_of, plain_access},
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;

/// A larger value is no cheaper as a kernel's argument than in the device's memory.
const MOST_BYTES_BY_VALUE: i64 = 64;
/// The search for a variable's old value in its new one looks at no more values than this.
const MOST_INPUTS: usize = 32;

/// Gives each load that only one store reaches the value of that store, and erases the stores that
/// then have no reader. Returns whether one of those held an address.
pub fn forward_stores<'a>(acc: Acc<'a>, function: Op<'a>) -> Result<bool> {
    let (locals, mut pairs) = (Locals::of(function), Vec::new());
    for local in locals.all.iter().filter(|local| local.exposure == Exposure::Plain) {
        let loads = local.accesses.iter().filter(|access| access.op.name() == "llvm.load");
        pairs
            .extend(loads.filter_map(|load| Some((local, load, locals.only_source(local, load)?))));
    }
    pairs.sort_by_key(|(_, load, _)| locals.position(load.op));
    let mut forwarded = FxHashSet::default();
    for (local, load, store) in pairs {
        // Each update of a sum keeps its own load, by which the dependence test knows a reduction.
        if !is_update(&locals, local, store.op)
            && !would_lose_writes(acc, load.op, store.op)?
            && let Some(value) = stored_part(acc, &locals, load, store)?
        {
            load.op.results().for_each(|result| result.replace_with(value));
            forwarded.insert(load.op);
        }
    }
    let (mut dead, mut frees_address) = (Vec::new(), false);
    for local in locals.all.iter().filter(|local| local.is_plain_alloca()) {
        if local.accesses.iter().any(|it| it.is_read && !forwarded.contains(&it.op)) {
            continue;
        }
        for store in local.accesses.iter().filter(|it| it.op.name() == "llvm.store") {
            let stored =
                store.op.operand(0).map(|it| Displacement::of_chain(it, &locals.layout).base);
            let is_reference =
                stored.and_then(Op::defining).is_some_and(|it| it.name() == "llvm.alloca");
            if construct_around(store.op).is_some() || is_reference && !local.has_debug_info {
                frees_address |= is_reference;
                dead.push(store.op);
            }
        }
    }
    forwarded.into_iter().chain(dead).for_each(Op::erase);
    Ok(frees_address)
}

/// Whether `store` writes a number that is computed from what `local` held before.
fn is_update<'a>(locals: &Locals<'a>, local: &Local<'a>, store: Op<'a>) -> bool {
    let is_number = |value: &Value| value.r#type().is_integer() || value.r#type().is_float();
    let mut inputs = Vec::from_iter(store.operand(0).filter(is_number));
    for next in 0..MOST_INPUTS {
        let Some(input) = inputs.get(next) else { break };
        let Some(op) = Op::defining(*input) else { continue };
        match plain_access(op).map(|(address, _)| Displacement::of_chain(address, &locals.layout)) {
            Some(address) if address.base == local.variable => return true,
            Some(_) => {}
            None => inputs.extend(op.operands()),
        }
    }
    false
}

/// Whether `load` is in a `parallel` or `serial` construct, and finds there the address of a scalar
/// that no clause names. Used directly, that would be `firstprivate`, which a pointer's target is not.
fn would_lose_writes<'a>(acc: Acc<'a>, load: Op<'a>, store: Op<'a>) -> Result<bool> {
    let construct = construct_around(load).filter(|&it| Kind::of(it) != Some(Kind::Kernels));
    let address = store.operand(0).filter(|it| it.r#type().is_llvm_pointer_type());
    let Some(address) =
        address.filter(|_| construct.is_some() && construct_around(store).is_none())
    else {
        return Ok(false);
    };
    Ok(acc.category(address)? == TypeCategory::SCALAR
        && address.uses().iter().all(|it| DataEntry::of(it.user).is_none()))
}

/// What `load` reads of the value of `store`, if that is the value or one of its fields.
fn stored_part<'a>(
    acc: Acc<'a>,
    locals: &Locals<'a>,
    load: &Access<'a>,
    store: &Access<'a>,
) -> Result<Option<Value<'a>>> {
    let find = || {
        let (whole, wanted) = (plain_access(store.op)?.1, load.op.result(0)?.r#type());
        let mut offset = load.bytes.as_ref()?.start - store.bytes.as_ref()?.start;
        let (mut r#type, mut position) = (whole.r#type(), Vec::new());
        while offset != 0 || r#type != wanted {
            let parts = parts_of(r#type, &locals.layout)?;
            let index = parts.iter().rposition(|&(start, _)| start <= offset)?;
            (offset, r#type) = (offset - parts[index].0, parts[index].1);
            position.push(index as i64);
        }
        Some((whole, position, wanted))
    };
    let extract = |(whole, position, r#type): (_, Vec<i64>, _)| {
        acc.before(load.op).extract_value(whole, &position, r#type)
    };
    find().map(extract).transpose()
}

/// Makes ahead of each construct the loads of the plain locals that it does not write.
pub fn load_ahead<'a>(acc: Acc<'a>, locals: &Locals<'a>) -> Result<()> {
    for local in locals.all.iter().filter(|local| local.is_plain_alloca()) {
        let writes = local.accesses.iter().filter(|access| access.is_write);
        let writers = FxHashSet::from_iter(writes.filter_map(|it| construct_around(it.op)));
        // The host may get to the load before a queued construct has made its write.
        if writers.iter().any(|&writer| Queues::of(writer).queue.is_some()) {
            continue;
        }
        let mut loaded = FxHashMap::default();
        for load in local.accesses.iter().filter(|access| access.op.name() == "llvm.load") {
            let construct = construct_around(load.op);
            let construct =
                construct.filter(|it| !writers.contains(it) && !it.defines_inside(local.variable));
            let bytes = load.bytes.clone().filter(|it| it.end - it.start <= MOST_BYTES_BY_VALUE);
            let (Some(construct), Some(bytes), Some(old)) = (construct, bytes, load.op.result(0))
            else {
                continue;
            };
            let key = (construct, bytes.start, old.r#type());
            if let Entry::Vacant(slot) = loaded.entry(key) {
                let builder = acc.before(construct).at(load.op.location())?;
                slot.insert(builder.load_at(local.variable, bytes.start, old.r#type())?);
            }
            old.replace_with(loaded[&key]);
        }
    }
    Ok(())
}
