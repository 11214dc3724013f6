//! Turns a clause that names a struct into one for each of its variables.

use super::{clauses_around, fields::Fields};
use crate::{
    Acc, Error, Op, Recipe, RecipeKind, Recipes, Reduction, Result, Value, Variable,
    dialect::{DataEntry, DataExit, DirectiveOp, Group, Kind, PrivateClause},
    ffi::{Use, ValueExt},
    ir::symbols::Symbols,
    model::{ViewRoots, check_whole},
    recipe::{reduction_of, variable_of},
};
use melior::ir::ValueLike;

/// A clause to split, and its reduction if it is one.
pub type StructClause<'a> = (DataEntry<'a>, Option<Reduction>);

/// Finds the clauses that name structs, and makes their regions use the structs themselves. One with
/// a recipe of the caller's own stays as it is.
pub fn unbind_structs<'a>(acc: Acc<'a>, module: Op<'a>) -> Vec<StructClause<'a>> {
    let (mut found, mut symbols) = (Vec::new(), Symbols::default());
    for entry in module.descendants().into_iter().filter_map(DataEntry::of) {
        let (variable, result) = (entry.variable(), entry.result());
        let is_struct = acc.as_struct(variable.r#type()).is_some()
            && variable.r#type() == result.r#type()
            && DataEntry::defining(variable).is_none();
        let Some(reduction) =
            is_struct.then(|| reduction_if_default(entry, &mut symbols)).flatten()
        else {
            continue;
        };
        let is_own = |r#use: &Use| {
            DirectiveOp::of(r#use.user).is_some()
                || r#use.index == 0 && DataExit::of(r#use.user).is_some()
        };
        result.uses().into_iter().filter(|it| !is_own(it)).for_each(|it| it.set(variable));
        found.push((entry, reduction));
    }
    found
}

/// Returns none if the clause cannot be split, because its recipe may do more than treat each field
/// by itself. Otherwise returns the clause's reduction, if it is one.
fn reduction_if_default<'a>(
    entry: DataEntry<'a>,
    symbols: &mut Symbols<'a>,
) -> Option<Option<Reduction>> {
    let Some(clause) = PrivateClause::of(entry.op) else { return Some(None) };
    let name = clause.recipe_name();
    if name.is_some() && !clause.has_default_recipe() {
        return None;
    }
    match clause.kind() {
        RecipeKind::Reduction => {
            reduction_of(Recipe::of(symbols.lookup(entry.op, &name?)?)?).map(Some)
        }
        _ => Some(None),
    }
}

pub fn split<'a>(acc: Acc<'a>, clauses: &[StructClause<'a>], fields: &Fields<'a>) -> Result<()> {
    // What the program names takes the place of what is implied.
    let (implied, named): (Vec<_>, Vec<_>) = clauses.iter().partition(|it| it.0.is_implicit());
    named.into_iter().chain(implied).try_for_each(|&(entry, reduction): &StructClause<'a>| {
        let location = entry.op.location();
        split_one(acc, entry, reduction, fields).map_err(|error| error.at(location))
    })
}

fn split_one<'a>(
    acc: Acc<'a>,
    entry: DataEntry<'a>,
    reduction: Option<Reduction>,
    fields: &Fields<'a>,
) -> Result<()> {
    let (whole, mut leaves) = (variable_of(entry), Vec::new());
    check_whole(&whole)?;
    if entry.holder().is_some() {
        return Err(Error::invalid("a struct has no address that a pointer could hold"));
    }
    fields.leaves(whole, &mut leaves)?;
    let users = entry.result().uses().into_iter().map(|r#use| r#use.user);
    let directives = Vec::from_iter(users.filter_map(DirectiveOp::of));
    let exits = Vec::from_iter(entry.exits());
    for field in leaves {
        if directives.first().map_or(Ok(false), |it| is_covered(acc, it.op, entry, field.value))? {
            continue;
        }
        let field = match reduction {
            Some(_) => acc.before(entry.op).with_known_extents(field)?,
            None => field,
        };
        let part = copy_for(acc, entry, &field)?;
        if let Some(clause) = PrivateClause::of(part.op) {
            give_recipe(acc, clause, field, reduction)?;
        }
        exits.iter().for_each(|exit| exit.repeat_for(part));
        for directive in &directives {
            directive.extend(group_of(*directive, entry), &[part.result()]);
        }
    }
    for directive in directives {
        let group = group_of(directive, entry);
        let others = directive.get(group).into_iter().filter(|&value| value != entry.result());
        directive.set(group, &Vec::from_iter(others));
    }
    exits.into_iter().for_each(|exit| exit.op.erase());
    entry.op.erase();
    Ok(())
}

/// Whether another clause does for `field` what `entry` would, or more.
fn is_covered<'a>(
    acc: Acc<'a>,
    directive: Op<'a>,
    entry: DataEntry<'a>,
    field: Value<'a>,
) -> Result<bool> {
    let mut roots = ViewRoots::of_aliases(acc);
    let identity = roots.identity(field);
    let mut others =
        clauses_around(directive).filter(|it| roots.identity(it.variable()) == identity);
    if !entry.is_implicit() {
        // Two fields may be one variable, which has one copy.
        let is_own = |other: DataEntry<'a>| directive.operands().any(|it| it == other.result());
        let is_same = |other: DataEntry<'a>| other.kind == entry.kind && is_own(other);
        return Ok(matches!(entry.kind, Kind::Private | Kind::Firstprivate) && others.any(is_same));
    }
    match others.next() {
        Some(other) if other.is_implicit() && PrivateClause::of(other.op).is_some() => {
            Err(Error::unsupported(format!(
                "the region uses {} both by itself and as a field: name it in a clause",
                acc.describe(field)
            )))
        }
        other => Ok(other.is_some()),
    }
}

fn copy_for<'a>(acc: Acc<'a>, entry: DataEntry<'a>, field: &Variable<'a>) -> Result<DataEntry<'a>> {
    let variable_type = acc.mapping(field)?.variable_type;
    let part = DataEntry { op: Op::insert(entry.op.copy(), entry.op.before()), ..entry };
    part.rename(field.value, variable_type);
    part.set_bounds(&field.bounds);
    if let Some(name) = &field.name {
        part.set_name(acc.context(), name);
    }
    Ok(part)
}

/// Replaces the struct's recipe on the clause of one field. A reduction needs its new recipe at
/// once, since that holds its operator. Other clauses get theirs in the resolve stage.
fn give_recipe<'a>(
    acc: Acc<'a>,
    clause: PrivateClause<'a>,
    field: Variable<'a>,
    reduction: Option<Reduction>,
) -> Result<()> {
    clause.remove_recipe();
    clause.set_recipe_is_default(acc.context(), false);
    let top = acc.before(clause.op()).module_top().filter(|_| reduction.is_some());
    if let Some(top) = top {
        let recipe = Recipes::new(acc, top.block()).get(clause.kind(), field, reduction)?;
        clause.set_recipe(acc.context(), &recipe.name());
        clause.set_recipe_is_default(acc.context(), true);
    }
    Ok(())
}

fn group_of<'a>(directive: DirectiveOp<'a>, entry: DataEntry<'a>) -> Group {
    match PrivateClause::of(entry.op) {
        Some(clause) => clause.kind().group(),
        None if directive.kind.has(Group::Cache) => Group::Cache,
        None => Group::Data,
    }
}
