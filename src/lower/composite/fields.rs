//! Gives each field of a struct one value, so that a clause and a region name it alike.

use crate::{
    Acc, Builder, Op, Result, Value, Variable,
    dialect::{DataEntry, DirectiveOp, marks},
    ffi::{Block, Region, Trait, ValueExt, ValueKey},
    model::{Struct, descend, field_name},
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{iter, mem};

struct Parts<'a> {
    fields: Vec<Variable<'a>>,
    /// The operations that the model built, each with the values that stand for its results.
    selections: Vec<(Op<'a>, Vec<Value<'a>>)>,
}

pub struct Fields<'a> {
    acc: Acc<'a>,
    known: FxHashMap<ValueKey, Parts<'a>>,
    /// What was built, and the selections that were replaced by it.
    spare: Vec<Op<'a>>,
}

impl<'a> Fields<'a> {
    /// Takes each struct apart where it is defined, in the functions that have directives.
    pub fn of_all(acc: Acc<'a>, module: Op<'a>) -> Result<Self> {
        let mut fields = Self { acc, known: FxHashMap::default(), spare: Vec::new() };
        let mut seen = FxHashSet::default();
        for directive in module.descendants_where(|&op| DirectiveOp::of(op).is_some()) {
            // The way up ends where an earlier directive's went.
            let mut around = directive.ancestors().take_while(|&op| seen.insert(op));
            let Some(function) = around.find(|op| op.has_trait(Trait::Isolated)) else {
                continue;
            };
            let ops = iter::once(function).chain(function.descendants());
            let defined = |op: Op<'a>| {
                let blocks = op.regions().flat_map(Region::blocks);
                blocks.flat_map(Block::arguments).chain(op.results())
            };
            for value in Vec::from_iter(ops.flat_map(defined)) {
                if value.is_used() {
                    fields.take_apart(value)?;
                }
            }
        }
        Ok(fields)
    }

    /// The fields of `value`. Returns none if it is no struct, or is the copy that a struct's own
    /// recipe makes.
    pub fn of(&self, value: Value<'a>) -> Option<&[Variable<'a>]> {
        self.known.get(&value.key()).map(|parts| &parts.fields[..])
    }

    /// The variables that `whole` is made of, through the structs among its fields.
    pub fn leaves(&self, whole: Variable<'a>, leaves: &mut Vec<Variable<'a>>) -> Result<()> {
        let Some(fields) = self.of(whole.value) else {
            if self.acc.is_variable_type(whole.value.r#type()) {
                leaves.push(whole);
            }
            return Ok(());
        };
        fields.iter().try_for_each(|field| {
            let name = field_name(whole.name.as_deref(), field.name.as_deref());
            descend(|| self.leaves(Variable { name, ..field.clone() }, leaves))
        })
    }

    /// Builds a struct of the type of `like` from `fields`.
    pub fn assemble(
        &self,
        builder: &Builder<'a>,
        like: Value<'a>,
        fields: &[Value<'a>],
    ) -> Result<Value<'a>> {
        self.acc.as_struct(like.r#type()).expect("it has fields").assemble(builder, fields)
    }

    pub fn erase_unused(self) {
        let mut seen = FxHashSet::default();
        let spare = Vec::from_iter(self.spare.into_iter().filter(|&op| seen.insert(op)));
        for op in spare.into_iter().rev() {
            if op.results().len() > 0 && !op.results().any(ValueExt::is_used) {
                op.erase();
            }
        }
    }

    fn take_apart(&mut self, value: Value<'a>) -> Result<()> {
        let model = self.acc.as_struct(value.r#type());
        let Some(model) = model.filter(|_| DataEntry::defining(value).is_none()) else {
            return Ok(());
        };
        if !self.known.contains_key(&value.key()) {
            let parts = self.build_parts(model, value)?;
            self.known.insert(value.key(), parts);
        }
        let Parts { fields, selections } = &self.known[&value.key()];
        let mut has_changed = false;
        for user in value.uses().into_iter().map(|r#use| r#use.user) {
            let twin = selections.iter().find(|&&(twin, _)| user != twin && is_twin(user, twin));
            let Some((_, results)) = twin else { continue };
            has_changed |= user.results().any(ValueExt::is_used);
            user.results().zip(results).for_each(|(old, &new)| old.replace_with(new));
            self.spare.push(user);
        }
        let is_due = |field: &Value| has_changed || !self.known.contains_key(&field.key());
        let due = Vec::from_iter(fields.iter().map(|field| field.value).filter(is_due));
        descend(|| due.into_iter().try_for_each(|field| self.take_apart(field)))
    }

    fn build_parts(&mut self, model: Struct<'a>, value: Value<'a>) -> Result<Parts<'a>> {
        let start = || {
            let block = value.block().expect("the value is in a function");
            Builder::new(self.acc, block.start(), value.location())
        };
        let builder = Op::defining(value).map_or_else(start, |op| self.acc.after(op));
        let previous = builder.position().previous();
        let mut fields = model.fields(&builder, value)?;
        let built = Vec::from_iter(builder.position().ops_after(previous));
        self.spare.extend(&built);
        let mut selections =
            Vec::from_iter(built.iter().map(|&op| (op, Vec::from_iter(op.results()))));
        let given = self.given_fields(&builder, value, &fields).unwrap_or_default();
        for (field, given) in fields.iter_mut().zip(given) {
            let selected = mem::replace(&mut field.value, given);
            if Op::defining(selected).is_some_and(|op| built.contains(&op)) {
                selected.replace_with(given);
                let results = selections.iter_mut().flat_map(|(_, results)| results);
                results.filter(|result| **result == selected).for_each(|result| *result = given);
            }
        }
        Ok(Parts { fields, selections })
    }

    /// The operands of the operation that defines `value`, if the model assembles it in that way.
    fn given_fields(
        &mut self,
        builder: &Builder<'a>,
        value: Value<'a>,
        fields: &[Variable<'a>],
    ) -> Option<Vec<Value<'a>>> {
        let op = Op::defining(value)?;
        let (given, previous) = (Vec::from_iter(op.operands()), builder.position().previous());
        if !given.iter().map(Value::r#type).eq(fields.iter().map(|field| field.value.r#type())) {
            return None;
        }
        let twin = self.assemble(builder, value, &given).ok()?;
        self.spare.extend(builder.position().ops_after(previous));
        is_twin(op, Op::defining(twin)?).then_some(given)
    }
}

/// Whether two operations compute the same results from the same operands, given that one of them
/// has no effects.
fn is_twin<'a>(op: Op<'a>, other: Op<'a>) -> bool {
    let attributes =
        |op: Op<'a>| op.attributes().into_iter().filter(|(name, _)| !marks::is_acc_attribute(name));
    let types = |op: Op<'a>| op.results().map(|result| result.r#type());
    op.name() == other.name()
        && op.regions().len() == 0
        && op.operands().eq(other.operands())
        && types(op).eq(types(other))
        && attributes(op).eq(attributes(other))
}
