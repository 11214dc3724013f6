//! Makes a body that uses a clause's original variable use the clause's result.
//!
//! A private copy replaces every view of its original, and a field or a global that is
//! selected again. The result of a data clause replaces just the value that the clause names.

use super::{
    copy_views::CopyViews,
    element_pointer::{ElementPointer, start_of},
};
use crate::{
    Acc, Builder, Error, Op, Provenance, Result, Value,
    dialect::{DataEntry, DirectiveOp, Kind, PrivateClause},
    ffi::{Block, Region, Use, ValueExt, ValueKey},
    model::{Identities, Identity, ViewRoots},
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Rebinds the body of one new directive, in which nested ones are bound already.
pub fn rebind_body<'a>(acc: Acc<'a>, directive: DirectiveOp<'a>) -> Result<()> {
    let mut rebinder = Rebinder::new(acc);
    rebinder.open(directive, 0);
    if rebinder.scopes.is_empty() {
        return Ok(());
    }
    directive.op.try_walk(|op, depth| rebinder.rebind_operands(op, depth))
}

/// Rebinds `root` and all the constructs and loops in it, in one walk. Each gets clauses of its own
/// first, in its block, so that they name variables as it sees them.
pub fn rebind_all<'a>(acc: Acc<'a>, root: Op<'a>) -> Result<()> {
    let mut rebinder = Rebinder::new(acc);
    let mut compute_depth = None;
    if let Some(directive) = DirectiveOp::of(root) {
        rebinder.open(directive, 0);
        compute_depth = Some(0);
    }
    root.try_walk(|op, depth| {
        compute_depth = compute_depth.filter(|&own| own < depth);
        rebinder.close_from(depth);
        rebinder.rebind_operands(op, depth)?;
        let Some(directive) = DirectiveOp::of(op) else { return Ok(()) };
        // The result of a data clause cannot reach its directive as a kernel's argument.
        let renamed = rebinder.own_clauses(directive, depth, compute_depth.is_some())?;
        if directive.kind.is_compute() || directive.kind == Kind::Loop {
            rebinder.open(directive, depth);
        }
        renamed.into_iter().for_each(|(old, new)| rebinder.map(old, new, depth));
        compute_depth = compute_depth.or(directive.kind.is_compute().then_some(depth));
        Ok(())
    })?;
    let mut seen = FxHashSet::default();
    rebinder.replaced.retain(|&op| seen.insert(op));
    for old in rebinder.replaced.into_iter().rev() {
        if !old.results().any(ValueExt::is_used) {
            old.erase();
        }
    }
    Ok(())
}

/// A private copy, for the region of the directive at `depth`.
struct Binding<'a> {
    depth: usize,
    views: CopyViews<'a>,
}

/// A binding to forget when the walk leaves its directive.
enum Key<'a> {
    Private(Identity<'a>),
    Mapped(ValueKey),
    Field(Identity<'a>),
}

struct Rebinder<'a> {
    acc: Acc<'a>,
    identities: Identities<'a>,
    /// The open bindings with their depths. The innermost comes last, here and in the maps below.
    scopes: Vec<(usize, Key<'a>)>,
    privatized: FxHashMap<Identity<'a>, SmallVec<[Binding<'a>; 1]>>,
    mapped: FxHashMap<ValueKey, SmallVec<[Value<'a>; 1]>>,
    roots: ViewRoots<'a>,
    /// The variables of which some clause has named all or a part.
    named_roots: FxHashSet<Identity<'a>>,
    /// Whether some clause has named a part of a variable.
    has_parts: bool,
    /// The clauses that name a `getelementptr`, by the start of its chain.
    fields: FxHashMap<Identity<'a>, Vec<(Identity<'a>, ElementPointer<'a>)>>,
    /// The depth of the operations in each block that has been entered.
    depths: FxHashMap<Block<'a>, usize>,
    claimed: FxHashSet<Op<'a>>,
    replaced: Vec<Op<'a>>,
}

impl<'a> Rebinder<'a> {
    fn new(acc: Acc<'a>) -> Self {
        Self {
            acc,
            identities: Identities::new(acc),
            scopes: Vec::new(),
            privatized: FxHashMap::default(),
            mapped: FxHashMap::default(),
            roots: ViewRoots::of_all_views(acc),
            named_roots: FxHashSet::default(),
            has_parts: false,
            fields: FxHashMap::default(),
            depths: FxHashMap::default(),
            claimed: FxHashSet::default(),
            replaced: Vec::new(),
        }
    }

    /// Gives a directive its own copy of each clause that is in another block or that another
    /// directive uses. Returns the old and the new result of each.
    fn own_clauses(
        &mut self,
        directive: DirectiveOp<'a>,
        depth: usize,
        with_data_clauses: bool,
    ) -> Result<Vec<(Value<'a>, Value<'a>)>> {
        let mut renamed = Vec::new();
        for (index, old) in directive.op.operands().enumerate() {
            let Some(entry) = DataEntry::defining(old) else { continue };
            let is_near = entry.op.block() == directive.op.block();
            let is_own = match PrivateClause::of(entry.op) {
                Some(_) => is_near && self.claimed.insert(entry.op),
                None => is_near || !with_data_clauses,
            };
            if is_own {
                continue;
            }
            let copy = Op::insert(entry.op.copy(), directive.op.before());
            self.rebind_operands(copy, depth)?;
            // Rebinding may have put views just ahead of the directive.
            copy.move_to(directive.op.before());
            let new = copy.result(0).expect("a clause has a result");
            Use { user: directive.op, index }.set(new);
            renamed.push((old, new));
            self.replaced.push(entry.op);
        }
        Ok(renamed)
    }

    fn open(&mut self, directive: DirectiveOp<'a>, depth: usize) {
        let Some(body) = directive.op.regions().find_map(Region::entry) else { return };
        let top = Builder::new(self.acc, body.start(), directive.op.location());
        for entry in directive.entries() {
            if let Some(clause) = PrivateClause::of(entry.op) {
                let identity = self.identities.of(clause.original());
                self.has_parts |= matches!(identity, Identity::Computed(_));
                if let Some(field) = Op::defining(clause.original()).and_then(ElementPointer::of) {
                    let start = self.identities.of(start_of(field.base()));
                    self.fields.entry(start).or_default().push((identity, field));
                    self.scopes.push((depth, Key::Field(start)));
                }
                self.named_roots.insert(self.roots.identity(clause.original()));
                let binding = Binding { depth, views: CopyViews::new(top, clause) };
                self.privatized.entry(identity).or_default().push(binding);
                self.scopes.push((depth, Key::Private(identity)));
            } else if entry.variable().r#type() == entry.result().r#type() {
                self.map(entry.variable(), entry.result(), depth);
            }
        }
        self.note_blocks(directive.op, depth);
    }

    fn map(&mut self, from: Value<'a>, to: Value<'a>, depth: usize) {
        self.mapped.entry(from.key()).or_default().push(to);
        self.scopes.push((depth, Key::Mapped(from.key())));
    }

    fn close_from(&mut self, depth: usize) {
        while let Some((_, key)) = self.scopes.pop_if(|&mut (own, _)| own >= depth) {
            match key {
                Key::Private(identity) => drop(self.privatized.entry(identity).or_default().pop()),
                Key::Field(start) => drop(self.fields.entry(start).or_default().pop()),
                Key::Mapped(value) => drop(self.mapped.entry(value).or_default().pop()),
            }
        }
    }

    fn note_blocks(&mut self, op: Op<'a>, depth: usize) {
        if !self.scopes.is_empty() {
            self.depths
                .extend(op.regions().flat_map(Region::blocks).map(|block| (block, depth + 1)));
        }
    }

    fn rebind_operands(&mut self, user: Op<'a>, depth: usize) -> Result<()> {
        if self.scopes.is_empty() {
            return Ok(());
        }
        self.note_blocks(user, depth);
        let takes_clauses = DirectiveOp::of(user).is_some();
        for (index, operand) in user.operands().enumerate() {
            if !self.acc.is_variable_type(operand.r#type())
                || takes_clauses && DataEntry::defining(operand).is_some()
            {
                continue;
            }
            let mapped = self.mapped_value(operand);
            let value = match self.private_value(mapped)? {
                Some(value) => value,
                None if self.fields.is_empty() => mapped,
                None => self.redirect(Use { user, index }, mapped)?,
            };
            if value != operand {
                Use { user, index }.set(value);
            }
        }
        if self.has_parts {
            self.split_selection(user)?;
        }
        Ok(())
    }

    /// The result of the innermost data clause for `value`. An inner clause names the result of an
    /// outer one, so this follows a chain.
    fn mapped_value(&self, value: Value<'a>) -> Value<'a> {
        let next = |value: &Value<'a>| self.mapped.get(&value.key())?.last().copied();
        // Only unreachable code can make a cycle, which this many steps would show.
        std::iter::successors(Some(value), next).take(self.scopes.len() + 1).last().unwrap_or(value)
    }

    fn private_value(&mut self, value: Value<'a>) -> Result<Option<Value<'a>>> {
        let identity = self.identity(value);
        let Some(depth) = self.innermost_depth(identity) else { return self.part_of_copy(value) };
        let is_inside = self.is_inside(value, depth);
        if let Some(view) =
            Op::defining(value).filter(|_| is_inside).and_then(|op| self.acc.view(op))
        {
            // A whole view follows its base, and so does a part of a copy that is further in.
            let base = self.identities.of(view.base);
            if view.is_whole || self.innermost_depth(base).is_some_and(|own| own > depth) {
                return Ok(None);
            }
        }
        match self.privatized.entry(identity).or_default().as_mut_slice() {
            [.., outer, inner] if outer.depth == inner.depth => {
                let mut clauses = [outer, inner].map(|binding| binding.views.clause()).into_iter();
                if clauses.any(|clause| clause.private() == value) {
                    return Ok(None);
                }
                let message =
                    format!("{} is made private by more than one clause", self.acc.describe(value));
                Err(Error::unsupported(message).at(inner.views.location()))
            }
            [.., inner] => inner.views.like(value).map(Some),
            [] => Ok(None),
        }
    }

    /// The counterpart on a private copy of a field or slice that was selected ahead of the region,
    /// as one is after CSE. A part stays with the original if it has a name or a clause of its own,
    /// or if the copy is of a section.
    fn part_of_copy(&mut self, value: Value<'a>) -> Result<Option<Value<'a>>> {
        let is_local = self.scopes.last().is_none_or(|&(depth, _)| self.is_inside(value, depth));
        if is_local || !self.named_roots.contains(&self.roots.identity(value)) {
            return Ok(None);
        }
        let (acc, mut views, mut current) = (self.acc, Vec::new(), value);
        for view in acc.views(value) {
            let op = Op::defining(current).expect("a view is a result");
            if DataEntry::of(op).is_some()
                || matches!(acc.provenance(op)?, Some(Provenance::Variable { .. }))
            {
                break;
            }
            views.push(current);
            current = view.base;
            let identity = self.identity(current);
            if let Some(depth) = self.innermost_depth(identity) {
                let is_outside = !self.is_inside(value, depth);
                let binding = self.privatized.get_mut(&identity).and_then(|all| all.last_mut());
                let binding =
                    binding.filter(|it| is_outside && it.views.clause().bounds().is_empty());
                return binding.map(|it| it.views.parts_like(&views, current)).transpose();
            }
        }
        Ok(None)
    }

    fn identity(&mut self, value: Value<'a>) -> Identity<'a> {
        match self.has_parts {
            true => self.identities.of(value),
            false => self.identities.of_whole(value),
        }
    }

    /// Whether `value` is defined in the region of the directive at `depth`.
    fn is_inside(&self, value: Value<'a>, depth: usize) -> bool {
        value.block().and_then(|block| self.depths.get(&block)).is_some_and(|&own| own > depth)
    }

    fn innermost_depth(&self, identity: Identity<'a>) -> Option<usize> {
        Some(self.privatized.get(&identity)?.last()?.depth)
    }

    /// The private fields of the memory that `address` is computed from, with their innermost clauses.
    fn fields_around(
        &mut self,
        address: Value<'a>,
    ) -> Vec<(ElementPointer<'a>, PrivateClause<'a>)> {
        let fields = self.fields.get(&self.identities.of(start_of(address))).into_iter().flatten();
        let with_clause = |&(identity, field): &(Identity<'a>, ElementPointer<'a>)| {
            Some((field, self.privatized.get(&identity)?.last()?.views.clause()))
        };
        fields.filter_map(with_clause).collect()
    }

    /// `getelementptr %r[0, 1, %i]` goes through the field `getelementptr %r[0, 1]` without a value
    /// for it. If that field is private, the rest of the way starts at its copy.
    fn split_selection(&mut self, op: Op<'a>) -> Result<()> {
        let Some(selection) = ElementPointer::of(op) else { return Ok(()) };
        let base = self.identities.of(selection.base());
        for (field, clause) in self.fields_around(selection.base()).into_iter().rev() {
            if selection.goes_through(field) && self.identities.of(field.base()) == base {
                let pointee = clause.entry().pointee();
                return selection.restart_at(self.acc, field, clause.private(), pointee);
            }
        }
        Ok(())
    }

    /// Makes a use of `address` go to a private field's copy if it turns out to lie in that field.
    /// With arbitrary pointer arithmetic, that is known only at run time.
    fn redirect(&mut self, r#use: Use<'a>, address: Value<'a>) -> Result<Value<'a>> {
        let mut fields = self.fields_around(address).into_iter();
        fields.try_fold(address, |otherwise, (field, clause)| {
            Ok(field.redirect(self.acc, clause, r#use, address, otherwise)?.unwrap_or(otherwise))
        })
    }
}
