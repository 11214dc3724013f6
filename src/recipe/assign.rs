//! Gives the clauses of a module their recipes.

use super::{
    Recipe, RecipeKind, Recipes, alignment::alignment_of, budget::stack_limits, check_pointee,
    rebuild,
};
use crate::{
    Acc, Error, Op, Reduction, Result, Variable,
    dialect::{DataEntry, DirectiveOp, PrivateClause, module},
    ffi::ValueExt,
    ir::symbols::Symbols,
    model::DEFAULT_STACK_LIMIT,
};
use melior::ir::{Module, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// Options of [`Acc::create_recipes`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RecipeOptions {
    pub(crate) rebuild: bool,
    pub(crate) stack_limit: u64,
}

impl Default for RecipeOptions {
    fn default() -> Self {
        Self { rebuild: false, stack_limit: DEFAULT_STACK_LIMIT }
    }
}

impl RecipeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also replaces the recipes that clauses already name, but for reductions whose operator or
    /// signedness cannot be told.
    pub fn rebuild(self, rebuild: bool) -> Self {
        Self { rebuild, ..self }
    }

    /// Puts copies of more than `bytes` on the heap. With the default, 64 KiB, lowering may fill
    /// the recipes anew under its own limit.
    pub fn stack_limit(self, bytes: u64) -> Self {
        Self { stack_limit: bytes, ..self }
    }
}

/// Which of the recipes that clauses already name are replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replace {
    None,
    /// Refills the recipes that the variable's model rejects.
    Rejected,
    /// Also refills the recipes that a builder supplied by default. The stack limit is then for all
    /// the copies of one kernel together.
    ForTarget,
    All,
}

impl<'a> Acc<'a> {
    /// Gives a recipe to each `private` and `firstprivate` clause that names none, or leaves the
    /// module as it was.
    ///
    /// # Errors
    /// Those of [`Recipes::private`], [`InvalidIr`](crate::ErrorKind::InvalidIr) if the module does
    /// not verify, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a clause names a
    /// recipe that is missing or does not fit.
    pub fn create_recipes(self, module: &mut Module<'_>, options: &RecipeOptions) -> Result<()> {
        self.create_recipes_in(Op::of_module(module), options)
    }

    pub(crate) fn create_recipes_in(self, module: Op<'a>, options: &RecipeOptions) -> Result<()> {
        let replace = if options.rebuild { Replace::All } else { Replace::None };
        module::check(self, module)?;
        module::change_or_restore(self, module, || {
            assign_recipes(self, module, replace, options.stack_limit)
        })
    }
}

/// A clause, and the symbol table and the kernel or function that it is in.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub clause: PrivateClause<'a>,
    pub table: Op<'a>,
    pub frame: Op<'a>,
}

/// Gives each clause in `module` a recipe. The caller must restore the module if this fails.
pub fn assign_recipes<'a>(
    acc: Acc<'a>,
    module: Op<'a>,
    replace: Replace,
    stack_limit: u64,
) -> Result<()> {
    assign_recipes_by_frame(acc, module, replace, &|_| stack_limit)
}

/// Like [`assign_recipes`], with a stack limit for each kernel or function that copies are made in.
pub fn assign_recipes_by_frame<'a>(
    acc: Acc<'a>,
    module: Op<'a>,
    replace: Replace,
    stack_limit: &dyn Fn(Op<'a>) -> u64,
) -> Result<()> {
    let sites = sites_in(module);
    let limits = match replace {
        Replace::ForTarget => stack_limits(acc, &sites, stack_limit),
        _ => sites.iter().map(|site| stack_limit(site.frame)).collect(),
    };
    let mut assigner = Assigner {
        acc,
        replace,
        symbols: Symbols::default(),
        tables: FxHashMap::default(),
        reductions: FxHashMap::default(),
        replaced: FxHashSet::default(),
        used: FxHashSet::default(),
    };
    for (site, limit) in sites.into_iter().zip(limits) {
        assigner
            .assign(site, limit)
            .map_err(|error| error.moved_to(site.clause.op().location()))?;
    }
    assigner.replaced.difference(&assigner.used).for_each(|recipe| recipe.erase());
    Ok(())
}

fn sites_in(module: Op<'_>) -> Vec<Site<'_>> {
    let mut sites = Vec::new();
    // For each depth, this holds the symbol table, the frame, and whether that frame is a kernel.
    let mut scopes = vec![(module, module, false)];
    module.walk(|op, depth| {
        let (table, frame, is_kernel) = scopes[depth - 1];
        if let Some(clause) = PrivateClause::of(op) {
            let mut users = clause.private().uses().into_iter().map(|r#use| r#use.user);
            let kernel = users.find(|&user| !is_kernel && crate::dialect::is_compute(user));
            sites.push(Site { clause, table, frame: kernel.unwrap_or(frame) });
        } else if op.regions().len() > 0 {
            scopes.truncate(depth);
            let starts_kernel = !is_kernel && crate::dialect::is_compute(op);
            let starts_frame = starts_kernel || op.parent() == Some(table);
            scopes.push((
                if op.is_symbol_table() { op } else { table },
                if starts_frame { op } else { frame },
                is_kernel || starts_kernel,
            ));
        }
    });
    sites
}

struct Assigner<'a> {
    acc: Acc<'a>,
    replace: Replace,
    symbols: Symbols<'a>,
    tables: FxHashMap<Op<'a>, Recipes<'a>>,
    reductions: FxHashMap<Op<'a>, Option<Reduction>>,
    replaced: FxHashSet<Op<'a>>,
    used: FxHashSet<Op<'a>>,
}

impl<'a> Assigner<'a> {
    fn assign(&mut self, Site { clause, table, .. }: Site<'a>, stack_limit: u64) -> Result<()> {
        let (acc, mut reduction) = (self.acc, None);
        if let Some(given) = self.named_recipe(clause, table)? {
            let is_outdated = || {
                stack_limit != DEFAULT_STACK_LIMIT
                    || given.pointee().is_none()
                        && acc.is_opaque_pointer(clause.original().r#type())
                    || alignment_of(acc, clause, table, &mut self.symbols).is_some()
            };
            let is_replaced = self.replace.applies_to(acc, clause, is_outdated)?;
            if is_replaced && clause.kind() == RecipeKind::Reduction {
                let read = || rebuild::reduction_of(given);
                reduction = *self.reductions.entry(given.op()).or_insert_with(read);
            }
            if !is_replaced || clause.kind() == RecipeKind::Reduction && reduction.is_none() {
                self.used.insert(given.op());
                given.check_type(clause.private().r#type())?;
                // A default recipe is looked at again, and replaced, once the target is known.
                let is_final = self.replace == Replace::ForTarget || !clause.has_default_recipe();
                let variable = variable_of(clause.entry());
                return if is_final { check_pointee(acc, given, &variable) } else { Ok(()) };
            }
            self.replaced.insert(given.op());
        }
        let variable = acc.before(clause.op()).with_known_extents(variable_of(clause.entry()))?;
        clause.entry().set_bounds(&variable.bounds);
        if clause.entry().pointee().is_none() {
            clause.entry().set_pointee(acc.mapping(&variable)?.variable_type);
        }
        give_type_of_original(clause)?;
        let alignment = alignment_of(acc, clause, table, &mut self.symbols);
        let recipes = self.tables.entry(table).or_insert_with(|| {
            let body = table.region(0).entry().expect("the clause is in the module's block");
            Recipes::new(acc, body).exclusive()
        });
        recipes.set_limits(stack_limit, alignment);
        let recipe = recipes.get(clause.kind(), variable, reduction)?;
        self.used.insert(recipe.op());
        clause.set_recipe(acc.context(), &recipe.name());
        let is_default = stack_limit == DEFAULT_STACK_LIMIT && self.replace != Replace::ForTarget;
        clause.set_recipe_is_default(acc.context(), is_default);
        Ok(())
    }

    /// The recipe that a clause names. MLIR does not check that name if the variable is mappable.
    fn named_recipe(
        &mut self,
        clause: PrivateClause<'a>,
        table: Op<'a>,
    ) -> Result<Option<Recipe<'a>>> {
        let Some(name) = clause.recipe_name() else { return Ok(None) };
        match self.symbols.lookup(table, &name).and_then(Recipe::of) {
            Some(recipe) if recipe.kind() == clause.kind() => Ok(Some(recipe)),
            _ => Err(Error::invalid(format!(
                "there is no {} recipe named {name:?}",
                clause.kind().clause_name()
            ))),
        }
    }
}

impl Replace {
    fn applies_to<'a>(
        self,
        acc: Acc<'a>,
        clause: PrivateClause<'a>,
        is_outdated: impl FnOnce() -> bool,
    ) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            Self::ForTarget if clause.has_default_recipe() => Ok(is_outdated()),
            Self::Rejected | Self::ForTarget => has_rejected_recipe(acc, clause),
            Self::All => Ok(true),
        }
    }
}

fn has_rejected_recipe<'a>(acc: Acc<'a>, clause: PrivateClause<'a>) -> Result<bool> {
    let Some(name) = clause.recipe_name() else { return Ok(false) };
    acc.any_mappable(clause.original().r#type())?.rejects_recipe(&name)
}

/// Gives a clause's result the type of its original, if the clause is going to get a new recipe. A
/// front end may give the copy of a constant section the section's type, but a model's recipe
/// always yields the original's.
pub fn retype_if_rebuilt<'a>(acc: Acc<'a>, clause: PrivateClause<'a>) -> Result<()> {
    if clause.private().r#type() != clause.original().r#type()
        && (clause.recipe_name().is_none() || has_rejected_recipe(acc, clause)?)
    {
        give_type_of_original(clause).map_err(|error| error.at(clause.op().location()))?;
    }
    Ok(())
}

fn give_type_of_original(clause: PrivateClause<'_>) -> Result<()> {
    let (private, r#type) = (clause.private(), clause.original().r#type());
    if private.r#type() == r#type {
        return Ok(());
    }
    if !private.uses().iter().all(|r#use| DirectiveOp::of(r#use.user).is_some()) {
        return Err(Error::unsupported(format!(
            "the region uses the copy of a `{type}` as a `{}`",
            private.r#type()
        )));
    }
    private.set_type(r#type);
    Ok(())
}

pub fn variable_of(entry: DataEntry<'_>) -> Variable<'_> {
    Variable {
        name: entry.name().map(Into::into),
        bounds: entry.bounds(),
        pointee: entry.pointee(),
        ..Variable::new(entry.variable())
    }
}
