//! The host, running gangs on OpenMP's threads.

use super::{Host, turn};
use crate::{
    Acc, Builder, Comparison, Op, Result, Value,
    dialect::{ComputeOp, DeviceType, Group},
    lower::{Gang, Target},
};
use std::iter;

/// A program that asks for more gangs than this gets one for each thread.
const GANG_LIMIT: i64 = i32::MAX as i64;

pub struct Threads(pub Host);

impl Target for Threads {
    fn device_types(&self) -> &'static [DeviceType] {
        self.0.device_types()
    }

    fn stack_limit(&self) -> u64 {
        self.0.stack_limit()
    }

    fn has_many_gangs(&self) -> bool {
        true
    }

    fn lower_data<'a>(&self, acc: Acc<'a>, module: Op<'a>) -> Result<()> {
        self.0.lower_data(acc, module)
    }

    fn launch<'a>(&self, acc: Acc<'a>, construct: ComputeOp<'a>) -> Result<Option<Gang<'a>>> {
        let builder = acc.before(construct.op());
        if !construct.has_many_gangs() {
            return Ok(Some(Gang { number: builder.index(0)?, count: builder.index(1)? }));
        }
        match construct.num_gangs().is_empty() {
            true => run_on_each_thread(&builder, construct).map(Some),
            false => wrap_in_gang_loop(&builder, construct).map(Some),
        }
    }

    fn in_gang_order<'a>(&self, builder: &Builder<'a>) -> Result<Builder<'a>> {
        let mut around = iter::successors(builder.parent(), |op| op.parent());
        let team =
            around.find(|op| op.name() == "omp.parallel").expect("the construct was launched");
        // In a loop over gangs, the block's argument is the gang's number. Otherwise each thread is
        // one gang.
        let number = builder.position().block().arguments().pop();
        let number = number.map_or_else(|| ask_openmp(builder, "omp_get_thread_num"), Ok)?;
        turn::take(builder, team, number)
    }

    fn under_lock<'a>(
        &self,
        builder: &Builder<'a>,
        address: Option<Value<'a>>,
    ) -> Result<Builder<'a>> {
        self.0.under_lock(builder, address)
    }
}

fn ask_openmp<'a>(builder: &Builder<'a>, function: &str) -> Result<Value<'a>> {
    let call = builder.call_external(function, &[], &[builder.integer_type(32)])?;
    builder.to_index(call.result(0).expect("the call was given a result"))
}

/// An `i1` that says whether the construct runs on several threads, or none if it always does.
/// Where `if` is false or `self` is true, the thread that meets the construct runs it alone.
fn wants_gangs<'a>(builder: &Builder<'a>, construct: ComputeOp<'a>) -> Result<Option<Value<'a>>> {
    let condition = construct.directive().get(Group::Condition).pop();
    let Some(is_self) = construct.directive().get(Group::SelfCondition).pop() else {
        return Ok(condition);
    };
    let truth = |value: i64| builder.integer(builder.integer_type(1), value);
    builder.select(is_self, truth(0)?, condition.map_or_else(|| truth(1), Ok)?).map(Some)
}

/// Returns a builder for what each thread of a new team runs.
fn open_team<'a>(builder: &Builder<'a>, condition: Option<Value<'a>>) -> Result<Builder<'a>> {
    let groups: [&[Value]; 6] = [&[], &[], condition.as_slice(), &[], &[], &[]];
    let parallel = builder.op("omp.parallel").operand_groups(&groups).regions(1).build()?;
    Ok(builder.open_block(parallel, &[], "omp.terminator")?.0)
}

/// Runs the construct as one gang on each thread. That needs no loop over gangs, which would double
/// the time that LLVM takes to compile the kernel.
fn run_on_each_thread<'a>(builder: &Builder<'a>, construct: ComputeOp<'a>) -> Result<Gang<'a>> {
    let team = open_team(builder, wants_gangs(builder, construct)?)?;
    let gang = Gang {
        number: ask_openmp(&team, "omp_get_thread_num")?,
        count: ask_openmp(&team, "omp_get_num_threads")?,
    };
    construct.op().move_to(team.position());
    Ok(gang)
}

/// The product of the values of `num_gangs`, each taken as at least 1.
fn gang_count<'a>(builder: &Builder<'a>, construct: ComputeOp<'a>) -> Result<Value<'a>> {
    let one = builder.index(1)?;
    // Capping each factor and each product keeps the next product from wrapping.
    let too_many = builder.index(GANG_LIMIT + 1)?;
    let capped = |count: Value<'a>| builder.binary("arith.minsi", count, too_many);
    let product = construct.num_gangs().into_iter().try_fold(one, |product, factor| {
        let factor = builder.binary("arith.maxsi", builder.to_index(factor)?, one)?;
        capped(builder.multiply(product, capped(factor)?)?)
    })?;
    let fits = builder.compare(product, Comparison::Less, too_many)?;
    let count = builder.select(fits, product, ask_openmp(builder, "omp_get_max_threads")?)?;
    wants_gangs(builder, construct)?.map_or(Ok(count), |wanted| builder.select(wanted, count, one))
}

/// Runs the construct in a loop over as many gangs as `num_gangs` asks for, which the threads
/// share.
fn wrap_in_gang_loop<'a>(builder: &Builder<'a>, construct: ComputeOp<'a>) -> Result<Gang<'a>> {
    let count = gang_count(builder, construct)?;
    let range = [builder.index(0)?, count, builder.index(1)?];
    let chunk = builder.integer(builder.integer_type(64), 1)?;
    let team = open_team(builder, None)?;

    // Dealing gangs out one at a time lets threads work on while they take turns to combine.
    let sharing = team
        .op("omp.wsloop")
        .operand_groups(&[&[][..]; 6])
        .operand_groups(&[&[chunk]])
        .own_attribute("schedule_kind", "#omp<schedulekind static>")
        .flag("nowait", true);
    let (wrapper, _) = team.add_block(sharing.regions(1).build()?, 0, &[])?;
    let nest = wrapper.op("omp.loop_nest").operands(&range).regions(1).build()?;
    let (body, number) = wrapper.open_block(nest, &[builder.index_type()], "omp.yield")?;
    construct.op().move_to(body.position());
    Ok(Gang { number: number[0], count })
}
