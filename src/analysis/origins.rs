//! Points-to analysis: traces a value back to the places that it may refer to.
//!
//! The trace follows views and clauses to an allocation, an argument or a global. An operation that
//! reads no memory can only return an address that it was given or that it allocated, so its result
//! gets the places of all its operands. Any other address, such as one that is loaded or made from
//! an integer, gets a root that stands for many variables. The true place is therefore always among
//! those that are found.

use super::{
    Analysis,
    place::{Path, Place, Places, Root, Rules, Step},
};
use crate::{
    Op, Provenance, Result, Value,
    dialect::{DataEntry, PrivateClause},
    ffi::{
        Block, Region, Trait, ValueExt, attribute,
        op_interface::{self, EffectKind},
    },
    model::addressed_global,
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::StringAttribute};
use smallvec::{SmallVec, smallvec};

/// A value that may refer to more places than this may refer to anything.
const PLACE_LIMIT: usize = 8;

/// How a value's places follow from those of others.
struct Derivation<'a> {
    /// The value refers to what `base` does, as changed by `step`.
    base: Option<Value<'a>>,
    step: Option<Provenance<'a>>,
    /// If this is set, the value refers to this part of `base`.
    part: Option<Step>,
    /// The value may also refer to anywhere in these.
    others: SmallVec<[Value<'a>; 2]>,
    /// A place that the value may refer to whatever its operands are.
    own: Option<Place<'a>>,
    /// The clause that makes the value a private copy of `base`.
    copied_by: Option<Op<'a>>,
}

impl<'a> Derivation<'a> {
    fn new(own: Option<Place<'a>>) -> Self {
        Self { base: None, step: None, part: None, others: SmallVec::new(), own, copied_by: None }
    }

    fn root(root: Root<'a>) -> Self {
        Self::new(Some(Place::new(root)))
    }

    /// No pointer or global leads to memory that only holds a value.
    fn temporary(op: Op<'a>) -> Self {
        let rules = Rules { is_exclusive: true, ..Rules::default() };
        Self::new(Some(Place { rules, ..Place::new(Root::Local(op)) }))
    }
}

impl<'a> Analysis<'a> {
    /// A struct or a user's type may hold addresses, though it is no variable.
    pub(super) fn may_hold_address(&self, value: Value<'a>) -> bool {
        let r#type = value.r#type();
        let is_number =
            r#type.is_integer() || r#type.is_index() || r#type.is_float() || r#type.is_complex();
        !is_number && self.acc.kernel_passing(r#type).is_none()
    }

    pub(super) fn places_of(&mut self, value: Value<'a>) -> Result<Places<'a>> {
        // Chains of views can be far longer than the stack is deep.
        let mut pending: Vec<(Value, Option<Derivation>)> = Vec::new();
        if !self.places.contains_key(&value.key()) {
            pending.push((value, None));
        }
        while let Some((value, derivation)) = pending.pop() {
            match derivation {
                Some(derivation) => {
                    let places = self.evaluate(derivation);
                    self.places.insert(value.key(), places);
                }
                None if self.places.contains_key(&value.key()) => {}
                None => {
                    let derivation = self.derivation_of(value)?;
                    let inputs: SmallVec<[Value; 2]> =
                        derivation.base.iter().chain(&derivation.others).copied().collect();
                    // This stands in if the value depends on itself, as unreachable code allows.
                    self.places.insert(value.key(), smallvec![Place::new(Root::Anything)]);
                    pending.push((value, Some(derivation)));
                    pending.extend(inputs.into_iter().map(|input| (input, None)));
                }
            }
        }
        Ok(self.places[&value.key()].clone())
    }

    fn derivation_of(&mut self, value: Value<'a>) -> Result<Derivation<'a>> {
        let Some(op) = Op::defining(value) else {
            let owner = value.block().and_then(Block::parent);
            return Ok(
                match owner
                    .map(|owner| self.acc.provenance(owner))
                    .transpose()?
                    .flatten()
                    .zip(owner)
                {
                    Some((Provenance::Temporary, owner)) => Derivation::temporary(owner),
                    _ => Derivation::new(Some(place_of_block_argument(value))),
                },
            );
        };
        let from = |base: Value<'a>, step: Option<Provenance<'a>>| Derivation {
            base: Some(base),
            step,
            ..Derivation::new(None)
        };
        if let Some(entry) = DataEntry::of(op) {
            let copied_by = PrivateClause::of(op).map(PrivateClause::op);
            return Ok(Derivation { copied_by, ..from(entry.variable(), None) });
        }
        if let Some(global) = addressed_global(op) {
            let definition =
                attribute::text(global).and_then(|name| self.symbols.lookup(op, &name));
            let is_read_only =
                definition.is_some_and(|global| global.attribute("constant").is_some());
            let rules = Rules { is_read_only, ..Rules::default() };
            return Ok(Derivation::new(Some(Place { rules, ..Place::new(Root::Global(global)) })));
        }
        let variables =
            || op.operands().filter(|operand| self.acc.is_variable_type(operand.r#type()));
        Ok(match (self.acc.provenance(op)?, self.acc.view(op)) {
            (Some(Provenance::Temporary), _) => Derivation::temporary(op),
            (Some(Provenance::Within { storage, offset }), _)
                if let Some(bytes) = self.bytes_of(value, offset) =>
            {
                Derivation { part: Some(bytes), ..from(storage, None) }
            }
            (step @ Some(Provenance::OwnedBy(holder) | Provenance::TargetOf(holder)), _) => {
                from(holder, step)
            }
            (step, Some(view)) => Derivation {
                others: variables().filter(|&operand| operand != view.base).collect(),
                ..from(view.base, step)
            },
            (_, None) => self.derivation_by_effects(op),
        })
    }

    fn bytes_of(&self, variable: Value<'a>, offset: u64) -> Option<Step> {
        let size = self.acc.mappable(variable.r#type()).ok()?.size_in_bytes(variable).ok()??;
        let [start, end] = [offset, offset.checked_add(size)?].map(u32::try_from);
        Some(Step::Bytes { start: start.ok()?, end: end.ok()? })
    }

    /// Without reading memory, an operation can only choose among what it is given, or allocate.
    fn derivation_by_effects(&self, op: Op<'a>) -> Derivation<'a> {
        let exits = op.regions().flat_map(Region::blocks).filter_map(Block::last);
        let given = op.operands().chain(exits.flat_map(Op::operands));
        let others: SmallVec<[Value; 2]> =
            given.filter(|&input| self.may_hold_address(input)).collect();
        let allocates = |&(kind, _): &(EffectKind, _)| {
            matches!(kind, EffectKind::AllocateHeap | EffectKind::AllocateStack)
        };
        match op_interface::effects(op) {
            // An address that is made of numbers, or of nothing, may be any.
            Some(effects) if effects.is_empty() => {
                let is_made_up = others.is_empty() && !self.acc.is_placeholder(op);
                Derivation {
                    others,
                    ..Derivation::new(is_made_up.then(|| Place::new(Root::Unknown)))
                }
            }
            Some(effects) if effects.iter().all(allocates) => {
                Derivation { others, ..Derivation::root(Root::Local(op)) }
            }
            // What is loaded from a variable is not in it.
            Some(effects) => {
                let is_accessed = |input: Value| effects.iter().any(|&(_, on)| on == Some(input));
                let is_load = effects.iter().all(|&(kind, _)| kind == EffectKind::Read);
                let others = others.into_iter().filter(|&input| !is_load || !is_accessed(input));
                Derivation { others: others.collect(), ..Derivation::root(Root::Unknown) }
            }
            None => Derivation { others, ..Derivation::root(Root::Unknown) },
        }
    }

    fn evaluate(&mut self, derivation: Derivation<'a>) -> Places<'a> {
        let Derivation { base, step, part, others, own, copied_by } = derivation;
        let bases = base.map(|base| self.places[&base.key()].clone()).unwrap_or_default();
        if let Some(clause) = copied_by {
            let all = |rule: fn(&Rules) -> bool| bases.iter().all(|base| rule(&base.rules));
            let rules = Rules {
                is_declared: all(|rules| rules.is_declared),
                is_exclusive: all(|rules| rules.is_exclusive),
                is_read_only: all(|rules| rules.is_read_only),
                ..Rules::default()
            };
            return smallvec![Place { rules, ..Place::new(Root::Local(clause)) }];
        }
        let bases = bases.into_iter().map(|base| part.map_or(base, |part| base.then(part)));
        let mut places = Places::new();
        for base in bases {
            places.push(self.apply(base, step.as_ref()));
            if matches!(step, Some(Provenance::TargetOf(_))) && is_private_copy(base) {
                places.push(base.then(Step::Owned));
            }
        }
        let mixed = others.iter().flat_map(|other| &self.places[&other.key()]);
        for place in mixed.map(|&place| Place { path: Path::ANYWHERE, ..place }).chain(own) {
            // A variable that shares a block of storage with others is a view of its own bytes, and
            // has the whole block as an operand too. That adds no place.
            let is_known =
                |known: &Place| *known == place || step.is_some() && known.root == place.root;
            if !places.iter().any(is_known) {
                places.push(place);
            }
            if places.len() > PLACE_LIMIT {
                return smallvec![Place::new(Root::Anything)];
            }
        }
        places
    }

    fn apply(&mut self, base: Place<'a>, step: Option<&Provenance<'a>>) -> Place<'a> {
        match step {
            Some(Provenance::Field { record, name }) => base.then(self.field(*record, name)),
            Some(Provenance::OwnedBy(_)) => base.then(Step::Owned),
            Some(Provenance::TargetOf(_)) => base.pointee(),
            // A second declaration of a variable only gives it another name, and promises nothing
            // new.
            Some(&Provenance::Variable { is_exclusive, is_read_only, ref shared_name })
                if !base.rules.is_declared =>
            {
                let is_shared = shared_name.is_some();
                let rules = Rules { is_declared: true, is_exclusive, is_read_only, is_shared };
                match shared_name {
                    _ if base.root.is_identified() => Place { rules, ..base },
                    Some(name) => {
                        let name = StringAttribute::new(self.acc.context(), name).into();
                        Place { rules, ..Place::new(Root::Named(name)) }
                    }
                    None => base,
                }
            }
            _ => base,
        }
    }

    fn field(&mut self, record: Type<'a>, name: &str) -> Step {
        let next = self.records.len() as u32;
        let (record, fields) =
            self.records.entry(record).or_insert_with(|| (next, Default::default()));
        let next = fields.len() as u32;
        Step::Field { record: *record, field: *fields.entry(name.to_owned()).or_insert(next) }
    }
}

/// Whether `place` is the whole of a clause's copy. If that is a pointer, its recipe has aimed it at
/// memory that the copy owns, and the region may aim it anywhere else.
fn is_private_copy(place: Place<'_>) -> bool {
    matches!(place.root, Root::Local(op) if PrivateClause::of(op).is_some())
        && place.path.steps().next().is_none()
}

fn place_of_block_argument(argument: Value<'_>) -> Place<'_> {
    let block = argument.block();
    let function = block.and_then(Block::parent).filter(|&parent| {
        parent.has_trait(Trait::Isolated)
            && parent.regions().next().and_then(Region::entry) == block
    });
    let Some(function) = function else { return Place::new(Root::Unknown) };
    let is_exclusive = function
        .attribute("arg_attrs")
        .and_then(|all| attribute::array_element(all, argument.argument_number()?))
        .is_some_and(|own| attribute::dictionary_entry(own, "llvm.noalias").is_some());
    Place {
        rules: Rules { is_exclusive, ..Rules::default() },
        ..Place::new(Root::Argument(argument.key()))
    }
}
