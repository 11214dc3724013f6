//! Implicit data attributes.
//!
//! On shared memory an implicit `copy` or `present` does nothing, which leaves one rule: a scalar
//! that no clause names is `firstprivate` in a parallel or serial construct.

use super::{
    access::{Access, accesses_in, origins, storage_of},
    loop_mode::LoopMode,
};
use crate::{
    Acc, Error, Op, RecipeKind, Result, TypeCategory, Value, Variable,
    dialect::{self, Clause, MAY_BE_DECLARED},
    directive::entry_op,
    ffi::{ValueExt, attribute, op_interface},
    ir::symbols::Symbols,
    outline::outside_uses,
    recipe::{Storage, rebind},
};
use melior::ir::{ValueLike, attribute::BoolAttribute};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn add_firstprivates<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let mut scopes = Scopes { acc, symbols: Symbols::default(), named: FxHashMap::default() };
    let ops: Vec<Op> = module.descendants_where(|&op| dialect::is_ours(op)).collect();
    for &op in &ops {
        match op.name() {
            "acc.parallel"
            | "acc.serial"
            | "acc.kernels"
            | "acc.data"
            | "acc.declare"
            | "acc.kernel_environment" => scopes.record(op, op),
            // A `declare` directive lasts for the rest of its function.
            "acc.declare_enter" => {
                op.parent().into_iter().for_each(|scope| scopes.record(scope, op))
            }
            _ => {}
        }
    }
    let mut constructs =
        ops.into_iter().filter(|op| matches!(op.name(), "acc.parallel" | "acc.serial"));
    constructs.try_for_each(|construct| {
        scopes.complete(construct).map_err(|error| error.at(construct.location()))
    })
}

struct Scopes<'a> {
    acc: Acc<'a>,
    symbols: Symbols<'a>,
    /// The variables that data clauses name for the code in each operation.
    named: FxHashMap<Op<'a>, FxHashSet<Storage<'a>>>,
}

impl<'a> Scopes<'a> {
    fn record(&mut self, scope: Op<'a>, directive: Op<'a>) {
        let entries = directive
            .operands()
            .filter(|&operand| Op::defining(operand).is_some_and(dialect::is_data_entry));
        let variables = entries.map(|entry| Storage::at_end_of(&self.acc.aliases(entry)));
        self.named.entry(scope).or_default().extend(variables);
    }

    fn complete(&mut self, construct: Op<'a>) -> Result<()> {
        let acc = self.acc;
        let builder = acc.before(construct);
        let mut accesses = None;
        let mut privates = Vec::new();
        for (value, storage) in candidates(acc, construct) {
            if self.has_clause(construct, value) {
                continue;
            }
            let category = acc.category(value)?;
            if category.intersects(TypeCategory::AGGREGATE) {
                continue;
            }
            let access = accesses
                .get_or_insert_with(|| accesses_in(acc, construct))
                .get(&storage_of(acc, value));
            if access.is_none_or(|access| is_result_of_reduction(construct, access)) {
                continue;
            }
            if category != TypeCategory::SCALAR {
                let message = format!(
                    "{} is uncategorized, so it has no implicit data attribute: name it in a data clause",
                    acc.describe(value)
                );
                return Err(Error::unsupported(message));
            }
            if access.is_some_and(|access| access.is_stored)
                && self
                    .global(construct, storage)
                    .is_some_and(|global| global.attribute(MAY_BE_DECLARED).is_some())
            {
                let message = format!(
                    "{} is assigned here, and whether another file names it in `declare` is unknown: name it in `present`, `private` or `firstprivate`",
                    acc.describe(value)
                );
                return Err(Error::unsupported(message));
            }
            // The address of a global may have been taken inside the region.
            let outside = match Op::defining(value).filter(|_| construct.defines_inside(value)) {
                Some(address) => builder.insert(address.copy())?.result(0).unwrap_or(value),
                None => value,
            };
            let entry = entry_op(&builder, "acc.firstprivate", &Variable::new(outside), &[])?;
            privates.push(
                entry
                    .attribute("implicit", BoolAttribute::new(acc.context(), true))
                    .value(value.r#type())?,
            );
        }
        if privates.is_empty() {
            return Ok(());
        }
        Clause::add_all(construct, RecipeKind::Firstprivate, &privates);
        rebind(acc, construct)
    }

    /// Whether a clause names the variable, or memory that it lies in.
    fn has_clause(&mut self, construct: Op<'a>, variable: Value<'a>) -> bool {
        let is_declared = |op: Op| op.attribute("acc.declare").is_some();
        let is_mapped = |op: Op| dialect::is_data_entry(op) && !dialect::is_privatizing(op);
        origins(self.acc, variable, false).into_iter().any(|origin| {
            let storage = Storage::at_end_of(&[origin]);
            let mut scopes = std::iter::once(construct).chain(construct.ancestors());
            scopes.any(|scope| self.named.get(&scope).is_some_and(|named| named.contains(&storage)))
                || Op::defining(origin).is_some_and(|op| is_mapped(op) || is_declared(op))
                || self.global(construct, storage).is_some_and(is_declared)
        })
    }

    fn global(&mut self, user: Op<'a>, storage: Storage<'a>) -> Option<Op<'a>> {
        let Storage::Global(symbol) = storage else { return None };
        self.symbols.lookup(user, &attribute::text(symbol)?)
    }
}

/// The variables that the region reaches from outside, globals included. Of several views of one,
/// that nearest to its definition is given, since the others can be taken from its copy.
fn candidates<'a>(acc: Acc<'a>, construct: Op<'a>) -> Vec<(Value<'a>, Storage<'a>)> {
    let takes_address =
        |op: &Op| op.operand_count() == 0 && op_interface::addressed_global(*op).is_some();
    let globals = construct.descendants_where(takes_address).filter_map(|op| op.result(0));
    let mut seen = FxHashSet::default();
    let values = outside_uses(construct).into_iter().map(|(_, value)| value).chain(globals);
    let mut found = Vec::new();
    for value in
        values.filter(|&value| seen.insert(value.key()) && acc.is_variable_type(value.r#type()))
    {
        let aliases = acc.aliases(value);
        found.push((aliases.len(), value, Storage::at_end_of(&aliases)));
    }
    found.sort_by_key(|&(distance, ..)| distance);
    let mut taken = FxHashSet::default();
    found
        .into_iter()
        .filter_map(|(_, value, storage)| taken.insert(storage).then_some((value, storage)))
        .collect()
}

/// Such a scalar is `copy`, or the reduction would be lost. One that is reduced within each
/// iteration of a parallel loop and used there is that iteration's temporary instead.
fn is_result_of_reduction<'a>(construct: Op<'a>, access: &Access<'a>) -> bool {
    let is_parallel = |op: Op| dialect::is_loop(op) && LoopMode::of(op) == LoopMode::Independent;
    let is_outermost = |clause: &Clause<'a>| {
        !clause.op.ancestors().take_while(|&op| op != construct).any(is_parallel)
    };
    access.uses == 0 || access.reductions.iter().any(is_outermost)
}
