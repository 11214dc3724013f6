//! Runs the gangs of compute constructs on OpenMP's threads.

use super::{gangs, loop_mode::num_gangs, shared_reductions};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value,
    dialect::{Clause, ComputeGroups, is_compute},
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Two `index` values, which become a kernel's first arguments.
#[derive(Clone, Copy)]
pub struct Gang<'a> {
    pub number: Value<'a>,
    pub count: Value<'a>,
}

/// Which gangs run a loop's iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// Each runs a part.
    Divided,
    /// The loop is the gangs' common work but cannot be divided, so the first runs it.
    FirstGang,
}

/// What the later steps need to know of threads; empty without them.
#[derive(Default)]
pub struct Launches<'a> {
    /// The gang that runs each construct.
    pub gangs: FxHashMap<Op<'a>, Gang<'a>>,
    /// The constructs that are now inside a loop over gangs.
    pub on_threads: FxHashSet<Op<'a>>,
    pub shares: FxHashMap<Op<'a>, (Share, Gang<'a>)>,
    /// The loops that combine their reductions under a lock.
    pub locked: FxHashSet<Op<'a>>,
}

pub fn on_threads<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<Launches<'a>> {
    let gang_routines = gangs::gang_routines(module);
    for kernels in module.descendants_where(|op| op.name() == "acc.kernels") {
        gangs::split_kernels(acc, kernels)?;
    }
    let mut launches = Launches::default();
    for construct in module.descendants_where(|&op| is_compute(op)) {
        let builder = acc.before(construct);
        let gang = if construct.name() == "acc.parallel"
            && let Some(shares) = gangs::plan(acc, construct, &gang_routines)
            && let Some(locked) = shared_reductions::promote(acc, construct, &shares)?
        {
            let gang = wrap_in_gang_loop(&builder, construct)?;
            launches.on_threads.insert(construct);
            launches.shares.extend(shares.into_iter().map(|(op, share)| (op, (share, gang))));
            launches.locked.extend(locked);
            gang
        } else {
            Gang { number: builder.index(0)?, count: builder.index(1)? }
        };
        launches.gangs.insert(construct, gang);
    }
    Ok(launches)
}

fn gang_count<'a>(builder: &Builder<'a>, construct: Op<'a>) -> Result<Value<'a>> {
    let mut factors = num_gangs(construct);
    if factors.is_empty() {
        factors.extend(
            builder
                .call_external("omp_get_max_threads", &[], &[builder.integer_type(32)])?
                .results(),
        );
    }
    let one = builder.index(1)?;
    let mut count = one;
    for factor in factors {
        count = builder
            .multiply(count, builder.binary("arith.maxsi", builder.to_index(factor)?, one)?)?;
    }
    // Where `if` is false, the thread that meets the construct runs it alone.
    let condition = construct.operand_group(ComputeGroups::of(construct).condition).pop();
    condition.map_or(Ok(count), |condition| builder.select(condition, count, one))
}

fn wrap_in_gang_loop<'a>(builder: &Builder<'a>, construct: Op<'a>) -> Result<Gang<'a>> {
    let count = gang_count(builder, construct)?;
    let range = [builder.index(0)?, count, builder.index(1)?];
    let chunk = builder.integer(builder.integer_type(64), 1)?;
    let parallel = builder.op("omp.parallel").operand_groups(&[&[][..]; 6]).regions(1).build()?;
    let (team, _) = builder.open_block(parallel, &[], "omp.terminator")?;

    // Dealing gangs out one at a time lets threads work on while they take turns to combine.
    let mut sharing = team
        .op("omp.wsloop")
        .operand_groups(&[&[][..]; 6])
        .operand_groups(&[&[chunk]])
        .own_attribute("schedule_kind", "#omp<schedulekind static>")
        .flag("nowait", true);
    if Clause::all_on(construct).iter().any(|clause| clause.kind == RecipeKind::Reduction) {
        sharing = sharing.number("ordered", 0);
    }
    let (wrapper, _) = team.add_block(sharing.regions(1).build()?, 0, &[])?;
    let nest = wrapper.op("omp.loop_nest").operands(&range).regions(1).build()?;
    let index = builder.index_type();
    let (body, number) = wrapper.open_block(nest, &[index], "omp.yield")?;
    construct.move_to(body.position());
    Ok(Gang { number: number[0], count })
}
