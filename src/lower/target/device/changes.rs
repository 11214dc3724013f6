//! What a kernel does to its own copy of a descriptor, which the host would never see.
//!
//! A pointer's new aim goes back to the host. The schedule stage has given the host the code that is
//! meant to allocate, so what is left of that, such as a routine that might, is an error if it does.

use super::{
    clauses::Clause,
    declare::holder_behind,
    library::{self, Library, number_of},
};
use crate::{
    Builder, DeviceTarget, Op, Result, Storage, Value,
    abi::{Flags, Runtime},
    analysis::Transfer,
    dialect::ComputeOp,
    lower::holders::{Change, changes_in},
    model::{Identity, ViewRoots},
};
use melior::{dialect::llvm::r#type::array, ir::ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// The words ahead of the descriptor in what `macc_fetch_pointer` reads.
const HEADER: u64 = 3;

/// Adds code around each change. `declared` are the pointers whose descriptors are on the device.
pub fn follow<'a>(
    library: &mut Library<'a>,
    construct: ComputeOp<'a>,
    device: DeviceTarget,
    declared: &FxHashSet<Identity<'a>>,
    queue: Value<'a>,
) -> Result<()> {
    let acc = library.acc;
    let (mut roots, mut records) = (ViewRoots::of_aliases(acc), FxHashMap::default());
    for change in changes_in(acc, construct) {
        let Some(holder) = holder_behind(&acc.before(change.op), change.holder)? else { continue };
        let identity = roots.identity(holder);
        if change.owns_data {
            let (changed, _) =
                if_changed(acc.before(change.op), acc.after(change.op), holder, false)?;
            changed.refuse_to_reallocate(device != DeviceTarget::Check)?;
        } else if change.is_whole
            && !declared.contains(&identity)
            && !is_temporary(&mut roots, library, change)?
        {
            let record = match records.get(&identity) {
                Some(&record) => record,
                None => fetch_after(library, construct.op(), holder, queue)?,
            };
            records.insert(identity, record);
            let (changed, new) =
                if_changed(acc.before(change.op), acc.after(change.op), holder, true)?;
            leave_in(&changed, &new, record)?;
        }
    }
    Ok(())
}

/// Whether the iterations of an independent loop each aim the pointer for their own use. With no
/// `private` clause they race for it, so it has no defined value afterwards.
fn is_temporary<'a>(
    roots: &mut ViewRoots<'a>,
    library: &Library<'a>,
    change: Change<'a>,
) -> Result<bool> {
    let Some(r#loop) = change.independent_loop() else { return Ok(false) };
    let identity = roots.identity(change.holder);
    for op in r#loop.op().descendants() {
        let load = Transfer::of(library.acc, op)?.filter(|it| it.stored.is_none());
        if load.is_some_and(|it| roots.identity(it.variable) == identity) {
            return Ok(true);
        }
    }
    Ok(change.op.attribute("callee").is_some())
}

/// Returns a builder for where the variable's address differs between two places, or with
/// `counts_bounds` any of its descriptor, and its storage at the second.
fn if_changed<'a>(
    before: Builder<'a>,
    after: Builder<'a>,
    holder: Value<'a>,
    counts_bounds: bool,
) -> Result<(Builder<'a>, Storage<'a>)> {
    let model = before.acc().any_mappable(holder.r#type())?;
    let (old, new) =
        (model.storage(&before, &holder.into())?, model.storage(&after, &holder.into())?);
    let differs = super::descriptors::differs(&after, &old, &new, counts_bounds)?;
    Ok((after.open_condition(differs)?, new))
}

/// Returns device memory in which the kernel can leave a pointer, which the host then fetches.
fn fetch_after<'a>(
    library: &mut Library<'a>,
    construct: Op<'a>,
    holder: Value<'a>,
    queue: Value<'a>,
) -> Result<Value<'a>> {
    let acc = library.acc;
    let (before, after) = (acc.before(construct), acc.after(construct));
    let outside = acc.aliases(holder).into_iter().find(|&it| !construct.defines_inside(it));
    let outside = outside.expect("the variable is from outside");
    let clause = Clause::new(library, &before, &outside.into(), Flags::NONE, None)?;
    let (address, bytes) = clause.holder.expect("it is a pointer");
    let (site, word, words) =
        (clause.range.site, before.integer_type(64), HEADER + bytes.div_ceil(8));
    let zeros = library::allocate(&before, array(word, words as u32))?;
    before.op("llvm.store").operands(&[before.integer(word, 0)?, zeros]).build()?;
    let size = before.integer(word, 8 * words as i64)?;
    let record = before.ask_runtime(Runtime::Temporary, &[site, queue, zeros, size])?;
    let bytes = after.integer(word, bytes as i64)?;
    after.call_runtime(Runtime::FetchPointer, &[site, queue, record, address, bytes])?;
    after.call_runtime(Runtime::FreeTemporary, &[site, queue, record]).map(|_| record)
}

fn leave_in<'a>(builder: &Builder<'a>, pointer: &Storage<'a>, record: Value<'a>) -> Result<()> {
    let (word, (holder, bytes)) =
        (builder.integer_type(64), pointer.holder.expect("it is a pointer"));
    let at =
        |address, index: u64| builder.offset_address(address, builder.index(8 * index as i64)?);
    let (lowest, length) = pointer.span(builder)?;
    let start = number_of(builder, builder.offset_address(pointer.base, lowest)?)?;
    let mut words = vec![builder.integer(word, 1)?, start, library::resize(builder, length, 64)?];
    for index in 0..bytes.div_ceil(8) {
        words.push(builder.op("llvm.load").operands(&[at(holder, index)?]).value(word)?);
    }
    (0..).zip(words).try_for_each(|(index, value)| {
        builder.op("llvm.store").operands(&[value, at(record, index)?]).build().map(drop)
    })
}
