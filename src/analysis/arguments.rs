//! Proves that an argument of a kernel overlaps nothing else that the kernel accesses.
//!
//! A kernel has one call, so it can reach memory only through that call's operands or by itself, as
//! its summary shows. An argument is unaliased if no other operand has any of its roots, no address
//! of unknown origin is involved, and the language promises that no pointer or global leads to the
//! variable. Together those rule out every other way to the same memory.

use super::{
    Analysis,
    place::{Place, Root},
};
use crate::{
    Op, Result, Value,
    ffi::{Block, ValueExt},
};
use rustc_hash::FxHashMap;

impl<'a> Analysis<'a> {
    /// Returns one answer for each operand of `call`, which must be the only call of `kernel`.
    pub fn unaliased_arguments(&mut self, call: Op<'a>, kernel: Op<'a>) -> Result<Vec<bool>> {
        self.summarize(kernel)?;
        let mut roots: Vec<Root> =
            self.summaries[&kernel].footprints().map(|footprint| footprint.place.root).collect();
        roots.retain(|root| !root.is_identified());
        let mut given = Vec::new();
        for operand in call.operands() {
            given.push(if self.may_hold_address(operand) {
                self.places_of(operand)?
            } else {
                Default::default()
            });
        }
        roots.extend(given.iter().flatten().map(|place| place.root));
        let mut counts: FxHashMap<Root, usize> = FxHashMap::default();
        roots.into_iter().for_each(|root| *counts.entry(root).or_default() += 1);
        let has_stray_address =
            [Root::Unknown, Root::Anything].iter().any(|root| counts.contains_key(root));

        let parameters = kernel.region(0).entry().map(Block::arguments).unwrap_or_default();
        let mut answers = Vec::new();
        for (places, parameter) in given.into_iter().zip(parameters) {
            let is_alone = |place: &Place<'a>| {
                matches!(place.root, Root::Local(_) | Root::Argument(_)) && counts[&place.root] == 1
            };
            let is_sole_way =
                !has_stray_address && !places.is_empty() && places.iter().all(is_alone);
            answers.push(is_sole_way && self.is_declared_exclusive(parameter)?);
        }
        Ok(answers)
    }

    /// Whether each use of `parameter` declares it as a variable that nothing else reaches.
    fn is_declared_exclusive(&mut self, parameter: Value<'a>) -> Result<bool> {
        for user in parameter.uses().into_iter().map(|r#use| r#use.user) {
            let Some(declared) = user.result(0).filter(|_| self.acc.view(user).is_some()) else {
                return Ok(false);
            };
            let is_exclusive = |place: &Place| place.rules.is_exclusive && !place.rules.is_shared;
            if !self.places_of(declared)?.iter().all(is_exclusive) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
