//! Applies recipes: init and copy ahead of a region's code, combine and destroy after it.

use super::{
    Target,
    stack::{self, Frames},
};
use crate::{
    Acc, Builder, Error, Op, Recipe, RecipeKind, Result, Value,
    dialect::{DirectiveOp, LoopMode, LoopOp, PrivateClause, RecipeRegion, marks::Mark},
    ffi::{Block, ValueExt},
    ir::{exits_of, symbols::Symbols},
    recipe::variable_of,
};
use melior::ir::ValueLike;

pub struct Privatizer<'t, 'a> {
    acc: Acc<'a>,
    /// That of the construct or loop at hand.
    pub target: &'t dyn Target,
    frames: Frames<'a>,
    symbols: Symbols<'a>,
}

#[derive(Clone, Copy)]
struct PrivateCopy<'a> {
    clause: PrivateClause<'a>,
    recipe: Recipe<'a>,
    original: Value<'a>,
    private: Value<'a>,
}

#[derive(Default)]
struct Copies<'a> {
    list: Vec<PrivateCopy<'a>>,
    /// The stack pointer ahead of the copies, if one of them has a size known only at run time.
    stack_mark: Option<Value<'a>>,
}

impl<'t, 'a> Privatizer<'t, 'a> {
    pub fn new(acc: Acc<'a>, target: &'t dyn Target, frames: Frames<'a>) -> Self {
        Self { acc, target, frames, symbols: Symbols::default() }
    }

    /// Makes the copies that stand in for the originals of isolated clauses, around all of `owner`.
    pub fn isolate(&mut self, owner: Op<'a>) -> Result<()> {
        let mut clauses = PrivateClause::all_on(owner);
        clauses.retain(|clause| Mark::Isolated.is_on(clause.op()));
        let (before, after) = (self.acc.before(owner), self.acc.after(owner));
        let copies = self.start(&before, owner, &clauses)?;
        self.copy(&before, &copies)?;
        self.combine(&after, &copies)?;
        self.destroy(&after, &copies)?;
        copies.list.iter().for_each(|copy| copy.clause.entry().set_variable(copy.private));
        Ok(())
    }

    /// Replaces the private clauses of a construct or loop by the code of their recipes.
    pub fn apply_recipes(&mut self, owner: Op<'a>) -> Result<()> {
        let (acc, clauses) = (self.acc, PrivateClause::all_on(owner));
        let Some(entry) = owner.region(0).entry().filter(|_| !clauses.is_empty()) else {
            return Ok(());
        };
        // A kernel makes its own copies, but the launcher combines the gangs' partial results.
        let (r#loop, is_launched) =
            (LoopOp::of(owner), self.target.has_many_gangs() && Mark::ManyGangs.is_on(owner));
        let is_around = |clause: &PrivateClause| {
            r#loop.is_some() || is_launched && clause.kind() == RecipeKind::Reduction
        };
        let (around, within): (Vec<_>, Vec<_>) = clauses.iter().copied().partition(is_around);

        let (before, after) = (acc.before(owner), acc.after(owner));
        let top = before.moved_to(entry.start());
        let around = self.start(&before, owner, &around)?;
        let within = self.start(&top, owner, &within)?;
        // Iterations that may run in any order cannot see what others did to a firstprivate.
        let is_sequential = r#loop.is_some_and(|r#loop| r#loop.mode() == LoopMode::Sequential);
        self.copy(if is_sequential { &before } else { &top }, &around)?;
        self.copy(&top, &within)?;

        for exit in exits_of(owner.region(0)).into_iter().filter(|_| !within.list.is_empty()) {
            self.combine(&acc.before(exit), &within)?;
            self.destroy(&acc.before(exit), &within)?;
        }
        let combiner = match () {
            _ if around.list.is_empty() => after,
            _ if is_launched => self.target.in_gang_order(&after)?,
            _ if Mark::Locked.is_on(owner) => self.target.under_lock(&after, None)?,
            _ => after,
        };
        self.combine(&combiner, &around)?;
        self.destroy(&after, &around)?;

        let directive = DirectiveOp::of(owner).expect("it has clauses");
        RecipeKind::ALL.into_iter().for_each(|kind| directive.set(kind.group(), &[]));
        for copy in around.list.iter().chain(&within.list) {
            copy.clause.private().replace_with(copy.private);
            copy.clause.op().erase();
        }
        Ok(())
    }

    fn start(
        &mut self,
        builder: &Builder<'a>,
        owner: Op<'a>,
        clauses: &[PrivateClause<'a>],
    ) -> Result<Copies<'a>> {
        if clauses.is_empty() {
            return Ok(Copies::default());
        }
        let scope = self.frames.entry_of(owner).and_then(Block::parent).unwrap_or(owner);
        let mark = stack::save(builder)?;
        let marker = Op::defining(mark);
        let mut list = Vec::new();
        for &clause in clauses {
            let invalid = |message: String| Error::invalid(message).at(clause.op().location());
            let recipe = clause
                .recipe_name()
                .and_then(|name| Recipe::of(self.symbols.lookup(scope, &name)?));
            let recipe = recipe.ok_or_else(|| invalid("the clause has no recipe".into()))?;
            let (original, r#type) = (clause.original(), clause.private().r#type());
            match run(builder, clause, recipe, RecipeRegion::Init, &[original])?[..] {
                [private] if private.r#type() == r#type => {
                    list.push(PrivateCopy { clause, recipe, original, private })
                }
                _ => {
                    return Err(invalid(format!(
                        "the recipe's init region must yield one `{type}`"
                    )));
                }
            }
        }
        let needs_mark = !self.frames.hoist_all(&builder.position().ops_after(marker));
        marker.filter(|_| !needs_mark).into_iter().for_each(Op::erase);
        Ok(Copies { list, stack_mark: needs_mark.then_some(mark) })
    }

    fn copy(&mut self, builder: &Builder<'a>, copies: &Copies<'a>) -> Result<()> {
        self.for_each(builder, copies, Some(RecipeKind::Firstprivate), |copy| {
            copy.run(builder, RecipeRegion::CopyOrCombine).map(drop)
        })
    }

    fn combine(&mut self, builder: &Builder<'a>, copies: &Copies<'a>) -> Result<()> {
        self.for_each(builder, copies, Some(RecipeKind::Reduction), |copy| {
            let result = copy.run(builder, RecipeRegion::CopyOrCombine)?.into_iter().next();
            result
                .map_or(Ok(()), |result| copy.store_result(builder, result))
                .map_err(|error| error.moved_to(copy.recipe.op().location()))
        })
    }

    fn destroy(&mut self, builder: &Builder<'a>, copies: &Copies<'a>) -> Result<()> {
        self.for_each(builder, copies, None, |copy| {
            copy.run(builder, RecipeRegion::Destroy).map(drop)
        })?;
        copies.stack_mark.map_or(Ok(()), |mark| stack::restore(builder, mark))
    }

    /// Builds code for the copies of one kind, or for all.
    fn for_each(
        &mut self,
        builder: &Builder<'a>,
        copies: &Copies<'a>,
        kind: Option<RecipeKind>,
        build: impl FnMut(&PrivateCopy<'a>) -> Result<()>,
    ) -> Result<()> {
        let previous = builder.position().previous();
        copies
            .list
            .iter()
            .filter(|copy| kind.is_none_or(|kind| copy.clause.kind() == kind))
            .try_for_each(build)?;
        self.frames.hoist_all(&builder.position().ops_after(previous));
        Ok(())
    }
}

impl<'a> PrivateCopy<'a> {
    fn run(&self, builder: &Builder<'a>, region: RecipeRegion) -> Result<Vec<Value<'a>>> {
        run(builder, self.clause, self.recipe, region, &[self.original, self.private])
    }

    /// A combiner may yield its result in place of storing it in the original.
    fn store_result(&self, builder: &Builder<'a>, result: Value<'a>) -> Result<()> {
        let (acc, original) = (builder.acc(), self.original);
        if result == original || acc.aliases(result).contains(&original) {
            return Ok(());
        }
        if result.r#type() != original.r#type() {
            return acc.pointer_like(original.r#type())?.store(builder, result, original);
        }
        let model = acc.any_mappable(original.r#type())?;
        model.copy(
            builder,
            result,
            original,
            &model.privatization(variable_of(self.clause.entry()))?,
        )
    }
}

/// Inlines a region of a recipe, with the clause's bounds if it takes any.
fn run<'a>(
    builder: &Builder<'a>,
    clause: PrivateClause<'a>,
    recipe: Recipe<'a>,
    region: RecipeRegion,
    variables: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let Some(entry) = recipe.region(region).entry() else { return Ok(Vec::new()) };
    let arguments = match entry.arguments().len() {
        // A destroy region may take the private copy alone.
        1 => variables[variables.len() - 1..].to_vec(),
        count if count == variables.len() => variables.to_vec(),
        _ => [variables, &clause.bounds()].concat(),
    };
    builder.at(clause.op().location())?.inline_region(
        recipe.op(),
        recipe.kind().region_index(region),
        &arguments,
    )
}
