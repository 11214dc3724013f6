//! Chooses the private copies and local variables that the `check` device must follow.
//!
//! Following one keeps it out of registers, so most are cleared here: those that no inner loop's
//! iterations share, and scalars that are always written before they are read. Clearing one too many
//! can only hide a mistake.

use super::{
    super::{clauses::name_of, library},
    marks::{bits, top_of, union},
    names::named,
};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, TypeCategory, Value, Variable,
    abi::{Runtime, check},
    analysis::{Access, Action, Analysis, RegionAccesses, Root},
    dialect::{LoopMode, LoopOp, PrivateClause, RecipeRegion},
    ffi::{Block, op_interface},
    ir::exits_of,
    recipe::variable_of,
};
use melior::ir::{Location, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{borrow::Cow, iter};

pub struct Private<'a> {
    variable: Variable<'a>,
    flags: u32,
    location: Location<'a>,
    /// The directive in whose body a private copy lives, or the loop that shares a local variable.
    scope: Op<'a>,
    is_in_body: bool,
}

/// Finds those of `owner`, a construct or a routine. `loops` has the flags of its independent loops,
/// and `callees` the names of the routines that have loops.
pub fn find<'a>(
    analysis: &mut Analysis<'a>,
    owner: Op<'a>,
    region: &RegionAccesses<'a>,
    loops: &FxHashMap<Op<'a>, u32>,
    callees: &FxHashSet<Cow<'a, str>>,
) -> Result<Vec<Private<'a>>> {
    let (mut numbers, mut variables) = (FxHashMap::default(), Vec::new());
    for access in region.accesses.iter().filter(|it| region.origin(it.root()).is_some()) {
        let Root::Local(origin) = access.root() else { continue };
        let number = *numbers.entry(origin).or_insert(variables.len());
        if number == variables.len() {
            variables.push((origin, Vec::new()));
        }
        variables[number].1.push(access);
    }
    let (mut survey, mut found) = (Survey { analysis, owner, loops, callees }, Vec::new());
    for (origin, accesses) in variables {
        match PrivateClause::of(origin) {
            Some(clause) => found.extend(survey.private_copy(clause, &accesses)?),
            None => found.extend(survey.local_variable(origin, &accesses)?),
        }
    }
    Ok(found)
}

struct Survey<'r, 'a> {
    analysis: &'r mut Analysis<'a>,
    owner: Op<'a>,
    loops: &'r FxHashMap<Op<'a>, u32>,
    callees: &'r FxHashSet<Cow<'a, str>>,
}

impl<'a> Survey<'_, 'a> {
    fn private_copy(
        &mut self,
        clause: PrivateClause<'a>,
        accesses: &[&Access<'a>],
    ) -> Result<Option<Private<'a>>> {
        let has_clause = |op: &Op<'a>| op.operands().any(|it| it == clause.private());
        let is_directive = |op: &Op<'a>| LoopOp::of(*op).is_some() || *op == self.owner;
        let Some(scope) = accesses[0].op.ancestors().filter(is_directive).find(has_clause) else {
            return Ok(None);
        };
        let is_scalar = self.analysis.acc().category(clause.original())? == TypeCategory::SCALAR;
        let is_shared = !self.sharing_loops(accesses, is_scalar, |it| it != scope).is_empty()
            || accesses
                .iter()
                .any(|it| it.op.text("callee").is_some_and(|it| self.callees.contains(&it)));
        // One thread runs a sequential loop, and keeps its copy from one iteration to the next.
        let is_undefined = clause.kind() == RecipeKind::Private
            && !clause.is_implicit()
            && LoopOp::of(scope).is_none_or(|it| it.mode() == LoopMode::Independent)
            && !self.is_initialized(clause)
            && exposed_reads(accesses, is_scalar, &|op| op != scope).iter().any(|it| it.1);
        let flags = union([
            (is_undefined, check::UNDEFINED),
            (is_scalar, check::SCALAR),
            (clause.is_implicit() && clause.kind() == RecipeKind::Firstprivate, check::IMPLIED),
        ]);
        let variable = Variable { value: clause.private(), ..variable_of(clause.entry()) };
        let private =
            Private { variable, flags, location: scope.location(), scope, is_in_body: true };
        Ok((is_shared || is_undefined).then_some(private))
    }

    fn local_variable(&self, origin: Op<'a>, accesses: &[&Access<'a>]) -> Result<Vec<Private<'a>>> {
        let (acc, around) = (self.analysis.acc(), FxHashSet::from_iter(origin.ancestors()));
        let Some(root) = origin.result(0).filter(|it| acc.is_variable_type(it.r#type())) else {
            return Ok(Vec::new());
        };
        let is_scalar = acc.category(root)? == TypeCategory::SCALAR;
        let mut found = Vec::new();
        for (scope, write) in self.sharing_loops(accesses, is_scalar, |op| !around.contains(&op)) {
            let value = write.value.and_then(|it| whole_outside(acc, it, scope)).unwrap_or(root);
            let (variable, flags) = (Variable::new(value), union([(is_scalar, check::SCALAR)]));
            found.push(Private {
                variable,
                flags,
                location: scope.location(),
                scope,
                is_in_body: false,
            });
        }
        Ok(found)
    }

    /// The outermost independent loops whose iterations may race for a variable, each with one of
    /// its writes. Only the operations that are `within` the variable's life count.
    fn sharing_loops<'s>(
        &self,
        accesses: &[&'s Access<'a>],
        is_scalar: bool,
        within: impl Fn(Op<'a>) -> bool,
    ) -> Vec<(Op<'a>, &'s Access<'a>)> {
        let reads = exposed_reads(accesses, is_scalar, &within);
        let read_in = FxHashSet::from_iter(reads.into_iter().flat_map(|(around, _)| around));
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        for &write in accesses.iter().filter(|it| it.action() == Action::Write) {
            let around = write.op.ancestors().take_while(|&op| within(op));
            let sharing = around.filter(|op| self.loops.contains_key(op));
            let outermost = sharing.filter(|op| !is_scalar || read_in.contains(op)).last();
            found.extend(outermost.filter(|&op| seen.insert(op)).map(|op| (op, write)));
        }
        found
    }

    /// Whether the clause's recipe may give the copy a value, as it does a record's default values.
    fn is_initialized(&mut self, clause: PrivateClause<'a>) -> bool {
        let acc = self.analysis.acc();
        let init =
            self.analysis.recipe_of(clause).and_then(|it| it.region(RecipeRegion::Init).entry());
        let Some(region) = init.and_then(Block::region) else { return true };
        let ops = region.blocks().flat_map(Block::ops);
        let may_write = |op: Op<'a>| match op_interface::effects(op) {
            _ if op.regions().len() > 0 || acc.can_repeat(op) || acc.is_control(op) => false,
            // The address of new data goes into a descriptor.
            _ if acc.is_store(op) => {
                op.operand(0).is_none_or(|it| !acc.is_variable_type(it.r#type()))
            }
            Some(effects) => effects.iter().any(|it| it.0 == op_interface::EffectKind::Write),
            None => true,
        };
        ops.flat_map(|op| iter::once(op).chain(op.descendants())).any(may_write)
    }
}

/// For each read of a variable, the operations around it that may start with no write of all the
/// variable before that read, and whether all that are `within` the variable's life are such.
fn exposed_reads<'a>(
    accesses: &[&Access<'a>],
    is_scalar: bool,
    within: &impl Fn(Op<'a>) -> bool,
) -> Vec<(Vec<Op<'a>>, bool)> {
    let (mut written_in, mut reads) = (FxHashSet::default(), Vec::new());
    for access in accesses {
        if access.action() == Action::Write {
            written_in.extend(access.op.block().filter(|_| is_scalar));
            continue;
        }
        let follows_write = |op: &Op<'a>| {
            let entry = op.block().and_then(Block::region).and_then(|region| region.entry());
            op.block().into_iter().chain(entry).any(|block| written_in.contains(&block))
        };
        let (mut around, mut inner) = (Vec::new(), access.op);
        while !follows_write(&inner)
            && let Some(outer) = inner.parent().filter(|&op| within(op))
        {
            around.push(outer);
            inner = outer;
        }
        reads.push((around, !follows_write(&inner)));
    }
    reads
}

/// The whole variable that `value` is a part of, as the code ahead of `scope` names it.
fn whole_outside<'a>(acc: Acc<'a>, value: Value<'a>, scope: Op<'a>) -> Option<Value<'a>> {
    let mut chain = iter::once(value).chain(acc.views(value).map(|view| view.base));
    chain.find(|&it| !scope.defines_inside(it) && acc.views(it).all(|view| view.is_whole))
}

impl<'a> Private<'a> {
    /// A variable whose model cannot tell where it lies is not followed.
    pub fn mark(&self, acc: Acc<'a>) -> Result<()> {
        let start = if self.is_in_body { top_of(acc, self.scope) } else { acc.before(self.scope) };
        let start = start.at(named(acc, &name_of(acc, &self.variable), self.location))?;
        let Ok(Some([address, bytes])) = start.or_undo(|| self.span(&start)) else { return Ok(()) };
        let arguments = [library::null(&start)?, address, bytes, bits(&start, self.flags)?];
        start.call_runtime(Runtime::CheckBeginPrivate, &arguments)?;
        let ends = match self.is_in_body {
            true => exits_of(self.scope.region(0)).into_iter().map(|it| acc.before(it)).collect(),
            false => vec![acc.after(self.scope)],
        };
        ends.iter()
            .try_for_each(|end| end.call_runtime(Runtime::CheckEndPrivate, &[address]).map(drop))
    }

    /// The address and the size of its data. The target of a pointer is not the pointer's own.
    fn span(&self, builder: &Builder<'a>) -> Result<Option<[Value<'a>; 2]>> {
        let (acc, r#type) = (builder.acc(), self.variable.value.r#type());
        let storage = acc.any_mappable(r#type)?.storage(builder, &self.variable)?;
        if storage.holder.is_some() && !acc.owns_data(r#type) {
            return Ok(None);
        }
        let (offset, bytes) = storage.span(builder)?;
        let address = library::offset_unless_null(builder, &storage, storage.base, offset)?;
        Ok(Some([address, library::resize(builder, bytes, 64)?]))
    }
}
