//! Computes subscripts in 64 bits where their narrow arithmetic is promised not to wrap.
//!
//! LLVM would truncate and extend a counter again for each of `a(i - 1)`, `a(i)` and `a(i + 1)`, and
//! so never see that the three addresses lie a constant apart.

use crate::ffi::bitcode::{Kind, Module, Opcode, Value};
use rustc_hash::FxHashMap;

pub fn widen<'c>(module: &Module<'c>, function: Value<'c>) {
    // This holds the `i64` that equals each narrow value that has one. An operand comes ahead of
    // its user in all but odd orders of blocks, where its user is then left as it is.
    let mut wide: FxHashMap<Value<'c>, Value<'c>> = FxHashMap::default();
    let word = module.context.integer(64);
    for instruction in function.instructions() {
        let (at, operands) = (module.before(instruction), instruction.operands());
        match (instruction.kind(), instruction.opcode()) {
            (Kind::Narrow(true), _) if operands[0].r#type() == word => {
                wide.insert(instruction, operands[0]);
            }
            (Kind::Widen(true), _) if instruction.r#type() == word => {
                wide.get(&operands[0]).inspect(|&&same| instruction.replace_with(same));
            }
            (_, Some(opcode @ (Opcode::Add | Opcode::Sub | Opcode::Mul)))
                if instruction.never_wraps() && operands.iter().any(|it| wide.contains_key(it)) =>
            {
                let extend = |it| {
                    wide.get(&it).copied().unwrap_or_else(|| at.convert(Opcode::SExt, it, word))
                };
                let result = at.binary(opcode, extend(operands[0]), extend(operands[1]));
                wide.insert(instruction, result);
            }
            _ => {}
        }
    }
}
