//! Follows a value back to the variable that it is, or is a part of.

use super::{Identity, ViewRoots, guard};
use crate::{
    Acc, Op, Value,
    dialect::{DataEntry, PrivateClause, marks},
    ffi::{ValueExt, op_interface},
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::iter;

/// One step from a value towards its variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct View<'a> {
    /// What the value is derived from.
    pub base: Value<'a>,
    /// Whether the value is all of the base, and not an element, field or slice.
    pub is_whole: bool,
}

impl<'a> View<'a> {
    /// A view of all of `base`.
    pub fn whole(base: Value<'a>) -> Self {
        Self { base, is_whole: true }
    }

    /// A view of a part of `base`.
    pub fn part(base: Value<'a>) -> Self {
        Self { base, is_whole: false }
    }
}

impl<'a> Acc<'a> {
    /// The steps from `value` back to where its variable is defined: through views, partial
    /// accesses and the results of clauses, private copies included.
    pub fn views(self, value: Value<'a>) -> impl Iterator<Item = View<'a>> {
        // Unreachable code may define values in a cycle. Brent's method notices one.
        let (mut current, mut landmark, mut steps): (Value, Value, usize) = (value, value, 0);
        iter::from_fn(move || {
            let view = self.view(Op::defining(current)?).filter(|view| view.base != landmark)?;
            current = view.base;
            steps += 1;
            if steps.is_power_of_two() {
                landmark = current;
            }
            Some(view)
        })
    }

    /// The first of those steps for the results of `op`, if they are a view of another value.
    pub fn view(self, op: Op<'a>) -> Option<View<'a>> {
        if let Some(entry) = DataEntry::of(op) {
            return entry.given_variable().map(View::whole);
        }
        if let Some(model) = self.registry().ops.get(op.name()).filter(|model| model.has_view()) {
            let view = guard::catch(|| Ok(model.view_of_op(op)));
            return view
                .map_err(|error| {
                    error.within("`OpModel::view_with` failed").emit(self.context(), op.location())
                })
                .ok()?;
        }
        match op_interface::partial_access(op) {
            Some((base, is_whole)) => Some(View { base, is_whole }),
            None => op_interface::view_source(op).map(View::part),
        }
    }

    pub(crate) fn has_views_of_operands(self) -> bool {
        self.registry().ops.iter().any(|(_, model)| model.views_operands)
    }

    /// The operands that `value` is a view of, if it is one of several variables.
    pub(crate) fn viewed_operands(self, value: Value<'a>) -> Option<Vec<Value<'a>>> {
        let op = Op::defining(value)?;
        let model = self.registry().ops.get(op.name())?;
        model.views_operands.then(|| op.operands().collect())
    }

    /// The root of `value`, and then the variables and further such views that this is made of.
    pub(crate) fn variables_in(
        self,
        roots: &mut ViewRoots<'a>,
        value: Value<'a>,
    ) -> SmallVec<[Identity<'a>; 1]> {
        let is_part = |&value: &Value<'a>| {
            self.is_variable_type(value.r#type()) || self.viewed_operands(value).is_some()
        };
        let (mut found, mut seen) = (SmallVec::new(), FxHashSet::default());
        let mut pending: SmallVec<[Value; 2]> = smallvec![value];
        while let Some(value) = pending.pop() {
            let (root, _) = roots.find(value);
            found.push(Identity::of_root(root));
            let operands = self.viewed_operands(root).filter(|_| seen.insert(root.key()));
            pending.extend(operands.into_iter().flatten().filter(is_part));
        }
        found
    }

    /// `value` and the other values that are the same storage, nearest first. A private copy is
    /// storage of its own.
    pub(crate) fn aliases(self, value: Value<'a>) -> Vec<Value<'a>> {
        let bases = self.views(value).take_while(|view| view.is_whole).map(|view| view.base);
        let mut chain = Vec::new();
        for base in iter::once(value).chain(bases) {
            chain.push(base);
            if PrivateClause::defining(base).is_some() {
                break;
            }
        }
        chain
    }

    /// The name that the IR gives a variable, if any.
    pub(crate) fn variable_name(self, variable: Value<'a>) -> Option<String> {
        let chain = iter::once(variable).chain(self.views(variable).map(|view| view.base));
        chain.filter_map(Op::defining).find_map(|op| {
            let own = op.text(marks::VARIABLE_NAME).or_else(|| op.text("name"));
            let name = own.or_else(|| self.find_by_name_attribute(|key| op.text(key)))?;
            (!name.is_empty()).then(|| name.into_owned())
        })
    }

    /// How errors refer to a variable.
    pub(crate) fn describe(self, variable: Value<'a>) -> String {
        let subject: String = self
            .variable_name(variable)
            .map_or("a variable".into(), |name| format!("variable {name:?}"));
        format!("{subject} of type `{}`", variable.r#type())
    }
}
