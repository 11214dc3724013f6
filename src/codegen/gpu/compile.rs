//! Takes device code, as LLVM IR for the host, to one target's image.

use super::{
    Gpu, atomics,
    entry::{self, Interface},
    extract::split_entry_name,
    failure, legality, math, nvidia, opencl,
    refusal::Refusal,
    rewrite,
};
use crate::ffi::bitcode::{Module, Value};
use std::ffi::CStr;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/device_library.bc"));

/// Leaves each kernel as one function, without the code that it cannot reach. None of these passes
/// makes a call, a wider type or a copy of a barrier.
const SIMPLIFY: &CStr = c"globaldce,always-inline,globaldce,function(sroa,scalarizer<load-store>,\
    sroa,early-cse,sccp,instsimplify,simplifycfg,sroa,early-cse,instsimplify,adce),globaldce";

const HOST_ATTRIBUTES: [&str; 11] = [
    "noinline",
    "optnone",
    "target-cpu",
    "target-features",
    "tune-cpu",
    "frame-pointer",
    "uwtable",
    "vscale_range",
    "no-builtins",
    "nobuiltin",
    "strictfp",
];

/// PTX or SPIR-V, and how to launch each kernel in it.
pub struct Image {
    pub gpu: Gpu,
    pub code: Vec<u8>,
    pub kernels: Vec<Interface>,
}

/// Whether `function` is the entry of one of the target's kernels.
fn is_entry_for(gpu: Gpu, function: Value<'_>) -> bool {
    let name = function.name();
    split_entry_name(&name).and_then(|(_, kernel)| Gpu::of_kernel(kernel)) == Some(gpu)
}

/// An image for each target that has kernels in `device_code`.
pub fn compile(device_code: &Module<'_>, level: u8) -> Result<Vec<Image>, Refusal> {
    let has_kernels =
        |&gpu: &Gpu| device_code.functions().into_iter().any(|f| is_entry_for(gpu, f));
    let targets = Gpu::ALL.into_iter().filter(has_kernels);
    targets.map(|gpu| compile_for(gpu, device_code.clone(), level)).collect()
}

fn compile_for(gpu: Gpu, mut module: Module<'_>, level: u8) -> Result<Image, Refusal> {
    let entries = |module: &Module<'_>| {
        let all = module.functions().into_iter().filter(|&function| is_entry_for(gpu, function));
        Vec::from_iter(all.map(Value::name))
    };
    let names = entries(&module);
    let blocks = Vec::from_iter(names.iter().map(|name| entry::block_type(&module, name)));
    rewrite::allot_group_memory(&module)?;
    inline_all(gpu, &mut module)?;

    let functions = Vec::from_iter(names.iter().filter_map(|name| module.function(name)));
    functions.iter().for_each(|&function| math::use_target_library(gpu, &module, function));
    legality::check(gpu, &module, &functions)?;
    module.strip_debug_information();
    let kernels = (functions.into_iter().zip(blocks))
        .map(|(function, block)| entry::define_kernel(gpu, &module, function, block))
        .collect();
    module.run_passes(SIMPLIFY)?;
    let code = match gpu {
        Gpu::Nvidia => nvidia::assemble(module, level)?,
        Gpu::OpenCl => opencl::assemble(module)?,
    };
    Ok(Image { gpu, code, kernels })
}

/// A rewrite may call for more of the prelude, and inlining that may call for more rewrites.
fn inline_all<'c>(gpu: Gpu, module: &mut Module<'c>) -> Result<(), Refusal> {
    let primitives = match gpu {
        Gpu::Nvidia => include_str!("prelude/nvidia.ll"),
        Gpu::OpenCl => include_str!("prelude/opencl.ll"),
    };
    let mut prelude = module.context.parse(LIBRARY)?;
    prelude.link(module.context.parse(primitives.as_bytes())?)?;
    prelude.functions().into_iter().for_each(Value::make_optional);
    let entries = |module: &Module<'c>| {
        Vec::from_iter(module.functions().into_iter().filter(|&it| is_entry_for(gpu, it)))
    };
    // The second round inlines the calls through pointers that the first has made direct.
    for round in 0.. {
        inline_once(gpu, module, &prelude)?;
        let changes = entries(module).into_iter();
        if changes.filter(|&it| rewrite::rewrite(gpu, module, &prelude, it)).count() == 0
            && round > 0
        {
            break;
        }
    }
    // These two need to see the whole of a kernel: all of its stack, and all of its failures.
    let entries = entries(module);
    let checked = entries.iter().filter(|&&it| failure::check_after_barriers(module, it)).count();
    if atomics::legalize(gpu, module, &entries)? || checked > 0 {
        inline_once(gpu, module, &prelude)?;
    }
    Ok(())
}

fn inline_once<'c>(gpu: Gpu, module: &mut Module<'c>, prelude: &Module<'c>) -> Result<(), String> {
    module.link(prelude.clone())?;
    for function in module.functions() {
        let all = [function].into_iter().chain(function.instructions());
        all.for_each(|value| HOST_ATTRIBUTES.iter().for_each(|name| value.remove_attribute(name)));
        if function.is_defined() && !is_entry_for(gpu, function) {
            function.make_internal();
            function.add_attribute("alwaysinline");
        }
    }
    module.run_passes(SIMPLIFY)
}
