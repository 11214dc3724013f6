//! Keeps in bytes what SPIR-V cannot keep in memory: `i1`, which has no size there, and vectors,
//! which have only a few lengths.

use crate::ffi::bitcode::{Kind, Module, Shape, Type, Value};

/// Rewrites a function whose accesses are of scalars by now.
pub fn keep_in_bytes<'c>(module: &Module<'c>, function: Value<'c>) {
    let (truth, byte) = (module.context.integer(1), module.context.integer(8));
    for instruction in function.instructions() {
        let (at, operands) = (module.before(instruction), instruction.operands());
        let replacement = match instruction.kind() {
            Kind::Alloca if !has_layout(instruction.inner_type()) => {
                let bytes = byte.array(module.size_of(instruction.inner_type()));
                at.alloca(bytes, instruction.alignment())
            }
            Kind::Offset if instruction.inner_type() == truth => {
                at.index(operands[0], operands[1], 1)
            }
            Kind::Load if instruction.r#type() == truth => {
                at.cast(at.load(operands[0], byte), truth)
            }
            Kind::Store if operands[0].r#type() == truth => {
                at.store_unaligned(at.cast(operands[0], byte), operands[1])
            }
            _ => continue,
        };
        instruction.replace_with(replacement);
    }
}

fn has_layout(r#type: Type<'_>) -> bool {
    match r#type.shape() {
        Shape::Array(_, element) => !r#type.is_vector() && has_layout(element),
        Shape::Record(fields) => fields.into_iter().all(has_layout),
        shape => !matches!(shape, Shape::Integer(1)),
    }
}
