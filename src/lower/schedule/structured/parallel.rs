//! Turns `scf.parallel` and `scf.forall` into one `independent` loop over all their dimensions.

use super::{
    Site, exclusive_range,
    folds::{self, Combiner, Fold},
    mixed_list, move_body, new_cell,
    strides::{self, Stride},
};
use crate::{
    Builder, Op, Recipe, Result, Value, constant_integer,
    dialect::{Level, LoopMode, LoopRangeValues},
    ffi::{Block, ValueExt},
    ir::{Copies, is_integer},
    lower::schedule::auto::{add_clause, allow_overflow},
};
use melior::ir::{TypeLike, ValueLike};

/// An `scf.forall` has results only on tensors.
pub fn is_loop(op: Op<'_>) -> bool {
    op.name() == "scf.parallel" || op.name() == "scf.forall" && op.results().len() == 0
}

pub fn can_convert(op: Op<'_>) -> bool {
    let fits_cell = |result: Value| {
        let r#type = result.r#type();
        is_integer(r#type) || r#type.is_float() || r#type.is_complex() || r#type.is_vector()
    };
    is_loop(op)
        && op.results().all(fits_cell)
        && op.region(0).entry().is_some_and(|body| !body.arguments().is_empty())
        && op.operand_group(2).into_iter().all(|it| constant_integer(it).is_none_or(|it| it > 0))
}

pub fn convert<'a>(site: &mut Site<'_, 'a>, op: Op<'a>) -> Result<()> {
    let builder = site.acc.before(op);
    let body = op.region(0).entry().expect("the loop has a body");
    let exit = body.last().expect("the body has a terminator");
    let mut results = Vec::new();
    for (first, region) in op.operand_group(3).into_iter().zip(exit.regions()) {
        let combiner = region.entry().expect("`scf.reduce` has a block for each value");
        results.push(Reduced::new(site, &builder, first, combiner)?);
    }

    let (mut ranges, mut variables) = (ranges_of(&builder, op)?, body.arguments());
    let innermost = best_innermost(op, &variables);
    ranges[innermost..].rotate_left(1);
    variables[innermost..].rotate_left(1);
    let is_free = results.iter().all(|result| result.recipe.is_some());
    let mode = if is_free { LoopMode::Independent } else { LoopMode::Auto };
    let new = site.open_loop(&builder, &ranges, mode)?;
    variables.iter().zip(&new.inductions).for_each(|(old, &new)| old.replace_with(new));
    move_body(op, &new.body, &[]);

    for ((reduced, value), result) in results.iter().zip(exit.operands()).zip(op.results()) {
        let copy = reduced.recipe.filter(|_| is_free);
        let copy = copy.map(|recipe| add_clause(site.acc, new.r#loop, reduced.variable, recipe));
        reduced.add(&new.body, copy.unwrap_or(Ok(reduced.variable))?, value)?;
        result.replace_with(reduced.result(&builder)?);
    }
    if site.has_lanes && is_free && strides::suits_lanes(new.r#loop) {
        new.r#loop.add_level(site.acc.context(), Level::Vector);
    }
    op.erase();
    Ok(())
}

fn ranges_of<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Vec<LoopRangeValues<'a>>> {
    let column = |group, name| mixed_list(builder, op.attribute(name), op.operand_group(group));
    let (starts, ends) = (column(0, "staticLowerBound")?, column(1, "staticUpperBound")?);
    let rows = starts.into_iter().zip(ends).zip(column(2, "staticStep")?);
    Ok(rows.map(|((start, end), step)| exclusive_range([start, end, step])).collect())
}

/// The last of the dimensions along which the most accesses walk through memory.
fn best_innermost<'a>(op: Op<'a>, inductions: &[Value<'a>]) -> usize {
    let votes = |&index: &usize| {
        strides::along(op, inductions[index]).into_iter().filter(|&it| it == Stride::Unit).count()
    };
    (0..inductions.len()).max_by_key(votes).unwrap_or(0)
}

/// One result of an `scf.parallel`.
struct Reduced<'a> {
    variable: Value<'a>,
    body: Block<'a>,
    /// This is set if the region is no known operator.
    combiner: Option<Combiner<'a>>,
    /// With no recipe, the result is folded in order.
    recipe: Option<Recipe<'a>>,
}

impl<'a> Reduced<'a> {
    fn new(
        site: &mut Site<'_, 'a>,
        builder: &Builder<'a>,
        first: Value<'a>,
        body: Block<'a>,
    ) -> Result<Self> {
        let fold = known_fold(body);
        if let Some(combiner) = Combiner::of(body).filter(|_| fold.is_none()) {
            let variable = combiner.new_variable(builder, first)?;
            let recipe = Some(combiner.recipe(site, variable)?);
            return Ok(Self { variable, body, combiner: Some(combiner), recipe });
        }
        let variable = new_cell(builder, first.r#type(), &[])?;
        builder.store(first, variable, &[])?;
        let recipe = fold.map(|fold| fold.recipe(site, variable, first.r#type())).transpose()?;
        if fold.is_some() {
            body.ops().try_for_each(|step| allow_overflow(site.acc, step))?;
        }
        Ok(Self { variable, body, combiner: None, recipe })
    }

    fn add(&self, builder: &Builder<'a>, copy: Value<'a>, value: Value<'a>) -> Result<()> {
        if let Some(combiner) = &self.combiner {
            return combiner.add(builder, copy, value);
        }
        let both = [builder.load(copy, &[])?, value];
        builder.store(folds::combine(builder, self.body, both, Copies::default()), copy, &[])
    }

    fn result(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        match self.combiner {
            Some(_) => Combiner::result(builder, self.variable),
            None => builder.load(self.variable, &[]),
        }
    }
}

/// The operator of a region that does nothing but apply one to its two arguments.
fn known_fold(body: Block<'_>) -> Option<Fold> {
    let (both, result) = (body.arguments(), body.last()?.operand(0)?);
    let step = Op::defining(result)?;
    let is_plain = step.operands().eq([both[0], both[1]]) || step.operands().eq([both[1], both[0]]);
    Fold::named(step.name(), result.r#type()).filter(|_| is_plain)
}
