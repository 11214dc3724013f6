//! Writes out the clauses that a construct implies for the variables that no clause names.
//!
//! A scalar is `firstprivate`, except in `kernels` and as a loop's reduction, where it is `copy`. An
//! aggregate is `copy`, or `present` under `default(present)`. `pointers` says what an `!llvm.ptr`
//! gets if the size of its variable is unknown.

mod pointers;
mod slices;

use crate::{
    Acc, Error, Op, RecipeKind, Result, TypeCategory, Value, Variable,
    dialect::{
        AtomicOp, Change, ComputeOp, DataEntry, DefaultClause, DirectiveOp, Group, Kind, LoopMode,
        LoopOp, Mapping, PrivateClause, is_compute,
        marks::{DECLARE, MAY_BE_DECLARED},
    },
    directive::DataClause,
    ffi::{
        Block, Region, ValueExt, attribute,
        op_interface::{self, EffectKind},
        types::MemRef,
    },
    ir::symbols::Symbols,
    model::{Identity, ViewRoots, addressed_global},
    recipe::rebind_all,
};
use melior::ir::{TypeLike, ValueLike};
use pointers::Pointers;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// Adds the implicit clauses of every construct. `ops` are the module's `acc` operations, in order.
/// Without `with_data_clauses`, only `firstprivate` clauses are added.
pub fn add_clauses<'a>(
    acc: Acc<'a>,
    module: Op<'a>,
    ops: &[Op<'a>],
    with_data_clauses: bool,
) -> Result<()> {
    let mut scopes = Scopes {
        acc,
        with_data_clauses,
        symbols: Symbols::default(),
        aliases: ViewRoots::of_aliases(acc),
        parts: ViewRoots::of_parts(acc),
        named: FxHashMap::default(),
    };
    for directive in ops.iter().filter_map(|&op| DirectiveOp::of(op)) {
        match directive.kind {
            // A `declare` directive lasts for the rest of its function.
            Kind::DeclareEnter => {
                directive.op.parent().into_iter().for_each(|scope| scopes.record(scope, directive))
            }
            Kind::Loop | Kind::HostData => {}
            kind if kind.has_region() => scopes.record(directive.op, directive),
            _ => {}
        }
    }
    let mut has_added = false;
    for construct in ops.iter().filter_map(|&op| ComputeOp::of(op)) {
        has_added |=
            scopes.complete(construct).map_err(|error| error.at(construct.op().location()))?;
    }
    if has_added { rebind_all(acc, module) } else { Ok(()) }
}

enum Implied {
    Firstprivate,
    Data(DataClause),
}

/// How a region uses one variable, through any view of it or of a part.
#[derive(Default)]
struct Usage {
    /// Whether the region uses the variable other than by privatizing it or reducing into it.
    is_used: bool,
    is_reduced: bool,
    /// Whether a reduction gives the region's result, and not one iteration's temporary.
    is_result: bool,
}

#[derive(Default)]
struct Survey<'a> {
    /// The variables from outside, each with one of its views and that view's distance from the
    /// definition. The nearest view is kept, since the others can be taken again from its copy.
    variables: Vec<(Identity<'a>, Value<'a>, usize)>,
    usages: FxHashMap<Identity<'a>, Usage>,
    has_construct: bool,
}

struct Scopes<'a> {
    acc: Acc<'a>,
    with_data_clauses: bool,
    symbols: Symbols<'a>,
    aliases: ViewRoots<'a>,
    parts: ViewRoots<'a>,
    /// The variables that clauses name for the code in each operation.
    named: FxHashMap<Op<'a>, FxHashSet<Identity<'a>>>,
}

impl<'a> Scopes<'a> {
    fn record(&mut self, scope: Op<'a>, directive: DirectiveOp<'a>) {
        for entry in directive.entries() {
            let named = self.named.entry(scope).or_default();
            named.insert(self.aliases.identity(entry.result()));
            named.extend(&self.acc.variables_in(&mut self.aliases, entry.variable())[1..]);
        }
    }

    /// Adds the implicit clauses of one construct, and returns whether there were any.
    fn complete(&mut self, construct: ComputeOp<'a>) -> Result<bool> {
        let (acc, op) = (self.acc, construct.op());
        let scopes: Vec<Op> = iter::once(op).chain(op.ancestors()).collect();
        let default = scopes.iter().find_map(|&op| DirectiveOp::of(op)?.default_clause());
        let needs_all = self.with_data_clauses || default == Some(DefaultClause::None);
        if construct.kind() == Kind::Kernels && !needs_all {
            return Ok(false);
        }
        let survey = self.survey(op);
        let (mut privates, mut data, mut unmeasured) = (Vec::new(), Vec::new(), Vec::new());
        for &(identity, value, _) in &survey.variables {
            let Some(usage) = survey.usages.get(&self.parts.identity(value)) else { continue };
            // A view that only a clause's result leads to needs no category.
            if self.has_clause(&scopes, value) {
                continue;
            }
            let global = self.global(op, identity);
            let is_pointer = value.r#type().is_llvm_pointer_type();
            if is_pointer && is_no_variable(acc, value, global) {
                continue;
            }
            let is_constant = global.is_some_and(|global| global.attribute("constant").is_some());
            if default == Some(DefaultClause::None) && usage.is_used && !is_constant {
                let message =
                    format!("{} needs a clause, because of `default(none)`", acc.describe(value));
                return Err(Error::invalid(message));
            }
            if is_pointer && acc.pointee_of(value)?.is_none() {
                unmeasured.push(value);
                continue;
            }
            match self.implied(construct, value, usage, default)? {
                Some(Implied::Firstprivate) => {
                    self.check_not_declared_elsewhere(op, value, global)?;
                    let variable = Variable::new(self.outside(op, value)?);
                    let mapping = Mapping { is_implicit: true, ..acc.mapping(&variable)? };
                    privates.push(mapping.privatize(&acc.before(op), RecipeKind::Firstprivate)?);
                }
                Some(Implied::Data(clause)) if self.with_data_clauses && !is_constant => {
                    data.push(acc.implicit_clause(construct, clause, self.outside(op, value)?)?);
                }
                _ => {}
            }
        }
        construct.directive().add_private_clauses(&privates);
        let results = Vec::from_iter(data.iter().map(|entry| entry.result()));
        construct.directive().extend(Group::Data, &results);
        let mut has_added = !privates.is_empty() || !data.is_empty();
        if self.with_data_clauses {
            has_added |= self.translate_pointers(construct, &unmeasured, data, default)?;
        }
        if has_added && survey.has_construct {
            rebind_all(acc, op)?;
            (self.aliases, self.parts) = (ViewRoots::of_aliases(acc), ViewRoots::of_parts(acc));
        }
        Ok(has_added)
    }

    fn implied(
        &self,
        construct: ComputeOp<'a>,
        value: Value<'a>,
        usage: &Usage,
        default: Option<DefaultClause>,
    ) -> Result<Option<Implied>> {
        let category = self.acc.category(value)?;
        let is_shared = construct.kind() == Kind::Kernels
            || usage.is_result
            || usage.is_reduced && !usage.is_used;
        Ok(Some(match category {
            _ if category.intersects(TypeCategory::AGGREGATE) => {
                Implied::Data(for_aggregates(default))
            }
            TypeCategory::SCALAR if is_shared => Implied::Data(DataClause::Copy),
            TypeCategory::SCALAR => Implied::Firstprivate,
            _ if is_shared => return Ok(None),
            _ => {
                return Err(Error::unsupported(format!(
                    "{} is uncategorized, so it has no implicit data attribute: name it in a data clause",
                    self.acc.describe(value)
                )));
            }
        }))
    }

    /// Adds the clauses for the `unmeasured` pointers, and for those that the variables of the implicit
    /// `data` clauses and of each `firstprivate` hold. Returns whether there may have been any.
    fn translate_pointers(
        &mut self,
        construct: ComputeOp<'a>,
        unmeasured: &[Value<'a>],
        mut holders: Vec<DataEntry<'a>>,
        default: Option<DefaultClause>,
    ) -> Result<bool> {
        let copies = construct.private_clauses().into_iter().map(PrivateClause::entry);
        holders.extend(copies.filter(|entry| entry.kind == Kind::Firstprivate));
        holders.retain(|entry| entry.variable().r#type().is_llvm_pointer_type());
        if unmeasured.is_empty() && holders.is_empty() {
            return Ok(false);
        }
        let outside = unmeasured.iter().map(|&value| self.outside(construct.op(), value));
        let outside = outside.collect::<Result<Vec<_>>>()?;
        let mut pointers = Pointers::new(self.acc, construct, &mut self.symbols);
        outside.into_iter().try_for_each(|it| pointers.add_clause(it, for_aggregates(default)))?;
        holders.into_iter().try_for_each(|holder| pointers.follow(holder))?;
        pointers.finish();
        Ok(true)
    }

    /// Returns `value` as it can be had ahead of the construct. The address of a global may have
    /// been taken inside the region, and is then taken again.
    fn outside(&self, construct: Op<'a>, value: Value<'a>) -> Result<Value<'a>> {
        match Op::defining(value)
            .filter(|&op| addressed_global(op).is_some() && construct.defines_inside(value))
        {
            Some(address) => {
                Ok(self.acc.before(construct).insert(address.copy())?.result(0).unwrap_or(value))
            }
            None => Ok(value),
        }
    }

    fn survey(&mut self, construct: Op<'a>) -> Survey<'a> {
        let acc = self.acc;
        let mut survey = Survey::default();
        let mut inside: FxHashSet<Block> = construct.regions().flat_map(Region::blocks).collect();
        let mut positions: FxHashMap<Identity, usize> = FxHashMap::default();
        let mut parallel_depth = None;
        construct.walk(|user, depth| {
            inside.extend(user.regions().flat_map(Region::blocks));
            parallel_depth = parallel_depth.filter(|&own| own < depth);
            survey.has_construct |= is_compute(user);
            if let Some(r#loop) = LoopOp::of(user) {
                parallel_depth =
                    parallel_depth.or((r#loop.mode() == LoopMode::Independent).then_some(depth));
                return;
            }
            let kind = PrivateClause::of(user).map(PrivateClause::kind);
            for value in user.operands().filter_map(|value| as_variable(acc, value)) {
                let is_outside = !value.block().is_some_and(|block| inside.contains(&block));
                if is_outside || Op::defining(value).and_then(addressed_global).is_some() {
                    let (root, distance) = self.aliases.find(value);
                    let variable = (Identity::of_root(root), value, distance);
                    let position = *positions.entry(variable.0).or_insert(survey.variables.len());
                    match survey.variables.get_mut(position) {
                        Some(known) if known.2 > distance => *known = variable,
                        Some(_) => {}
                        None => survey.variables.push(variable),
                    }
                }
                // A substring is no variable, so its own uses are not counted.
                let only_views = kind.is_none()
                    && acc.view(user).is_some()
                    && user.results().any(|result| acc.is_variable_type(result.r#type()));
                if kind == Some(RecipeKind::Private) || only_views {
                    continue;
                }
                let usage = survey.usages.entry(self.parts.identity(value)).or_default();
                let is_reduction = kind == Some(RecipeKind::Reduction);
                usage.is_used |= !is_reduction;
                usage.is_reduced |= is_reduction;
                usage.is_result |=
                    (is_reduction || is_reduced_by(user, value)) && parallel_depth.is_none();
            }
        });
        survey
    }

    /// Whether a clause names the variable, or memory that it lies in.
    fn has_clause(&mut self, scopes: &[Op<'a>], variable: Value<'a>) -> bool {
        let is_declared = |op: Op| op.attribute(DECLARE).is_some();
        let is_mapped = |op: Op| DataEntry::of(op).is_some() && PrivateClause::of(op).is_none();
        origins(self.acc, variable).into_iter().any(|origin| {
            let identity = Identity::of_root(origin);
            scopes
                .iter()
                .any(|scope| self.named.get(scope).is_some_and(|named| named.contains(&identity)))
                || Op::defining(origin).is_some_and(|op| is_mapped(op) || is_declared(op))
                || self.global(scopes[0], identity).is_some_and(is_declared)
        })
    }

    fn global(&mut self, user: Op<'a>, identity: Identity<'a>) -> Option<Op<'a>> {
        let Identity::Global(symbol) = identity else { return None };
        self.symbols.lookup(user, &attribute::text(symbol)?)
    }

    fn check_not_declared_elsewhere(
        &mut self,
        construct: Op<'a>,
        value: Value<'a>,
        global: Option<Op<'a>>,
    ) -> Result<()> {
        if global.is_none_or(|global| global.attribute(MAY_BE_DECLARED).is_none()) {
            return Ok(());
        }
        let identity = self.parts.identity(value);
        let mut stored = construct.descendants().into_iter().flat_map(stored_by);
        if stored.any(|target| self.parts.identity(target) == identity) {
            return Err(Error::unsupported(format!(
                "{} is assigned here, and whether another file names it in `declare` is unknown: name it in `present`, `private` or `firstprivate`",
                self.acc.describe(value)
            )));
        }
        Ok(())
    }
}

fn for_aggregates(default: Option<DefaultClause>) -> DataClause {
    if default == Some(DefaultClause::Present) { DataClause::Present } else { DataClause::Copy }
}

/// Whether `pointer` is null or undefined, or is the address of `global` and that is a function.
fn is_no_variable<'a>(acc: Acc<'a>, pointer: Value<'a>, global: Option<Op<'a>>) -> bool {
    match global {
        Some(global) => global.attribute("function_type").is_some(),
        None => Op::defining(pointer).is_some_and(|op| acc.is_placeholder(op)),
    }
}

/// Whether `op` is a structured operation that folds arrays into `scalar`, as `linalg.dot` does.
fn is_reduced_by<'a>(op: Op<'a>, scalar: Value<'a>) -> bool {
    let is_array = |operand: Value| MemRef::of(operand.r#type()).is_some_and(|it| it.rank() > 0);
    op.name().starts_with("linalg.")
        && op.operands().any(is_array)
        && stored_by(op).contains(&scalar)
}

/// The variables that `op` is certain to write.
fn stored_by(op: Op<'_>) -> Vec<Value<'_>> {
    match AtomicOp::of(op) {
        Some(AtomicOp { change: Change::None, .. }) => Vec::new(),
        Some(atomic) => vec![atomic.target],
        None if Kind::of(op).is_some() => Vec::new(),
        None => {
            let effects = op_interface::effects(op).into_iter().flatten();
            effects.filter_map(|(kind, on)| on.filter(|_| kind == EffectKind::Write)).collect()
        }
    }
}

/// Returns `value`, what it is a view of, and so on to any address that this is computed from, such
/// as that of a block of storage which several variables share. The chain ends at a private copy,
/// which is a variable of its own.
fn origins<'a>(acc: Acc<'a>, value: Value<'a>) -> Vec<Value<'a>> {
    let source_of = |op: Op<'a>| {
        let mut variables = op.operands().filter(|operand| acc.is_variable_type(operand.r#type()));
        let only = variables.next().filter(|_| variables.next().is_none());
        acc.view(op).map(|view| view.base).or_else(|| only.filter(|_| op_interface::is_pure(op)))
    };
    let mut seen = FxHashSet::default();
    let next = |value: &Value<'a>| {
        let op = Op::defining(*value).filter(|&op| PrivateClause::of(op).is_none())?;
        source_of(op).filter(|source| seen.insert(source.key()))
    };
    iter::successors(Some(value), next).collect()
}

/// The variable that `value` stands for. A declaration may give a variable in a second form that no
/// clause takes, such as a string's address paired with its length.
fn as_variable<'a>(acc: Acc<'a>, value: Value<'a>) -> Option<Value<'a>> {
    let is_variable = |value: &Value<'a>| acc.is_variable_type(value.r#type());
    Some(value).filter(is_variable).or_else(|| {
        let declaration = Op::defining(value).filter(|op| op.results().len() > 1)?;
        let is_declaration =
            matches!(acc.provenance(declaration), Ok(Some(crate::Provenance::Variable { .. })));
        declaration.results().find(is_variable).filter(|_| is_declaration)
    })
}
