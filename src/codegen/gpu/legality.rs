//! Finds what a device cannot run, in kernels into which all else has been inlined.

use super::{DEEP_ASSIGNMENT, GROUP_SPACE, Gpu, entry::LEAVE, math, refusal::Refusal};
use crate::{
    codegen::emit::user_name,
    ffi::bitcode::{Kind, Module, Shape, Value},
};
use rustc_hash::FxHashSet;

/// What CUDA allows in static arrays. An OpenCL device tells its own limit when it loads a kernel.
const NVIDIA_GROUP_BYTES: u64 = 48 << 10;

const OPENCL_BUILT_INS: [&str; 7] = [
    "_Z12get_group_idj",
    "_Z12get_local_idj",
    "_Z14get_local_sizej",
    "_Z14get_num_groupsj",
    "_Z21__spirv_",
    "_Z22__spirv_",
    "_Z29__spirv_",
];

/// What linking cannot mend comes first.
pub fn check<'c>(gpu: Gpu, module: &Module<'c>, entries: &[Value<'c>]) -> Result<(), Refusal> {
    let mut linkable = None;
    for entry in entries {
        let (mut seen, mut group_bytes) = (FxHashSet::default(), 0);
        for instruction in entry.instructions() {
            let refuse = |what| Refusal::at(instruction, format!("{what} cannot run on `{gpu}`"));
            if let Some(what) = bad_call(instruction).or_else(|| bad_type(gpu, instruction)) {
                return Err(refuse(what));
            }
            if let Some(callee) = instruction.callee().filter(|callee| !is_built_in(gpu, *callee)) {
                let what = format!("`{}`, which has no device version,", name_of(callee));
                linkable.get_or_insert_with(|| refuse(what));
            }
            let mut pending = match instruction.kind() {
                Kind::Call => instruction.arguments(),
                _ => instruction.operands(),
            };
            while let Some(value) = pending.pop() {
                match (value.kind(), value.r#type().shape()) {
                    _ if !value.is_constant() || !seen.insert(value) => {}
                    (Kind::Function, _) => {
                        return Err(refuse(format!("taking the address of `{}`", name_of(value))));
                    }
                    (Kind::Variable, Shape::Pointer(GROUP_SPACE)) => {
                        group_bytes += module.size_of(value.inner_type()).next_multiple_of(16);
                    }
                    (Kind::Variable, _) => pending.extend(value.initializer()),
                    (Kind::Expression | Kind::Aggregate, _) => pending.extend(value.operands()),
                    _ => {}
                }
            }
            if gpu == Gpu::Nvidia && group_bytes > NVIDIA_GROUP_BYTES {
                return Err(refuse(format!("a gang with {group_bytes} bytes of group memory")));
            }
        }
    }
    linkable.map_or(Ok(()), |mut refusal| {
        refusal.may_be_linked = true;
        Err(refusal)
    })
}

fn name_of(function: Value<'_>) -> String {
    let name = function.name();
    user_name(&name).unwrap_or(&name).into()
}

fn is_built_in(gpu: Gpu, function: Value<'_>) -> bool {
    let name = function.name();
    name.starts_with("llvm.")
        || name == LEAVE
        || math::is_in_target_library(gpu, &name)
        || gpu == Gpu::OpenCl && OPENCL_BUILT_INS.iter().any(|start| name.starts_with(start))
}

fn bad_call(call: Value<'_>) -> Option<String> {
    let Some(callee) = call.callee() else {
        return (call.kind() == Kind::Call).then(|| "a call through a pointer".into());
    };
    let (symbol, name) = (callee.name(), name_of(callee));
    Some(if call.called_type() != callee.inner_type() {
        format!("a call of `{name}` with other types than it has")
    } else if callee.is_defined() {
        format!("the recursion of `{name}`")
    } else if symbol.starts_with("_FortranAio") || matches!(&*symbol, "printf" | "puts") {
        "input or output".into()
    } else if symbol == DEEP_ASSIGNMENT {
        "the assignment of a polymorphic value, or of one with allocatable components,".into()
    } else if let Some(name) = symbol.strip_prefix("_FortranA") {
        format!("`{name}` of Flang's run-time library")
    } else {
        return None;
    })
}

fn bad_type(gpu: Gpu, instruction: Value<'_>) -> Option<String> {
    let unsupported = |shape| match shape {
        Shape::Float(80) => Some("a float of 80 bits, such as `real(10)`,".into()),
        Shape::Float(128) => Some("a float of 128 bits, such as `real(16)`,".into()),
        // The back end would widen an odd one, and not wrap it.
        Shape::Integer(bits) if gpu == Gpu::OpenCl && ![1, 8, 16, 32, 64].contains(&bits) => {
            Some(format!("an integer of {bits} bits"))
        }
        _ => None,
    };
    let mut values = instruction.operands().into_iter().chain([instruction]);
    values.find_map(|value| value.r#type().find_scalar(&unsupported))
}
