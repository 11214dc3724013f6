//! Finds the functions that may hold a loop for gangs.
//!
//! A function counts if it has such a loop outside any construct, is a `gang` routine, makes an
//! indirect call, or is declared by its language to possibly have one. So does every function that
//! calls one of those. Counting a function needlessly only costs its callers their gangs.

use super::{Analysis, effects::Callee};
use crate::{
    Op, Result,
    dialect::{
        Level, LoopMode, LoopOp, RoutineOp, is_compute,
        marks::{MAY_HOLD_GANG_LOOP, ROUTINE_INFO},
    },
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The names of the functions that hold a gang loop outside any construct, or may call one that
/// does.
pub struct GangRoutines<'a>(FxHashSet<Cow<'a, str>>);

impl<'a> GangRoutines<'a> {
    pub fn of(analysis: &mut Analysis<'a>, module: Op<'a>) -> Result<Self> {
        let mut callers: FxHashMap<Cow<str>, Vec<Cow<str>>> = FxHashMap::default();
        let mut pending = Vec::new();
        // For each depth, this has the name of the function that the code there is in. It has none
        // inside a construct, whose loops know their gang.
        let mut functions: Vec<Option<Cow<str>>> = vec![None];
        module.try_walk(|op, depth| {
            let function = functions[depth - 1].clone();
            if op.regions().len() > 0 {
                functions.truncate(depth);
                functions
                    .push(op.text("sym_name").or(function.clone()).filter(|_| !is_compute(op)));
                if op.attribute(MAY_HOLD_GANG_LOOP).is_some()
                    && op.attribute(ROUTINE_INFO).is_none()
                {
                    pending.extend(op.text("sym_name"));
                }
            }
            if let Some(routine) = RoutineOp::of(op).filter(|routine| routine.is_gang()) {
                pending.extend(routine.function_name());
            } else if let Some(r#loop) = LoopOp::of(op) {
                let is_for_gangs =
                    r#loop.has_level(Level::Gang) || r#loop.mode() == LoopMode::Independent;
                pending.extend(function.filter(|_| is_for_gangs));
            } else if let Some(function) = function {
                match op.text("callee") {
                    Some(callee) => callers.entry(callee).or_default().push(function),
                    None if analysis.is_indirect_call(op)? => pending.push(function),
                    None => {}
                }
            }
            Ok(())
        })?;
        let mut routines = FxHashSet::default();
        while let Some(name) = pending.pop() {
            pending.extend(callers.remove(&name).unwrap_or_default());
            routines.insert(name);
        }
        Ok(Self(routines))
    }

    pub fn has_callee_of(&self, call: Op<'a>) -> bool {
        call.text("callee").is_some_and(|callee| self.0.contains(&callee))
    }
}

impl<'a> Analysis<'a> {
    fn is_indirect_call(&mut self, op: Op<'a>) -> Result<bool> {
        Ok(matches!(self.own_effects(op, &mut Vec::new())?, Some(Callee::Indirect)))
    }
}
