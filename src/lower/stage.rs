//! What a stage works on: the module, the target, and the analyses that it has asked for so far.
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
use std::{mem, rc::Rc};

pub struct StageContext<'t, 'a> {
    pub acc: Acc<'a>,
    pub module: Op<'a>,
    /// The target of the whole module. Its method `at` gives that of one construct.
    pub target: &'t dyn Target,
    analyses: Analyses<'a>,
    /// Whether the step that is running has said that it left the IR as it was.
    is_unchanged: bool,
}

/// An operation of the `acc` dialect, and where it is.
#[derive(Clone, Copy)]
pub struct AccOp<'a> {
    pub op: Op<'a>,
    pub kind: Kind,
    /// How many constructs and loops are around it.
    pub nesting: usize,
}

impl AccOp<'_> {
    pub fn is_construct_or_loop(&self) -> bool {
        self.kind.is_compute() || self.kind == Kind::Loop
    }
}

#[derive(Default)]
struct Analyses<'a> {
    acc_ops: Option<Rc<[AccOp<'a>]>>,
    memory: Option<Analysis<'a>>,
    gang_routines: Option<GangRoutines<'a>>,
}

impl<'t, 'a> StageContext<'t, 'a> {
    pub fn new(acc: Acc<'a>, module: Op<'a>, target: &'t dyn Target) -> Self {
        Self { acc, module, target, analyses: Analyses::default(), is_unchanged: false }
    }

    /// Runs a step that may change the IR, and then drops the analyses.
    ///
    /// A step that erases or replaces anything must ask all its questions first. One that only
    /// adds or moves operations, in and around one construct at a time, may go on asking: that
    /// changes neither what an existing value refers to nor what a function does to its caller's
    /// memory. Starting afresh for each construct would take quadratic time.
    pub fn edit<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = step(self);
        if !mem::take(&mut self.is_unchanged) {
            self.analyses = Analyses::default();
        }
        result
    }

    /// Lets the step that [`Self::edit`] is running keep the analyses, because it has found nothing
    /// to change but decisions. A step must call this last.
    pub fn keep_analyses(&mut self) -> Result<()> {
        self.is_unchanged = true;
        Ok(())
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

    /// The module's operations of the `acc` dialect, each ahead of those in it. The verifier asks
    /// for these too, so the walk that it needs also serves the start of the next stage.
    pub fn acc_ops(&mut self) -> Rc<[AccOp<'a>]> {
        self.analyses.acc_ops.get_or_insert_with(|| find_acc_ops(self.module)).clone()
    }

    /// The module's compute constructs, each ahead of those in it.
    pub fn constructs(&mut self) -> Vec<ComputeOp<'a>> {
        self.acc_ops()
            .iter()
            .filter(|it| it.kind.is_compute())
            .filter_map(|it| ComputeOp::of(it.op))
            .collect()
    }

    /// The module's loops, each ahead of those in it.
    pub fn loops(&mut self) -> Vec<LoopOp<'a>> {
        self.acc_ops()
            .iter()
            .filter(|it| it.kind == Kind::Loop)
            .filter_map(|it| LoopOp::of(it.op))
            .collect()
    }
}

fn find_acc_ops(module: Op<'_>) -> Rc<[AccOp<'_>]> {
    // `around` has the depth of each construct and loop that the walk is in.
    let (mut found, mut around) = (Vec::new(), Vec::new());
    module.walk(|op, depth| {
        while around.pop_if(|own| *own >= depth).is_some() {}
        let Some(kind) = Kind::of(op) else { return };
        let acc_op = AccOp { op, kind, nesting: around.len() };
        if acc_op.is_construct_or_loop() {
            around.push(depth);
        }
        found.push(acc_op);
    });
    found.into()
}
