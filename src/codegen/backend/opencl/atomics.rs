//! The atomics that OpenCL lacks.

use crate::ffi::bitcode::{Kind, Module, Shape, Value};

/// These are values of `LLVMAtomicRMWBinOp`.
const NAND: u32 = 4;
const FIRST_OF_FLOATS: u32 = 11;
const WRAPPING_AND_SATURATING: std::ops::Range<u32> = 15..19;
/// The prelude tells `bf16` from `f16` by this.
const ON_BF16: u32 = 32;

/// All OpenCL devices have atomics on integers of 32 bits, and most have them on 64. The rest become
/// calls that compare and swap. Returns whether `atomic` did.
pub fn expand<'c>(module: &Module<'c>, atomic: Value<'c>) -> bool {
    let (kind, operands) = (atomic.kind(), atomic.operands());
    if matches!(kind, Kind::Load | Kind::Store) {
        atomic.make_volatile();
        return false;
    }
    let (address, operand, context) = (operands[0], operands[1], module.context);
    let (at, word) = (module.before(atomic), context.integer(64));
    let bytes = context.word(module.size_of(operand.r#type()));
    let result = match (kind, operand.r#type().shape()) {
        (Kind::AtomicUpdate(operation), _) if WRAPPING_AND_SATURATING.contains(&operation) => None,
        (Kind::AtomicUpdate(..FIRST_OF_FLOATS), Shape::Integer(32 | 64))
            if kind != Kind::AtomicUpdate(NAND) =>
        {
            None
        }
        (
            Kind::AtomicUpdate(operation),
            Shape::Integer(..=64) | Shape::Float(..=64) | Shape::Pointer(_),
        ) => {
            let is_bf16 = operand.r#type().short_float_name() == Some("bf16");
            let operation = if is_bf16 && operation >= FIRST_OF_FLOATS {
                operation + ON_BF16
            } else {
                operation
            };
            let arguments =
                [address, bytes, context.word(operation.into()), at.cast(operand, word)];
            Some(at.cast(at.call("macc_update_atomically", &arguments, word), atomic.r#type()))
        }
        (Kind::CompareExchange, Shape::Integer(..=64) | Shape::Pointer(_)) => {
            let [expected, desired] = [operand, operands[2]].map(|value| at.cast(value, word));
            let old = at.call("macc_swap_if", &[address, bytes, expected, desired], word);
            let members = [at.cast(old, operand.r#type()), at.equal(old, expected)];
            Some(at.aggregate(atomic.r#type(), &members))
        }
        _ => None,
    };
    result.map_or_else(|| atomic.relax(), |result| atomic.replace_with(result));
    result.is_some()
}
