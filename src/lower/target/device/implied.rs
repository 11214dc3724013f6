//! The clauses that a device's construct needs beyond those that it has.

use super::{
    clauses::{Action, Clause, implicit_copy, is_data_clause},
    library::Library,
};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value, Variable,
    dialect::{ComputeOp, DirectiveOp, Group, Kind},
    model::{Identity, ViewRoots, addressed_global},
    outline::outside_uses,
    recipe::variable_of,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

pub struct Implied<'l, 'a> {
    library: &'l mut Library<'a>,
    builder: Builder<'a>,
    construct: ComputeOp<'a>,
    roots: ViewRoots<'a>,
    /// The variables that the construct's clauses name.
    named: FxHashSet<Identity<'a>>,
    /// The variables from outside that its body uses, other than through a private copy.
    values: Vec<Value<'a>>,
    /// Those, and the variables that they are parts of.
    used: FxHashSet<Identity<'a>>,
}

impl<'l, 'a> Implied<'l, 'a> {
    pub fn new(
        library: &'l mut Library<'a>,
        construct: ComputeOp<'a>,
        clauses: &[Clause<'a>],
    ) -> Self {
        let (acc, op) = (library.acc, construct.op());
        let builder = acc.before(op);
        // A clause, and the kernel's translation, need a global's address ahead of the construct.
        for address in op.descendants_where(|&op| addressed_global(op).is_some()) {
            address.move_to(builder.position());
        }
        let outside = outside_uses(op).into_iter().map(|(_, value)| value);
        let values = Vec::from_iter(outside.filter(|it| acc.is_variable_type(it.r#type())));
        let (mut roots, mut parts) = (ViewRoots::of_aliases(acc), ViewRoots::of_parts(acc));
        let used = values.iter().flat_map(|&it| [roots.identity(it), parts.identity(it)]).collect();
        let named = clauses.iter().map(|clause| roots.identity(clause.variable)).collect();
        Self { library, builder, construct, roots, named, values, used }
    }

    fn copy(
        &mut self,
        variable: &Variable<'a>,
        condition: Option<Value<'a>>,
    ) -> Result<Clause<'a>> {
        Clause::new(self.library, &self.builder, variable, implicit_copy(), condition)
    }

    /// A reduction implies `copy`. Where that is of an element or a section, as in
    /// `reduction(+:b(1))`, and the region uses the array in other ways too, the rest has its
    /// implicit `copy` as well.
    pub fn for_reductions(&mut self) -> Result<Vec<Clause<'a>>> {
        let mut variables = Vec::new();
        for clause in self.construct.private_clauses() {
            if clause.kind() == RecipeKind::Reduction
                && !self.named.contains(&self.roots.identity(clause.original()))
                && !is_device_pointer(self.library.acc, clause.original())
            {
                variables.push(variable_of(clause.entry()));
            }
        }
        let implicit = self
            .construct
            .directive()
            .entries()
            .filter(|it| is_data_clause(it) && it.is_implicit());
        for entry in
            implicit.filter(|entry| entry.kind == Kind::CopyIn && !entry.bounds().is_empty())
        {
            // The section of an opaque pointer is all that is known of its variable.
            if !self.library.acc.is_opaque_pointer(entry.variable().r#type())
                && self.used.contains(&self.roots.identity(entry.variable()))
            {
                variables.push(Variable { bounds: Vec::new(), ..variable_of(entry) });
            }
        }
        self.named.extend(variables.iter().map(|it| self.roots.identity(it.value)));
        variables.iter().map(|it| self.copy(it, None)).collect()
    }

    /// A `data` directive does nothing for a variable that is not allocated yet. So one that may
    /// have been since is copied as if the directive were not there.
    pub fn for_allocations(
        &mut self,
        reallocated: &FxHashSet<Identity<'a>>,
    ) -> Result<Vec<Clause<'a>>> {
        let (acc, mut values) = (self.library.acc, self.values.clone());
        values.retain(|&it| {
            let identity = self.roots.identity(it);
            reallocated.contains(&identity)
                && acc.owns_data(it.r#type())
                && self.named.insert(identity)
        });
        values.into_iter().map(|it| self.copy(&it.into(), None)).collect()
    }

    /// A variable that a `data` directive around the construct names has no clause of its own. Where
    /// that directive's `if` was false, it is copied as if the directive were not there.
    pub fn for_skipped_regions(mut self) -> Result<Vec<Clause<'a>>> {
        let (builder, mut added) = (self.builder, Vec::new());
        let regions = self.construct.op().ancestors().filter_map(DirectiveOp::of);
        for region in regions.filter(|region| region.kind == Kind::Data) {
            let Some(condition) = region.get(Group::Condition).pop() else {
                self.named.extend(region.entries().map(|it| self.roots.identity(it.variable())));
                continue;
            };
            let is_skipped =
                builder.binary("arith.xori", condition, builder.integer(condition.r#type(), 1)?)?;
            for entry in region.entries().filter(|&entry| Action::of(entry) == Action::Map) {
                let identity = self.roots.identity(entry.variable());
                if self.used.contains(&identity) && !self.named.contains(&identity) {
                    added.push(self.copy(&variable_of(entry), Some(is_skipped))?);
                }
            }
        }
        Ok(added)
    }
}

/// Whether `variable` lies in what a `deviceptr` clause names, and so has no copy on the host.
fn is_device_pointer<'a>(acc: Acc<'a>, variable: Value<'a>) -> bool {
    let bases = acc.views(variable).map(|view| view.base);
    let mut clauses = [variable].into_iter().chain(bases).filter_map(Op::defining);
    clauses.any(|op| Kind::of(op) == Some(Kind::DevicePointer))
}
