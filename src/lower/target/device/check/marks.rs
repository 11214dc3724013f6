//! Tells the `check` device what a construct promises: which loops have independent iterations, and
//! which code each gang runs.
//!
//! The marks are calls of the run-time library. Those in a routine, which all targets share, are
//! erased again from all code but that of `check`.

use super::{super::library, names, privates};
use crate::{
    Acc, Builder, DeviceTarget, Op, RecipeKind, Result, Value,
    abi::{Runtime, check},
    analysis::{RegionAccesses, Root},
    constant_integer,
    dialect::{ComputeOp, Iterations, Level, LoopOp, PrivateClause},
    ffi::Trait,
    ir::exits_of,
    lower::{StageContext, schedule::shares},
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The marks that must wait until the private clauses have become code, so that they lie inside that.
#[derive(Default)]
pub struct Marks<'a> {
    /// The loops whose iterations the program calls independent, each with its flags.
    loops: Vec<(LoopOp<'a>, u32)>,
    /// The loops that combine a reduction into a variable which others may use at the same time.
    combining: Vec<Op<'a>>,
}

impl<'a> Marks<'a> {
    /// Marks the device's constructs and the routines of a module that still has its private clauses.
    pub fn begin(stage: &mut StageContext<'_, 'a>) -> Result<Self> {
        let (acc, mut marks) = (stage.acc, Self::default());
        if stage.target.device(DeviceTarget::Check).is_none() {
            return stage.keep_analyses().map(|()| marks);
        }
        names::give_to_fields(acc, stage.module)?;
        let routines = routines_with_loops(stage);
        let callees = FxHashSet::from_iter(routines.iter().filter_map(|it| it.text("sym_name")));
        let mut constructs = stage.constructs();
        constructs.retain(|construct| construct.device() == Some(DeviceTarget::Check));
        constructs.iter().for_each(|construct| names::give_to_clauses(acc, construct.op()));
        // All questions to the analysis come ahead of the first mark, which it would take for a use.
        let mut plans = Vec::new();
        for owner in constructs.iter().map(|construct| construct.op()).chain(routines) {
            let construct = ComputeOp::of(owner);
            let shares = construct.map(shares::find).unwrap_or_default();
            let shares = FxHashSet::from_iter(shares.into_iter().map(|(r#loop, _)| r#loop.op()));
            let region = stage.analysis().region(owner, &shares)?;
            let loops = marks.note_loops(owner, &region, &shares);
            let flags = construct.map(|it| (it, flags_of(it, &region, &shares, &loops)));
            plans
                .push((flags, privates::find(stage.analysis(), owner, &region, &loops, &callees)?));
        }
        for (construct, privates) in plans {
            privates.iter().try_for_each(|private| private.mark(acc))?;
            construct.map_or(Ok(()), |(construct, flags)| mark_construct(acc, construct, flags))?;
        }
        marks.combining.iter().try_for_each(|&op| set_combining(&acc.after(op), false))?;
        Ok(marks)
    }

    /// Puts the marks directly around each loop.
    pub fn finish(self, acc: Acc<'a>) -> Result<()> {
        self.combining.iter().try_for_each(|&op| set_combining(&acc.after(op), true))?;
        for (r#loop, flags) in self.loops {
            let (op, before) = (r#loop.op(), acc.before(r#loop.op()));
            let mut count = before.index(1)?;
            for range in r#loop.ranges().into_iter().filter(|_| flags & check::GANGS != 0) {
                let iterations =
                    Iterations::of(&before, range).map_err(|it| it.at(op.location()))?;
                count = before.multiply(count, iterations.count)?;
            }
            let count = library::resize(&before, count, 64)?;
            let arguments = [library::null(&before)?, bits(&before, flags)?, count];
            before.call_runtime(Runtime::CheckBeginLoop, &arguments)?;
            top_of(acc, op).call_runtime(Runtime::CheckIteration, &[])?;
            acc.after(op).call_runtime(Runtime::CheckEndLoop, &[])?;
        }
        Ok(())
    }

    /// Notes the loops in a construct or a routine, and gives the flags of the independent ones.
    fn note_loops(
        &mut self,
        owner: Op<'a>,
        region: &RegionAccesses<'a>,
        shares: &FxHashSet<Op<'a>>,
    ) -> FxHashMap<Op<'a>, u32> {
        let construct = ComputeOp::of(owner);
        if construct.is_some_and(ComputeOp::is_serial) {
            return FxHashMap::default();
        }
        let names_gangs = construct.is_some_and(|it| !it.num_gangs().is_empty());
        let loops = owner.descendants().into_iter().filter_map(LoopOp::of);
        let first = self.loops.len();
        for r#loop in loops.filter(|it| it.is_promised()) {
            let has_lanes = r#loop.has_level(Level::Worker) || r#loop.has_level(Level::Vector);
            let is_for_gangs = r#loop.has_level(Level::Gang)
                || names_gangs && !has_lanes && shares.contains(&r#loop.op());
            // Chunks and dimensions put iterations on one gang by rules that the library lacks.
            let is_even = r#loop.gang_chunk().or(r#loop.gang_dimension()).is_none();
            let flags = [(is_for_gangs && is_even, check::GANGS), (has_lanes, check::LANES)];
            self.loops.push((r#loop, union(flags)));
        }
        let mut seen = FxHashSet::default();
        let reductions = region.accesses.iter().filter(|access| {
            access.clause.is_some_and(|clause| clause.kind() == RecipeKind::Reduction)
                && region.origin(access.root()).is_none()
        });
        self.combining.extend(reductions.map(|access| access.op).filter(|&op| seen.insert(op)));
        self.loops[first..].iter().map(|&(r#loop, flags)| (r#loop.op(), flags)).collect()
    }
}

fn routines_with_loops<'a>(stage: &mut StageContext<'_, 'a>) -> Vec<Op<'a>> {
    let (all, mut seen) = (stage.acc_ops(), FxHashSet::default());
    let outermost = all.iter().filter(|it| it.nesting == 0 && LoopOp::of(it.op).is_some());
    let function = |op: Op<'a>| op.ancestors().find(|op| op.has_trait(Trait::Isolated));
    let mut functions = Vec::from_iter(outermost.filter_map(|it| function(it.op)));
    // Kernel fission leaves loops outside the constructs of a GPU, in code that the host runs.
    functions.retain(|&op| {
        seen.insert(op) && op.descendants_where(|&op| ComputeOp::of(op).is_some()).len() == 0
    });
    functions
}

/// Gangs count only where the program asks for them. Where they are the compiler's choice, it
/// answers for the result of one gang.
fn flags_of<'a>(
    construct: ComputeOp<'a>,
    region: &RegionAccesses<'a>,
    shares: &FxHashSet<Op<'a>>,
    loops: &FxHashMap<Op<'a>, u32>,
) -> u32 {
    let sizes = construct.num_gangs();
    let has_dimensions = sizes.iter().skip(1).any(|&size| constant_integer(size) != Some(1));
    if construct.is_serial() || construct.is_kernels() || has_dimensions {
        return union([(!construct.is_serial(), check::PARALLEL)]);
    }
    // A call may hold gang loops, so the code around the shared loops is not known to be redundant.
    let has_calls = !region.redundant_calls.is_empty();
    let is_for_gangs = |op: &Op<'a>| loops.get(op).is_some_and(|flags| flags & check::GANGS != 0);
    let uses_shared_memory = region.accesses.iter().any(|access| {
        let is_own =
            matches!(access.root(), Root::Local(_)) && region.origin(access.root()).is_some();
        access.common_loop.is_none() && !is_own
    });
    let is_redundant = !has_calls
        && uses_shared_memory
        && shares.iter().all(is_for_gangs)
        && !(shares.is_empty() && sizes.is_empty());
    let has_several =
        has_calls || shares.len() > 1 || shares.iter().any(|&op| region.extent(op).may_repeat);
    union([
        (true, check::PARALLEL),
        (is_redundant || has_several, check::NO_WAITS),
        (is_redundant, check::REDUNDANT),
        (has_several, check::SEVERAL_LOOPS),
    ])
}

fn mark_construct<'a>(acc: Acc<'a>, construct: ComputeOp<'a>, flags: u32) -> Result<()> {
    let (op, top) = (construct.op(), top_of(acc, construct.op()));
    let gangs = construct.num_gangs().first().copied().map_or_else(|| top.index(0), Ok)?;
    let arguments = [bits(&top, flags)?, library::resize(&top, gangs, 64)?];
    top.call_runtime(Runtime::CheckBeginConstruct, &arguments)?;
    let reduces = PrivateClause::all_on(op).iter().any(|it| it.kind() == RecipeKind::Reduction);
    let mut exits = exits_of(op.region(0)).into_iter().filter(|_| reduces);
    exits.try_for_each(|exit| set_combining(&acc.before(exit), true))
}

fn set_combining(builder: &Builder<'_>, is_combining: bool) -> Result<()> {
    builder.call_runtime(Runtime::CheckCombining, &[bits(builder, is_combining.into())?]).map(drop)
}

/// A builder for the start of the body of a loop or a construct.
pub fn top_of<'a>(acc: Acc<'a>, owner: Op<'a>) -> Builder<'a> {
    acc.before(owner).moved_to(owner.region(0).entry().expect("it has a body").start())
}

pub fn union<const N: usize>(flags: [(bool, u32); N]) -> u32 {
    flags.into_iter().filter(|&(holds, _)| holds).fold(0, |all, (_, flag)| all | flag)
}

pub fn bits<'a>(builder: &Builder<'a>, flags: u32) -> Result<Value<'a>> {
    builder.integer(builder.integer_type(32), flags.into())
}
