//! Gives the clauses of a module their recipes.

use super::{Recipe, RecipeKind, Recipes};
use crate::{
    Acc, Error, Op, Reduction, ReductionOperator, Result, Variable,
    dialect::module,
    dialect::{Clause, is_compute, is_loop},
    ffi::ValueExt,
    ir::symbols::Symbols,
    model::DEFAULT_STACK_LIMIT,
};
use melior::ir::{
    Module, ValueLike,
    attribute::{FlatSymbolRefAttribute, TypeAttribute},
};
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

    /// Also replaces the recipes that clauses already name, but for reductions with no operator.
    pub fn rebuild(self, rebuild: bool) -> Self {
        Self { rebuild, ..self }
    }

    /// Puts copies of more than `bytes` on the heap. The default is 64 KiB.
    pub fn stack_limit(self, bytes: u64) -> Self {
        Self { stack_limit: bytes, ..self }
    }
}

/// Which of the recipes that clauses already name are replaced.
#[derive(Clone, Copy)]
pub enum Replace {
    None,
    /// Those that the variable's model rejects.
    Rejected,
    All,
}

impl<'a> Acc<'a> {
    /// Gives a recipe to each `private` and `firstprivate` clause that names none, or leaves the
    /// module as it was.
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

/// The caller must restore the module if this fails.
pub fn assign_recipes<'a>(
    acc: Acc<'a>,
    module: Op<'a>,
    replace: Replace,
    stack_limit: u64,
) -> Result<()> {
    let mut symbols = Symbols::default();
    let mut tables = FxHashMap::default();
    let (mut replaced, mut used): (FxHashSet<Op>, FxHashSet<Op>) = Default::default();
    for clause in Clause::all_in(module) {
        let mut assign = || -> Result<()> {
            let given = named_recipe(clause, &mut symbols)?;
            let reduction = given.and_then(reduction_of);
            if let Some(given) = given {
                let can_rebuild = clause.kind != RecipeKind::Reduction || reduction.is_some();
                if !(can_rebuild && replace.applies_to(acc, clause, given)?) {
                    used.insert(given.op());
                    return given.check_type(clause.private().r#type());
                }
                replaced.insert(given.op());
            }
            let table = clause.op.symbol_table().expect("the clause is in a module");
            let recipes = tables.entry(table).or_insert_with(|| {
                let body = table.region(0).entry().expect("the clause is in the module's block");
                Recipes::new(acc, body).stack_limit(stack_limit).exclusive()
            });
            let variable = acc.before(clause.op).with_known_extents(variable_of(clause))?;
            clause.set_bounds(&variable.bounds);
            give_type_of_original(clause)?;
            let recipe = recipes.get(clause.kind, variable, reduction)?;
            used.insert(recipe.op());
            clause.op.set_attribute(
                "recipe",
                FlatSymbolRefAttribute::new(acc.context(), &recipe.name()).into(),
            );
            Ok(())
        };
        assign().map_err(|error| error.moved_to(clause.op.location()))?;
    }
    replaced.difference(&used).for_each(|recipe| recipe.erase());
    Ok(())
}

/// MLIR does not check the name where the variable is mappable.
fn named_recipe<'a>(clause: Clause<'a>, symbols: &mut Symbols<'a>) -> Result<Option<Recipe<'a>>> {
    let Some(name) = clause.op.text("recipe") else { return Ok(None) };
    match symbols.lookup(clause.op, &name).and_then(Recipe::of) {
        Some(recipe) if recipe.kind() == clause.kind => Ok(Some(recipe)),
        _ => Err(Error::invalid(format!(
            "there is no {} recipe named {name:?}",
            clause.kind.keyword()
        ))),
    }
}

impl Replace {
    fn applies_to<'a>(
        self,
        acc: Acc<'a>,
        clause: Clause<'a>,
        recipe: Recipe<'a>,
    ) -> Result<bool, Error> {
        match self {
            Self::None => Ok(false),
            Self::Rejected => {
                acc.any_mappable(clause.original().r#type())?.rejects_recipe(&recipe.name())
            }
            Self::All => Ok(true),
        }
    }
}

/// Flang gives the copy of a constant section the section's type, and then does not use it.
fn give_type_of_original(clause: Clause<'_>) -> Result<()> {
    let (private, r#type) = (clause.private(), clause.original().r#type());
    if private.r#type() == r#type {
        return Ok(());
    }
    if !private.uses().iter().all(|r#use| is_compute(r#use.user) || is_loop(r#use.user)) {
        return Err(Error::unsupported(format!(
            "the region uses the copy of a `{type}` as a `{}`",
            private.r#type()
        )));
    }
    private.set_type(r#type);
    Ok(())
}

pub fn variable_of(clause: Clause<'_>) -> Variable<'_> {
    let pointee: Option<TypeAttribute> =
        clause.op.attribute("varType").and_then(|r#type| r#type.try_into().ok());
    Variable {
        name: clause.op.text("name").filter(|name| !name.is_empty()).map(Into::into),
        bounds: clause.bounds(),
        // For an opaque pointer with no type given, the parser fills in `none`.
        pointee: pointee
            .map(|pointee| pointee.value())
            .filter(|pointee| !melior::ir::TypeLike::is_none(pointee)),
        ..Variable::new(clause.original())
    }
}

fn reduction_of(recipe: Recipe<'_>) -> Option<Reduction> {
    let source = recipe.op().attribute("reductionOperator")?.to_string();
    ReductionOperator::ALL
        .iter()
        .find(|operator| operator.attribute_source() == source)
        .map(|&operator| operator.into())
}
