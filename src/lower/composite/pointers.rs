//! Leaves each construct with plain pointers from outside, and no value that is made from one.
//!
//! A struct that holds pointers is taken apart ahead of the region and put together inside it, and
//! an address within a variable is computed there again. Each pointer then has one value, which is
//! the one that a clause names, and whatever the body derives from it follows the clause.

use super::{clauses_around, make_inside, replacers, views::repeat};
use crate::{
    Acc, Builder, DataLayout, Op, Result, Value,
    dialect::{DataEntry, PrivateClause, is_compute},
    ffi::{ValueExt, ValueKey},
    ir::{
        integers::arith_name,
        pointers::{
            Displacement, Leaf, element_pointer, holds_pointer, is_aggregate, leaves_of,
            position_of,
        },
    },
    model::{ViewRoots, addressed_global},
    outline::outside_uses,
};
use melior::ir::{Type, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// A longer chain of operations is not followed, which also ends a cycle in unreachable code.
const MOST_STEPS: usize = 1024;
/// An address that takes more arithmetic as an integer is not recognized.
const DEEPEST_INTEGER: usize = 4;

/// One value for each field of each aggregate, just past the aggregate's definition.
struct Fields<'a> {
    acc: Acc<'a>,
    known: FxHashMap<(ValueKey, Vec<i64>), Value<'a>>,
}

impl<'a> Fields<'a> {
    /// Makes each extraction from an aggregate that holds a pointer use the shared value.
    fn share(acc: Acc<'a>, function: Op<'a>) -> Result<Self> {
        let mut fields = Self { acc, known: FxHashMap::default() };
        for op in function.descendants_where(|op| op.name() == "llvm.extractvalue") {
            let whole = op.operand(0).filter(|whole| holds_pointer(whole.r#type()));
            if let Some((whole, old)) = whole.zip(op.result(0)) {
                old.replace_with(fields.get(whole, position_of(op), old.r#type())?);
                if !old.is_used() {
                    op.erase();
                }
            }
        }
        Ok(fields)
    }

    fn get(
        &mut self,
        mut whole: Value<'a>,
        mut position: Vec<i64>,
        r#type: Type<'a>,
    ) -> Result<Value<'a>> {
        for _ in 0..MOST_STEPS {
            let Some(op) = Op::defining(whole).filter(|_| !position.is_empty()) else { break };
            let (own, operands) = (position_of(op), Vec::from_iter(op.operands()));
            (whole, position) = match (op.name(), &operands[..]) {
                ("llvm.extractvalue", &[outer]) => (outer, [own, position].concat()),
                ("llvm.insertvalue", &[_, part]) if position.starts_with(&own) => {
                    (part, position[own.len()..].to_vec())
                }
                ("llvm.insertvalue", &[rest, _]) if !own.starts_with(&position) => (rest, position),
                _ => break,
            };
        }
        let key = (whole.key(), position);
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let start =
            || Builder::new(self.acc, whole.block().expect("it is used").start(), whole.location());
        let builder = Op::defining(whole).map_or_else(start, |op| self.acc.after(op));
        let value = builder.extract_value(whole, &key.1, r#type)?;
        Ok(*self.known.entry(key).or_insert(value))
    }
}

/// Gives each field of an aggregate that holds pointers one value in all of `function`.
pub fn share_fields<'a>(acc: Acc<'a>, function: Op<'a>) -> Result<()> {
    Fields::share(acc, function).map(drop)
}

/// The caller must rebind the bodies afterwards.
pub fn rebuild_pointers<'a>(acc: Acc<'a>, function: Op<'a>) -> Result<()> {
    let (mut fields, layout) = (Fields::share(acc, function)?, DataLayout::at(Some(function)));
    let leaves = |value: Value<'a>| {
        let r#type = Some(value.r#type()).filter(|&it| is_aggregate(it) && holds_pointer(it))?;
        leaves_of(r#type, &layout, holds_pointer)
    };
    for directive in replacers(function) {
        let derived = is_compute(directive).then(|| Derived::of(directive));
        let mut outcome = Ok(());
        let inputs = |value: Value<'a>| {
            let Some(leaves) = leaves(value) else {
                let is_derived = derived.as_ref()?.contains(value);
                return Some(Op::defining(value).filter(|_| is_derived)?.operands().collect());
            };
            let field = |leaf: Leaf<'a>| fields.get(value, leaf.position, leaf.r#type);
            let found: Result<Vec<_>> = leaves.into_iter().map(field).collect();
            found.map_err(|error| outcome = Err(error)).ok()
        };
        make_inside(acc, directive, inputs, |top, value, inputs| {
            let Some(leaves) = leaves(value) else { return repeat(top, value, inputs) };
            let empty = top.op("llvm.mlir.poison").value(value.r#type())?;
            let mut parts = leaves.iter().zip(inputs);
            parts.try_fold(empty, |whole, (leaf, &part)| {
                top.insert_value(whole, &leaf.position, part)
            })
        })?;
        outcome?;
        if is_compute(directive) {
            use_named_addresses(acc, directive, &layout);
        }
    }
    Ok(())
}

/// Says which values from outside a construct are better computed in it.
struct Derived {
    named: FxHashSet<ValueKey>,
    used: FxHashSet<ValueKey>,
    makes_pointers: bool,
}

impl Derived {
    fn of(construct: Op<'_>) -> Self {
        let used = outside_uses(construct).into_iter().map(|(_, value)| value);
        Self {
            named: clauses_around(construct).map(|entry| entry.variable().key()).collect(),
            used: used.map(ValueExt::key).collect(),
            makes_pointers: construct.descendants_where(|op| op.name() == "llvm.inttoptr").len()
                > 0,
        }
    }

    /// An address within a variable of unknown size stays outside, unless the construct needs that
    /// variable anyway, since it may be the only part that is on the device.
    fn contains<'a>(&self, value: Value<'a>) -> bool {
        if element_pointer(value).is_none() {
            return self.makes_pointers && is_address(value, DEEPEST_INTEGER);
        }
        let bases = iter::successors(Some(value), |&it| element_pointer(it)?.operand(0));
        let is_known = |base: Value<'a>| {
            let is_variable = |op: Op| {
                op.name() == "llvm.alloca"
                    || addressed_global(op).is_some()
                    || DataEntry::of(op).is_some()
            };
            self.named.contains(&base.key())
                || self.used.contains(&base.key())
                || Op::defining(base).is_some_and(is_variable)
        };
        !self.named.contains(&value.key()) && bases.skip(1).take(MOST_STEPS).any(is_known)
    }
}

/// Whether an integer is an address, perhaps with an offset or an alignment applied.
fn is_address(value: Value<'_>, depth: usize) -> bool {
    let Some(op) = Op::defining(value).filter(|_| depth > 0) else { return false };
    match arith_name(op) {
        "llvm.ptrtoint" => true,
        "arith.addi" | "arith.andi" | "arith.ori" => {
            op.operands().any(|it| is_address(it, depth - 1))
        }
        // The difference of two addresses is a plain number.
        "arith.subi" => op.operands().map(|it| is_address(it, depth - 1)).eq([true, false]),
        _ => false,
    }
}

/// Where the body computes again an address that a data clause names, makes it use the clause's.
fn use_named_addresses<'a>(acc: Acc<'a>, construct: Op<'a>, layout: &DataLayout<'a>) {
    let mut roots = ViewRoots::of_aliases(acc);
    let mut key = |address: Value<'a>| {
        let Displacement { base, constant, subscripts } = Displacement::of_chain(address, layout);
        let subscripts =
            Vec::from_iter(subscripts.iter().map(|it| (it.subscript.key(), it.stride)));
        (roots.identity(base), constant, subscripts)
    };
    let clauses = clauses_around(construct).filter(|entry| PrivateClause::of(entry.op).is_none());
    let addresses = clauses.map(DataEntry::variable).filter(|&it| element_pointer(it).is_some());
    let named = FxHashMap::from_iter(addresses.map(|address| (key(address), address)));
    if named.is_empty() {
        return;
    }
    let results = construct.descendants().into_iter().filter_map(|op| op.result(0));
    let computed = Vec::from_iter(results.filter(|&it| element_pointer(it).is_some()));
    for (address, key) in Vec::from_iter(computed.into_iter().map(|it| (it, key(it)))) {
        named.get(&key).inspect(|&&same| address.replace_with(same));
    }
}
