//! Finds what one operation does to memory, apart from what the operations in its regions do.
//!
//! The language's `MemoryModel` is asked first, and then MLIR's interface for side effects. An
//! operation that neither describes is taken to read and write all that its operands lead to, and
//! all that it could find by itself. So is a function from another file, unless its declaration
//! promises less. An effect is therefore left out only on the word of a model, of MLIR or of the
//! lists below.

use super::{
    Analysis,
    place::{Action, Content, Footprint, Place, Places, Root, Step},
};
use crate::{
    Behavior, Op, RecipeKind, Result, Value,
    abi::{Effects, Runtime},
    dialect::{AtomicOp, Change, KEEPS_TO_ARGUMENTS, Kind, PrivateClause, READ_ONLY_ARGUMENTS},
    ffi::{
        Block, Region, Trait, attribute,
        op_interface::{self, EffectKind, EffectOn},
        types::{TypeKey, element_of},
    },
    ir::bit_width,
};
use melior::ir::{TypeLike, ValueLike};

/// Functions from other libraries than OpenACC's that access no memory of the program's.
const HARMLESS_FUNCTIONS: [&str; 7] = [
    "omp_get_max_threads",
    "omp_get_num_threads",
    "omp_get_thread_num",
    "omp_get_wtime",
    "omp_in_parallel",
    "pthread_self",
    "sched_getcpu",
];

/// Operations that claim to have effects only so that no pass moves or removes them.
pub(super) const MARKERS: [&str; 7] = [
    "llvm.intr.assume",
    "llvm.intr.dbg.declare",
    "llvm.intr.dbg.value",
    "llvm.intr.lifetime.end",
    "llvm.intr.lifetime.start",
    "llvm.intr.stackrestore",
    "llvm.intr.stacksave",
];

/// What an operation does to one place, and how it comes to do that.
#[derive(Clone, Copy)]
pub struct Effect<'a> {
    pub footprint: Footprint<'a>,
    /// The operand that leads to the place, if one does.
    pub value: Option<Value<'a>>,
    /// The clause that has the effect, if the operation is a loop or a construct.
    pub clause: Option<PrivateClause<'a>>,
}

/// The callee of a call.
#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    /// The function is defined in this module, so its body tells what it does.
    Defined(Op<'a>),
    /// The function is in another file.
    Declared,
    /// The function is chosen at run time.
    Indirect,
}

/// The variable of an atomic update of MLIR's own, whose interface calls that a read and a write.
fn atomic_target(op: Op<'_>) -> Option<Value<'_>> {
    match op.name() {
        "memref.atomic_rmw" => op.operand(1),
        "memref.generic_atomic_rmw" => op.operand(0),
        // An exchange of pointers stays a write, by which a variable is known to be aimed elsewhere.
        "llvm.atomicrmw" | "llvm.cmpxchg" if !op.operand(1)?.r#type().is_llvm_pointer_type() => {
            op.operand(0)
        }
        _ => None,
    }
}

impl<'a> Analysis<'a> {
    /// Adds the effects of `op`, except those of a callee that is defined in the module. Returns
    /// the callee if `op` is a call.
    pub(super) fn own_effects(
        &mut self,
        op: Op<'a>,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<Option<Callee<'a>>> {
        if let Some(kind) = Kind::of(op) {
            return self.directive_effects(op, kind, effects).map(|()| None);
        }
        if let Some(target) = atomic_target(op) {
            return self.access(Action::Atomic, target, false, effects).map(|()| None);
        }
        let is_call = matches!(op.name(), "func.call" | "func.call_indirect" | "llvm.call");
        let behavior = self.acc.behavior(op)?.or(is_call.then(|| vec![Behavior::Call]));
        let Some(behavior) = behavior else {
            match op_interface::effects(op) {
                _ if op.results().any(|result| self.is_synthetic(result)) => {}
                _ if op.name() == "cf.assert" => {
                    effects.push(anywhere_in(Root::Output, Action::Read))
                }
                _ if MARKERS.contains(&op.name()) => {}
                Some(listed) => self.listed_effects(op, &listed, effects)?,
                None if op.has_trait(Trait::Terminator) || self.acc.view(op).is_some() => {}
                None => self.opaque_effects(op, &[Action::Read, Action::Write], true, effects)?,
            }
            return Ok(None);
        };
        let mut callee = None;
        for behavior in behavior {
            match behavior {
                Behavior::Read(value) => self.reach(Action::Read, value, effects)?,
                Behavior::Write(value) => self.reach(Action::Write, value, effects)?,
                Behavior::Output => effects.push(anywhere_in(Root::Output, Action::Write)),
                Behavior::Call | Behavior::PureCall | Behavior::ReadingCall => {
                    callee = Some(self.call_effects(op, behavior, effects)?)
                }
            }
        }
        Ok(callee)
    }

    /// Whether a value exists only at compile time, as a shape does. The operation that makes one
    /// accesses no memory, though it may claim to write so that no pass moves it.
    fn is_synthetic(&self, value: Value<'a>) -> bool {
        self.acc.kernel_passing(value.r#type()).is_some()
    }

    fn directive_effects(
        &mut self,
        op: Op<'a>,
        kind: Kind,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        if let Some(atomic) = AtomicOp::of(op) {
            let action =
                if matches!(atomic.change, Change::None) { Action::Read } else { Action::Atomic };
            self.access(action, atomic.target, false, effects)?;
            return atomic
                .destination
                .map_or(Ok(()), |to| self.access(Action::Write, to, false, effects));
        }
        for clause in if kind.takes_clauses() { PrivateClause::all_on(op) } else { Vec::new() } {
            let action = match clause.kind() {
                RecipeKind::Private => continue,
                RecipeKind::Firstprivate => Action::Read,
                RecipeKind::Reduction => Action::Reduce,
            };
            let start = effects.len();
            if action == Action::Reduce && self.content_of(clause.original()) == Content::Address {
                self.reduce_data(clause.original(), effects)?;
            } else {
                self.reach(action, clause.original(), effects)?;
            }
            effects[start..].iter_mut().for_each(|effect| effect.clause = Some(clause));
        }
        Ok(())
    }

    fn listed_effects(
        &mut self,
        op: Op<'a>,
        listed: &[EffectOn<'a>],
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        for &(kind, on) in listed {
            let action = match kind {
                EffectKind::Read => Action::Read,
                EffectKind::Write | EffectKind::Release => Action::Write,
                EffectKind::AllocateHeap | EffectKind::AllocateStack => continue,
            };
            // Loading a descriptor only finds the data.
            let finds_data = action == Action::Read
                && op.results().any(|result| self.acc.is_variable_type(result.r#type()));
            match on {
                Some(value) => self.access(action, value, finds_data, effects)?,
                None => self.opaque_effects(op, &[action], true, effects)?,
            }
        }
        Ok(())
    }

    fn call_effects(
        &mut self,
        call: Op<'a>,
        behavior: Behavior<'a>,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<Callee<'a>> {
        let name = call.text("callee");
        let function = name.as_ref().and_then(|name| self.symbols.lookup(call, name));
        let entry = function.and_then(|function| function.regions().next()?.entry());
        if let Some((function, entry)) = function.zip(entry)
            && entry.arguments().len() == call.operand_count()
        {
            return Ok(Callee::Defined(function));
        }
        if let Some(runtime) = name.as_deref().and_then(Runtime::named) {
            return self.runtime_effects(call, runtime, effects).map(|()| Callee::Declared);
        }
        let is_harmless =
            name.as_ref().is_some_and(|name| HARMLESS_FUNCTIONS.contains(&name.as_ref()))
                || function.is_some_and(|function| function.attribute("llvm.readnone").is_some());
        if !is_harmless {
            let is_external =
                function.is_none_or(|function| function.attribute(KEEPS_TO_ARGUMENTS).is_none());
            self.opaque_effects(call, &[Action::Read], is_external, effects)?;
            if !matches!(behavior, Behavior::ReadingCall) {
                let writes_globals = is_external && matches!(behavior, Behavior::Call);
                let read_only = function.and_then(|it| it.attribute(READ_ONLY_ARGUMENTS));
                let read_only = read_only.map_or(Vec::new(), attribute::bool_array);
                let arguments = call.operands().enumerate();
                let written = arguments.filter(|&(index, _)| read_only.get(index) != Some(&true));
                let written = Vec::from_iter(written.map(|(_, argument)| argument));
                self.reach_all(Action::Write, &written, writes_globals, effects)?;
            }
        }
        Ok(if name.is_some() { Callee::Declared } else { Callee::Indirect })
    }

    /// The effects of a call of a function of the ABI's table, which the table states.
    fn runtime_effects(
        &mut self,
        call: Op<'a>,
        function: Runtime,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        let actions = [Action::Read, Action::Write];
        match function.effects() {
            Effects::None => {}
            Effects::State => effects.extend(actions.map(|it| anywhere_in(Root::External, it))),
            Effects::Any => self.opaque_effects(call, &actions, true, effects)?,
        }
        Ok(())
    }

    /// Adds `actions` on all that the operands of `op` lead to. With `is_external`, also adds them
    /// on all that it could find by itself.
    fn opaque_effects(
        &mut self,
        op: Op<'a>,
        actions: &[Action],
        is_external: bool,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        let exits = op.regions().flat_map(Region::blocks).filter_map(Block::last);
        let given: Vec<Value> = op.operands().chain(exits.flat_map(Op::operands)).collect();
        actions.iter().try_for_each(|&action| self.reach_all(action, &given, is_external, effects))
    }

    fn reach_all(
        &mut self,
        action: Action,
        given: &[Value<'a>],
        is_external: bool,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        for &value in given {
            if self.may_hold_address(value) {
                self.reach(action, value, effects)?;
            }
        }
        if is_external {
            effects.push(anywhere_in(Root::External, action));
        }
        Ok(())
    }

    /// Adds `action` on a variable, and also on what the variable points to if it holds an address.
    pub(super) fn reach(
        &mut self,
        action: Action,
        value: Value<'a>,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        let mut places = self.places_of(value)?;
        if self.content_of(value) == Content::Address {
            let holders: Places = places.clone();
            let points_away =
                |holder: &&Place| !holder.rules.is_declared || !self.acc.owns_data(value.r#type());
            places.extend(holders.iter().filter(points_away).map(|holder| holder.pointee()));
        }
        let content = Some(self.content_of(value)).filter(|&content| content != Content::Address);
        for place in
            places.into_iter().filter(|place| action == Action::Read || !place.rules.is_read_only)
        {
            let place = Place { path: place.path.opened(), ..place };
            let footprint = Footprint { action, place, content: content.unwrap_or(Content::Any) };
            effects.push(Effect { footprint, value: Some(value), clause: None });
        }
        Ok(())
    }

    /// Adds the effects of a reduction whose variable is a descriptor: it reads the descriptor, and
    /// reduces into the data.
    fn reduce_data(&mut self, holder: Value<'a>, effects: &mut Vec<Effect<'a>>) -> Result<()> {
        self.access(Action::Read, holder, true, effects)?;
        for place in self.places_of(holder)? {
            let data = if self.acc.owns_data(holder.r#type()) {
                place.then(Step::Owned)
            } else {
                place.pointee()
            };
            // Reductions are of numbers, and so never of another descriptor.
            let footprint =
                Footprint { action: Action::Reduce, place: data, content: Content::Numbers };
            effects.push(Effect { footprint, value: Some(holder), clause: None });
        }
        Ok(())
    }

    /// Whether `footprint` may reach `variable`, which is known to have the same root.
    pub fn is_within(&mut self, variable: Value<'a>, footprint: Footprint<'a>) -> Result<bool> {
        let overlaps = |place: &Place<'a>| {
            place.root == footprint.place.root && place.path.may_overlap(footprint.place.path)
        };
        Ok(self.places_of(variable)?.iter().any(overlaps))
    }

    /// Adds `action` on a variable, and unless `is_shallow` also on the data that the variable
    /// owns.
    fn access(
        &mut self,
        action: Action,
        value: Value<'a>,
        is_shallow: bool,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        let content = match self.content_of(value) {
            Content::Address if !is_shallow => Content::Any,
            content => content,
        };
        for place in self.places_of(value)? {
            let path = if is_shallow { place.path } else { place.path.opened() };
            let footprint = Footprint { action, place: Place { path, ..place }, content };
            effects.push(Effect { footprint, value: Some(value), clause: None });
        }
        Ok(())
    }

    fn content_of(&mut self, variable: Value<'a>) -> Content {
        let (acc, r#type) = (self.acc, variable.r#type());
        *self.contents.entry(TypeKey::of(r#type)).or_insert_with(|| {
            let pointer =
                acc.is_variable_type(r#type).then(|| acc.pointer_like(r#type).ok()).flatten();
            match pointer.and_then(|pointer| pointer.element_type().ok()?) {
                Some(element) if acc.is_variable_type(element) => Content::Address,
                // A pointer may lead to one part of a complex number.
                Some(element) if element.is_complex() => {
                    element_of(element).map_or(Content::Any, |it| Content::Number(TypeKey::of(it)))
                }
                // Bytes may be a view of anything.
                Some(element) if element.is_index() || bit_width(element) > Some(8) => {
                    Content::Number(TypeKey::of(element))
                }
                _ => Content::Any,
            }
        })
    }
}

fn anywhere_in(root: Root<'_>, action: Action) -> Effect<'_> {
    let footprint = Footprint { action, place: Place::new(root), content: Content::Any };
    Effect { footprint, value: None, clause: None }
}
