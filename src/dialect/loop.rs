//! `acc.loop`: its ranges and its clauses. What lowering decides about a loop is in `schedule`.

use super::{
    DeviceType, DirectiveOp, Group, Iterations, Kind, PrivateClause, Spelled,
    device_type::{
        AUTO, COLLAPSE, DeviceClause, Entry, GANG, INDEPENDENT, SEQ, TILE, VECTOR, WORKER,
    },
    enums::GangArgument,
};
use crate::{
    Builder, Error, Op, Result, Value,
    ffi::{Block, attribute},
};
use melior::{Context, ir::Type};

const INCLUSIVE: &str = "inclusiveUpperbound";

/// What a loop says of its iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoopMode {
    /// `seq`
    Sequential,
    /// `auto`
    Auto,
    /// `independent`
    Independent,
}

impl LoopMode {
    pub(super) const ALL: [Self; 3] = [Self::Sequential, Self::Auto, Self::Independent];

    pub(super) fn clause(self) -> &'static DeviceClause {
        match self {
            Self::Sequential => &SEQ,
            Self::Auto => &AUTO,
            Self::Independent => &INDEPENDENT,
        }
    }
}

/// A level of parallelism.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// `gang`
    Gang,
    /// `worker`
    Worker,
    /// `vector`
    Vector,
}

impl Level {
    const ALL: [Self; 3] = [Self::Gang, Self::Worker, Self::Vector];

    /// How a program spells it.
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::Gang => "gang",
            Self::Worker => "worker",
            Self::Vector => "vector",
        }
    }

    fn clause(self) -> &'static DeviceClause {
        match self {
            Self::Gang => &GANG,
            Self::Worker => &WORKER,
            Self::Vector => &VECTOR,
        }
    }
}

/// The values of one induction variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoopRangeValues<'a> {
    /// The first.
    pub start: Value<'a>,
    /// The bound.
    pub end: Value<'a>,
    /// What each iteration adds.
    pub step: Value<'a>,
    /// Whether the bound is one of the values.
    pub is_inclusive: bool,
}

impl<'a> LoopRangeValues<'a> {
    /// The values from `start` up to and including `end`.
    pub fn inclusive(start: Value<'a>, end: Value<'a>, step: Value<'a>) -> Self {
        Self { start, end, step, is_inclusive: true }
    }

    /// Whether a loop can count with values of this type, which takes an integer of up to 64 bits.
    pub fn can_count_with(r#type: Type<'_>) -> bool {
        Iterations::check_type(r#type).is_ok()
    }

    /// Builds the first value that is past the bound, as an `index`.
    pub fn value_after(self, builder: &Builder<'a>) -> Result<Value<'a>> {
        builder.verified(|| {
            let iterations = Iterations::of(builder, self)?;
            iterations.value_at(builder, iterations.count)
        })
    }
}

/// `acc.loop`. Its methods give the clauses that follow no `device_type`.
#[derive(Clone, Copy)]
pub struct LoopOp<'a>(Op<'a>);

impl<'a> LoopOp<'a> {
    /// Returns none for any other operation.
    pub fn of(op: Op<'a>) -> Option<Self> {
        super::is_loop(op).then_some(Self(op))
    }

    /// The operation.
    pub fn op(self) -> Op<'a> {
        self.0
    }

    /// Its ranges, outermost first. A loop whose blocks do their own counting has none.
    pub fn ranges(self) -> Vec<LoopRangeValues<'a>> {
        let [starts, ends, steps] =
            [Group::Start, Group::End, Group::Step].map(|group| self.directive().get(group));
        let inclusive = self.0.attribute(INCLUSIVE).map(attribute::bool_array).unwrap_or_default();
        let ranges = starts.into_iter().zip(ends).zip(steps).enumerate();
        ranges
            .map(|(index, ((start, end), step))| LoopRangeValues {
                start,
                end,
                step,
                is_inclusive: inclusive.get(index) == Some(&true),
            })
            .collect()
    }

    /// Its induction variables, outermost first.
    pub fn inductions(self) -> Vec<Value<'a>> {
        self.0.regions().find_map(|body| body.entry()).map(Block::arguments).unwrap_or_default()
    }

    /// What the loop says of its iterations, which is `Auto` if it says nothing.
    pub fn mode(self) -> LoopMode {
        LoopMode::ALL.into_iter().find(|mode| mode.clause().is_on(self.0)).unwrap_or(LoopMode::Auto)
    }

    /// Whether it says `gang`, `worker` or `vector`.
    pub fn has_level(self, level: Level) -> bool {
        level.clause().is_on(self.0)
    }

    /// Whether it says, for any device, what only a `loop` directive can: a level, `independent`,
    /// `collapse` or `tile`, or that it is a part of a combined construct.
    pub fn has_directive_clause(self) -> bool {
        let clauses = [GANG, WORKER, VECTOR, INDEPENDENT, COLLAPSE, TILE];
        self.is_combined() || clauses.iter().any(|clause| clause.devices(self.0).next().is_some())
    }

    /// Its `private`, `firstprivate` and `reduction` clauses.
    pub fn private_clauses(self) -> Vec<PrivateClause<'a>> {
        PrivateClause::all_on(self.0)
    }

    pub(crate) fn directive(self) -> DirectiveOp<'a> {
        DirectiveOp { op: self.0, kind: Kind::Loop }
    }

    pub(crate) fn is_combined(self) -> bool {
        self.0.attribute("combined").is_some()
    }

    /// Whether it was made of a structured operation, and not of a directive or a plain loop.
    pub(crate) fn is_structured(self) -> bool {
        self.0.attribute(super::marks::STANDS_FOR).is_some()
    }

    /// Whether its iterations are independent and can be counted, so that any can run on its own.
    pub(crate) fn can_be_divided(self) -> bool {
        self.mode() == LoopMode::Independent
            && self.0.results().len() == 0
            && !self.directive().get(Group::Start).is_empty()
    }

    /// Whether it can be divided on the program's word alone, and not by a compiler's proof.
    pub(crate) fn is_promised(self) -> bool {
        self.can_be_divided() && !self.is_proved()
    }

    /// Each induction variable with its range. MLIR's verifier does not check that they pair up.
    pub(crate) fn checked_ranges(self) -> Result<Vec<(Value<'a>, LoopRangeValues<'a>)>> {
        let (inductions, ranges) = (self.inductions(), self.ranges());
        if inductions.len() != ranges.len() {
            let message = "the loop needs bounds and a step for each induction variable";
            return Err(Error::invalid(message).at(self.0.location()));
        }
        Ok(inductions.into_iter().zip(ranges).collect())
    }

    /// The argument of `gang(dim:)`.
    pub(crate) fn gang_dimension(self) -> Option<Value<'a>> {
        self.gang_argument(GangArgument::Dimension)
    }

    /// The argument of `gang(static:)`, which is negative for `*`.
    pub(crate) fn gang_chunk(self) -> Option<Value<'a>> {
        self.gang_argument(GangArgument::Static)
    }

    fn gang_argument(self, wanted: GangArgument) -> Option<Value<'a>> {
        let Entry { values, roles, .. } = GANG.get(self.0, DeviceType::None)?;
        let index = roles
            .into_iter()
            .position(|role| GangArgument::from_attribute(role) == Some(wanted))?;
        values.get(index).copied()
    }

    /// Starts a loop whose region is empty.
    pub(crate) fn build(
        builder: &Builder<'a>,
        ranges: &[LoopRangeValues<'a>],
        mode: LoopMode,
    ) -> Result<Self> {
        let [starts, ends, steps] = columns(ranges);
        let groups = [(Group::Start, &starts[..]), (Group::End, &ends), (Group::Step, &steps)];
        let r#loop = Self(DirectiveOp::build(builder, Kind::Loop, &groups)?.op);
        r#loop.set_ranges(builder.context(), ranges);
        mode.clause().set(builder.context(), r#loop.0, Some(Entry::new(&[])));
        Ok(r#loop)
    }

    pub(crate) fn set_ranges(self, context: &'a Context, ranges: &[LoopRangeValues<'a>]) {
        for (group, values) in
            [Group::Start, Group::End, Group::Step].into_iter().zip(columns(ranges))
        {
            self.directive().set(group, &values);
        }
        let inclusive: Vec<bool> = ranges.iter().map(|range| range.is_inclusive).collect();
        self.0.set_attribute(INCLUSIVE, attribute::new_bool_array(context, &inclusive));
    }

    pub(crate) fn set_mode(self, context: &'a Context, mode: LoopMode) {
        for other in LoopMode::ALL {
            other.clause().set(context, self.0, (other == mode).then(|| Entry::new(&[])));
        }
    }

    pub(crate) fn add_level(self, context: &'a Context, level: Level) {
        if !self.has_level(level) {
            level.clause().set(context, self.0, Some(Entry::new(&[])));
        }
    }

    /// Leaves the loop with the clauses that apply to `device`. Returns how many of its ranges they
    /// are about, if `collapse` or `tile` decides that.
    pub(crate) fn keep_clauses(self, context: &'a Context, device: DeviceType) -> Option<usize> {
        let is_nest = [COLLAPSE, TILE].iter().any(|clause| clause.devices(self.0).next().is_some());
        let is_sequential_here = SEQ.get(self.0, device).is_some();
        device.keep_clauses(context, self.0);
        // `seq` and a level exclude each other, and the one that names the device wins.
        if is_sequential_here {
            Level::ALL.into_iter().for_each(|level| level.clause().set(context, self.0, None));
        } else if SEQ.is_on(self.0) && Level::ALL.into_iter().any(|level| self.has_level(level)) {
            SEQ.set(context, self.0, None);
            AUTO.set(context, self.0, Some(Entry::new(&[])));
        }
        let collapsed = COLLAPSE.get(self.0, DeviceType::None).and_then(|entry| entry.detail);
        let tiled = TILE.get(self.0, DeviceType::None).map_or(1, |entry| entry.values.len());
        let collapsed = collapsed.and_then(attribute::integer).unwrap_or(1).max(1) as usize;
        is_nest.then_some(collapsed.max(tiled))
    }
}

/// The starts, the ends and the steps.
fn columns<'a>(ranges: &[LoopRangeValues<'a>]) -> [Vec<Value<'a>>; 3] {
    [0, 1, 2]
        .map(|part| ranges.iter().map(|range| [range.start, range.end, range.step][part]).collect())
}
