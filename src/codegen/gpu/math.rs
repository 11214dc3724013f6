//! Sends libm's functions and LLVM's math intrinsics to the target's own library.

use super::Gpu;
use crate::ffi::bitcode::{Kind, Module, Shape, Value};

/// Functions that are instructions on any device, with their intrinsics.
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

/// Intrinsics that not every back end takes, with functions that do the same.
const SYNONYMS: [(&str, &str); 4] =
    [("maximumnum", "fmax"), ("minimumnum", "fmin"), ("nearbyint", "rint"), ("roundeven", "rint")];

/// In both libdevice and OpenCL, under libm's names.
const COMMON: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc exp exp10 \
    exp2 expm1 fdim fmod hypot ilogb ldexp lgamma log log10 log1p log2 logb nextafter pow remainder \
    sin sinh sinpi tan tanh tgamma";
const ONLY_IN_LIBDEVICE: &str = "j0 j1 jn scalbn y0 y1 yn";

pub const LIBDEVICE_PREFIX: &str = "__nv_";

pub fn use_target_library<'c>(gpu: Gpu, module: &Module<'c>, function: Value<'c>) {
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
        }
    }
}

/// Whether `use_target_library` may have written this name.
pub fn is_in_target_library(gpu: Gpu, name: &str) -> bool {
    match gpu {
        Gpu::Nvidia => name.starts_with(LIBDEVICE_PREFIX),
        Gpu::OpenCl => COMMON.split_whitespace().any(|base| name.starts_with(&mangled(base))),
    }
}

fn mangled(name: &str) -> String {
    format!("_Z{}{name}", name.len())
}

fn name_on(gpu: Gpu, name: &str, arguments: &[Value<'_>]) -> Option<String> {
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
    let lists = |names: &str| names.split_whitespace().any(|name| name == base);
    if let Some((_, intrinsic)) = INSTRUCTIONS.iter().find(|(function, _)| *function == base) {
        let intrinsic = format!("llvm.{intrinsic}.f{}", if is_single { 32 } else { 64 });
        return (intrinsic != name).then_some(intrinsic);
    }
    match gpu {
        Gpu::Nvidia if lists(COMMON) || lists(ONLY_IN_LIBDEVICE) => {
            Some(format!("{LIBDEVICE_PREFIX}{base}{}", if is_single { "f" } else { "" }))
        }
        Gpu::OpenCl if lists(COMMON) => Some(mangled(base) + &letters),
        _ => None,
    }
}
