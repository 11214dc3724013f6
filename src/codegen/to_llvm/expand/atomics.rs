//! Expands the atomic updates of memrefs that MLIR cannot convert: a product, for which LLVM has no
//! instruction, and a region that updates a float, since `cmpxchg` compares only integers.

use crate::{Builder, Op, Result, Rewriter, Value, ffi::types::MemRef, ir::Copies};
use melior::ir::{TypeLike, ValueLike};

/// The multiplication that a `memref.atomic_rmw` makes, by its number in `arith`'s `AtomicRMWKind`.
pub fn product_of(op: Op<'_>) -> Option<&'static str> {
    match op.number("kind")? {
        12 => Some("arith.mulf"),
        13 => Some("arith.muli"),
        _ => None,
    }
}

pub fn multiply<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let (name, operands) =
        (product_of(op).expect("it is a product"), Vec::from_iter(op.operands()));
    update(with, operands[1], &operands[2..], |inside, old| inside.binary(name, old, operands[0]))
}

pub fn generic<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let operands = Vec::from_iter(op.operands());
    let body = op.region(0).entry().expect("the update has a body");
    let exit = body.last().expect("the body has a terminator");
    update(with, operands[0], &operands[1..], |inside, old| {
        let mut copies = Copies::from_iter([(body.arguments()[0], old)]);
        body.ops().filter(|&it| it != exit).for_each(|it| _ = copies.insert(it, inside.position()));
        Ok(copies.value(exit.operand(0).expect("the body gives a value")))
    })
}

/// Builds a `memref.generic_atomic_rmw` on the bits of an element, and gives the old element.
fn update<'a>(
    builder: &Builder<'a>,
    array: Value<'a>,
    subscripts: &[Value<'a>],
    change: impl FnOnce(&Builder<'a>, Value<'a>) -> Result<Value<'a>>,
) -> Result<Vec<Value<'a>>> {
    let r#type = MemRef::of(array.r#type()).expect("the operation was verified");
    let element = r#type.element();
    let bits = match element.is_float() {
        true => builder.integer_type(element.float_width() as u16),
        false => element,
    };
    let cast = |at: &Builder<'a>, value, to| at.op("arith.bitcast").operands(&[value]).value(to);
    let words = builder.reinterpret(array, r#type.with_element(bits).r#type())?;
    let atomic = builder.op("memref.generic_atomic_rmw").operands(&[words]).operands(subscripts);
    let atomic = atomic.results(&[bits]).regions(1).build()?;
    let (inside, old) = builder.add_block(atomic, 0, &[bits])?;
    let new = change(&inside, cast(&inside, old[0], element)?)?;
    inside.op("memref.atomic_yield").operands(&[cast(&inside, new, bits)?]).build()?;
    Ok(vec![cast(builder, atomic.result(0).expect("it was given a result"), element)?])
}
