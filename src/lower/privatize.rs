//! Applies recipes: init and copy ahead of a region's code, combine and destroy after it.

use super::{launch::Launches, loop_mode::LoopMode, stack};
use crate::{
    Acc, Builder, Error, Op, RecipeKind, Result, Value,
    dialect::{Clause, is_compute, is_loop},
    ffi::{ValueExt, ValueKey},
    ir::{exits_of, symbols::Symbols},
    recipe::{replace_inside, variable_of},
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;

const INIT: usize = 0;
const COPY_OR_COMBINE: usize = 1;

/// Goes from the outside in, so that an inner clause's original is the outer one's copy.
/// The recipes are then removed.
pub fn apply_recipes<'a>(acc: Acc<'a>, module: Op<'a>, launches: &Launches<'a>) -> Result<()> {
    let mut symbols = Symbols::default();
    for owner in module.descendants_where(|&op| is_compute(op) || is_loop(op)) {
        let clauses: Vec<Clause> = Clause::all_on(owner);
        let Some(entry) = owner.region(0).entry().filter(|_| !clauses.is_empty()) else {
            continue;
        };
        // A kernel makes its own copies, but the launcher combines the gangs' partial results.
        let is_launched = launches.on_threads.contains(&owner);
        let (around, within): (Vec<Clause>, Vec<Clause>) =
            clauses.into_iter().partition(|clause| {
                is_loop(owner) || is_launched && clause.kind == RecipeKind::Reduction
            });

        let (before, after) = (acc.before(owner), acc.after(owner));
        let top = before.moved_to(entry.start());
        let around = Copies::start(&before, &around, &mut symbols)?;
        let within = Copies::start(&top, &within, &mut symbols)?;
        // Iterations that may run in any order cannot see what others did to a firstprivate.
        around.copy(if is_loop(owner) && LoopMode::of(owner) == LoopMode::Sequential {
            &before
        } else {
            &top
        })?;
        within.copy(&top)?;

        let privates: FxHashMap<ValueKey, Value> = around
            .list
            .iter()
            .chain(&within.list)
            .map(|copy| (copy.clause.private().key(), copy.private))
            .collect();
        replace_inside(owner, |value| Ok(privates.get(&value.key()).copied()))?;

        for exit in exits_of(owner.region(0)) {
            within.finish(&acc.before(exit), None)?;
        }
        let is_locked = launches.locked.contains(&owner);
        around.finish(
            &after,
            is_launched.then_some("omp.ordered.region").or(is_locked.then_some("omp.critical")),
        )?;
    }
    module.descendants_where(|&op| RecipeKind::of_recipe(op).is_some()).rev().for_each(Op::erase);
    Ok(())
}

struct Copy<'a> {
    clause: Clause<'a>,
    recipe: Op<'a>,
    private: Value<'a>,
}

struct Copies<'a> {
    list: Vec<Copy<'a>>,
    /// The stack pointer ahead of the copies, if one of them has a size known only at run time.
    stack_mark: Option<Value<'a>>,
}

impl<'a> Copies<'a> {
    fn start(
        builder: &Builder<'a>,
        clauses: &[Clause<'a>],
        symbols: &mut Symbols<'a>,
    ) -> Result<Self> {
        if clauses.is_empty() {
            return Ok(Self { list: Vec::new(), stack_mark: None });
        }
        let mark = stack::save(builder)?;
        let marker = Op::defining(mark);
        let mut list = Vec::new();
        for &clause in clauses {
            let located = |error: Error| error.at(clause.op.location());
            let recipe = symbols
                .resolve(clause.op, "recipe")
                .ok_or_else(|| located(Error::invalid("the clause has no recipe")))?;
            match run(builder, clause, recipe, INIT, &[clause.original()])?[..] {
                [private] if private.r#type() == clause.private().r#type() => {
                    list.push(Copy { clause, recipe, private })
                }
                _ => {
                    let message = format!(
                        "the recipe's init region must yield one `{}`",
                        clause.private().r#type()
                    );
                    return Err(located(Error::invalid(message)));
                }
            }
        }
        let needs_mark = !stack::hoist_all(&builder.position().ops_after(marker));
        marker.filter(|_| !needs_mark).into_iter().for_each(Op::erase);
        Ok(Self { list, stack_mark: needs_mark.then_some(mark) })
    }

    fn copy(&self, builder: &Builder<'a>) -> Result<()> {
        self.run_all(builder, |kind| (kind == RecipeKind::Firstprivate).then_some(COPY_OR_COMBINE))
    }

    /// `exclusion` names an operation that lets one gang at a time combine.
    fn finish(&self, builder: &Builder<'a>, exclusion: Option<&str>) -> Result<()> {
        let combiner = match exclusion.filter(|_| !self.list.is_empty()) {
            Some(name) => {
                builder.open_block(builder.op(name).regions(1).build()?, &[], "omp.terminator")?.0
            }
            None => *builder,
        };
        self.run_all(&combiner, |kind| (kind == RecipeKind::Reduction).then_some(COPY_OR_COMBINE))?;
        self.run_all(builder, |kind| Some(kind.destroy_region()))?;
        self.stack_mark.map_or(Ok(()), |mark| stack::restore(builder, mark))
    }

    fn run_all(
        &self,
        builder: &Builder<'a>,
        region_of: impl Fn(RecipeKind) -> Option<usize>,
    ) -> Result<()> {
        let previous = builder.position().previous();
        for &Copy { clause, recipe, private } in &self.list {
            if let Some(region) = region_of(clause.kind) {
                let yielded = run(builder, clause, recipe, region, &[clause.original(), private])?;
                if let (RecipeKind::Reduction, COPY_OR_COMBINE, Some(&result)) =
                    (clause.kind, region, yielded.first())
                {
                    store_result(builder, clause, result)
                        .map_err(|error| error.moved_to(recipe.location()))?;
                }
            }
        }
        stack::hoist_all(&builder.position().ops_after(previous));
        Ok(())
    }
}

/// A combiner may yield its result in place of storing it in the original.
fn store_result<'a>(builder: &Builder<'a>, clause: Clause<'a>, result: Value<'a>) -> Result<()> {
    let (acc, original) = (builder.acc(), clause.original());
    if acc.aliases(result).contains(&original) {
        return Ok(());
    }
    if result.r#type() != original.r#type() {
        return acc.pointer_like(original.r#type())?.store(builder, result, original);
    }
    let model = acc.any_mappable(original.r#type())?;
    model.copy(builder, result, original, &model.privatization(variable_of(clause))?)
}

/// Inlines a region of a recipe, with the clause's bounds if it takes any.
fn run<'a>(
    builder: &Builder<'a>,
    clause: Clause<'a>,
    recipe: Op<'a>,
    region: usize,
    variables: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let arguments = match recipe.region(region).entry().map_or(0, |entry| entry.arguments().len()) {
        // A destroy region may take the private copy alone.
        1 => variables[variables.len() - 1..].to_vec(),
        count if count == variables.len() => variables.to_vec(),
        _ => [variables, &clause.bounds()].concat(),
    };
    builder.at(clause.op.location())?.inline_region(recipe, region, &arguments)
}
