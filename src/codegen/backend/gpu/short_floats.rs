//! Computes on `f16` and `bf16` in `f32`, where a GPU has no instruction or function for them.
//!
//! A sum, product, quotient or root that is rounded to `f32` and then to 16 bits is the correctly
//! rounded one, since `f32` has more than twice their precision.

use crate::ffi::bitcode::{Emitter, Module, Opcode, Shape, Type, Value};

fn is_short(r#type: Type<'_>) -> bool {
    r#type.short_float_name().is_some()
}

/// Repeats a call of an intrinsic in `f32`, if it takes a float of 16 bits and no vector.
pub fn widen_call<'c>(module: &Module<'c>, call: Value<'c>) -> Option<Value<'c>> {
    let arguments = call.arguments();
    let short = arguments.iter().find_map(|argument| argument.r#type().short_float_name())?;
    let name = call.callee()?.name().replace(&format!(".{short}"), ".f32");
    if arguments.iter().any(|argument| argument.r#type().is_vector()) {
        return None;
    }
    let at = module.before(call);
    let result = at.call(&name, &widen(module, &at, arguments), wide_type(module, call.r#type()));
    Some(narrow(&at, result, call.r#type()))
}

/// Repeats an instruction in `f32`, if it computes on floats of 16 bits. It leaves their conversions
/// to and from wider floats alone.
pub fn widen_arithmetic<'c>(module: &Module<'c>, instruction: Value<'c>) -> Option<Value<'c>> {
    let (opcode, operands) = (instruction.opcode()?, instruction.operands());
    let is_computed = !matches!(opcode, Opcode::FPExt | Opcode::FPTrunc | Opcode::BitCast);
    (is_computed && (is_short(instruction.r#type()) || is_short(operands[0].r#type()))).then(|| {
        let (at, result) = (module.before(instruction), instruction.r#type());
        let wide = at.repeat(instruction, &widen(module, &at, operands), wide_type(module, result));
        narrow(&at, wide, result)
    })
}

fn wide_type<'c>(module: &Module<'c>, r#type: Type<'c>) -> Type<'c> {
    match r#type.shape() {
        Shape::Float(16) => module.context.single(),
        Shape::Record(fields) => {
            let fields = fields.into_iter().map(|field| wide_type(module, field));
            module.context.record(&Vec::from_iter(fields))
        }
        _ => r#type,
    }
}

fn widen<'c>(module: &Module<'c>, at: &Emitter<'_, 'c>, values: Vec<Value<'c>>) -> Vec<Value<'c>> {
    let widen = |it: Value<'c>| at.convert(Opcode::FPExt, it, wide_type(module, it.r#type()));
    values.into_iter().map(widen).collect()
}

fn narrow<'c>(at: &Emitter<'_, 'c>, value: Value<'c>, to: Type<'c>) -> Value<'c> {
    let Shape::Record(fields) = to.shape() else { return at.convert(Opcode::FPTrunc, value, to) };
    let fields = fields.into_iter().enumerate();
    at.aggregate(
        to,
        &Vec::from_iter(fields.map(|(index, it)| narrow(at, at.extract(value, index), it))),
    )
}
