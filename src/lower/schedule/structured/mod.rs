//! Turns the structured operations that front ends emit into `acc.loop`s: `linalg` on memrefs,
//! `memref.copy`, and the loops of `scf` and `affine`.
//!
//! What an operation declares parallel becomes `independent`, and any other loop `auto`. Each new
//! loop names the operation that it stands for. This folder chooses the order of the loops to suit
//! the target, but leaves it to the later steps to give them gangs and threads.

mod affine;
mod counted;
mod folds;
mod linalg;
mod nests;
mod overlap;
mod parallel;
mod strides;

pub use affine::{evaluate as evaluate_affine, lower_all as lower_affine_in};

use super::{StageContext, auto::Copier};
use crate::{
    Acc, Builder, Op, Result, Value,
    analysis::{Action, Analysis, Root},
    dialect::{
        ComputeOp, Kind, Level, LoopMode, LoopOp, LoopRangeValues, PrivateClause, is_compute,
        is_loop, marks::STANDS_FOR,
    },
    ffi::{ValueExt, attribute, types::MemRef},
    lower::stack,
};
use melior::ir::{Attribute, Type, ValueLike, attribute::StringAttribute};
use overlap::Overlap;
use rustc_hash::FxHashSet;

/// MLIR's marker for a number of a list that is an operand.
const DYNAMIC: i64 = i64::MIN;

/// Whether `op` declares its iterations parallel, so that a construct divides it without a proof:
/// `linalg` on memrefs, `memref.copy`, `scf.parallel`, `scf.forall` or `affine.parallel`.
pub fn is_parallel_operation(op: Op<'_>) -> bool {
    linalg::is_on_memrefs(op) || parallel::is_loop(op) || op.name() == "affine.parallel"
}

/// Rewrites the `affine` operations of each construct in `scf`, `memref` and `arith`.
pub fn lower_affine(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let mut has_edited = false;
    for construct in constructs(stage) {
        has_edited |= affine::lower_all(stage.acc, construct.op())?;
    }
    if has_edited { Ok(()) } else { stage.keep_analyses() }
}

/// Converts each construct's operations from the outside in, so that what an inner one needs on the
/// stack is private to an iteration of the outer one.
pub fn convert(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let mut all = Vec::new();
    for construct in constructs(stage) {
        let has_loops = construct.op().descendants_where(|&op| is_loop(op)).len() > 0;
        for op in construct.op().descendants_where(|&op| is_wanted(construct, op)) {
            if !has_loops || !prepares_own_data(stage.analysis(), construct, op)? {
                all.push((construct, op, Overlap::of(stage.analysis(), op)?));
            }
        }
    }
    if all.is_empty() {
        return stage.keep_analyses();
    }
    let (acc, mut cells) = (stage.acc, FxHashSet::default());
    let mut copier = Copier::new(acc);
    for (construct, op, overlap) in all {
        let source = op.attribute(STANDS_FOR);
        let source =
            source.unwrap_or_else(|| StringAttribute::new(acc.context(), op.name()).into());
        let has_lanes = stage.target.at(construct.op()).has_lanes();
        let mut site = Site { acc, construct, source, has_lanes, copier: &mut copier };
        match op.name() {
            "scf.for" => counted::convert(&site, op, &mut cells)?,
            "scf.parallel" | "scf.forall" => parallel::convert(&mut site, op)?,
            _ => nests::convert(&mut site, op, overlap)?,
        }
    }
    Ok(())
}

fn constructs<'a>(stage: &mut StageContext<'_, 'a>) -> Vec<ComputeOp<'a>> {
    let mut constructs = stage.constructs();
    constructs.retain(|construct| !construct.is_serial());
    constructs
}

fn is_wanted<'a>(construct: ComputeOp<'a>, op: Op<'a>) -> bool {
    let around = || op.ancestors().take_while(|&outer| !is_compute(outer));
    let is_candidate = match op.name() {
        "scf.for" if construct.is_kernels() => counted::can_convert(op),
        // In `parallel`, each gang runs a plain loop in full, and one around directives steers them.
        "scf.for" => {
            op.attribute(STANDS_FOR).is_some()
                && counted::can_convert(op)
                && op.descendants_where(|&inner| is_loop(inner)).len() == 0
        }
        // No level is left to divide what is in a `vector` loop.
        _ => {
            (linalg::is_on_memrefs(op) || parallel::can_convert(op))
                && !around().filter_map(LoopOp::of).any(|outer| outer.has_level(Level::Vector))
        }
    };
    is_candidate
        && op.ancestors().find(|&outer| is_compute(outer)) == Some(construct.op())
        && around().all(|outer| !Kind::of(outer).is_some_and(Kind::is_atomic))
}

/// Whether `op` writes a gang's own memory, outside the loops of a `parallel` construct. The
/// program's loops then count on each gang having done all of it, as in clearing a work array.
fn prepares_own_data<'a>(
    analysis: &mut Analysis<'a>,
    construct: ComputeOp<'a>,
    op: Op<'a>,
) -> Result<bool> {
    if construct.is_kernels() || op.ancestors().take_while(|&it| !is_compute(it)).any(is_loop) {
        return Ok(false);
    }
    let region = analysis.region(op, &FxHashSet::default())?;
    let accesses = region.accesses.iter().chain(&region.of_clauses);
    Ok(accesses.filter(|access| access.action() != Action::Read).any(|access| {
        let Root::Local(maker) = access.root() else { return false };
        let is_of_gang =
            PrivateClause::of(maker).is_some() || maker.ancestors().any(|it| it == construct.op());
        is_of_gang && region.origin(access.root()).is_none()
    }))
}

/// Where one operation is being converted.
struct Site<'r, 'a> {
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    /// The name of the operation in the source.
    source: Attribute<'a>,
    has_lanes: bool,
    copier: &'r mut Copier<'a>,
}

/// A loop that has just been built.
struct Opened<'a> {
    r#loop: LoopOp<'a>,
    body: Builder<'a>,
    inductions: Vec<Value<'a>>,
}

impl<'a> Site<'_, 'a> {
    fn open_loop(
        &self,
        builder: &Builder<'a>,
        ranges: &[LoopRangeValues<'a>],
        mode: LoopMode,
    ) -> Result<Opened<'a>> {
        let r#loop = LoopOp::build(builder, ranges, mode)?;
        r#loop.op().set_attribute(STANDS_FOR, self.source);
        let types = Vec::from_iter(ranges.iter().map(|range| range.start.r#type()));
        let (body, inductions) =
            builder.open_block(r#loop.op(), &types, Kind::Loop.terminator().name())?;
        Ok(Opened { r#loop, body, inductions })
    }
}

fn exclusive_range<'a>([start, end, step]: [Value<'a>; 3]) -> LoopRangeValues<'a> {
    LoopRangeValues { start, end, step, is_inclusive: false }
}

/// The values of a list whose constants are in `known`, and whose other numbers are `given`.
fn mixed_list<'a>(
    builder: &Builder<'a>,
    known: Option<Attribute<'a>>,
    given: Vec<Value<'a>>,
) -> Result<Vec<Value<'a>>> {
    let Some(known) = known else { return Ok(given) };
    let mut given = given.into_iter();
    let value = |number| match number {
        DYNAMIC => Ok(given.next().expect("each dynamic number has an operand")),
        _ => builder.index(number),
    };
    attribute::i64_array(known).into_iter().map(value).collect()
}

/// Makes a variable on the stack that lasts as long as an iteration of the loop around it.
fn new_cell<'a>(
    builder: &Builder<'a>,
    element: Type<'a>,
    shape: &[Option<i64>],
) -> Result<Value<'a>> {
    let cell = builder.alloca(MemRef::contiguous(element, shape, None).r#type(), &[])?;
    stack::bound_added(builder.acc(), Op::defining(cell).as_slice())?;
    Ok(cell)
}

/// Moves all but the terminator of the first region of `op` to `builder`, with `arguments` for the
/// region's own. Returns the terminator.
fn move_body<'a>(op: Op<'a>, builder: &Builder<'a>, arguments: &[Value<'a>]) -> Op<'a> {
    let body = op.region(0).entry().expect("a structured operation has a body");
    let exit = body.last().expect("the body has a terminator");
    body.arguments().into_iter().zip(arguments).for_each(|(old, &new)| old.replace_with(new));
    body.ops().filter(|&inner| inner != exit).for_each(|inner| inner.move_to(builder.position()));
    exit
}
