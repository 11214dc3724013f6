//! The clauses that name variables, which all directives share.

use super::DataClause;
use crate::{
    Builder, Error, Op, OpBuilder, Recipe, RecipeKind, Recipes, Reduction, Result, Value, Variable,
    dialect::ANY_DEVICE,
    ffi::{Block, Position},
    recipe::rebind,
};
use melior::ir::{Module, Type, ValueLike, attribute::BoolAttribute};

/// A directive that is being given its clauses. A clause that it does not take fails `build`.
#[must_use = "a directive is inserted by `build`"]
pub struct Directive<'a, Kind> {
    pub(super) builder: Builder<'a>,
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) schedule: Schedule<'a>,
    data: Vec<(DataClause, Variable<'a>)>,
    copies: Vec<(Source<'a>, Variable<'a>)>,
    recipe_module: Option<Op<'a>>,
}

/// The clauses that say whether and when a directive runs.
#[derive(Default)]
pub(super) struct Schedule<'a> {
    pub condition: Option<Value<'a>>,
    pub queue: Option<Option<Value<'a>>>,
    pub waits: Option<Vec<Value<'a>>>,
}

enum Source<'a> {
    New(RecipeKind, Option<Reduction>),
    Given(Recipe<'a>),
}

/// The results of a directive's entry operations.
#[derive(Default)]
pub(super) struct Entries<'a> {
    pub data: Vec<Value<'a>>,
    pub private: Vec<Value<'a>>,
    pub firstprivate: Vec<Value<'a>>,
    pub reduction: Vec<Value<'a>>,
}

impl<'a, Kind> Directive<'a, Kind> {
    pub(super) fn new(builder: &Builder<'a>, name: &'static str, kind: Kind) -> Self {
        Self {
            builder: *builder,
            name,
            kind,
            schedule: Schedule::default(),
            data: Vec::new(),
            copies: Vec::new(),
            recipe_module: None,
        }
    }

    /// Adds a data clause. A variable that one names is shared by all gangs.
    pub fn data(mut self, clause: DataClause, variable: impl Into<Variable<'a>>) -> Self {
        self.data.push((clause, variable.into()));
        self
    }

    /// Adds `private`: each gang of a construct, or iteration of a loop, gets an uninitialized copy.
    pub fn private(self, variable: impl Into<Variable<'a>>) -> Self {
        self.with_copy(Source::New(RecipeKind::Private, None), variable.into())
    }

    /// Adds `firstprivate`: like `private`, but a copy starts with the original's value.
    pub fn firstprivate(self, variable: impl Into<Variable<'a>>) -> Self {
        self.with_copy(Source::New(RecipeKind::Firstprivate, None), variable.into())
    }

    /// Adds `reduction`: each copy starts as the operator's identity, and at the end is folded into
    /// the original's value. The loops in a construct that has the clause need not repeat it.
    pub fn reduction(
        self,
        variable: impl Into<Variable<'a>>,
        reduction: impl Into<Reduction>,
    ) -> Self {
        self.with_copy(Source::New(RecipeKind::Reduction, Some(reduction.into())), variable.into())
    }

    /// Adds `private`, `firstprivate` or `reduction` with a recipe of the caller's choosing.
    pub fn with_recipe(self, variable: impl Into<Variable<'a>>, recipe: Recipe<'a>) -> Self {
        self.with_copy(Source::Given(recipe), variable.into())
    }

    /// Says where new recipes go, for a block that is not in its module yet.
    pub fn recipes_in(self, module: &'a Module<'_>) -> Self {
        Self { recipe_module: Some(module.into()), ..self }
    }

    /// Adds `if`, with an `i1`.
    pub fn condition(mut self, condition: Value<'a>) -> Self {
        self.schedule.condition = Some(condition);
        self
    }

    /// Adds `async`, on the given queue or the default one.
    pub fn asynchronous(mut self, queue: Option<Value<'a>>) -> Self {
        self.schedule.queue = Some(queue);
        self
    }

    /// Adds `wait`, for the given queues or else for all.
    pub fn wait(mut self, queues: &[Value<'a>]) -> Self {
        self.schedule.waits = Some(queues.to_vec());
        self
    }

    fn with_copy(mut self, source: Source<'a>, variable: Variable<'a>) -> Self {
        self.copies.push((source, variable));
        self
    }

    pub(super) fn refuse<T>(&self, clause: &str) -> Result<T> {
        Err(Error::invalid(format!("`{}` takes no {clause} clause", self.name))
            .at(self.builder.location()))
    }

    /// Builds the entry operations, then the directive through `build`, then the exit operations.
    pub(super) fn insert(
        &self,
        build: impl FnOnce(&Entries<'a>) -> Result<Op<'a>>,
    ) -> Result<Op<'a>> {
        let (builder, acc) = (&self.builder, self.builder.acc());
        let top = match self.recipe_module {
            Some(module) => {
                acc.check_op(module).map(|()| module.region(0).entry().map(Block::start))?
            }
            None => builder.module_top(),
        };
        let inserted = builder.or_undo(|| {
            let mut entries = Entries::default();
            for (clause, variable) in &self.data {
                entries.data.push(self.data_entry(*clause, variable)?);
            }
            for (source, variable) in &self.copies {
                self.private_entry(source, variable, top, &mut entries)?;
            }
            let op = build(&entries)?;
            Error::capture(acc.context(), "invalid directive", || {
                op.verify_own_invariants().then_some(())
            })?;
            if op.regions().len() > 0 {
                rebind(acc, op)?;
            }
            self.data.iter().zip(entries.data).try_for_each(|((clause, variable), entry)| {
                self.data_exit(*clause, variable, entry)
            })?;
            Ok(op)
        });
        inserted.inspect_err(|_| top.into_iter().for_each(|top| top.erase_after(None)))
    }

    fn private_entry(
        &self,
        source: &Source<'a>,
        variable: &Variable<'a>,
        top: Option<Position<'a>>,
        entries: &mut Entries<'a>,
    ) -> Result<()> {
        let acc = self.builder.acc();
        let variable = &match source {
            Source::New(..) => self.builder.with_known_extents(variable.clone())?,
            Source::Given(_) => variable.clone(),
        };
        let recipe = match (source, top) {
            (&Source::Given(recipe), _) => {
                acc.check_op(recipe.op())?;
                acc.check_value(variable.value)?;
                recipe.check_type(variable.value.r#type()).map(|()| recipe)?
            }
            (&Source::New(kind, reduction), Some(top)) => {
                Recipes::new(acc, top.block()).get(kind, variable.clone(), reduction)?
            }
            (Source::New(..), None) => {
                return Err(Error::invalid(
                    "the block is in no module, so `recipes_in` must name one",
                ));
            }
        };
        if !matches!(self.name, "acc.parallel" | "acc.serial" | "acc.loop") {
            return self.refuse(recipe.kind().keyword());
        }
        let entry = entry_op(&self.builder, recipe.kind().clause_op(), variable, &[])?
            .symbol("recipe", &recipe.name());
        let list = match recipe.kind() {
            RecipeKind::Private => &mut entries.private,
            RecipeKind::Firstprivate => &mut entries.firstprivate,
            RecipeKind::Reduction => &mut entries.reduction,
        };
        list.push(entry.value(variable.value.r#type())?);
        Ok(())
    }

    fn data_entry(&self, clause: DataClause, variable: &Variable<'a>) -> Result<Value<'a>> {
        let Some((name, _)) = clause.operations(self.name) else {
            return self.refuse(&format!("{clause:?}"));
        };
        if !variable.bounds.is_empty() {
            // Measuring a section checks its bounds against the variable.
            self.builder
                .acc()
                .any_mappable(variable.value.r#type())?
                .size_in_bytes(variable.clone())?;
        }
        let entry =
            entry_op(&self.builder, name, variable, self.schedule.queue.flatten().as_slice())?;
        self.describe(entry, clause).value(variable.value.r#type())
    }

    fn data_exit(
        &self,
        clause: DataClause,
        variable: &Variable<'a>,
        entry: Value<'a>,
    ) -> Result<()> {
        let Some((_, Some(name))) = clause.operations(self.name) else {
            return Ok(());
        };
        let mut exit = self.builder.op(name).operand_groups(&[&[entry]]);
        if matches!(name, "acc.copyout" | "acc.update_host") {
            exit = exit
                .operand_groups(&[&[variable.value]])
                .type_attribute("varType", variable_type(&self.builder, variable)?);
        }
        let exit =
            exit.operand_groups(&[&variable.bounds, self.schedule.queue.flatten().as_slice()]);
        self.describe(named(exit, variable), clause).build().map(drop)
    }

    fn describe(&self, op: OpBuilder<'a, 'static>, clause: DataClause) -> OpBuilder<'a, 'static> {
        let is_structured = !matches!(self.name, "acc.enter_data" | "acc.exit_data" | "acc.update");
        self.schedule
            .mark_async(op.own_attribute("dataClause", clause.attribute_source()))
            .attribute("structured", BoolAttribute::new(self.builder.context(), is_structured))
    }
}

impl<'a> Schedule<'a> {
    pub fn mark_async(&self, op: OpBuilder<'a, 'static>) -> OpBuilder<'a, 'static> {
        match self.queue {
            Some(Some(_)) => op.own_attribute("asyncOperandsDeviceType", ANY_DEVICE),
            Some(None) => op.own_attribute("asyncOnly", ANY_DEVICE),
            None => op,
        }
    }
}

/// Starts the entry operation of any clause.
pub fn entry_op<'a>(
    builder: &Builder<'a>,
    name: &'static str,
    variable: &Variable<'a>,
    queue: &[Value<'a>],
) -> Result<OpBuilder<'a, 'static>> {
    builder.acc().check_variable(variable)?;
    let entry = builder.op(name).operand_groups(&[&[variable.value], &[], &variable.bounds, queue]);
    Ok(named(entry, variable).type_attribute("varType", variable_type(builder, variable)?))
}

fn named<'a>(op: OpBuilder<'a, 'static>, variable: &Variable<'a>) -> OpBuilder<'a, 'static> {
    match &variable.name {
        Some(name) => op.text("name", name),
        None => op,
    }
}

/// What a pointer points to, or else the variable's own type.
fn variable_type<'a>(builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Type<'a>> {
    let r#type = variable.value.r#type();
    match builder.acc().pointer_like(r#type) {
        Ok(pointer) => Ok(pointer
            .element_type()?
            .or(variable.pointee)
            .unwrap_or(Type::none(builder.context()))),
        Err(_) => builder.acc().any_mappable(r#type).map(|_| r#type),
    }
}
