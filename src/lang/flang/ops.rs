//! What FIR's operations are views of, and which of them a kernel rebuilds.

use super::dialect::Fir;
use crate::{
    Acc, Op, OpModel, Result, Value, View,
    lang::fortran::{Dialect, Form},
};
use melior::ir::{Type, TypeLike, ValueLike};

pub const DECLARE: &str = "hlfir.declare";

/// Describes FIR's operations. Besides the values that cannot be passed, a kernel rebuilds
/// declarations and views. Flang would otherwise take each as a dummy argument of its own, which
/// overlaps no other and is no pointer or target.
pub fn describe(acc: Acc<'_>) -> Result<()> {
    let rebuilt = || OpModel::new().rematerialize_if(|_| true);
    let models = [
        (DECLARE, rebuilt().view_with(whole)),
        ("fir.declare", rebuilt().view_with(whole)),
        ("hlfir.designate", rebuilt().view_with(part)),
        ("fir.embox", rebuilt().view_with(whole_unless_sliced)),
        ("fir.rebox", rebuilt().view_with(whole_unless_sliced)),
        ("fir.address_of", rebuilt()),
        ("fir.absent", rebuilt()),
        ("fir.slice", rebuilt()),
        ("fir.undefined", rebuilt()),
        ("fir.assumed_size_extent", rebuilt()),
        ("fir.box_addr", OpModel::new().view_with(whole)),
        ("fir.volatile_cast", OpModel::new().view_with(whole)),
        ("fir.array_coor", OpModel::new().view_with(part)),
        ("fir.coordinate_of", OpModel::new().view_with(part)),
        (
            "fir.convert",
            OpModel::new().rematerialize_if(is_address_to_integer).view_with(converted),
        ),
    ];
    models.into_iter().try_for_each(|(name, model)| acc.describe_op(name, model))
}

fn whole(op: Op<'_>) -> Option<View<'_>> {
    op.operand(0).map(View::whole)
}

fn part(op: Op<'_>) -> Option<View<'_>> {
    op.operand(0).map(View::part)
}

fn whole_unless_sliced(op: Op<'_>) -> Option<View<'_>> {
    const SLICE: usize = 2;
    if op.operand_group(SLICE).is_empty() { whole(op) } else { part(op) }
}

pub fn is_variable(value: Value<'_>) -> bool {
    matches!(Fir::form(value.r#type()), Form::Address(..) | Form::Descriptor(_) | Form::Unsized(..))
}

fn is_address_to_integer(convert: Op<'_>) -> bool {
    let is_integer = |r#type: Type| r#type.is_integer() || r#type.is_index();
    convert.operands().all(is_variable)
        && convert.results().all(|result| is_integer(result.r#type()))
}

fn converted(convert: Op<'_>) -> Option<View<'_>> {
    let source = convert
        .operand(0)
        .filter(|&source| is_variable(source) && convert.results().all(is_variable))?;
    carved_byte(convert).is_none().then(|| View::whole(source))
}

/// The operation that selects the first byte of a variable in a COMMON block or an EQUIVALENCE.
/// Such a variable is carved out of an array of bytes, and is no element of it.
pub fn carved_byte(convert: Op<'_>) -> Option<Op<'_>> {
    let source = convert.operand(0).filter(|_| convert.results().all(is_variable))?;
    let is_byte =
        matches!(Fir::form(source.r#type()), Form::Address(_, pointee) if pointee.is_integer());
    Op::defining(source).filter(|op| is_byte && op.name() == "fir.coordinate_of")
}
