//! Lets the gangs of a team of threads run some code one by one, in order. OpenMP's `ordered` does
//! the same, but takes several times as long as starting the team does.

use super::lock::define;
use crate::{Builder, Op, Result, Value, abi::Runtime, lower::Frames};

/// Returns a builder for code that `gang` runs only after all gangs with lower numbers have. Each
/// gang must reach it once, and a thread with several gangs must run them in order.
pub fn take<'a>(builder: &Builder<'a>, team: Op<'a>, gang: Value<'a>) -> Result<Builder<'a>> {
    define(builder, Runtime::AwaitTurn, include_str!("turn.mlir"))?;
    let (acc, word) = (builder.acc(), builder.integer_type(64));
    let before = acc.before(team);
    let alloca = before.op("llvm.alloca").operands(&[before.integer(word, 1)?]);
    let turn = alloca.type_attribute("elem_type", word).value(acc.llvm_pointer_type())?;
    before.op("llvm.store").operands(&[before.integer(word, 0)?, turn]).build()?;
    Frames::default().hoist_all(Op::defining(turn).as_slice());

    let arguments = [turn, builder.index_cast(gang, word)?];
    builder.call_runtime(Runtime::AwaitTurn, &arguments)?;
    Ok(builder.moved_to(builder.call_runtime(Runtime::PassTurn, &arguments)?.before()))
}
