//! Says which values are the same variable, however each is reached.

use crate::{
    Acc, Op, Value, View, constant_integer,
    dialect::{PrivateClause, marks},
    ffi::{
        ValueExt, ValueKey,
        op_interface::{self, EffectKind},
    },
};
use melior::ir::{Attribute, ValueLike};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A key that is equal for two values only if they are certainly the same variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity<'a> {
    Value(ValueKey),
    Global(Attribute<'a>),
    Integer(i64),
    /// One of the computations that [`Identities`] has seen.
    Computed(usize),
}

impl<'a> Identity<'a> {
    /// The identity of `root`, without a look at how it is computed.
    pub fn of_root(root: Value<'a>) -> Self {
        Op::defining(root).and_then(addressed_global).map_or(Self::Value(root.key()), Self::Global)
    }
}

/// The reference to the global whose address `op` takes.
pub fn addressed_global(op: Op<'_>) -> Option<Attribute<'_>> {
    // Upstream gives this operation no interface, and attaching one would keep users from
    // describing it.
    match op.name() {
        "llvm.mlir.addressof" => op.attribute("global_name"),
        _ => op_interface::addressed_global(op),
    }
}

/// Finds where chains of views end, in time linear in all the chains together.
pub struct ViewRoots<'a> {
    acc: Acc<'a>,
    follows: fn(Op<'a>, View<'a>) -> bool,
    known: FxHashMap<ValueKey, (Value<'a>, usize)>,
}

impl<'a> ViewRoots<'a> {
    /// Follows views of a whole variable. A private copy is a variable of its own.
    pub fn of_aliases(acc: Acc<'a>) -> Self {
        Self::new(acc, |op, view| view.is_whole && PrivateClause::of(op).is_none())
    }

    /// Like [`Self::of_aliases`], but goes on from a part to its variable.
    pub fn of_parts(acc: Acc<'a>) -> Self {
        Self::new(acc, |op, _| PrivateClause::of(op).is_none())
    }

    /// Like [`Self::of_parts`], but goes on from a private copy to its original.
    pub fn of_all_views(acc: Acc<'a>) -> Self {
        Self::new(acc, |_, _| true)
    }

    fn new(acc: Acc<'a>, follows: fn(Op<'a>, View<'a>) -> bool) -> Self {
        Self { acc, follows, known: FxHashMap::default() }
    }

    /// The end of the chain, and the number of steps to it.
    pub fn find(&mut self, value: Value<'a>) -> (Value<'a>, usize) {
        let (mut views, mut current) = (self.acc.views(value), value);
        let mut chain: SmallVec<[Value; 4]> = SmallVec::new();
        let (root, mut distance) = loop {
            if let Some(&found) = self.known.get(&current.key()) {
                break found;
            }
            match Op::defining(current).zip(views.next()) {
                Some((op, view)) if (self.follows)(op, view) => {
                    chain.push(current);
                    current = view.base;
                }
                _ => break (current, 0),
            }
        };
        for view in chain.into_iter().rev() {
            distance += 1;
            self.known.insert(view.key(), (root, distance));
        }
        (root, distance)
    }

    pub fn identity(&mut self, value: Value<'a>) -> Identity<'a> {
        Identity::of_root(self.find(value).0)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Computation<'a> {
    name: &'a str,
    attributes: Vec<Attribute<'a>>,
    operands: Vec<Identity<'a>>,
    result: usize,
}

/// Gives values their identities. A field or an element that is selected a second time has the
/// identity of the first selection, and a private copy has that of its original.
pub struct Identities<'a> {
    roots: ViewRoots<'a>,
    computed: FxHashMap<ValueKey, Identity<'a>>,
    computations: FxHashMap<Computation<'a>, usize>,
}

impl<'a> Identities<'a> {
    /// Longer computations are taken as unequal, which keeps the recursion short.
    const DEPTH: usize = 64;

    pub fn new(acc: Acc<'a>) -> Self {
        Self {
            roots: ViewRoots::new(acc, |_, view| view.is_whole),
            computed: FxHashMap::default(),
            computations: FxHashMap::default(),
        }
    }

    /// A cheaper identity, which is enough to compare with any that is not [`Identity::Computed`].
    pub fn of_whole(&mut self, variable: Value<'a>) -> Identity<'a> {
        self.roots.identity(variable)
    }

    pub fn of(&mut self, variable: Value<'a>) -> Identity<'a> {
        let (root, _) = self.roots.find(variable);
        match Op::defining(root).and_then(|op| self.roots.acc.view(op)) {
            Some(_) => self.number(root, Self::DEPTH),
            None => Identity::of_root(root),
        }
    }

    fn number(&mut self, value: Value<'a>, depth: usize) -> Identity<'a> {
        if let Some(integer) = constant_integer(value) {
            return Identity::Integer(integer);
        }
        let (root, _) = self.roots.find(value);
        if let Some(&known) = self.computed.get(&root.key()) {
            return known;
        }
        let plain = Identity::of_root(root);
        let is_computed = |&op: &Op<'a>| {
            depth > 0 && matches!(plain, Identity::Value(_)) && self.repeats_its_result(op, root)
        };
        let Some(op) = Op::defining(root).filter(is_computed) else { return plain };
        let is_hint = |name: &str| marks::is_acc_attribute(name) || name == "noWrapFlags";
        let attributes = op.attributes().into_iter().filter(|(name, _)| !is_hint(name));
        let computation = Computation {
            name: op.name(),
            attributes: attributes.map(|(_, value)| value).collect(),
            operands: op.operands().map(|operand| self.number(operand, depth - 1)).collect(),
            result: op.results().position(|result| result == root).unwrap_or(0),
        };
        let next = self.computations.len();
        let identity = Identity::Computed(*self.computations.entry(computation).or_insert(next));
        *self.computed.entry(root.key()).or_insert(identity)
    }

    /// Whether another `op` with the same operands gives the same `result`. A subscript may change
    /// between two loads, but the pointer that leads to a part may not while a clause names that
    /// part.
    fn repeats_its_result(&self, op: Op<'a>, result: Value<'a>) -> bool {
        let acc = self.roots.acc;
        let loads_address =
            |&(kind, _): &_| kind == EffectKind::Read && acc.is_variable_type(result.r#type());
        op.regions().len() == 0
            && (acc.view(op).is_some()
                || op_interface::effects(op)
                    .is_some_and(|effects| effects.iter().all(loads_address)))
    }
}
