//! Frees the floating-point updates of a reduction's copy from the order of the iterations.

use crate::{
    Acc, Comparison, Op, Recipe, RecipeKind, ReductionOperator, Result, Value,
    analysis::{Action, RegionAccesses, Root, Touch},
    dialect::{LoopMode, LoopOp, PrivateClause, RecipeRegion, Spelled},
    ffi::{Block, ValueExt},
    ir::symbols::Symbols,
};
use melior::ir::{Attribute, TypeLike, ValueLike, attribute::FloatAttribute};
use rustc_hash::{FxHashMap, FxHashSet};

/// In any dialect that has `fastmath` flags.
const SUMS_AND_PRODUCTS: [&str; 6] = ["addf", "subf", "mulf", "fma", "addc", "subc"];

/// One operation between the load of a copy and the store of its next value.
enum Step<'a> {
    Arithmetic(Op<'a>),
    Extremum(Extremum<'a>),
}

/// The larger or the smaller of the result so far and a new value.
pub struct Extremum<'a> {
    /// What computes it, last first. The two values are the last one's last operands.
    ops: Vec<Op<'a>>,
    is_new_first: bool,
    is_max: bool,
}

/// Lets sums and products be reassociated, and returns the extrema that must be rewritten for that.
pub fn allow<'a>(
    acc: Acc<'a>,
    symbols: &mut Symbols<'a>,
    region: &RegionAccesses<'a>,
) -> Vec<Extremum<'a>> {
    let mut copies: FxHashMap<Op, Vec<&Touch>> = FxHashMap::default();
    for touch in &region.touches {
        if let Root::Local(op) = touch.root()
            && PrivateClause::of(op).is_some_and(|clause| clause.kind() == RecipeKind::Reduction)
        {
            copies.entry(op).or_default().push(touch);
        }
    }
    let mut extrema = Vec::new();
    for (clause, touches) in copies {
        let doing = |action| touches.iter().filter(move |touch| touch.action() == action);
        let stores = FxHashSet::from_iter(doing(Action::Write).map(|touch| touch.op));
        let (mut found, mut other_stores) = (Vec::new(), stores.clone());
        for load in doing(Action::Read).map(|touch| touch.op).filter(|&op| is_in_any_order(op)) {
            let Some((steps, store)) = update_from(load, &stores) else { continue };
            if steps.iter().all(|step| matches!(step, Step::Extremum(_))) {
                other_stores.remove(&store);
            }
            for step in steps {
                match step {
                    Step::Arithmetic(op) => set_reassociable(acc, op),
                    Step::Extremum(extremum) => found.push(extremum),
                }
            }
        }
        // Only then is the copy never a NaN.
        let inner = doing(Action::Reduce).filter_map(|touch| touch.clause);
        if !found.is_empty()
            && other_stores.is_empty()
            && doing(Action::Atomic).next().is_none()
            && inner.chain(PrivateClause::of(clause)).all(|it| is_extremum_of_numbers(symbols, it))
        {
            extrema.extend(found);
        }
    }
    let mut seen = FxHashSet::default();
    extrema.retain(|extremum| seen.insert(extremum.ops[0]));
    extrema
}

/// Whether its recipe is for `max` or `min`, and starts from a constant that is no NaN.
fn is_extremum_of_numbers<'a>(symbols: &mut Symbols<'a>, clause: PrivateClause<'a>) -> bool {
    let recipe = clause.recipe_name().and_then(|name| symbols.lookup(clause.op(), &name));
    let Some(recipe) = recipe.and_then(Recipe::of) else { return false };
    let is_number = |op: Op| {
        let constant = op.attribute("value").and_then(|it| FloatAttribute::try_from(it).ok());
        constant.is_some_and(|constant| !constant.value().is_nan())
    };
    let init = recipe.region(RecipeRegion::Init).blocks().flat_map(Block::ops);
    let init = init.flat_map(|op| op.descendants().into_iter().chain([op]));
    let mut floats = init.filter(|op| op.results().any(|result| result.r#type().is_float()));
    let operator = recipe.operator().and_then(ReductionOperator::from_attribute);
    matches!(operator, Some(ReductionOperator::Max | ReductionOperator::Min))
        && floats.next().is_some_and(is_number)
        && floats.all(is_number)
}

fn is_in_any_order(op: Op<'_>) -> bool {
    op.ancestors().find_map(LoopOp::of).is_some_and(|r#loop| r#loop.mode() != LoopMode::Sequential)
}

/// The way from a load to one of `stores`, if nothing else uses a value along it.
fn update_from<'a>(load: Op<'a>, stores: &FxHashSet<Op<'a>>) -> Option<(Vec<Step<'a>>, Op<'a>)> {
    let mut value = load.result(0).filter(|_| load.name().ends_with(".load"))?;
    let mut steps = Vec::new();
    loop {
        let users = Vec::from_iter(value.uses().into_iter().map(|r#use| r#use.user));
        let (last, step) = match users[..] {
            [user] if stores.contains(&user) && user.operand(0) == Some(value) => {
                return Some((steps, user));
            }
            [user] if flags_of_sum_or_product(user).is_some() => (user, Step::Arithmetic(user)),
            _ => Extremum::of(value, &users).map(|step| (step.ops[0], Step::Extremum(step)))?,
        };
        steps.push(step);
        value = last.result(0).filter(|&next| next != value && last.block() == load.block())?;
    }
}

/// The name of that attribute.
fn flags_of_sum_or_product(op: Op<'_>) -> Option<&'static str> {
    match op.name().split_once('.')? {
        ("llvm", "fadd" | "fsub" | "fmul" | "intr.fmuladd") => Some("fastmathFlags"),
        ("complex", "add" | "sub") => Some("fastmath"),
        (_, name) => SUMS_AND_PRODUCTS.contains(&name).then_some("fastmath"),
    }
}

fn set_reassociable<'a>(acc: Acc<'a>, op: Op<'a>) {
    let Some(name) = flags_of_sum_or_product(op) else { return };
    // The C API can only print and parse these flags.
    let flags = op.attribute(name).map(|flags| flags.to_string()).unwrap_or_default();
    if let Some((kind, rest)) = flags.split_once('<') {
        let flags = Attribute::parse(acc.context(), &format!("{kind}<reassoc,{rest}"));
        flags.inspect(|&flags| op.set_attribute(name, flags));
    }
}

impl<'a> Extremum<'a> {
    /// `users` are all those of `so_far`.
    fn of(so_far: Value<'a>, users: &[Op<'a>]) -> Option<Self> {
        let named = |name: &str| users.iter().copied().find(|user| user.name() == name);
        let (ops, is_max) = match users.len() {
            _ if !so_far.r#type().is_float() => return None,
            1 => (
                vec![named("arith.maxnumf").or(named("arith.minnumf"))?],
                named("arith.maxnumf").is_some(),
            ),
            2 => {
                let (select, compare) = (named("arith.select")?, named("arith.cmpf")?);
                (vec![select, compare], selects_larger(select, compare)?)
            }
            _ => return None,
        };
        Some(Self { is_new_first: ops[0].operands().last() == Some(so_far), ops, is_max })
    }

    /// LLVM vectorizes an extremum at full speed only if it meets no NaN. A NaN loses to a number in
    /// a reduction, so an infinity that loses too takes its place.
    pub fn rewrite(self, acc: Acc<'a>) -> Result<()> {
        let (last, builder) = (self.ops[0], acc.before(self.ops[0]));
        let mut values = Vec::from_iter(last.operands().skip(last.operand_count() - 2));
        let new = values.remove(if self.is_new_first { 0 } else { 1 });
        let (name, wins, loser) = match self.is_max {
            true => ("arith.maxnumf", Comparison::Greater, f64::NEG_INFINITY),
            false => ("arith.minnumf", Comparison::Less, f64::INFINITY),
        };
        let loser = builder.float(new.r#type(), loser)?;
        let number = builder.select(builder.compare(new, wins, loser)?, new, loser)?;
        let result = builder
            .op(name)
            .operands(&[values[0], number])
            .own_attribute("fastmath", "#arith.fastmath<nnan,nsz>")
            .value(new.r#type())?;
        last.results().for_each(|old| old.replace_with(result));
        self.ops.into_iter().for_each(Op::erase);
        Ok(())
    }
}

/// Returns none unless `select` chooses between the values that `compare` orders for it alone.
fn selects_larger<'a>(select: Op<'a>, compare: Op<'a>) -> Option<bool> {
    let is_greater = match compare.number("predicate")? {
        2 | 3 | 9 | 10 => true,
        4 | 5 | 11 | 12 => false,
        _ => return None,
    };
    let (condition, [left, right]) = (compare.result(0)?, [0, 1].map(|at| compare.operand(at)));
    let chosen = [1, 2].map(|at| select.operand(at));
    let is_extremum = select.operand(0) == Some(condition)
        && condition.uses().len() == 1
        && (chosen == [left, right] || chosen == [right, left]);
    is_extremum.then_some(is_greater == (chosen[0] == left))
}
