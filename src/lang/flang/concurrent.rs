//! Makes an `auto` loop of a DO CONCURRENT. The dependence test then finds its reductions again.

use super::{
    counting::stored_by,
    dialect::Fir,
    meaning::is_plain,
    ops::DECLARE,
    plain_loops::{give_own_variables, narrow},
};
use crate::{
    Acc, Op, Result, Value,
    dialect::{Iterations, LoopMode, LoopOp, LoopRangeValues},
    ffi::{ValueExt, attribute},
    lang::fortran::{AddressKind, Dialect, Form},
};
use melior::ir::{Type, ValueLike};

/// The groups of operands of `fir.do_concurrent.loop`.
const BOUNDS: [usize; 3] = [0, 1, 2];
const LOCALS: usize = 3;
const REDUCED: usize = 4;

/// Leaves one to Flang if a LOCAL variable is more than a number.
pub fn convert<'a>(acc: Acc<'a>, outer: Op<'a>, mode: LoopMode) -> Result<()> {
    let [ref setup @ .., op] = outer.operations_in(0)[..] else { return Ok(()) };
    let Some(body) = op.region(0).entry().filter(|body| body.next().is_none()) else {
        return Ok(());
    };
    let ([starts, ends, steps], arguments) =
        (BOUNDS.map(|it| op.operand_group(it)), body.arguments());
    let (inductions, variables) = arguments.split_at(starts.len());
    let indices = inductions.iter().map(|&it| index_of(it)).collect::<Option<Vec<_>>>();
    let locals = (0..op.operand_group(LOCALS).len()).map(|number| local_type(op, number));
    let Some((indices, locals)) = indices.zip(locals.collect::<Option<Vec<_>>>()) else {
        return Ok(());
    };

    setup.iter().for_each(|op| op.move_to(outer.before()));
    let (builder, mut ranges) = (acc.before(outer).at(op.location())?, Vec::new());
    for (number, &(value, _)) in indices.iter().enumerate() {
        let [start, end, step] =
            [&starts, &ends, &steps].map(|it| narrow(&builder, it[number], value.r#type()));
        ranges.push(LoopRangeValues { start: start?, end: end?, step: step?, is_inclusive: true });
        value.replace_with(body.add_argument(value.r#type(), op.location()));
        Op::defining(value).into_iter().for_each(Op::erase);
    }
    let top = builder.moved_to(body.start());
    let originals = [LOCALS, REDUCED].map(|group| op.operand_group(group)).concat();
    for (number, (variable, original)) in variables.iter().zip(originals).enumerate() {
        let Some(&(r#type, is_initialized)) = locals.get(number) else {
            use_original(*variable, original);
            continue;
        };
        let local = Fir::allocate(&top, AddressKind::Reference, r#type, &[], None, None)?;
        if is_initialized {
            Fir::store(&top, Fir::load(&top, original, r#type)?, local)?;
        }
        variable.replace_with(local);
    }
    body.erase_leading_arguments(arguments.len());
    builder.moved_to(body.end()).op("acc.yield").build()?;
    let r#loop = LoopOp::build(&builder, &ranges, mode)?;
    r#loop.op().region(0).take_body(op.region(0));
    outer.erase();
    indices.into_iter().try_for_each(|(_, variable)| give_own_variables(acc, r#loop, variable))
}

/// The body declares a reduced variable anew, and the dependence test would take that for its own.
fn use_original<'a>(variable: Value<'a>, original: Value<'a>) {
    for user in variable.uses().into_iter().map(|r#use| r#use.user) {
        if user.name() == DECLARE && user.results().all(|it| it.r#type() == original.r#type()) {
            user.results().for_each(|result| result.replace_with(original));
            user.erase();
        }
    }
    variable.replace_with(original);
}

/// An induction variable in the program's own type, and where that is stored.
fn index_of(induction: Value<'_>) -> Option<(Value<'_>, Value<'_>)> {
    let [conversion] = induction.uses()[..] else { return None };
    let [store] = conversion.user.result(0)?.uses()[..] else { return None };
    stored_by(store.user).filter(|(value, _)| Iterations::check_type(value.r#type()).is_ok())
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
