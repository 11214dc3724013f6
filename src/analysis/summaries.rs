//! Interprocedural summaries: what a call does to memory, as the body of its callee shows.
//!
//! A function's summary holds the effects of all its operations, except those on its own local
//! variables. A call restates the summary in terms of the call's operands. Summaries only grow, and
//! callers are revisited until none changes, so recursion reaches a fixed point that covers every
//! depth of calls. A summary that grows too large becomes coarser, and loses no effect.

use super::{
    Analysis,
    effects::{Callee, Effect},
    place::{Action, Content, Footprint, Path, Place, Places, Root},
};
use crate::{
    Meaning, Op, Provenance, Result, Value,
    ffi::{Block, Trait, ValueExt, ValueKey},
};
use melior::ir::{Attribute, attribute::StringAttribute};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;
use std::mem;

/// Past this many accesses, a summary stops telling globals and fields apart.
const DETAIL_LIMIT: usize = 256;

/// What a function does to memory that is not its own.
#[derive(Default)]
pub struct Summary<'a> {
    footprints: FxHashSet<Footprint<'a>>,
    parameters: FxHashMap<ValueKey, usize>,
    /// The parameters that a pointer inside may reach, though none outside can.
    targets: Vec<usize>,
    is_coarse: bool,
}

impl<'a> Summary<'a> {
    /// Returns whether the summary has grown.
    fn add(&mut self, mut footprint: Footprint<'a>) -> bool {
        if matches!(footprint.place.root, Root::Local(_)) {
            return false;
        }
        if footprint.action == Action::Reduce {
            footprint.action = Action::Write;
        }
        if self.is_coarse {
            footprint.content = Content::Any;
            footprint.place = match footprint.place.root {
                Root::Global(_) => Place::new(Root::External),
                _ => Place { path: Path::ANYWHERE, ..footprint.place },
            };
        }
        let is_new = self.footprints.insert(footprint);
        if !self.is_coarse && self.footprints.len() > DETAIL_LIMIT {
            self.is_coarse = true;
            mem::take(&mut self.footprints)
                .into_iter()
                .for_each(|footprint| _ = self.add(footprint));
        }
        is_new
    }

    pub(super) fn footprints(&self) -> impl Iterator<Item = Footprint<'a>> {
        self.footprints.iter().copied()
    }
}

impl<'a> Analysis<'a> {
    /// Adds all that `op` itself does, a callee's part included.
    pub(super) fn effects(
        &mut self,
        op: Op<'a>,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<Option<Callee<'a>>> {
        let callee = self.own_effects(op, effects)?;
        if let Some(Callee::Defined(function)) = callee {
            self.summarize(function)?;
            self.effects_of_call(op, function, effects)?;
        }
        Ok(callee)
    }

    /// Summarizes `function`, and all the functions that it calls.
    pub(super) fn summarize(&mut self, function: Op<'a>) -> Result<()> {
        // For each function that is reached, this has its calls and the functions that they are in.
        let mut callers: FxHashMap<Op, Vec<(Op, Op)>> = FxHashMap::default();
        let (mut pending, mut changed) = (vec![function], Vec::new());
        while let Some(function) = pending.pop() {
            if self.summaries.contains_key(&function) {
                continue;
            }
            let mut summary = self.start_summary(function)?;
            let mut effects = Vec::new();
            function.try_walk(|op, _| {
                if let Some(Callee::Defined(callee)) = self.own_effects(op, &mut effects)? {
                    let calls = callers.entry(callee).or_default();
                    if calls.is_empty() {
                        changed.push(callee);
                    }
                    calls.push((op, function));
                    pending.push(callee);
                }
                effects.drain(..).for_each(|effect| _ = summary.add(effect.footprint));
                Ok(())
            })?;
            self.summaries.insert(function, summary);
        }
        let mut is_queued: FxHashSet<Op> = changed.iter().copied().collect();
        let mut effects = Vec::new();
        while let Some(callee) = changed.pop() {
            is_queued.remove(&callee);
            for &(call, caller) in callers.get(&callee).into_iter().flatten() {
                self.effects_of_call(call, callee, &mut effects)?;
                let summary = self.summaries.get_mut(&caller).expect("the caller was summarized");
                let news = effects.drain(..).filter(|effect| summary.add(effect.footprint)).count();
                if news > 0 && is_queued.insert(caller) {
                    changed.push(caller);
                }
            }
        }
        Ok(())
    }

    fn start_summary(&mut self, function: Op<'a>) -> Result<Summary<'a>> {
        let parameters = function.region(0).entry().map(Block::arguments).unwrap_or_default();
        let mut summary = Summary::default();
        summary.parameters.extend(parameters.iter().map(|parameter| parameter.key()).zip(0..));
        for (_, places) in self.declarations_in(function)? {
            for place in places.into_iter().filter(|place| !place.rules.is_exclusive) {
                if let Root::Argument(key) = place.root {
                    summary.targets.extend(summary.parameters.get(&key));
                }
            }
        }
        Ok(summary)
    }

    /// Whether `call` gives `variable` to a function that neither reads nor keeps its value.
    pub(super) fn is_undefined_by(&mut self, call: Op<'a>, variable: Value<'a>) -> Result<bool> {
        let Some(Callee::Defined(callee)) = self.own_effects(call, &mut Vec::new())? else {
            return Ok(false);
        };
        let parameters = callee.region(0).entry().map(Block::arguments).unwrap_or_default();
        let given = call.operands().zip(parameters).filter(|&(operand, _)| operand == variable);
        let [(_, parameter)] = Vec::from_iter(given)[..] else { return Ok(false) };
        let [r#use] = parameter.uses()[..] else { return Ok(false) };
        Ok(matches!(self.acc.meaning(r#use.user)?, Some(Meaning::Undefines)))
    }

    /// The variables that a function's own blocks declare, with their shared names.
    fn declarations_in(
        &mut self,
        function: Op<'a>,
    ) -> Result<Vec<(Option<Attribute<'a>>, Places<'a>)>> {
        let mut declarations = Vec::new();
        for op in function.region(0).blocks().flat_map(Block::ops) {
            if let Some(Provenance::Variable { shared_name, .. }) = self.acc.provenance(op)?
                && let Some(variable) = op.result(0)
            {
                let name =
                    shared_name.map(|name| StringAttribute::new(self.acc.context(), &name).into());
                declarations.push((name, self.places_of(variable)?));
            }
        }
        Ok(declarations)
    }

    /// Restates a callee's summary in the terms of the function that holds `call`.
    fn effects_of_call(
        &mut self,
        call: Op<'a>,
        callee: Op<'a>,
        effects: &mut Vec<Effect<'a>>,
    ) -> Result<()> {
        let summary = &self.summaries[&callee];
        let mut footprints: Vec<(Footprint, Option<Value>)> = Vec::new();
        for footprint in summary.footprints() {
            let parameter = match footprint.place.root {
                Root::Argument(key) => summary.parameters.get(&key),
                _ => None,
            };
            footprints.push((footprint, parameter.and_then(|&index| call.operand(index))));
            if matches!(footprint.place.root, Root::Target | Root::External) {
                let anywhere = Footprint {
                    place: Place { path: Path::ANYWHERE, ..footprint.place },
                    ..footprint
                };
                footprints
                    .extend(summary.targets.iter().map(|&index| (anywhere, call.operand(index))));
            }
        }
        for (footprint, value) in footprints {
            let bases = match (value, footprint.place.root) {
                (Some(argument), _) => self.places_of(argument)?,
                (None, Root::Named(name))
                    if let Some(own) = self.shared_variable(call, name)? =>
                {
                    own
                }
                (None, _) => {
                    effects.push(Effect { footprint, value, clause: None });
                    continue;
                }
            };
            for base in bases {
                let place = footprint.place.path.steps().fold(base, Place::then);
                let path =
                    if footprint.place.path.is_open() { place.path.opened() } else { place.path };
                let footprint = Footprint { place: Place { path, ..place }, ..footprint };
                effects.push(Effect { footprint, value, clause: None });
            }
        }
        Ok(())
    }

    /// What the function that holds `user` declares under a shared name.
    fn shared_variable(&mut self, user: Op<'a>, name: Attribute<'a>) -> Result<Option<Places<'a>>> {
        let Some(function) = user.ancestors().find(|op| op.has_trait(Trait::Isolated)) else {
            return Ok(Some(smallvec![Place::new(Root::Anything)]));
        };
        if !self.shared_variables.contains_key(&function) {
            let declarations = self.declarations_in(function)?.into_iter();
            let named = declarations.filter_map(|(name, places)| Some((name?, places)));
            self.shared_variables.insert(function, named.collect());
        }
        Ok(self.shared_variables[&function].get(&name).cloned())
    }
}
