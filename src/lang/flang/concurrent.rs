//! Makes an `acc.loop` of a DO CONCURRENT that reaches the IR as one, as it does for `acc-opt`.
//!
//! In `parallel` it is independent, and has a clause for each REDUCE. Elsewhere it is `auto`, and the
//! dependence test finds its reductions again.

use super::{
    counting::stored_by,
    dialect::Fir,
    meaning::is_plain,
    ops::DECLARE,
    plain_loops::{give_own_variables, narrow},
};
use crate::{
    Builder, Error, Op, RecipeKind,
    ReductionOperator::{self, *},
    Result, Rewriter, Value, Variable,
    dialect::{LoopMode, LoopOp, LoopRangeValues},
    lang::fortran::{AddressKind, Dialect, Form},
    language::{attribute, uses},
};
use melior::ir::{Attribute, Type, ValueLike};

/// The groups of operands of `fir.do_concurrent.loop`.
const BOUNDS: [usize; 3] = [0, 1, 2];
const LOCALS: usize = 3;
const REDUCED: usize = 4;

const OPERATORS: [(&str, ReductionOperator); 11] = [
    ("add", Add),
    ("multiply", Mul),
    ("max", Max),
    ("min", Min),
    ("iand", BitAnd),
    ("ior", BitOr),
    ("ieor", BitXor),
    ("and", LogicalAnd),
    ("or", LogicalOr),
    ("eqv", Equivalent),
    ("neqv", NotEquivalent),
];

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
    if mode == LoopMode::Independent {
        add_reductions(rewriter, op, r#loop)?;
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

/// Refuses a DO CONCURRENT in `parallel` that is still no loop, since each gang would run all of it.
/// Flang writes one whose body branches as blocks, and only its index's storage shows what it was.
pub fn check_none_left(construct: Op<'_>) -> Result<()> {
    let is_index = |op: &Op| {
        let storage = op.operand(0).and_then(Op::defining).filter(|_| op.name() == DECLARE);
        storage.is_some_and(|it| {
            it.name() == "fir.alloca"
                && it.attribute("bindc_name").is_some()
                && it.attribute("uniq_name").is_none()
        })
    };
    let is_in_divided_loop = |op: Op<'_>| {
        op.ancestors().filter_map(LoopOp::of).any(|it| it.mode() == LoopMode::Independent)
    };
    let indices = construct.descendants().into_iter().filter(is_index);
    let mut users = indices.flat_map(Op::results).flat_map(uses).map(|r#use| r#use.user);
    match users.find(|&user| user.name() == "fir.store" && !is_in_divided_loop(user)) {
        Some(store) => Err(Error::unsupported(
            "a DO CONCURRENT in `parallel` whose body branches, or that has an array or a record in \
             LOCAL, can be divided only by `acc-build`",
        )
        .at(store.location())),
        None => Ok(()),
    }
}

fn add_reductions<'a>(rewriter: &Rewriter<'a>, op: Op<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    for (number, variable) in op.operand_group(REDUCED).into_iter().enumerate() {
        let given =
            op.attribute("reduce_attrs").and_then(|it| attribute::array_element(it, number));
        let spelled =
            |name| Attribute::parse(rewriter.context(), &format!("#fir.reduce_attr<{name}>"));
        let operator = OPERATORS.iter().find(|(name, _)| given.is_some() && spelled(name) == given);
        let &(_, operator) = operator.ok_or_else(|| Error::invalid("REDUCE has no operator"))?;
        rewriter.add_clause(
            r#loop.op(),
            RecipeKind::Reduction,
            Variable::new(variable),
            Some(operator.into()),
        )?;
    }
    Ok(())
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
