//! Loads ahead of a construct the pointers that its body would load from a variable, their holder.
//!
//! The body then takes the pointer as a value, which a clause can name and a device can translate.
//! Where the clause of a directive has just loaded the same pointer, the body gets that very value.
//!
//! This needs the holder to stay as it is during the construct. A store of a number is taken not to
//! change a pointer. Nor may a callee change, by another way than its arguments, a pointer whose
//! target a clause names.

use super::{super::StageContext, construct_around};
use crate::{
    Acc, DataLayout, Error, Op, RecipeKind, Result, Value,
    analysis::{Access, Action, Analysis, Index},
    dialect::{DataEntry, DirectiveOp, Kind, PrivateClause, is_acc_op, marks::DECLARE},
    ffi::{ValueExt, attribute, llvm},
    ir::{
        pointers::{
            Displacement, Leaf, holds_pointer, leaves_of, offset_at, plain_access, position_of,
        },
        symbols::Symbols,
    },
    lower::allocates_on_stack,
    model::{Identity, addressed_global},
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// A longer way from a variable to a pointer is not followed.
const MOST_LOADS: usize = 8;
/// A load that is further ahead of its directive than this is taken to be out of date.
const MOST_STEPS: usize = 512;

/// Where a pointer is held: a variable, and the offset of each load on the way from there.
type Slot<'a> = (Identity<'a>, Vec<i64>);

/// The load that gives a pointer, or a struct that holds it.
#[derive(Clone, Copy)]
struct Source<'a> {
    load: Op<'a>,
    base: Value<'a>,
    offset: i64,
}

impl<'a> Source<'a> {
    fn of(pointer: Value<'a>, layout: &DataLayout<'a>) -> Option<Self> {
        let (mut load, mut offset) = (Op::defining(pointer)?, 0);
        for _ in 0..MOST_LOADS {
            let Some(whole) = load.operand(0).filter(|_| load.name() == "llvm.extractvalue") else {
                break;
            };
            offset += offset_at(whole.r#type(), &position_of(load), layout)?;
            load = Op::defining(whole)?;
        }
        let address = Displacement::of_chain(plain_access(load)?.0, layout);
        let offset =
            address.constant.checked_add(offset).filter(|_| address.subscripts.is_empty())?;
        Some(Self { load, base: address.base, offset })
    }

    /// This load, and those that give its address in turn.
    fn chain(self, acc: Acc<'a>, layout: &DataLayout<'a>) -> impl Iterator<Item = Self> {
        let next = move |it: &Self| Self::of(on_host(acc, it.base), layout);
        iter::successors(Some(self), next).take(MOST_LOADS)
    }

    fn slot(self, acc: Acc<'a>, layout: &DataLayout<'a>) -> Slot<'a> {
        let chain = Vec::from_iter(self.chain(acc, layout));
        let root = on_host(acc, chain[chain.len() - 1].base);
        (Identity::of_root(root), chain.iter().map(|source| source.offset).collect())
    }

    /// Whether the holder is certain to hold the same pointer at `directive` still.
    fn is_current_at(self, acc: Acc<'a>, directive: Op<'a>) -> bool {
        let keeps_pointers = |op: &Op<'a>| {
            acc.can_repeat(*op)
                || is_acc_op(*op) && op.regions().len() == 0
                || op.name() == "cf.assert"
                || allocates_on_stack(*op)
                || stores_number(*op)
        };
        let earlier = iter::successors(directive.previous(), |op| op.previous());
        earlier.take(MOST_STEPS).take_while(keeps_pointers).any(|op| op == self.load)
    }
}

/// The host's variable that has, when a region starts, what `variable` holds there.
fn on_host<'a>(acc: Acc<'a>, variable: Value<'a>) -> Value<'a> {
    let original = |value: &Value<'a>| {
        let is_same = |it: &DataEntry| {
            !matches!(
                it.kind,
                Kind::Private | Kind::Reduction | Kind::DevicePointer | Kind::UseDevice
            )
        };
        DataEntry::defining(*value).filter(is_same).map(DataEntry::variable)
    };
    let steps = acc.views(variable).count();
    iter::successors(Some(variable), original).take(steps + 1).last().unwrap_or(variable)
}

fn stores_number(op: Op<'_>) -> bool {
    matches!(op.name(), "llvm.store" | "memref.store" | "llvm.atomicrmw")
        && op
            .operand((op.name() == "llvm.atomicrmw").into())
            .is_some_and(|it| !holds_pointer(it.r#type()))
}

/// What the region of one directive may write.
#[derive(Default)]
struct Writes<'a> {
    all: Index<'a>,
    /// Those that may be of a pointer.
    of_pointers: Index<'a>,
    /// Those of the latter that no callee makes.
    direct: Index<'a>,
    reads: FxHashMap<Op<'a>, Vec<Access<'a>>>,
}

impl<'a> Writes<'a> {
    fn of(analysis: &mut Analysis<'a>, directive: Op<'a>) -> Result<Self> {
        let mut writes = Self::default();
        for access in analysis.region(directive, &FxHashSet::default())?.accesses {
            if access.action() == Action::Read {
                writes.reads.entry(access.op).or_default().push(access);
                continue;
            }
            writes.all.insert(&access);
            if access.action() == Action::Write
                && !access.is_of_numbers()
                && !stores_number(access.op)
            {
                writes.of_pointers.insert(&access);
                if access.op.attribute("callee").is_none() {
                    writes.direct.insert(&access);
                }
            }
        }
        Ok(writes)
    }

    fn may_change(&self, load: Op<'a>, writes: &Index<'a>) -> bool {
        self.reads[&load].iter().any(|read| !writes.overlapping(read, |_| true).is_empty())
    }

    fn may_change_named(&self, load: Op<'a>) -> bool {
        let is_given = |read| !self.of_pointers.in_same_variable(read, |_| true).is_empty();
        self.may_change(load, &self.direct) || self.reads[&load].iter().any(is_given)
    }
}

pub fn load_ahead<'a>(stage: &mut StageContext<'_, 'a>, functions: &[Op<'a>]) -> Result<()> {
    let is_wanted = |&op: &Op| {
        Kind::of(op).is_some_and(Kind::is_compute) && construct_around(op).is_none()
            || Kind::of(op) == Some(Kind::Loop) && !PrivateClause::all_on(op).is_empty()
    };
    let loads_pointer = |op: &Op| {
        op.name() == "llvm.load" && plain_access(*op).is_some_and(|it| holds_pointer(it.1.r#type()))
    };
    let mut all = Vec::new();
    for directive in functions.iter().flat_map(|function| function.descendants_where(is_wanted)) {
        if directive.descendants_where(loads_pointer).len() > 0 {
            all.push((directive, Writes::of(stage.analysis(), directive)?));
        }
    }
    let (acc, mut symbols) = (stage.acc, Symbols::default());
    for (directive, writes) in all {
        let layout = DataLayout::at(Some(directive));
        let known = named_slots(acc, directive, &layout);
        let mut loader = Loader { acc, directive, writes, layout, known, symbols: &mut symbols };
        let mut loads = directive.descendants_where(|op| {
            op.name() == "llvm.load" && loader.writes.reads.contains_key(op)
        });
        loads.try_for_each(|load| loader.replace(load))?;
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Known<'a> {
    /// What the slot holds as the region starts, once that has been loaded.
    value: Option<Value<'a>>,
    /// The clause that names its target.
    clause: Option<DataEntry<'a>>,
}

/// The slots from which the clauses around the region of `directive` have loaded their pointers.
fn named_slots<'a>(
    acc: Acc<'a>,
    directive: Op<'a>,
    layout: &DataLayout<'a>,
) -> FxHashMap<Slot<'a>, Known<'a>> {
    let mut known = FxHashMap::default();
    for outer in iter::once(directive).chain(directive.ancestors()).filter_map(DirectiveOp::of) {
        for entry in outer.entries() {
            let mut pointer = on_host(acc, Displacement::of_chain(entry.variable(), layout).base);
            for source in
                Source::of(pointer, layout).into_iter().flat_map(|it| it.chain(acc, layout))
            {
                // No test at run time can make up for a private copy that the body does not use.
                let is_current = outer.op == directive
                    && (source.is_current_at(acc, directive)
                        || PrivateClause::of(entry.op).is_some()
                            && !is_stored_again(source, layout));
                let slot: &mut Known = known.entry(source.slot(acc, layout)).or_default();
                slot.value = slot.value.or(is_current.then_some(pointer));
                slot.clause =
                    slot.clause.filter(|it| PrivateClause::of(it.op).is_some()).or(Some(entry));
                pointer = on_host(acc, source.base);
            }
        }
    }
    known
}

/// Whether code that follows the load in its block, up to the next directive, assigns the holder.
fn is_stored_again<'a>(source: Source<'a>, layout: &DataLayout<'a>) -> bool {
    let later = iter::successors(source.load.next(), |op| op.next());
    let stores =
        later.take_while(|op| op.regions().len() == 0).filter(|op| op.name() == "llvm.store");
    let mut addresses = stores.filter(|&op| !stores_number(op)).filter_map(|op| op.operand(1));
    addresses.any(|address| Displacement::of_chain(address, layout).base == source.base)
}

struct Loader<'r, 'a> {
    acc: Acc<'a>,
    directive: Op<'a>,
    writes: Writes<'a>,
    layout: DataLayout<'a>,
    known: FxHashMap<Slot<'a>, Known<'a>>,
    symbols: &'r mut Symbols<'a>,
}

impl<'a> Loader<'_, 'a> {
    /// Puts the values from ahead of the directive in place of the parts of what `load` gives.
    fn replace(&mut self, load: Op<'a>) -> Result<()> {
        let Some(old) = load.result(0).filter(|it| it.is_used()) else { return Ok(()) };
        let leaves = leaves_of(old.r#type(), &self.layout, holds_pointer);
        let Some((source, leaves)) = Source::of(old, &self.layout).zip(leaves) else {
            return Ok(());
        };
        let (uses, after, mut new) = (old.uses(), self.acc.after(load), old);
        for leaf in leaves {
            let source = Source { offset: source.offset + leaf.offset, ..source };
            if let Some(value) = self.value_ahead(source, &leaf)? {
                new = after.insert_value(new, &leaf.position, value)?;
            }
        }
        uses.into_iter().for_each(|r#use| r#use.set(new));
        Ok(())
    }

    fn value_ahead(&mut self, source: Source<'a>, leaf: &Leaf<'a>) -> Result<Option<Value<'a>>> {
        let (acc, slot) = (self.acc, source.slot(self.acc, &self.layout));
        let Known { value, clause } = self.known.get(&slot).copied().unwrap_or_default();
        let is_pointer = leaf.r#type.is_llvm_pointer_type();
        let is_steady = match clause.filter(|_| is_pointer) {
            Some(_) => !self.writes.may_change_named(source.load),
            None if !self.is_hosts_own(source.base) => false,
            None if is_pointer => !self.writes.may_change(source.load, &self.writes.of_pointers),
            None => {
                self.is_length(source)? && !self.writes.may_change(source.load, &self.writes.all)
            }
        };
        if !is_steady {
            let Some(clause) =
                clause.and_then(|it| PrivateClause::of(it.op)).filter(|_| is_pointer)
            else {
                return Ok(None);
            };
            let message = format!(
                "the region has its own copy of {}, but may change the pointer that leads to it",
                acc.describe(clause.private())
            );
            return Err(Error::unsupported(message).at(source.load.location()));
        }
        if let Some(value) = value.filter(|value| value.r#type() == leaf.r#type) {
            return Ok(Some(value));
        }
        let (builder, mut base) = (acc.before(self.directive), on_host(acc, source.base));
        if Kind::of(self.directive) == Some(Kind::Loop) {
            return Ok(None);
        } else if self.directive.defines_inside(base) {
            let Some(address) = Op::defining(base).filter(|&op| addressed_global(op).is_some())
            else {
                return Ok(None);
            };
            base = builder.insert(address.copy())?.result(0).unwrap_or(base);
        }
        let value =
            builder.at(source.load.location())?.load_at(base, source.offset, leaf.r#type)?;
        self.known.insert(slot, Known { value: Some(value), clause });
        Ok(Some(value))
    }

    /// Whether `base` is a variable that is safe to read, and whose pointers are the host's. Those
    /// of one that a data clause names may have been aimed at other memory on the device.
    fn is_hosts_own(&mut self, base: Value<'a>) -> bool {
        let is_named = |it: Value<'a>| {
            it.uses()
                .iter()
                .filter_map(|it| DataEntry::of(it.user))
                .any(|it| it.kind != Kind::Firstprivate)
        };
        let is_firstprivate =
            PrivateClause::defining(base).is_some_and(|it| it.kind() == RecipeKind::Firstprivate);
        let root = if is_firstprivate { on_host(self.acc, base) } else { base };
        let Some(op) = Op::defining(root).filter(|_| !is_named(root)) else { return false };
        let global = addressed_global(op).and_then(attribute::text);
        match global.and_then(|name| self.symbols.lookup(op, &name)) {
            Some(global) => ["constant", DECLARE].iter().all(|it| global.attribute(it).is_none()),
            None => op.name() == "llvm.alloca",
        }
    }

    /// Whether the number at `source` is the second field of a {pointer, length} struct.
    fn is_length(&self, source: Source<'a>) -> Result<bool> {
        let is_slice = |r#type| {
            llvm::fields(r#type).is_some_and(|it| matches!(it[..], [pointer, length] if pointer.is_llvm_pointer_type() && length.is_integer()))
        };
        let whole = self.acc.pointee_for(&on_host(self.acc, source.base).into())?;
        let leaves = whole
            .and_then(|it| leaves_of(it, &self.layout, |it| holds_pointer(it) && !is_slice(it)));
        let is_own = |leaf: &Leaf<'a>| {
            is_slice(leaf.r#type)
                && offset_at(leaf.r#type, &[1], &self.layout) == Some(source.offset - leaf.offset)
        };
        Ok(leaves.is_some_and(|leaves| leaves.iter().any(is_own)))
    }
}

/// Says of each structured data clause where its pointer was just loaded from, as `varPtrPtr` does.
/// If that holder is on the device too, its copy then leads to the device's data, for callees as well.
pub fn name_holders<'a>(acc: Acc<'a>, function: Op<'a>) -> Result<()> {
    let layout = DataLayout::at(Some(function));
    let is_structured =
        |&op: &Op| Kind::of(op).is_some_and(|it| it.is_compute() || it == Kind::Data);
    for directive in function.descendants_where(is_structured).filter_map(DirectiveOp::of) {
        for entry in directive.entries().filter(|it| it.holder().is_none() && !it.is_implicit()) {
            let maps =
                matches!(entry.kind, Kind::CopyIn | Kind::Create | Kind::Present | Kind::NoCreate);
            let source = Source::of(entry.variable(), &layout).filter(|_| maps);
            let Some(source) = source.filter(|it| it.is_current_at(acc, directive.op)) else {
                continue;
            };
            let is_named = source.base.uses().iter().any(|it| DataEntry::of(it.user).is_some());
            if is_named || !Op::defining(source.base).is_some_and(allocates_on_stack) {
                let holder = acc.before(entry.op).displace(source.base, source.offset)?;
                entry.set_holder(holder);
            }
        }
    }
    Ok(())
}

/// Loads ahead of `construct` a `length` that its body loads from `gap` bytes past the holder of
/// `pointer`. The body keeps its own load, if one of its stores may reach the holder.
pub fn length_ahead<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    [pointer, length]: [Value<'a>; 2],
    gap: i64,
    layout: &DataLayout<'a>,
) -> Result<Option<Value<'a>>> {
    let Some((own, other)) = Source::of(pointer, layout).zip(Source::of(length, layout)) else {
        return Ok(None);
    };
    let past = Source { offset: own.offset + gap, ..own };
    let is_own =
        past.slot(acc, layout) == other.slot(acc, layout) && own.is_current_at(acc, construct);
    is_own
        .then(|| acc.before(construct).load_at(own.base, past.offset, length.r#type()))
        .transpose()
}
