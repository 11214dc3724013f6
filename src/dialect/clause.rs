//! The operations that stand for clauses which name a variable.

use super::{ClauseKind, Group, Kind, Modifier, Queues, Recipe, RecipeKind, Spelled};
use crate::{
    Builder, Op, OpBuilder, Result, Value,
    ffi::{Use, ValueExt, attribute},
};
use melior::{
    Context,
    ir::{
        Type, TypeLike, ValueLike,
        attribute::{BoolAttribute, FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
    },
};
use std::borrow::Cow;

const IMPLICIT: &str = "implicit";
pub(super) const MODIFIERS: &str = "modifiers";
const RECIPE: &str = "recipe";
const DEFAULT_RECIPE: &str = "acc.default_recipe";
const VARIABLE_TYPE: &str = "varType";
const DATA_CLAUSE: &str = "dataClause";

/// What the entry and the exit operation of one clause both say.
pub struct Mapping<'r, 'a> {
    pub variable: Value<'a>,
    /// What a pointer points to, or else the variable's own type.
    pub variable_type: Type<'a>,
    pub bounds: &'r [Value<'a>],
    pub name: Option<&'r str>,
    /// The data clause in the source. A clause that makes a private copy has none.
    pub clause: Option<ClauseKind>,
    pub queues: Queues<'a>,
    pub is_structured: bool,
    pub is_implicit: bool,
}

impl<'a> Mapping<'_, 'a> {
    pub fn enter(&self, builder: &Builder<'a>, kind: Kind) -> Result<DataEntry<'a>> {
        let op = self
            .finish(builder, self.start(builder, kind, &[]).results(&[self.variable.r#type()]))?;
        Ok(DataEntry { op, kind })
    }

    pub fn privatize(&self, builder: &Builder<'a>, kind: RecipeKind) -> Result<PrivateClause<'a>> {
        Ok(PrivateClause { entry: self.enter(builder, kind.clause_op())?, kind })
    }

    pub fn exit(&self, builder: &Builder<'a>, kind: Kind, mapped: Value<'a>) -> Result<Op<'a>> {
        self.finish(builder, self.start(builder, kind, &[mapped]))
    }

    fn start(
        &self,
        builder: &Builder<'a>,
        kind: Kind,
        mapped: &[Value<'a>],
    ) -> OpBuilder<'a, 'static> {
        let variable = kind.has(Group::Variable).then_some(self.variable);
        let op = kind.start(
            builder,
            &[
                (Group::Mapped, mapped),
                (Group::Variable, variable.as_slice()),
                (Group::Bounds, self.bounds),
            ],
        );
        if variable.is_some() { op.type_attribute(VARIABLE_TYPE, self.variable_type) } else { op }
    }

    fn finish(&self, builder: &Builder<'a>, mut op: OpBuilder<'a, 'static>) -> Result<Op<'a>> {
        let context = builder.context();
        if let Some(name) = self.name {
            op = op.text("name", name);
        }
        if let Some(clause) = self.clause {
            op = op
                .attribute(DATA_CLAUSE, clause.to_attribute(context))
                .attribute("structured", BoolAttribute::new(context, self.is_structured));
        }
        if self.is_implicit {
            op = op.attribute(IMPLICIT, BoolAttribute::new(context, true));
        }
        op.build().inspect(|&op| self.queues.set_async(context, op))
    }
}

/// The operation that begins a clause, and gives the variable as a region sees it.
#[derive(Clone, Copy)]
pub struct DataEntry<'a> {
    pub op: Op<'a>,
    pub kind: Kind,
}

impl<'a> DataEntry<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        Kind::of(op).filter(|kind| kind.is_entry()).map(|kind| Self { op, kind })
    }

    pub fn defining(value: Value<'a>) -> Option<Self> {
        Self::of(Op::defining(value)?)
    }

    /// The variable, which is missing only from an operation that does not verify.
    pub fn given_variable(self) -> Option<Value<'a>> {
        self.op.operand(0)
    }

    pub fn variable(self) -> Value<'a> {
        self.given_variable().expect("a clause has a variable")
    }

    pub fn set_variable(self, variable: Value<'a>) {
        Use { user: self.op, index: 0 }.set(variable);
    }

    /// Makes the clause name the whole of `pointer`, which may have another type than its variable
    /// had.
    pub fn rename(self, pointer: Value<'a>, pointee: Type<'a>) {
        self.set_bounds(&[]);
        self.set_variable(pointer);
        self.result().set_type(pointer.r#type());
        self.set_pointee(pointee);
    }

    pub fn set_pointee(self, pointee: Type<'a>) {
        self.op.set_attribute(VARIABLE_TYPE, TypeAttribute::new(pointee).into());
    }

    pub fn result(self) -> Value<'a> {
        self.op.result(0).expect("a clause has a result")
    }

    pub fn bounds(self) -> Vec<Value<'a>> {
        // Reading the sizes of the groups builds an attribute, which is slow.
        if self.op.operand_count() == 1 {
            Vec::new()
        } else {
            self.kind.read(self.op, Group::Bounds)
        }
    }

    pub fn set_bounds(self, bounds: &[Value<'a>]) {
        if self.bounds() != bounds {
            self.kind.write(self.op, Group::Bounds, bounds);
        }
    }

    pub fn name(self) -> Option<Cow<'a, str>> {
        self.op.text("name").filter(|name| !name.is_empty())
    }

    pub fn set_name(self, context: &'a Context, name: &str) {
        self.op.set_attribute("name", StringAttribute::new(context, name).into());
    }

    /// The type that the variable points to. For an opaque pointer with no type given, the parser
    /// fills in `none`, and this returns none.
    pub fn pointee(self) -> Option<Type<'a>> {
        let r#type = TypeAttribute::try_from(self.op.attribute(VARIABLE_TYPE)?).ok()?.value();
        (!r#type.is_none()).then_some(r#type)
    }

    pub fn clause(self) -> Option<ClauseKind> {
        ClauseKind::from_attribute(self.op.attribute(DATA_CLAUSE)?)
    }

    pub fn has_modifier(self, modifier: Modifier) -> bool {
        self.op.attribute(MODIFIERS).is_some_and(|modifiers| modifier.is_in(modifiers))
    }

    pub fn remove_modifiers(self) {
        self.op.remove_attribute(MODIFIERS);
    }

    /// The pointer that holds the variable's address, if the clause names one.
    pub fn holder(self) -> Option<Value<'a>> {
        self.kind.read(self.op, Group::Holder).pop()
    }

    pub fn set_holder(self, holder: Value<'a>) {
        self.kind.write(self.op, Group::Holder, &[holder]);
    }

    pub fn is_implicit(self) -> bool {
        self.op.attribute(IMPLICIT).and_then(attribute::integer).is_some_and(|flag| flag != 0)
    }

    pub fn set_implicit(self, context: &'a Context) {
        self.op.set_attribute(IMPLICIT, BoolAttribute::new(context, true).into());
    }

    pub fn exits(self) -> impl Iterator<Item = DataExit<'a>> {
        let uses = self.result().uses().into_iter().filter(|r#use| r#use.index == 0);
        uses.filter_map(|r#use| DataExit::of(r#use.user))
    }
}

/// The operation that ends a data clause.
#[derive(Clone, Copy)]
pub struct DataExit<'a> {
    pub op: Op<'a>,
    pub kind: Kind,
}

impl<'a> DataExit<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        Kind::of(op).filter(|kind| kind.is_exit()).map(|kind| Self { op, kind })
    }

    pub fn has_modifier(self, modifier: Modifier) -> bool {
        self.op.attribute(MODIFIERS).is_some_and(|modifiers| modifier.is_in(modifiers))
    }

    /// Inserts ahead of it a copy that ends `entry`, whose variable may be of another type.
    pub fn repeat_for(self, entry: DataEntry<'a>) {
        let copy = Op::insert(self.op.copy(), self.op.before());
        self.aim_at(copy, entry);
        for name in [VARIABLE_TYPE, "name"].into_iter().filter(|&it| copy.attribute(it).is_some()) {
            entry.op.attribute(name).inspect(|&value| copy.set_attribute(name, value));
        }
    }

    /// Inserts a copy that ends `entry`, and uses nothing but what that does.
    pub fn copy_for(self, builder: &Builder<'a>, entry: DataEntry<'a>) {
        let copy = Op::insert(self.op.copy(), builder.position());
        super::device_type::ASYNC.set(builder.context(), copy, None);
        self.aim_at(copy, entry);
    }

    fn aim_at(self, copy: Op<'a>, entry: DataEntry<'a>) {
        self.kind.write(copy, Group::Mapped, &[entry.result()]);
        self.kind.write(copy, Group::Bounds, &entry.bounds());
        if self.kind.has(Group::Variable) {
            self.kind.write(copy, Group::Variable, &[entry.variable()]);
        }
    }
}

/// A `private`, `firstprivate` or `reduction` clause, which gives a region a copy of a variable.
#[derive(Clone, Copy)]
pub struct PrivateClause<'a> {
    entry: DataEntry<'a>,
    kind: RecipeKind,
}

impl<'a> PrivateClause<'a> {
    /// Returns none for any other operation, and for one that lacks its operand or result.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let entry = DataEntry::of(op)?;
        let kind = RecipeKind::of_clause(entry.kind)?;
        entry.given_variable().and(op.result(0)).map(|_| Self { entry, kind })
    }

    /// The operation.
    pub fn op(self) -> Op<'a> {
        self.entry.op
    }

    /// Which of the three it is.
    pub fn kind(self) -> RecipeKind {
        self.kind
    }

    /// The variable that it names.
    pub fn original(self) -> Value<'a> {
        self.entry.variable()
    }

    /// The copy.
    pub fn private(self) -> Value<'a> {
        self.entry.result()
    }

    /// Its section, innermost dimension first; empty for the whole variable.
    pub fn bounds(self) -> Vec<Value<'a>> {
        self.entry.bounds()
    }

    /// The variable's name in the source, if the clause gives it.
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.entry.name()
    }

    /// The recipe that it names. Finding that takes time linear in the module's symbols.
    pub fn recipe(self) -> Option<Recipe<'a>> {
        Recipe::of(self.op().lookup_symbol(&self.recipe_name()?)?)
    }

    /// Whether a compiler added it.
    pub fn is_implicit(self) -> bool {
        self.entry.is_implicit()
    }

    pub(crate) fn defining(value: Value<'a>) -> Option<Self> {
        Self::of(Op::defining(value)?)
    }

    /// The clauses of a construct or loop.
    pub(crate) fn all_on(owner: Op<'a>) -> Vec<Self> {
        owner.operands().filter_map(Self::defining).collect()
    }

    pub(crate) fn entry(self) -> DataEntry<'a> {
        self.entry
    }

    pub(crate) fn recipe_name(self) -> Option<Cow<'a, str>> {
        self.op().text(RECIPE)
    }

    /// Whether the recipe that it names was supplied by default, so that lowering may fill that
    /// anew for a target. The clause records the recipe's name, so this ends if a pass names another.
    pub(crate) fn has_default_recipe(self) -> bool {
        self.recipe_name().is_some_and(|name| self.op().text(DEFAULT_RECIPE) == Some(name))
    }

    /// Records whether the recipe that it names now was supplied by default, or was chosen.
    pub(crate) fn set_recipe_is_default(self, context: &'a Context, is_default: bool) {
        match self.recipe_name().filter(|_| is_default) {
            Some(name) => {
                self.op().set_attribute(DEFAULT_RECIPE, StringAttribute::new(context, &name).into())
            }
            None => self.op().remove_attribute(DEFAULT_RECIPE),
        }
    }

    pub(crate) fn remove_recipe(self) {
        self.op().remove_attribute(RECIPE);
    }

    pub(crate) fn set_recipe(self, context: &'a Context, name: &str) {
        self.op().set_attribute(RECIPE, FlatSymbolRefAttribute::new(context, name).into());
    }
}

impl<'a> OpBuilder<'a, '_> {
    /// Records the name of the variable that the operation allocates, as `acc.var_name`.
    pub fn variable_name(self, name: Option<&str>) -> Self {
        match name.map(|name| attribute::new_variable_name(self.context(), name)) {
            Some(name) => self.attribute(super::marks::VARIABLE_NAME, name),
            None => self,
        }
    }
}
