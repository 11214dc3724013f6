//! Checks that a module is as its last stage promises, and that its decisions agree.
//!
//! This runs after each stage, and on a half-lowered module that comes in, which a user's pass may
//! have changed. The next stage can then read any decision without checking it. The verifier looks at
//! each `acc` operation once and does not analyze memory, so it shows that the decisions can be carried
//! out, and not that a divided loop is free of dependences.

use super::{StageContext, Target, stage::AccOp};
use crate::{
    Error, ErrorKind, Op, RecipeKind, Result,
    dialect::{
        ComputeOp, DeviceType, DirectiveOp, Group, Kind, Level, LoopOp, PrivateClause, Stage,
        schedule::{Fission, Gangs, LoopSchedule, Placement, ThreadLevel, Threads},
    },
};
use rustc_hash::FxHashMap;

/// Checks the module of `context`, whose last stage was `stage`.
pub fn verify(context: &mut StageContext<'_, '_>, stage: Stage) -> Result<()> {
    if stage == Stage::Compute {
        // This stage promises that no OpenACC is left, and its own cleanup fails if any is.
        return Ok(());
    }
    let outside = Scope::of_construct(context.target, false, false);
    let mut verifier =
        Verifier { stage, outside, scopes: Vec::new(), owners: FxHashMap::default() };
    context.acc_ops().iter().try_for_each(|&acc_op| {
        verifier.visit(acc_op).map_err(|error| {
            let error = error.within(format_args!("invalid IR after `{}`", stage.name()));
            error.with_kind(ErrorKind::InvalidIr).at(acc_op.op.location())
        })
    })
}

/// What is decided about the innermost construct around an operation, and the loops in between.
#[derive(Clone, Copy)]
struct Scope<'t> {
    target: &'t dyn Target,
    /// Whether there are many gangs, and no loop around is their shared work yet.
    has_free_gangs: bool,
    has_many_threads: bool,
    /// The level of the innermost loop around that threads divide.
    thread_level: Option<ThreadLevel>,
}

impl<'t> Scope<'t> {
    fn of_construct(target: &'t dyn Target, has_free_gangs: bool, has_many_threads: bool) -> Self {
        Self { target, has_free_gangs, has_many_threads, thread_level: None }
    }
}

struct Verifier<'t, 'a> {
    stage: Stage,
    outside: Scope<'t>,
    /// One for each construct and loop around the current operation.
    scopes: Vec<Scope<'t>>,
    /// The directive of each private clause so far.
    owners: FxHashMap<Op<'a>, Op<'a>>,
}

impl<'t, 'a> Verifier<'t, 'a> {
    fn is_past(&self, stage: Stage) -> bool {
        self.stage >= stage
    }

    fn visit(&mut self, acc_op: AccOp<'a>) -> Result<()> {
        let AccOp { op, kind, nesting } = acc_op;
        self.check_survival(op, kind)?;
        if !acc_op.is_construct_or_loop() {
            return Ok(());
        }
        self.scopes.truncate(nesting);
        let around = self.scopes.last().copied().unwrap_or(self.outside);
        let scope = match LoopOp::of(op) {
            Some(r#loop) => self.check_loop(r#loop, around)?,
            None => self.check_construct(ComputeOp::of(op).expect("it is no loop"), around)?,
        };
        self.scopes.push(scope);
        PrivateClause::all_on(op).into_iter().try_for_each(|clause| {
            self.check_clause(clause, op, scope).map_err(|error| error.at(clause.op().location()))
        })
    }

    /// Checks that no stage so far had to remove the operation, or any of its clauses.
    fn check_survival(&self, op: Op<'a>, kind: Kind) -> Result<()> {
        let moves_data = || match DirectiveOp::of(op) {
            Some(directive) if kind.is_compute() => !directive.get(Group::Data).is_empty(),
            Some(_) => !matches!(kind, Kind::Loop | Kind::DeclareEnter),
            None => {
                kind.is_exit()
                    || matches!(kind, Kind::Init | Kind::Set | Kind::Shutdown | Kind::Wait)
            }
        };
        let has_device_type = || kind.takes_clauses() && !DeviceType::named_on(op).is_empty();

        ensure(!(self.is_past(Stage::Data) && moves_data()), "a data clause or directive is left")?;
        ensure(!(self.is_past(Stage::Resolve) && has_device_type()), "a `device_type` is left")
    }

    fn check_construct(&self, construct: ComputeOp<'a>, around: Scope<'t>) -> Result<Scope<'t>> {
        let (target, decisions) = (self.target_of(construct, around)?, construct.decisions()?);
        if !self.is_past(Stage::Schedule) {
            ensure(decisions == Default::default(), DECIDED_EARLY)?;
            return Ok(Scope::of_construct(target, false, false));
        }
        let has_many_gangs = decisions.gangs == Some(Gangs::Many);
        let has_many_threads =
            matches!(decisions.threads, Some(Threads::Many | Threads::Synchronized));
        let can_be_parallel = target.has_many_gangs() && !construct.is_serial();
        ensure(decisions.gangs.is_some(), "the construct's gangs are not decided")?;
        ensure(
            can_be_parallel || !has_many_gangs && !has_many_threads,
            "the construct is `serial` or its target has one gang, but it runs in parallel",
        )?;
        ensure(
            decisions.threads.is_some() == target.has_lanes(),
            "a construct's threads must be decided for a GPU, and for no other target",
        )?;
        let has_size =
            || [Level::Gang, Level::Vector].iter().all(|&it| construct.size_of(it).is_some());
        ensure(
            !target.has_lanes() || construct.is_serial() || has_size(),
            "the launch has no size",
        )?;
        let fits_fission = match decisions.fission {
            Some(Fission::Needed) => construct.kind() == Kind::Parallel,
            Some(Fission::Between) => construct.is_kernels() && !target.shares_memory(),
            None => true,
        };
        ensure(fits_fission, "the construct cannot have this part in kernel fission")?;
        Ok(Scope::of_construct(target, has_many_gangs, has_many_threads))
    }

    fn target_of(&self, construct: ComputeOp<'a>, around: Scope<'t>) -> Result<&'t dyn Target> {
        let Some(device) = construct.checked_device()? else { return Ok(around.target) };
        ensure(self.is_past(Stage::Resolve), DECIDED_EARLY)?;
        self.outside.target.device(device).ok_or_else(|| {
            Error::invalid(format!(
                "the construct is for `{}`, and the module is not",
                device.name()
            ))
        })
    }

    fn check_loop(&self, r#loop: LoopOp<'a>, around: Scope<'t>) -> Result<Scope<'t>> {
        let decisions = r#loop.decisions()?;
        if !self.is_past(Stage::Schedule) {
            return ensure(decisions == Default::default(), DECIDED_EARLY).map(|()| around);
        }
        let schedule =
            decisions.schedule.ok_or_else(|| Error::invalid("the loop has no schedule"))?;
        let (has_gangs, level) = (schedule.is_divided_among_gangs(), schedule.thread_level());
        let is_shared = has_gangs || matches!(schedule, LoopSchedule::FirstGang(_));
        ensure(
            !has_gangs && level.is_none() || r#loop.can_be_divided(),
            "the loop is divided, but is not `independent` or cannot be counted",
        )?;
        ensure(
            !is_shared || around.has_free_gangs,
            "the loop is for gangs, but there is one gang, or a loop around it has them",
        )?;
        let has_free_threads = match around.thread_level {
            None => around.has_many_threads,
            Some(outer) => outer == ThreadLevel::Workers && level == Some(ThreadLevel::Lanes),
        };
        ensure(
            level.is_none() || has_free_threads,
            "the loop is for threads, but a gang has one, or a loop around it has them",
        )?;
        ensure(
            !decisions.is_locked || !around.target.has_lanes(),
            "a GPU cannot lock a reduction",
        )?;
        Ok(Scope {
            has_free_gangs: around.has_free_gangs && !is_shared,
            thread_level: level.or(around.thread_level),
            ..around
        })
    }

    fn check_clause(
        &mut self,
        clause: PrivateClause<'a>,
        owner: Op<'a>,
        scope: Scope<'t>,
    ) -> Result<()> {
        let first_owner = *self.owners.entry(clause.op()).or_insert(owner);
        ensure(first_owner == owner, "two directives have the same private clause")?;
        ensure(
            !self.is_past(Stage::Resolve) || clause.recipe_name().is_some(),
            "the clause has no recipe",
        )?;
        let (decisions, kind) = (clause.decisions()?, clause.kind());
        if !self.is_past(Stage::Schedule) {
            return ensure(decisions == Default::default(), DECIDED_EARLY);
        }
        ensure(
            decisions.placement.is_none() && !decisions.is_combined_once
                || scope.target.has_lanes(),
            "the clause has a decision that only a GPU can carry out",
        )?;
        let fits_placement = match decisions.placement {
            Some(Placement::Shared) => kind != RecipeKind::Reduction,
            Some(Placement::Original) => kind == RecipeKind::Firstprivate,
            Some(Placement::Partial) => kind == RecipeKind::Reduction,
            None => true,
        };
        ensure(
            fits_placement
                && (!decisions.is_combined_once || kind == RecipeKind::Reduction)
                && (!decisions.is_isolated || kind != RecipeKind::Private),
            "the clause has a decision that is for another kind of clause",
        )
    }
}

const DECIDED_EARLY: &str = "the operation has a decision of a stage that has not run";

fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(otherwise)) }
}
