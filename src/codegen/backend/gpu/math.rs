//! Sends libm's functions and LLVM's math intrinsics to the target's own library.

use super::{Gpu, short_floats};
use crate::ffi::bitcode::{Kind, Module, Shape, Value};

/// The functions that are instructions on any device, each with its intrinsic.
const INSTRUCTIONS: [(&str, &str); 12] = [
    ("ceil", "ceil"),
    ("copysign", "copysign"),
    ("fabs", "fabs"),
    ("floor", "floor"),
    ("fma", "fma"),
    ("fmax", "maxnum"),
    ("fmin", "minnum"),
    ("nearbyint", "rint"),
    ("rint", "rint"),
    ("round", "round"),
    ("sqrt", "sqrt"),
    ("trunc", "trunc"),
];

/// The intrinsics that not every back end takes, each with a function that does the same.
const SYNONYMS: [(&str, &str); 4] =
    [("maximumnum", "fmax"), ("minimumnum", "fmin"), ("nearbyint", "rint"), ("roundeven", "rint")];

/// The functions of libm that every GPU's library has.
const COMMON: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc exp exp10 \
    exp2 expm1 fdim fmod hypot ilogb ldexp lgamma log log10 log1p log2 logb nextafter pow remainder \
    sin sinh sinpi tan tanh tgamma";

pub fn is_common(name: &str) -> bool {
    COMMON.split_whitespace().any(|common| common == name)
}

/// Returns the names of the functions that `function` now calls instead.
pub fn use_target_library<'c>(
    gpu: &dyn Gpu,
    module: &Module<'c>,
    function: Value<'c>,
) -> Vec<String> {
    let mut used = Vec::new();
    for remainder in
        function.instructions().into_iter().filter(|it| it.kind() == Kind::FloatRemainder)
    {
        short_floats::widen_arithmetic(module, remainder)
            .inspect(|&wide| remainder.replace_with(wide));
    }
    for call in function.instructions() {
        let (name, arguments) = match call.callee() {
            Some(callee) if !callee.is_defined() => (callee.name(), call.arguments()),
            None if call.kind() == Kind::FloatRemainder => ("fmod".into(), call.operands()),
            _ => continue,
        };
        if let Some(name) = name_on(gpu, &name, &arguments) {
            let replacement = module.before(call).call(&name, &arguments, call.r#type());
            replacement.callee().inspect(|callee| callee.add_attribute("nounwind"));
            call.replace_with(replacement);
            used.push(name);
        }
    }
    used
}

fn name_on(gpu: &dyn Gpu, name: &str, arguments: &[Value<'_>]) -> Option<String> {
    let letter = |argument: &Value| match argument.r#type().shape() {
        Shape::Float(32) => Some('f'),
        Shape::Float(64) => Some('d'),
        Shape::Integer(32) => Some('i'),
        _ => None,
    };
    let letters: String = arguments.iter().map(letter).collect::<Option<_>>()?;
    let is_single = letters.contains('f');
    let base = match name.strip_prefix("llvm.") {
        Some(rest) => {
            let base = rest.split('.').next()?;
            SYNONYMS.iter().find(|(own, _)| *own == base).map_or(base, |(_, other)| other)
        }
        None if is_single => name.strip_suffix('f').unwrap_or(name),
        None => name,
    };
    if let Some((_, intrinsic)) = INSTRUCTIONS.iter().find(|(function, _)| *function == base) {
        let intrinsic = format!("llvm.{intrinsic}.f{}", if is_single { 32 } else { 64 });
        return (intrinsic != name).then_some(intrinsic);
    }
    gpu.math_function(base, &letters)
}
