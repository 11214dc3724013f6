//! Frees the floating-point updates of a reduction's copy from the order of the iterations.

use super::partials::Partial;
use crate::{
    Acc, Meaning, Op, Recipe, RecipeKind,
    ReductionOperator::{self, Add, Max, Min, Mul},
    TypeCategory, Value,
    analysis::{Access, Action, Analysis, RegionAccesses, Root},
    dialect::{LoopMode, LoopOp, PrivateClause, RecipeRegion, Spelled},
    ffi::{Block, Trait, Use, ValueExt, attribute, op_interface},
};
use melior::ir::{TypeLike, ValueLike, attribute::FloatAttribute};
use rustc_hash::{FxHashMap, FxHashSet};

/// The names of floating-point sums and products, in any dialect that has `fastmath` flags.
const SUMS_AND_PRODUCTS: [&str; 4] = ["addf", "subf", "mulf", "fma"];

/// Lets plain sums and products be reassociated, and returns the updates that need more than that.
pub fn allow<'a>(analysis: &mut Analysis<'a>, region: &RegionAccesses<'a>) -> Vec<Partial<'a>> {
    let acc = analysis.acc();
    let mut recipe_of = |clause: PrivateClause<'a>| analysis.recipe_of(clause);
    let reduction_of = |access: &Access<'a>| {
        let Root::Local(op) = access.root() else { return None };
        PrivateClause::of(op).filter(|it| it.kind() == RecipeKind::Reduction).map(|_| op)
    };
    let mut partials = Vec::new();
    for (clause, accesses) in grouped(&region.accesses, reduction_of) {
        let clause = PrivateClause::of(clause).expect("it was selected as one");
        let Some(operator @ (Add | Mul | Max | Min)) = recipe_of(clause).and_then(operator_of)
        else {
            continue;
        };
        let free_loop_of = |access: &Access<'a>| {
            let r#loop = access.op.ancestors().find_map(LoopOp::of)?;
            (access.clause.is_none() && r#loop.mode() != LoopMode::Sequential)
                .then_some(r#loop.op())
        };
        let mut found = Vec::new();
        for (r#loop, accesses) in grouped(accesses.iter().copied(), free_loop_of) {
            let updates = Updates::new(acc, r#loop, &accesses);
            if matches!(operator, Max | Min) || !updates.set_reassociable() {
                found.extend(updates.partial(clause.private(), operator));
            }
        }
        // The copy of an extremum must never be a NaN.
        let freed = found.iter().flat_map(|partial| &partial.uses).map(|r#use| r#use.user);
        let freed = FxHashSet::from_iter(freed);
        let is_other_store = |access: &&Access<'a>| {
            access.action() != Action::Read
                && access.clause.is_none()
                && !freed.contains(&access.op)
        };
        let mut clauses = accesses.iter().filter_map(|access| access.clause).chain([clause]);
        if matches!(operator, Add | Mul)
            || !accesses.iter().any(is_other_store)
                && clauses.all(|clause| recipe_of(clause).is_some_and(starts_as_number))
        {
            partials.extend(found);
        }
    }
    partials
}

/// Groups accesses by a key, in the order in which the keys first come up.
fn grouped<'r, 'a>(
    accesses: impl IntoIterator<Item = &'r Access<'a>>,
    key_of: impl Fn(&Access<'a>) -> Option<Op<'a>>,
) -> Vec<(Op<'a>, Vec<&'r Access<'a>>)> {
    let (mut groups, mut numbers) = (Vec::<(Op, Vec<_>)>::new(), FxHashMap::default());
    for (key, access) in accesses.into_iter().filter_map(|access| Some((key_of(access)?, access))) {
        let number = *numbers.entry(key).or_insert(groups.len());
        if number == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[number].1.push(access);
    }
    groups
}

fn operator_of(recipe: Recipe<'_>) -> Option<ReductionOperator> {
    ReductionOperator::from_attribute(recipe.operator()?)
}

/// Whether the recipe is for an extremum, and starts each copy from constants that are not NaN.
fn starts_as_number(recipe: Recipe<'_>) -> bool {
    let is_number = |op: Op| {
        let constant = op.attribute("value").and_then(|it| FloatAttribute::try_from(it).ok());
        constant.is_some_and(|constant| !constant.value().is_nan())
    };
    let init = recipe.region(RecipeRegion::Init).blocks().flat_map(Block::ops);
    let init = init.flat_map(|op| op.descendants().into_iter().chain([op]));
    let mut floats = init.filter(|op| op.results().any(|result| result.r#type().is_float()));
    matches!(operator_of(recipe), Some(Max | Min))
        && floats.next().is_some_and(is_number)
        && floats.all(is_number)
}

/// What one loop's own code does to a reduction's copy.
struct Updates<'r, 'a> {
    acc: Acc<'a>,
    r#loop: Op<'a>,
    accesses: &'r [&'r Access<'a>],
    loads: Vec<Op<'a>>,
    stores: FxHashSet<Op<'a>>,
}

impl<'r, 'a> Updates<'r, 'a> {
    fn new(acc: Acc<'a>, r#loop: Op<'a>, accesses: &'r [&'r Access<'a>]) -> Self {
        let doing =
            |action| accesses.iter().filter(move |it| it.action() == action).map(|it| it.op);
        let (loads, stores) = (doing(Action::Read).collect(), doing(Action::Write).collect());
        Self { acc, r#loop, accesses, loads, stores }
    }

    /// Flags the operations of each update like `s = s + x + y`. Returns whether that is all that
    /// the loop does, in each iteration.
    fn set_reassociable(&self) -> bool {
        let body = self.r#loop.region(0).entry();
        let mut is_all = true;
        for &load in &self.loads {
            let chain = self.chain_from(load);
            chain.iter().flatten().for_each(|&op| set_reassociable(self.acc, op));
            is_all &= chain.is_some() && load.block() == body;
        }
        is_all
    }

    /// The sums and products between a load and a store, if nothing else uses a value on the way.
    fn chain_from(&self, load: Op<'a>) -> Option<FxHashSet<Op<'a>>> {
        let (mut last, mut chain) = (load, FxHashSet::default());
        loop {
            let [Use { user, index }] = last.result(0)?.uses()[..] else { return None };
            if self.stores.contains(&user) {
                return (index == 0 && self.acc.is_load(load)).then_some(chain);
            }
            flags_of_sum_or_product(self.acc, user).filter(|_| chain.insert(user))?;
            last = user;
        }
    }

    /// Gives each iteration a part of its own, if the copy is one float whose loads decide nothing
    /// but what is stored in it. Only an independent loop promises that its updates commute: any
    /// other may compute `s = 2 * s + x`, which needs all of `s`.
    fn partial(&self, copy: Value<'a>, operator: ReductionOperator) -> Option<Partial<'a>> {
        let r#type = self.loads.first()?.result(0)?.r#type();
        let operand_of = |access: &&Access<'a>| {
            let index = match access.op {
                op if self.acc.is_load(op) => 0,
                op if self.acc.is_store(op) && op.operand(0)?.r#type() == r#type => 1,
                _ => return None,
            };
            let address = access.op.operand(index).filter(|it| it.r#type() == copy.r#type())?;
            let is_whole =
                access.op.operand_count() == index + 1 && self.acc.aliases(address).contains(&copy);
            is_whole.then_some(Use { user: access.op, index })
        };
        let uses = self.accesses.iter().map(operand_of).collect::<Option<_>>()?;
        let is_fit = r#type.is_float()
            && LoopOp::of(self.r#loop)?.mode() == LoopMode::Independent
            && self.acc.category(copy).ok() == Some(TypeCategory::SCALAR)
            && !self.r#loop.defines_inside(copy)
            && self.stores_reached()? == self.stores;
        is_fit.then_some(Partial { r#loop: self.r#loop, copy, r#type, operator, uses })
    }

    /// The stores to the copy that depend on a load of it. Returns none if any other effect depends
    /// on such a load.
    fn stores_reached(&self) -> Option<FxHashSet<Op<'a>>> {
        let (mut pending, mut seen) = (self.loads.clone(), FxHashSet::default());
        while let Some(op) = pending.pop() {
            let is_branch = self.acc.is_branch(op);
            if !seen.insert(op) || self.stores.contains(&op) {
                continue;
            }
            // What ends a branch gives that its results.
            let is_exit = op.has_trait(Trait::Terminator);
            if is_exit && !op.parent().is_some_and(|parent| self.acc.is_branch(parent))
                || !is_exit && !is_branch && !op_interface::only_reads(op)
            {
                return None;
            }
            pending.extend(op.parent().filter(|_| is_exit).into_iter().chain(op.children()));
            pending.extend(op.results().flat_map(ValueExt::uses).map(|r#use| r#use.user));
        }
        Some(&seen & &self.stores)
    }
}

/// The name of the attribute that holds the flags of `op`, if that is a sum or product of floats.
fn flags_of_sum_or_product<'a>(acc: Acc<'a>, op: Op<'a>) -> Option<&'static str> {
    match op.name().split_once('.')? {
        ("llvm", "fadd" | "fsub" | "fmul" | "intr.fmuladd") => Some("fastmathFlags"),
        ("complex", "add" | "sub") => Some("fastmath"),
        (_, name) if SUMS_AND_PRODUCTS.contains(&name) => Some("fastmath"),
        _ => matches!(acc.meaning(op), Ok(Some(Meaning::Operator(Add) | Meaning::Difference)))
            .then_some("fastmath"),
    }
}

fn set_reassociable<'a>(acc: Acc<'a>, op: Op<'a>) {
    let Some(name) = flags_of_sum_or_product(acc, op) else { return };
    if let Some(flags) = op.attribute(name).and_then(attribute::with_reassociation) {
        op.set_attribute(name, flags);
    }
}
