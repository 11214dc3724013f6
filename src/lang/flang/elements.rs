//! Narrows a clause on one array element to that element. For `reduction(+:a(1))`, Flang names all
//! of `a` with bounds, so the body would look for `a(2)` in the copy too.

use super::{
    components::replace_operands,
    designator::{DESIGNATE, SUBSCRIPTS, Step, designator, key, whole_variable},
    dialect::Fir,
};
use crate::{
    Acc, Builder, Comparison, Op, Result, Rewriter, Value, constant_integer,
    dialect::{BoundsOp, BoundsPart, LoopOp, PrivateClause},
    lang::fortran::{Dialect, Form, is_number},
    language::attribute::new_bool_array,
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashMap;

/// One subscript of the clause's element.
struct Subscript<'a> {
    lower: Value<'a>,
    start: Value<'a>,
    /// The subscript as the program wrote it.
    steps: Vec<Step<'a>>,
}

pub fn narrow_clauses<'a>(
    rewriter: &Rewriter<'a>,
    owner: Op<'a>,
    clauses: &[PrivateClause<'a>],
) -> Result<()> {
    let acc = rewriter.acc();
    let single = |&clause: &PrivateClause<'a>| Some((clause, single_element(acc, clause)?));
    let narrow: Vec<_> = clauses.iter().filter_map(single).collect();
    if narrow.is_empty() {
        return Ok(());
    }
    let body = owner.descendants();
    // A step that made recipes or outlined has bound the body to the copy of the whole array.
    let clauses = narrow.iter().map(|(clause, _)| (clause.private(), clause.original()));
    let bound = clauses.filter(|(copy, original)| copy.r#type() == original.r#type());
    replace_operands(rewriter, &body, &bound.map(|(copy, it)| (key(copy), it)).collect())?;
    let mut users: FxHashMap<Vec<Step>, Vec<Op>> = FxHashMap::default();
    for &op in &body {
        for operand in op.operands().filter(|&operand| is_real_use(acc, op, operand)) {
            users.entry(array_of(acc, operand)).or_default().push(op);
        }
    }
    let mut replacements = FxHashMap::default();
    for (clause, subscripts) in narrow {
        let selections =
            users.get(&array_of(acc, clause.original())).map_or(&[][..], Vec::as_slice);
        let Some(r#type) = element_selected_by_all(selections) else { continue };
        if users.contains_key(&array_of(acc, clause.private())) {
            continue;
        }
        let builder = acc.builder_before(clause.op())?;
        let element = select(&builder, clause.original(), &subscripts, r#type)?;
        let own: Vec<Value> = Op::defining(element).map(subscripts_of).unwrap_or_default();
        rewriter.narrow_clause(clause, element)?;
        for &op in selections {
            let address = op.result(0).expect("a designator has a result");
            let given = op
                .operand_group(SUBSCRIPTS)
                .into_iter()
                .map(|subscript| designator(acc, subscript));
            let is_same = given.eq(subscripts.iter().map(|subscript| subscript.steps.clone()));
            let replacement = if is_same {
                clause.private()
            } else {
                choose(rewriter, op, &own, clause.private())?
            };
            replacements.insert(key(address), replacement);
        }
    }
    replace_operands(rewriter, &body, &replacements)
}

fn single_element<'a>(acc: Acc<'a>, clause: PrivateClause<'a>) -> Option<Vec<Subscript<'a>>> {
    let subscript = |bounds: Value<'a>| {
        let bounds = BoundsOp::defining(bounds)?;
        let (lower, start) = (bounds.given(BoundsPart::Lower)?, bounds.start_index()?);
        let steps =
            match (constant_integer(lower).zip(constant_integer(start)), Op::defining(lower)) {
                (Some((lower, start)), _) => vec![Step::Constant(lower.wrapping_add(start))],
                (_, Some(op)) if op.name() == "arith.subi" && op.operand(1) == Some(start) => {
                    designator(acc, op.operand(0)?)
                }
                _ => return None,
            };
        (bounds.given(BoundsPart::Upper) == Some(lower)).then_some(Subscript {
            lower,
            start,
            steps,
        })
    };
    let mut chain = std::iter::once(clause.original())
        .chain(acc.views(clause.original()).map(|view| view.base));
    if clause.bounds().is_empty()
        || chain.any(|value| Op::defining(value).is_some_and(Fir::is_optional))
    {
        return None;
    }
    clause.bounds().into_iter().map(subscript).collect()
}

/// Whether `op` uses the array itself, and does not just lead to it or list it in a clause.
fn is_real_use<'a>(acc: Acc<'a>, op: Op<'a>, operand: Value<'a>) -> bool {
    let leads_on = |result: Value<'a>| {
        acc.is_variable_type(result.r#type())
            && (op.name() == "fir.load"
                || PrivateClause::of(op).is_none()
                    && whole_variable(acc, result) == whole_variable(acc, operand))
    };
    acc.is_variable_type(operand.r#type())
        && LoopOp::of(op).is_none()
        && !op.result(0).is_some_and(leads_on)
}

/// A key for an array, which is the same for an allocatable and for the descriptor that is loaded
/// from it.
fn array_of<'a>(acc: Acc<'a>, variable: Value<'a>) -> Vec<Step<'a>> {
    designator(acc, variable).into_iter().skip_while(|step| *step == Step::Load).collect()
}

/// The type of the address, if each of `users` selects one number or logical.
fn element_selected_by_all<'a>(users: &[Op<'a>]) -> Option<Type<'a>> {
    let selected = |op: &Op<'a>| {
        let r#type = op.result(0).filter(|_| op.name() == DESIGNATE)?.r#type();
        let Form::Address(_, element) = Fir::form(r#type) else { return None };
        let is_plain = op.attribute("component").or(op.attribute("complex_part")).is_none();
        (is_plain && (is_number(element) || matches!(Fir::form(element), Form::Logical(_))))
            .then_some(r#type)
    };
    users.iter().map(selected).collect::<Option<Vec<Type>>>()?.pop()
}

fn select<'a>(
    builder: &Builder<'a>,
    mut array: Value<'a>,
    subscripts: &[Subscript<'a>],
    r#type: Type<'a>,
) -> Result<Value<'a>> {
    if let Form::Address(_, held) = Fir::form(array.r#type())
        && matches!(Fir::form(held), Form::Descriptor(_))
    {
        array = Fir::load(builder, array, held)?;
    }
    let is_triplet = new_bool_array(builder.context(), &vec![false; subscripts.len()]);
    let indices = subscripts.iter().map(|subscript| builder.add(subscript.lower, subscript.start));
    builder
        .op(DESIGNATE)
        .operand_groups(&[&[array], &[], &indices.collect::<Result<Vec<_>>>()?, &[], &[], &[]])
        .attribute("is_triplet", is_triplet)
        .value(r#type)
}

/// Builds the choice between the copy and the original's element. Whether other subscripts come to
/// the clause's element is known only at run time.
fn choose<'a>(
    rewriter: &Rewriter<'a>,
    selection: Op<'a>,
    subscripts: &[Value<'a>],
    private: Value<'a>,
) -> Result<Value<'a>> {
    let builder = rewriter.acc().builder_before(selection)?;
    let address =
        rewriter.copy_with(&builder, selection)?.result(0).expect("a designator has a result");
    let mut is_same = builder.integer(builder.integer_type(1), 1)?;
    for (given, &own) in subscripts_of(selection).into_iter().zip(subscripts) {
        let given = Fir::convert(&builder, given, own.r#type())?;
        let is_equal = builder.compare(given, Comparison::Equal, own)?;
        is_same = builder.binary("arith.andi", is_same, is_equal)?;
    }
    builder.select(is_same, private, address)
}

fn subscripts_of(selection: Op<'_>) -> Vec<Value<'_>> {
    selection.operand_group(SUBSCRIPTS)
}
