//! Copies operations so that each uses the copies of those before it.

use crate::{
    Op, Value,
    ffi::{Position, Use, ValueExt, ValueKey},
};
use rustc_hash::FxHashMap;
use std::iter;

#[derive(Default)]
pub struct Copies<'a>(FxHashMap<ValueKey, Value<'a>>);

impl<'a> Copies<'a> {
    /// The copy or stand-in of `value`, or `value` itself if it has none.
    pub fn value(&self, value: Value<'a>) -> Value<'a> {
        self.0.get(&value.key()).copied().unwrap_or(value)
    }

    pub fn set(&mut self, value: Value<'a>, stand_in: Value<'a>) {
        self.0.insert(value.key(), stand_in);
    }

    pub fn insert(&mut self, op: Op<'a>, position: Position<'a>) -> Op<'a> {
        let copy = Op::insert(op.copy(), position);
        self.apply_to(copy);
        self.0.extend(op.results().map(ValueExt::key).zip(copy.results()));
        copy
    }

    /// Moves `op` itself, which then stands for nothing else.
    pub fn move_op(&self, op: Op<'a>, position: Position<'a>) {
        op.move_to(position);
        self.apply_to(op);
    }

    /// Makes `op` and all in it use what stands for their operands.
    fn apply_to(&self, op: Op<'a>) {
        for user in iter::once(op).chain(op.descendants()) {
            for (index, operand) in user.operands().enumerate() {
                self.0.get(&operand.key()).inspect(|&&value| Use { user, index }.set(value));
            }
        }
    }
}

impl<'a> FromIterator<(Value<'a>, Value<'a>)> for Copies<'a> {
    fn from_iter<T: IntoIterator<Item = (Value<'a>, Value<'a>)>>(pairs: T) -> Self {
        Self(pairs.into_iter().map(|(value, stand_in)| (value.key(), stand_in)).collect())
    }
}
