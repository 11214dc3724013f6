//! Rewrites the calls of LLVM's intrinsics that a GPU's back end cannot take.
//!
//! One rewrite may leave a call that needs another: `llvm.powi.f16.i32` becomes `llvm.powi.f32.i32`,
//! and that becomes the prelude's `macc_llvm_powi_f32_i32`.

use super::{Machine, short_floats};
use crate::ffi::bitcode::{Emitter, Module, Shape, Type, Value};

/// The intrinsics that every back end takes, for single numbers of 32 and 64 bits.
const PORTABLE: &str = "abs ceil copysign ctlz ctpop cttz fabs floor fma fmuladd maxnum minnum rint \
    round smax smin sqrt trunc umax umin";

/// The intrinsics that give their first argument, and only tell the optimizer something about it.
const IDENTITIES: &str = "annotation arithmetic.fence expect expect.with.probability \
    launder.invariant.group ptr.annotation strip.invariant.group";

/// An intrinsic's name without `llvm.` and its types: `llvm.sadd.sat.i32` gives `sadd.sat`.
pub fn operation(name: &str) -> Option<&str> {
    let is_type = |part: &str| {
        let digits = part.trim_start_matches(['b', 'f', 'i', 'p', 'v']);
        digits.len() < part.len() && digits.starts_with(|first: char| first.is_ascii_digit())
    };
    let mut rest = name.strip_prefix("llvm.")?;
    while let Some((before, _)) = rest.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        rest = before;
    }
    Some(rest)
}

fn is_among(operation: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == operation)
}

/// Whether the GPU's back end takes this operation as it is.
pub fn is_native(machine: &Machine, operation: &str) -> bool {
    is_among(operation, PORTABLE) || is_among(operation, machine.intrinsics)
}

/// What to use in place of `call`, if that calls an intrinsic that needs a rewrite.
pub fn replacement<'c>(
    machine: &Machine,
    module: &Module<'c>,
    prelude: &Module<'c>,
    call: Value<'c>,
) -> Option<Value<'c>> {
    let name = call.callee()?.name();
    let (operation, arguments, at) = (operation(&name)?, call.arguments(), module.before(call));
    if is_among(operation, IDENTITIES) {
        return Some(arguments[0]);
    } else if is_native(machine, operation) {
        return short_floats::widen_call(module, call);
    }
    let exact = format!("macc_{}", name.replace('.', "_"));
    let by_name = |part: &str, r#type| {
        let name = exact.clone() + part;
        prelude.function(&name).map(|_| at.call(&name, &arguments, r#type))
    };
    let on_words = |part: &str, r#type| {
        let name = format!("macc_integer_{}{part}", operation.replace('.', "_"));
        prelude.function(&name).and_then(|_| call_on_words(module, &at, &name, &arguments, r#type))
    };
    (by_parts(&at, call.r#type(), by_name))
        .or_else(|| by_parts(&at, call.r#type(), on_words))
        .or_else(|| short_floats::widen_call(module, call))
}

/// C cannot return a struct as an intrinsic does, so the prelude has a function for each field,
/// whose name ends in `_0` or `_1`.
fn by_parts<'c>(
    at: &Emitter<'_, 'c>,
    result: Type<'c>,
    call: impl Fn(&str, Type<'c>) -> Option<Value<'c>>,
) -> Option<Value<'c>> {
    let Shape::Record(fields) = result.shape() else { return call("", result) };
    let parts = fields.into_iter().enumerate().map(|(index, it)| call(&format!("_{index}"), it));
    Some(at.aggregate(result, &parts.collect::<Option<Vec<_>>>()?))
}

/// One function of the prelude serves for each width up to 64 bits. It takes the arguments extended
/// with zeros and then their width, which is a constant once the call is inlined.
fn call_on_words<'c>(
    module: &Module<'c>,
    at: &Emitter<'_, 'c>,
    function: &str,
    arguments: &[Value<'c>],
    result: Type<'c>,
) -> Option<Value<'c>> {
    let Shape::Integer(bits @ ..=64) = arguments.first()?.r#type().shape() else { return None };
    let word = module.context.integer(64);
    let mut words = Vec::from_iter(arguments.iter().map(|&argument| at.cast(argument, word)));
    words.push(module.context.word(bits.into()));
    Some(at.cast(at.call(function, &words, word), result))
}
