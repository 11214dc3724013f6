//! Makes a body that uses a clause's original variable use the clause's result.
//!
//! A private copy replaces every whole view of its original, and a field or a global that is
//! selected again. The result of a data clause replaces just the value that the clause names.

use super::{copy_views::CopyViews, element_pointer::ElementPointer};
use crate::{
    Acc, Builder, Error, Op, Result, Value,
    dialect::{DataEntry, DirectiveOp, Kind, PrivateClause},
    ffi::{Block, Region, Use, ValueExt, ValueKey},
    model::{Identities, Identity},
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

/// What to forget on leaving a directive.
enum Key<'a> {
    Private(Identity<'a>),
    Mapped(ValueKey),
}

struct Rebinder<'a> {
    acc: Acc<'a>,
    identities: Identities<'a>,
    /// The innermost comes last, here and below.
    scopes: Vec<(usize, Key<'a>)>,
    privatized: FxHashMap<Identity<'a>, SmallVec<[Binding<'a>; 1]>>,
    mapped: FxHashMap<ValueKey, SmallVec<[Value<'a>; 1]>>,
    /// Whether some clause has named a part of a variable.
    has_parts: bool,
    /// The clauses that have named a `getelementptr`, by its base.
    fields: FxHashMap<Identity<'a>, Vec<(Identity<'a>, ElementPointer<'a>, PrivateClause<'a>)>>,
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
            has_parts: false,
            fields: FxHashMap::default(),
            depths: FxHashMap::default(),
            claimed: FxHashSet::default(),
            replaced: Vec::new(),
        }
    }

    /// Copies the clauses that are far or shared. Returns their old and new results.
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
                    let fields = self.fields.entry(self.identities.of(field.base())).or_default();
                    if fields.iter().all(|&(known, ..)| known != identity) {
                        fields.push((identity, field, clause));
                    }
                }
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
            let value = self.private_value(mapped)?.unwrap_or(mapped);
            if value != operand {
                Use { user, index }.set(value);
            }
        }
        if self.has_parts {
            self.split_selection(user)?;
        }
        Ok(())
    }

    /// An inner clause names the result of an outer one.
    fn mapped_value(&self, value: Value<'a>) -> Value<'a> {
        let next = |value: &Value<'a>| self.mapped.get(&value.key())?.last().copied();
        // Only unreachable code can make a cycle, which this many steps would show.
        std::iter::successors(Some(value), next).take(self.scopes.len() + 1).last().unwrap_or(value)
    }

    fn private_value(&mut self, value: Value<'a>) -> Result<Option<Value<'a>>> {
        let identity = match self.has_parts {
            true => self.identities.of(value),
            false => self.identities.of_whole(value),
        };
        let Some(depth) = self.innermost_depth(identity) else { return Ok(None) };
        let is_inside =
            value.block().and_then(|block| self.depths.get(&block)).is_some_and(|&own| own > depth);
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

    fn innermost_depth(&self, identity: Identity<'a>) -> Option<usize> {
        Some(self.privatized.get(&identity)?.last()?.depth)
    }

    /// `getelementptr %r[0, 1, %i]` goes through the field `getelementptr %r[0, 1]` without a value
    /// for it. If that field is private, the rest of the way starts at its copy.
    fn split_selection(&mut self, op: Op<'a>) -> Result<()> {
        let Some(selection) = ElementPointer::of(op) else { return Ok(()) };
        let base = self.identities.of(selection.base());
        let mut candidates = self.fields.get(&base).into_iter().flatten().rev();
        let is_open =
            |&&(identity, field, _): &&(Identity<'a>, ElementPointer<'a>, PrivateClause<'a>)| {
                selection.goes_through(field) && self.innermost_depth(identity).is_some()
            };
        let Some(&(identity, field, clause)) = candidates.find(is_open) else { return Ok(()) };
        let private = self.privatized[&identity]
            .last()
            .map_or(clause, |binding| binding.views.clause())
            .private();
        selection.restart_at(self.acc, field, private, clause.entry().pointee())
    }
}
