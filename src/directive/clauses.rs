//! The clauses that name variables, which all directives share.

use super::{DataClause, DeviceType, Modifiers};
use crate::{
    Acc, Builder, Error, Op, Recipe, RecipeKind, Recipes, Reduction, Result, Rewriter, Value,
    Variable,
    dialect::{
        self, ComputeOp, DataClauseOp, DataEntry, DeviceClauses, DirectiveOp, Group, LoopOp,
        Mapping, PrivateClause, Queues,
    },
    ffi::{Block, Position},
    recipe::{check_pointee, rebind_body},
};
use melior::{
    dialect::llvm,
    ir::{Module, Type, TypeLike, ValueLike},
};

/// A directive that is being given its clauses. A clause that it does not take fails `build`.
///
/// ```
/// # use melior_acc::{*, melior::{Context, ir::{Location, Module, Type}}};
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// # let location = Location::unknown(&context);
/// # let mut module = Module::new(location);
/// use directive::{DataClause, DeviceType};
///
/// let top = acc.module_builder(&module, location)?;
/// let vector = Type::parse(&context, "memref<?xf32>").unwrap();
/// top.export(top.function("square", &[vector], |builder, arguments| {
///     let x = arguments[0];
///     let construct = builder.parallel().data(DataClause::Copy, x);
///     let construct = construct.device_type([DeviceType::Nvidia]).vector_length(builder.index(64)?);
///     construct.build(|builder| {
///         let elements = builder.loop_over([builder.index(0)?..builder.dim(x, 0)?]);
///         elements.gang().vector().build(|builder, i| {
///             let element = builder.load(x, i)?;
///             builder.store(builder.multiply(element, element)?, x, i)
///         })
///     })?;
///     Ok(vec![])
/// })?)?;
///
/// acc.lower_to_host(&mut module, &HostOptions::new())?;
/// let mut x = [1.0_f32, 2.0, 3.0];
/// // SAFETY: the function stays within its argument.
/// unsafe { acc.compile(&mut module, &JitOptions::new())?.call::<()>("square", (&mut x,)) }?;
/// assert_eq!(x, [1.0, 4.0, 9.0]);
/// # Ok::<(), Error>(())
/// ```
#[must_use = "a directive is inserted by `build`"]
pub struct Directive<'a, Kind> {
    pub(super) builder: Builder<'a>,
    pub(super) op: dialect::Kind,
    pub(super) kind: Kind,
    pub(super) condition: Option<Value<'a>>,
    /// The clauses for each device type. The first entry is for every device.
    pub(super) by_device: Vec<(DeviceType, DeviceClauses<'a>)>,
    /// The devices that the last `device_type` named.
    pub(super) devices: Vec<DeviceType>,
    /// A clause that came after `device_type` though it may not, for `build` to report.
    pub(super) misplaced: Option<&'static str>,
    data: Vec<Data<'a>>,
    copies: Vec<(Source<'a>, Variable<'a>)>,
    recipe_module: Option<Op<'a>>,
}

struct Data<'a> {
    clause: DataClause,
    modifiers: Modifiers,
    variable: Variable<'a>,
}

enum Source<'a> {
    New(RecipeKind, Option<Reduction>),
    Given(Recipe<'a>),
}

impl<'a, Kind> Directive<'a, Kind> {
    pub(super) fn new(builder: &Builder<'a>, op: dialect::Kind, kind: Kind) -> Self {
        Self {
            builder: *builder,
            op,
            kind,
            condition: None,
            by_device: vec![(DeviceType::None, DeviceClauses::default())],
            devices: vec![DeviceType::None],
            misplaced: None,
            data: Vec::new(),
            copies: Vec::new(),
            recipe_module: None,
        }
    }

    /// Adds a data clause. A variable that one names is shared by all gangs.
    pub fn data(self, clause: DataClause, variable: impl Into<Variable<'a>>) -> Self {
        self.data_with(clause, Modifiers::empty(), variable)
    }

    /// Adds a data clause with modifiers, as in `copyout(always, zero: a)`.
    pub fn data_with(
        mut self,
        clause: DataClause,
        modifiers: Modifiers,
        variable: impl Into<Variable<'a>>,
    ) -> Self {
        self.data.push(Data { clause, modifiers, variable: variable.into() });
        self.for_every_device("a data clause")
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
        self.condition = Some(condition);
        self.for_every_device("`if`")
    }

    fn with_copy(mut self, source: Source<'a>, variable: Variable<'a>) -> Self {
        self.copies.push((source, variable));
        self.for_every_device("`private`, `firstprivate` or `reduction`")
    }

    /// Refuses the clauses of this file and of `device_type` that the directive does not take.
    pub(super) fn check_clauses(&self) -> Result<()> {
        if self.condition.is_some() && !self.op.has(Group::Condition) {
            return self.refuse("if");
        }
        if !self.op.takes_clauses() && (!self.data.is_empty() || !self.copies.is_empty()) {
            return self.refuse("data, private or reduction");
        }
        self.condition.map_or(Ok(()), |condition| self.builder.acc().check_value(condition))?;
        self.check_device_clauses()
    }

    pub(super) fn refuse<T>(&self, clause: &str) -> Result<T> {
        Err(Error::invalid(format!("`{}` takes no {clause} clause", self.op.name()))
            .at(self.builder.location()))
    }

    /// Builds the entry operations, the directive and its body, and then the exit operations.
    /// `header` is given the results of the data clauses.
    pub(super) fn insert(
        &self,
        header: impl FnOnce(&[Value<'a>]) -> Result<DirectiveOp<'a>>,
        body: impl FnOnce(Op<'a>) -> Result<()>,
    ) -> Result<Op<'a>> {
        let (builder, acc) = (&self.builder, self.builder.acc());
        let top = match self.recipe_module {
            Some(module) => {
                acc.check_op(module).map(|()| module.region(0).entry().map(Block::start))?
            }
            None => builder.module_top(),
        };
        let inserted = builder.or_undo(|| {
            self.check_clauses()?;
            let data = self.data.iter().map(|data| self.data_entry(data));
            let data: Vec<Value> = data.collect::<Result<_>>()?;
            let copies = self
                .copies
                .iter()
                .map(|(source, variable)| self.private_entry(source, variable, top));
            let copies: Vec<PrivateClause> = copies.collect::<Result<_>>()?;

            let directive = header(&data)?;
            directive.extend(Group::Condition, self.condition.as_slice());
            DeviceClauses::write(acc, directive.op, &self.by_device)?;
            directive.add_private_clauses(&copies);
            body(directive.op)?;
            Error::capture(acc.context(), "invalid directive", || {
                let mut ops = data.iter().copied().filter_map(Op::defining).chain([directive.op]);
                ops.all(Op::verify_own_invariants).then_some(())
            })?;
            rebind_body(acc, directive)?;
            self.data.iter().zip(data).try_for_each(|(data, entry)| self.data_exit(data, entry))?;
            Ok(directive.op)
        });
        inserted.inspect_err(|_| top.into_iter().for_each(|top| top.erase_after(None)))
    }

    fn private_entry(
        &self,
        source: &Source<'a>,
        variable: &Variable<'a>,
        top: Option<Position<'a>>,
    ) -> Result<PrivateClause<'a>> {
        let acc = self.builder.acc();
        let variable = &match source {
            Source::New(..) => self.builder.with_known_extents(variable.clone())?,
            Source::Given(_) => variable.clone(),
        };
        let recipe = match (source, top) {
            (&Source::Given(recipe), _) => {
                acc.check_op(recipe.op())?;
                acc.check_value(variable.value)?;
                recipe.check_type(variable.value.r#type())?;
                check_pointee(acc, recipe, variable).map(|()| recipe)?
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
        if !matches!(self.op, dialect::Kind::Parallel | dialect::Kind::Serial | dialect::Kind::Loop)
        {
            return self.refuse(recipe.kind().clause_name());
        }
        let clause = acc.mapping(variable)?.privatize(&self.builder, recipe.kind())?;
        clause.set_recipe(acc.context(), &recipe.name());
        if matches!(source, Source::New(..)) {
            clause.set_recipe_is_default(acc.context(), true);
        }
        Ok(clause)
    }

    fn data_entry(&self, data: &Data<'a>) -> Result<Value<'a>> {
        let Data { clause, modifiers, variable } = data;
        let Some((kind, _)) = clause.operations(self.op) else {
            return self.refuse(&format!("{clause:?}"));
        };
        let stray = *modifiers - clause.modifiers(self.op);
        if !stray.is_empty() {
            return self.refuse(&format!("{clause:?}({}:)", stray.spelling()));
        }
        self.builder.acc().check_section(variable)?;
        let entry = self.data_mapping(data)?.enter(&self.builder, kind)?;
        self.complete(data, entry.op).map(|()| entry.result())
    }

    fn data_exit(&self, data: &Data<'a>, entry: Value<'a>) -> Result<()> {
        let Some((_, Some(kind))) = data.clause.operations(self.op) else { return Ok(()) };
        self.complete(data, self.data_mapping(data)?.exit(&self.builder, kind, entry)?)
    }

    /// Completes an operation of a data clause, which repeats its directive's `async`.
    fn complete(&self, data: &Data<'a>, op: Op<'a>) -> Result<()> {
        data.modifiers.set_on(self.builder.acc(), op);
        DeviceClauses::write(self.builder.acc(), op, &self.by_device)
    }

    fn data_mapping<'r>(&self, data: &'r Data<'a>) -> Result<Mapping<'r, 'a>> {
        Ok(Mapping {
            clause: Some(data.clause.kind()),
            is_structured: self.op.has_region(),
            ..self.builder.acc().mapping(&data.variable)?
        })
    }
}

impl<'a> Acc<'a> {
    /// Checks the bounds of a section against its variable, by measuring it.
    pub(super) fn check_section(self, variable: &Variable<'a>) -> Result<()> {
        if !variable.bounds.is_empty() {
            self.any_mappable(variable.value.r#type())?.size_in_bytes(variable.clone())?;
        }
        Ok(())
    }

    /// Checks `variable`, and gathers what every kind of clause says of it.
    pub(crate) fn mapping<'r>(self, variable: &'r Variable<'a>) -> Result<Mapping<'r, 'a>> {
        self.check_variable(variable)?;
        let r#type = variable.value.r#type();
        let variable_type = match self.pointer_like(r#type) {
            Ok(pointer) => {
                match pointer.element_type()?.or(self.pointee_for(variable)?) {
                    // MLIR refuses a pointer to its own type, and this has the same layout.
                    Some(pointee) if pointee == r#type && pointee.is_llvm_pointer_type() => {
                        llvm::r#type::r#struct(self.context(), &[pointee], false)
                    }
                    pointee => pointee.unwrap_or(Type::none(self.context())),
                }
            }
            Err(_) => self.any_mappable(r#type).map(|_| r#type)?,
        };
        Ok(Mapping {
            variable: variable.value,
            variable_type,
            bounds: &variable.bounds,
            name: variable.name.as_deref(),
            clause: None,
            queues: Queues::default(),
            is_structured: true,
            is_implicit: false,
        })
    }
}

impl<'a> Rewriter<'a> {
    /// Gives a construct an implicit `firstprivate`, for a variable that a language makes private.
    ///
    /// # Errors
    /// [`NoModel`](crate::ErrorKind::NoModel) if the type has no model, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the construct is outside what is
    /// being rewritten.
    pub fn add_firstprivate(&self, construct: ComputeOp<'a>, variable: Value<'a>) -> Result<()> {
        self.add_implicit(construct.directive(), variable, RecipeKind::Firstprivate).map(drop)
    }

    /// Gives a loop an implicit `private`, as for the variable that it counts with.
    ///
    /// # Errors
    /// Those of [`Self::add_firstprivate`].
    pub fn add_private(
        &self,
        r#loop: LoopOp<'a>,
        variable: Value<'a>,
    ) -> Result<PrivateClause<'a>> {
        self.add_implicit(r#loop.directive(), variable, RecipeKind::Private)
    }

    /// Gives `acc.parallel`, `acc.serial` or `acc.loop` a clause that the program wrote and its front
    /// end left out. Its body may go on using the original.
    ///
    /// # Errors
    /// Those of [`Self::add_firstprivate`], and of [`Recipes::reduction`] for a reduction.
    pub fn add_clause(
        &self,
        owner: Op<'a>,
        kind: RecipeKind,
        variable: Variable<'a>,
        reduction: Option<Reduction>,
    ) -> Result<PrivateClause<'a>> {
        self.check_inside(owner)?;
        let takes_it = |it: &DirectiveOp| it.kind.has(kind.group());
        let refusal =
            || Error::invalid(format!("`{}` takes no {} clause", owner.name(), kind.clause_name()));
        let directive = DirectiveOp::of(owner).filter(takes_it).ok_or_else(refusal)?;
        let (acc, builder) = (self.acc(), self.acc().builder_before(owner)?);
        let clause = acc.mapping(&variable)?.privatize(&builder, kind)?;
        // Only a recipe can say what a reduction's operator is.
        if kind == RecipeKind::Reduction {
            let recipe = builder.recipes()?.get(kind, variable, reduction)?;
            clause.set_recipe(acc.context(), &recipe.name());
            clause.set_recipe_is_default(acc.context(), true);
        }
        directive.add_private_clauses(&[clause]);
        Ok(clause)
    }

    /// Makes a data clause name all of another variable, which may have another type. Its region must
    /// not use the clause's result yet.
    ///
    /// # Errors
    /// Those of [`Self::add_firstprivate`].
    pub fn rename_clause(&self, clause: DataClauseOp<'a>, variable: Variable<'a>) -> Result<()> {
        self.check_inside(clause.op())?;
        let entry = DataEntry::of(clause.op()).expect("a data clause starts with an entry");
        entry.rename(variable.value, self.acc().mapping(&variable)?.variable_type);
        variable.name.inspect(|name| entry.set_name(self.context(), name));
        for exit in Vec::from_iter(entry.exits()) {
            exit.repeat_for(entry);
            self.erase(exit.op)?;
        }
        Ok(())
    }

    fn add_implicit(
        &self,
        directive: DirectiveOp<'a>,
        variable: Value<'a>,
        kind: RecipeKind,
    ) -> Result<PrivateClause<'a>> {
        self.check_inside(directive.op)?;
        let (acc, variable) = (self.acc(), Variable::new(variable));
        let mapping = Mapping { is_implicit: true, ..acc.mapping(&variable)? };
        let clause = mapping.privatize(&acc.builder_before(directive.op)?, kind)?;
        directive.add_private_clauses(&[clause]);
        Ok(clause)
    }
}
