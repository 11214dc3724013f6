//! Repeats on a private copy the views that a region takes of its original.

use crate::{
    Builder, Error, Op, Result, Value,
    dialect::{DataEntry, PrivateClause},
    ffi::{Use, ValueExt, ValueKey},
};
use melior::ir::{Location, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

pub struct CopyViews<'a> {
    /// Inserts at the top of the region.
    builder: Builder<'a>,
    clause: PrivateClause<'a>,
    /// The original and the values that it is a whole view of. This is filled on first use.
    originals: FxHashSet<ValueKey>,
    built: FxHashMap<ValueKey, Value<'a>>,
}

impl<'a> CopyViews<'a> {
    pub fn new(builder: Builder<'a>, clause: PrivateClause<'a>) -> Self {
        Self { builder, clause, originals: FxHashSet::default(), built: FxHashMap::default() }
    }

    pub fn clause(&self) -> PrivateClause<'a> {
        self.clause
    }

    pub fn location(&self) -> Location<'a> {
        self.builder.location()
    }

    /// The counterpart of `value` on the copy. For a cast of the original, that is the same cast of
    /// the copy.
    pub fn like(&mut self, value: Value<'a>) -> Result<Value<'a>> {
        let (acc, original, private) =
            (self.builder.acc(), self.clause.original(), self.clause.private());
        if value == private {
            return Ok(private);
        }
        if private.r#type() != original.r#type() {
            let message = format!(
                "the region uses {}, whose copy is a `{}`",
                acc.describe(original),
                private.r#type()
            );
            return Err(Error::unsupported(message).at(self.clause.op().location()));
        }
        if value == original {
            return Ok(private);
        }
        let whole_chain = |value: Value<'a>| {
            let bases = acc.views(value).take_while(|view| view.is_whole).map(|view| view.base);
            iter::once(value).chain(bases)
        };
        if self.originals.is_empty() {
            self.originals.extend(whole_chain(private).map(ValueExt::key));
        }
        let mut chain = Vec::new();
        for link in whole_chain(value) {
            chain.push(link);
            if self.built.contains_key(&link.key()) || self.originals.contains(&link.key()) {
                break;
            }
        }
        let mut base = chain.pop().expect("a chain starts with its value");
        let mut current = match self.built.get(&base.key()) {
            Some(&built) => built,
            None => {
                acc.any_mappable(private.r#type())?.cast(&self.builder, private, base.r#type())?
            }
        };
        self.built.insert(base.key(), current);
        for view in chain.into_iter().rev() {
            current = self.repeat(view, base, current)?;
            self.built.insert(view.key(), current);
            base = view;
        }
        Ok(current)
    }

    /// Like [`Self::like`], for a part of `whole`. Each of `views` is taken of the next, and the
    /// last is taken of `whole`.
    pub fn parts_like(&mut self, views: &[Value<'a>], whole: Value<'a>) -> Result<Value<'a>> {
        let (mut base, mut current) = (whole, self.like(whole)?);
        for &view in views.iter().rev() {
            current = match self.built.get(&view.key()) {
                Some(&built) => built,
                None => self.repeat(view, base, current)?,
            };
            self.built.insert(view.key(), current);
            base = view;
        }
        Ok(current)
    }

    fn repeat(&self, view: Value<'a>, base: Value<'a>, new_base: Value<'a>) -> Result<Value<'a>> {
        let op = Op::defining(view).expect("a view is a result");
        if DataEntry::of(op).is_some() {
            return Ok(new_base);
        }
        let copy = self.builder.insert(op.copy())?;
        for (index, _) in op.operands().enumerate().filter(|&(_, operand)| operand == base) {
            Use { user: copy, index }.set(new_base);
        }
        let index = op.results().position(|result| result == view);
        Ok(index.and_then(|index| copy.result(index)).expect("the view is a result"))
    }
}
