//! Makes an `auto` loop of a DO CONCURRENT. The dependence test then finds its reductions again.

use super::{
    counting::stored_by,
    dialect::Fir,
    meaning::is_plain,
    ops::DECLARE,
    plain_loops::{give_own_variables, narrow},
};
use crate::{
    Builder, Op, Result, Rewriter, Value,
    dialect::{LoopMode, LoopRangeValues},
    lang::fortran::{AddressKind, Dialect, Form},
    language::{attribute, uses},
};
use melior::ir::{Type, ValueLike};

/// The groups of operands of `fir.do_concurrent.loop`.
const BOUNDS: [usize; 3] = [0, 1, 2];
const LOCALS: usize = 3;
const REDUCED: usize = 4;

/// Converts the `fir.do_concurrent` `outer`, unless one of its LOCAL variables is more than a number.
pub fn convert<'a>(rewriter: &Rewriter<'a>, outer: Op<'a>, mode: LoopMode) -> Result<()> {
    let [ref setup @ .., op] = outer.operations_in(0)[..] else { return Ok(()) };
    let [body] = op.blocks_in(0)[..] else { return Ok(()) };
    let ([starts, ends, steps], arguments) =
        (BOUNDS.map(|it| op.operand_group(it)), body.arguments());
    let (inductions, variables) = arguments.split_at(starts.len());
    let indices = inductions.iter().map(|&it| index_of(it)).collect::<Option<Vec<_>>>();
    let locals = (0..op.operand_group(LOCALS).len()).map(|number| local_type(op, number));
    let Some((indices, locals)) = indices.zip(locals.collect::<Option<Vec<_>>>()) else {
        return Ok(());
    };

    let builder = rewriter.acc().builder_before(outer)?.at(op.location())?;
    setup.iter().try_for_each(|&op| rewriter.move_op(op, &builder))?;
    let types = Vec::from_iter(indices.iter().map(|(value, _)| value.r#type()));
    let mut ranges = Vec::new();
    for (number, &r#type) in types.iter().enumerate() {
        let [start, end, step] =
            [&starts, &ends, &steps].map(|it| narrow(&builder, it[number], r#type));
        ranges.push(LoopRangeValues::inclusive(start?, end?, step?));
    }
    let r#loop = rewriter.start_loop(&builder, &ranges, mode)?;
    let (inside, own) = builder.add_block(r#loop.op(), 0, &types)?;
    for (&(value, _), induction) in indices.iter().zip(own) {
        rewriter.replace_uses(value, induction)?;
        Op::defining(value).map_or(Ok(()), |conversion| rewriter.erase(conversion))?;
    }
    let originals = [LOCALS, REDUCED].map(|group| op.operand_group(group)).concat();
    for (number, (&variable, original)) in variables.iter().zip(originals).enumerate() {
        match locals.get(number) {
            Some(&local) => {
                rewriter.replace_uses(variable, new_local(&inside, local, original)?)?
            }
            None => use_original(rewriter, variable, original)?,
        }
    }
    body.ops().try_for_each(|op| rewriter.move_op(op, &inside))?;
    inside.op("acc.yield").build()?;
    rewriter.erase(outer)?;
    indices.into_iter().try_for_each(|(_, variable)| give_own_variables(rewriter, r#loop, variable))
}

fn new_local<'a>(
    builder: &Builder<'a>,
    (r#type, is_initialized): (Type<'a>, bool),
    original: Value<'a>,
) -> Result<Value<'a>> {
    let local = Fir::allocate(builder, AddressKind::Reference, r#type, &[], None, None)?;
    if is_initialized {
        Fir::store(builder, Fir::load(builder, original, r#type)?, local)?;
    }
    Ok(local)
}

/// Makes the body use a reduced variable as the code around it does. The body declares the variable
/// anew, and the dependence test would take that for a variable of the loop's own.
fn use_original<'a>(
    rewriter: &Rewriter<'a>,
    variable: Value<'a>,
    original: Value<'a>,
) -> Result<()> {
    for user in uses(variable).into_iter().map(|r#use| r#use.user) {
        if user.name() == DECLARE && user.results().all(|it| it.r#type() == original.r#type()) {
            rewriter.replace(user, &vec![original; user.results().len()])?;
        }
    }
    rewriter.replace_uses(variable, original)
}

/// An induction variable in the program's own type, and the variable in which that is stored.
fn index_of(induction: Value<'_>) -> Option<(Value<'_>, Value<'_>)> {
    let [conversion] = uses(induction)[..] else { return None };
    let [store] = uses(conversion.user.result(0)?)[..] else { return None };
    stored_by(store.user).filter(|(value, _)| LoopRangeValues::can_count_with(value.r#type()))
}

/// What a LOCAL variable holds, and whether it is LOCAL_INIT.
fn local_type(r#loop: Op<'_>, number: usize) -> Option<(Type<'_>, bool)> {
    const COPY: usize = 1;
    let name = attribute::text(attribute::array_element(r#loop.attribute("local_syms")?, number)?)?;
    let is_initialized = !r#loop.lookup_symbol(&name)?.operations_in(COPY).is_empty();
    let Form::Address(_, held) = Fir::form(r#loop.operand_group(LOCALS)[number].r#type()) else {
        return None;
    };
    is_plain(held).then_some((held, is_initialized))
}
