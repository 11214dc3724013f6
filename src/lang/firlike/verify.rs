//! The checks that IRDL cannot express.

use super::{
    FirType,
    ops::{SHAPE, STRIDES, SUBSCRIPTS, field_number},
    types::{Contents, pointee_of},
};
use crate::{Acc, Error, Op, Result, Value};
use melior::{
    dialect::llvm,
    ir::{Type, TypeLike, ValueLike, r#type::IntegerType},
};

/// Verifies any operation of the dialect. IRDL has checked the numbers of its operands and results.
pub fn op<'a>(acc: Acc<'a>, op: Op<'a>) -> Result<()> {
    let operands: Vec<Value> = op.operands().collect();
    let operand = |index: usize| operands[index].r#type();
    let result = || op.result(0).expect("IRDL requires the result").r#type();
    let has_rank = |r#type: fn(u8) -> FirType<'a>, per_dimension: usize| {
        let rank: Option<u8> = operands
            .len()
            .is_multiple_of(per_dimension)
            .then(|| (operands.len() / per_dimension).try_into().ok())
            .flatten();
        require(
            rank.is_some_and(|rank| FirType::of(result()) == Some(r#type(rank))),
            "the result must be of this kind, with the operands' rank",
        )
    };
    match op.name().trim_start_matches("firlike.") {
        "alloca" => {
            allocation(op, result(), matches!(FirType::of(result()), Some(FirType::Ref(_))))
        }
        "allocmem" => {
            allocation(op, result(), matches!(FirType::of(result()), Some(FirType::Heap(_))))
        }
        "freemem" => require(
            matches!(FirType::of(operand(0)), Some(FirType::Heap(_))),
            "only a `heap` address can be freed",
        ),
        "load" => access(operand(0), result()),
        "store" => access(operand(1), operand(0)),
        "declare" => shape(&Contents::of(operand(0))?, op.operand(1)),
        "convert" => require(
            can_convert(acc, operand(0), result()),
            "there is no conversion between these types",
        ),
        "element" => element(op, &Contents::of(operand(0))?, result()),
        "field" => field_number(operands[0], operands[1], result()).map(drop),
        "embox" => embox(op, &Contents::of(operand(0))?, &Contents::of(result())?),
        "box_addr" => {
            let (from, to) = (Contents::of(operand(0))?, Contents::of(result())?);
            require(
                from.is_boxed && !to.is_boxed && from.data == to.data,
                "it takes a box, and gives an address of the same data",
            )
        }
        "box_dims" => {
            let contents = Contents::of(operand(0))?;
            require(
                contents.is_boxed
                    && op
                        .number("dimension")
                        .is_some_and(|index| (0..contents.rank() as i64).contains(&index)),
                "it takes a box that has this dimension",
            )
        }
        "shape" => has_rank(FirType::Shape, 1),
        "shape_shift" => has_rank(FirType::ShapeShift, 2),
        "shift" => has_rank(FirType::Shift, 1),
        "field_index" => {
            require(FirType::of(result()) == Some(FirType::Field), "the result must be a `field`")
        }
        "absent" => Contents::of(result()).map(drop),
        _ => Contents::of(operand(0)).map(drop),
    }
}

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(rule)) }
}

fn allocation(op: Op<'_>, address: Type<'_>, is_right_kind: bool) -> Result<()> {
    let dynamic = Contents::of(address)?.extents.iter().filter(|extent| extent.is_none()).count();
    require(is_right_kind, "the stack gives a `ref`, and the heap a `heap`")?;
    require(op.operands().len() == dynamic, "it takes one operand for each dynamic extent")
}

fn access<'a>(address: Type<'a>, value: Type<'a>) -> Result<()> {
    require(
        pointee_of(address)? == value,
        "the value must have the type that the address points to",
    )?;
    require(FirType::holds(value, FirType::has_static_size), "the value must have a static size")
}

fn can_convert<'a>(acc: Acc<'a>, from: Type<'a>, to: Type<'a>) -> bool {
    let is_address = |r#type: Type<'a>| pointee_of(r#type).is_ok();
    let is_raw =
        |r#type: Type<'a>| r#type.is_index() || r#type == llvm::r#type::pointer(acc.context(), 0);
    let is_logical = |r#type: Type<'a>| matches!(FirType::of(r#type), Some(FirType::Logical(_)));
    let is_truth = |r#type: Type<'a>| {
        is_logical(r#type) || r#type == IntegerType::new(acc.context(), 1).into()
    };
    let fits = |ours: Type<'a>, other: Type<'a>| {
        is_address(ours) && (is_address(other) || is_raw(other))
            || is_logical(ours) && is_truth(other)
    };
    match (Contents::of(from), Contents::of(to)) {
        (Ok(from), Ok(to)) if from.is_boxed && to.is_boxed => {
            from.element == to.element && from.rank() == to.rank()
        }
        _ => fits(from, to) || fits(to, from),
    }
}

fn shape(array: &Contents<'_>, shape: Option<Value<'_>>) -> Result<()> {
    let rank = match (shape.map(|shape| FirType::of(shape.r#type())), array.is_boxed) {
        (None, _) => return Ok(()),
        (Some(Some(FirType::Shift(rank))), true)
        | (Some(Some(FirType::Shape(rank) | FirType::ShapeShift(rank))), false) => rank,
        _ => {
            return Err(Error::invalid(
                "a box takes a `shift`, and an address a `shape` or a `shape_shift`",
            ));
        }
    };
    require(usize::from(rank) == array.rank(), "the shape must have the array's rank")
}

fn element<'a>(op: Op<'a>, array: &Contents<'a>, result: Type<'a>) -> Result<()> {
    let given = op.operand_group(SHAPE).pop();
    shape(array, given)?;
    require(
        array.rank() > 0 && op.operand_group(SUBSCRIPTS).len() == array.rank(),
        "it takes an array, and one subscript for each dimension",
    )?;
    require(
        array.is_boxed || given.is_some() || !array.extents[..array.rank() - 1].contains(&None),
        "an array with dynamic extents needs a shape",
    )?;
    require(
        FirType::of(result) == Some(FirType::Ref(array.element)),
        "the result must be a `ref` of the element type",
    )
}

fn embox<'a>(op: Op<'a>, from: &Contents<'a>, to: &Contents<'a>) -> Result<()> {
    require(
        !from.is_boxed && to.is_boxed && from.element == to.element,
        "it takes an address, and gives a box of the same element type",
    )?;
    let (given, strides) = (op.operand_group(SHAPE).pop(), op.operand_group(STRIDES).len());
    shape(&Contents::of_data(to.data), given)?;
    require(given.is_some() || to.rank() == 0, "an array needs a shape")?;
    require(strides == 0 || strides == to.rank(), "it takes no strides, or one for each dimension")
}
