//! A stage at work on a module, with the analyses that it has asked for so far.
//!
//! An analysis remembers its answers by operation and by value, and MLIR reuses the addresses of
//! erased ones. So a step never makes an analysis of its own. It asks the stage, which builds each
//! on first use, and drops them all when a step has edited the IR.

use super::Target;
use crate::{
    Acc, Op, Result,
    analysis::{Analysis, GangRoutines},
    dialect::{ComputeOp, Kind, LoopOp},
};
use std::rc::Rc;

pub struct StageContext<'t, 'a> {
    pub acc: Acc<'a>,
    pub module: Op<'a>,
    /// The target of the whole module. Its method `at` gives that of one construct.
    pub target: &'t dyn Target,
    analyses: Analyses<'a>,
}

#[derive(Default)]
struct Analyses<'a> {
    directives: Option<Rc<[Op<'a>]>>,
    memory: Option<Analysis<'a>>,
    gang_routines: Option<GangRoutines<'a>>,
}

impl<'t, 'a> StageContext<'t, 'a> {
    pub fn new(acc: Acc<'a>, module: Op<'a>, target: &'t dyn Target) -> Self {
        Self { acc, module, target, analyses: Analyses::default() }
    }

    /// Runs a step that may change the IR, and then drops the analyses.
    ///
    /// A step that erases or replaces anything must ask all its questions first. One that only
    /// adds or moves operations, in and around one construct at a time, may go on asking: that
    /// changes neither what an existing value refers to nor what a function does to its caller's
    /// memory. Starting afresh for each construct would take quadratic time.
    pub fn edit<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = step(self);
        self.analyses = Analyses::default();
        result
    }

    /// Runs a step that only records decisions. No analysis remembers those, so all are kept.
    pub fn decide<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        step(self)
    }

    /// The analysis of memory, which also runs the dependence test.
    pub fn analysis(&mut self) -> &mut Analysis<'a> {
        self.analyses.memory.get_or_insert_with(|| Analysis::new(self.acc))
    }

    pub fn gang_routines(&mut self) -> Result<&GangRoutines<'a>> {
        let module = self.module;
        let known = self.analyses.gang_routines.take();
        let routines = known.map_or_else(|| GangRoutines::of(self.analysis(), module), Ok)?;
        Ok(self.analyses.gang_routines.insert(routines))
    }

    /// The module's compute constructs and loops, each ahead of those in it.
    pub fn directives(&mut self) -> Rc<[Op<'a>]> {
        let is_wanted =
            |op: &Op| Kind::of(*op).is_some_and(|it| it.is_compute() || it == Kind::Loop);
        let find = || self.module.descendants_where(is_wanted).collect();
        self.analyses.directives.get_or_insert_with(find).clone()
    }

    /// The module's compute constructs, each ahead of those in it.
    pub fn constructs(&mut self) -> Vec<ComputeOp<'a>> {
        self.directives().iter().copied().filter_map(ComputeOp::of).collect()
    }

    /// The module's loops, each ahead of those in it.
    pub fn loops(&mut self) -> Vec<LoopOp<'a>> {
        self.directives().iter().copied().filter_map(LoopOp::of).collect()
    }
}
