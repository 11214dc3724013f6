//! Keeps the device's copy of a `declare`d allocatable or pointer in step with the host's, whatever
//! changes it: an assignment that allocates, a move of an allocation, a pointer assignment or a call.
//!
//! No front end marks those, so any operation counts that takes the variable and does more than read
//! it. The descriptor is compared before and after, and the library is called only if it differs.

use super::{
    clauses::Clause,
    declare::holder_behind,
    library::{self, Library, number_of, only_if},
};
use crate::{
    Acc, Builder, Comparison, Op, Result, Storage, Value,
    abi::{Flags, Runtime},
    dialect::{
        ComputeOp, DeclareActions, Kind,
        marks::{DECLARE, MAY_BE_DECLARED},
    },
    ffi::attribute,
    ir::{device_code::ROUTINE, symbols::Symbols},
    lower::holders::written_by,
    model::{Identity, ViewRoots},
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// An allocatable or a pointer that is, or may be, under `declare`.
#[derive(Clone, Copy)]
struct Declared<'a> {
    variable: Value<'a>,
    identity: Identity<'a>,
    /// Whether the directive is in this module. If not, the library knows whether there is one.
    is_certain: bool,
}

/// The operations of a module that may change such variables.
#[derive(Default)]
pub struct Changes<'a> {
    on_host: Vec<(Op<'a>, Vec<Declared<'a>>)>,
    /// The global pointers that device code may aim elsewhere.
    pub aimed_on_device: FxHashSet<Identity<'a>>,
    /// The allocatables, declared or not, that may get their data after a data region has named them.
    pub reallocated: FxHashSet<Identity<'a>>,
}

impl<'a> Changes<'a> {
    pub fn of(acc: Acc<'a>, module: Op<'a>) -> Result<Self> {
        let (mut roots, mut symbols) = (ViewRoots::of_aliases(acc), Symbols::default());
        let (mut changes, mut device_code) = (Self::default(), None);
        for op in module.descendants() {
            let mut variables = Vec::new();
            for operand in written_by(acc, op) {
                let identity = roots.identity(operand);
                if acc.owns_data(operand.r#type()) && is_during_mapping(op) {
                    changes.reallocated.insert(identity);
                }
                let global = match identity {
                    Identity::Global(name) => {
                        attribute::text(name).and_then(|name| symbols.lookup(op, &name))
                    }
                    _ => None,
                };
                let marked =
                    acc.aliases(operand).into_iter().filter_map(Op::defining).chain(global);
                let has = |mark| marked.clone().any(|op| op.attribute(mark).is_some());
                if (has(DECLARE) || has(MAY_BE_DECLARED))
                    && DeclareActions::on(op).is_none()
                    && let Some(variable) = holder_behind(&acc.before(op), operand)?
                    // A local pointer's descriptor is not on the device.
                    && (global.is_some() || acc.owns_data(variable.r#type()))
                {
                    variables.push(Declared { variable, identity, is_certain: has(DECLARE) });
                }
            }
            if variables.is_empty() {
                continue;
            }
            let device_code = device_code.get_or_insert_with(|| device_code_in(module));
            if op.ancestors().any(|outer| device_code.contains(&outer)) {
                variables.retain(|it| it.is_certain && !acc.owns_data(it.variable.r#type()));
                changes.aimed_on_device.extend(variables.iter().map(|it| it.identity));
            } else {
                changes.on_host.push((op, variables));
            }
        }
        Ok(changes)
    }

    pub fn follow(&self, library: &mut Library<'a>) -> Result<()> {
        self.on_host.iter().try_for_each(|(op, variables)| {
            follow(library, *op, variables).map_err(|error| error.at(op.location()))
        })
    }
}

fn is_during_mapping(op: Op<'_>) -> bool {
    match op.ancestors().filter_map(ComputeOp::of).last() {
        Some(construct) => construct.borrows(),
        None => op.ancestors().any(|it| Kind::of(it) == Some(Kind::Data)),
    }
}

/// The constructs and routines of a module, and the functions that those call.
fn device_code_in(module: Op<'_>) -> FxHashSet<Op<'_>> {
    let is_start = |op: &Op| ComputeOp::of(*op).is_some() || op.attribute(ROUTINE).is_some();
    let mut pending = Vec::from_iter(module.descendants_where(is_start));
    let (mut found, mut symbols) = (FxHashSet::default(), Symbols::default());
    while let Some(owner) = pending.pop() {
        if found.insert(owner) {
            let callee = |call: Op<'_>| call.text("callee").map(String::from);
            let calls = owner.descendants().into_iter();
            pending.extend(calls.filter_map(|call| symbols.lookup(call, &callee(call)?)));
        }
    }
    found
}

fn follow<'a>(library: &mut Library<'a>, op: Op<'a>, variables: &[Declared<'a>]) -> Result<()> {
    let (before, after) = (library.acc.before(op), library.acc.after(op));
    let mut read = |builder: &Builder<'a>| {
        let read = |it: &Declared<'a>| {
            Clause::new(library, builder, &it.variable.into(), Flags::NONE, None)
        };
        variables.iter().map(read).collect::<Result<Vec<_>>>()
    };
    let (old, new) = (read(&before)?, read(&after)?);
    // A kernel may have aimed a pointer elsewhere, so storing the host's old target is a change too.
    let is_store = op.text("callee").is_none() && old.iter().any(|clause| clause.is_pointer);
    let mut has_changed = after.integer(after.integer_type(1), is_store.into())?;
    for (old, new) in old.iter().zip(&new) {
        let differs = differs(&after, &old.range.storage, &new.range.storage, true)?;
        has_changed = after.binary("arith.ori", has_changed, differs)?;
    }
    let builder = after.open_condition(has_changed)?;
    let declared = variables.iter().zip(&new).map(|(it, new)| is_declared(&builder, it, new));
    let declared = declared.collect::<Result<Vec<_>>>()?;
    let (queue, last) = (library::queue(&builder, None)?, Flags::DYNAMIC | Flags::FINALIZE);
    // New memory may overlap any that was freed, so all the old mappings go first.
    for (old, &is_declared) in old.iter().zip(&declared).filter(|(old, _)| !old.is_pointer) {
        let mut is_gone = is_declared;
        for (new, &is_declared) in new.iter().zip(&declared).filter(|(new, _)| !new.is_pointer) {
            let is_kept =
                builder.binary("arith.andi", is_declared, is_same(&builder, old, new)?)?;
            is_gone = builder.select(is_kept, builder.integer(is_kept.r#type(), 0)?, is_gone)?;
        }
        old.range.unmap(&builder.open_condition(is_gone)?, queue, last)?;
    }
    for (new, &is_declared) in new.iter().zip(&declared) {
        let inside = builder.open_condition(is_declared)?;
        // A kernel that is still queued must find the old descriptor.
        inside.call_runtime(Runtime::WaitAll, &[new.range.site, queue])?;
        if !new.is_pointer {
            create_if_absent(&inside, new, queue)?;
        }
        new.detach(&inside, queue, Flags::FINALIZE)?;
        new.attach(&inside, queue)?;
    }
    Ok(())
}

/// An `i1` that says whether a variable has moved, or with `counts_bounds` changed its descriptor.
pub fn differs<'a>(
    builder: &Builder<'a>,
    old: &Storage<'a>,
    new: &Storage<'a>,
    counts_bounds: bool,
) -> Result<Value<'a>> {
    let differs = |old, new| builder.compare(old, Comparison::NotEqual, new);
    let has_moved = differs(number_of(builder, old.base)?, number_of(builder, new.base)?)?;
    let parameters = old.parameters.iter().zip(&new.parameters);
    parameters
        .filter(|(it, _)| counts_bounds && crate::ir::is_integer(it.r#type()))
        .try_fold(has_moved, |any, (&old, &new)| {
            builder.binary("arith.ori", any, differs(old, new)?)
        })
}

/// Gives a variable's data a device copy that lasts until the variable is deallocated.
pub fn create_if_absent<'a>(
    builder: &Builder<'a>,
    clause: &Clause<'a>,
    queue: Value<'a>,
) -> Result<()> {
    let mut range = clause.range.clone();
    range.first = only_if(builder, Some(range.is_absent(builder)?), range.first)?;
    range.map(builder, queue, Flags::DYNAMIC)?;
    clause.range.mark_declared(builder)
}

/// An `i1` that says whether the variable is under `declare`. A global's descriptor is present then.
fn is_declared<'a>(
    builder: &Builder<'a>,
    variable: &Declared<'a>,
    clause: &Clause<'a>,
) -> Result<Value<'a>> {
    let (Identity::Global(_), Some((holder, bytes))) = (variable.identity, clause.holder) else {
        return builder.integer(builder.integer_type(1), 1);
    };
    let bytes = builder.integer(builder.integer_type(64), bytes as i64)?;
    let arguments = [clause.range.site, holder, bytes, library::bits(builder, Flags::NONE)?];
    let device = builder.ask_runtime(Runtime::DeviceAddress, &arguments)?;
    builder.compare(number_of(builder, device)?, Comparison::NotEqual, number_of(builder, holder)?)
}

/// An `i1` that says whether two clauses name the same bytes.
fn is_same<'a>(builder: &Builder<'a>, old: &Clause<'a>, new: &Clause<'a>) -> Result<Value<'a>> {
    let ([old, old_bytes], [new, new_bytes]) = (old.range.span(builder)?, new.range.span(builder)?);
    let start =
        builder.compare(number_of(builder, old)?, Comparison::Equal, number_of(builder, new)?)?;
    builder.binary("arith.andi", start, builder.compare(old_bytes, Comparison::Equal, new_bytes)?)
}
