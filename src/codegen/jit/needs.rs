//! Finds the symbols that a module needs from elsewhere.
//!
//! LLVM's code generator calls libraries for what the processor lacks, so in general only compiling
//! the module tells. That is a tenth of the JIT's time, and plain arithmetic needs no such call.

use crate::{Acc, Op, Value, codegen::emit, ffi::symbols, ir::bit_width};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The operations of the `llvm` dialect that are instructions on any host, for the usual numbers.
const PLAIN: &str = "add alloca and ashr bitcast br call cond_br extractvalue fadd fcmp fdiv fmul \
    fneg fpext fptosi fptoui fptrunc freeze fsub func getelementptr icmp insertvalue intr.abs \
    intr.assume intr.expect intr.fabs intr.smax intr.smin intr.sqrt intr.stackrestore \
    intr.stacksave intr.umax intr.umin inttoptr load lshr mlir.addressof mlir.constant mlir.global \
    mlir.poison mlir.undef mlir.zero mul or ptrtoint return sdiv select sext shl sitofp srem store \
    sub switch trunc udiv uitofp unreachable urem xor zext";

/// What `omp.parallel` is translated to.
const FORKS: [&str; 3] = ["__kmpc_fork_call", "__kmpc_fork_call_if", "__kmpc_global_thread_num"];

/// The module must be verified. A failure shows as a diagnostic.
pub fn of<'a>(acc: Acc<'a>, module: Op<'a>) -> BTreeSet<String> {
    of_plain_code(acc, module).unwrap_or_else(|| symbols::needed_by(module))
}

fn of_plain_code<'a>(acc: Acc<'a>, module: Op<'a>) -> Option<BTreeSet<String>> {
    let (plain, ops) = (FxHashSet::from_iter(PLAIN.split_whitespace()), module.descendants());
    let mut needed = BTreeSet::new();
    for &op in &ops {
        match op.name().split_once('.')? {
            ("omp", "parallel") if op.operand_count() == 0 => {
                needed.extend(FORKS.map(String::from))
            }
            ("omp", "terminator") => {}
            ("llvm", name) if plain.contains(name) && is_ordinary(op) => {}
            _ => return None,
        }
    }
    let used = FxHashSet::from_iter(ops.into_iter().filter_map(emit::reference).map(|it| it.1));
    let is_weak = |op: Op<'a>| {
        op.attribute("linkage") == Some(acc.own_attribute("#llvm.linkage<extern_weak>"))
    };
    for declaration in module
        .children()
        .filter(|&op| !emit::is_defined(op) && !emit::is_local(acc, op) && !is_weak(op))
    {
        let name = emit::symbol_name(declaration);
        // LLVM gives some names a meaning, as it does those of intrinsics.
        if name.starts_with('\x01') || name.starts_with("llvm.") {
            return None;
        }
        if used.contains(&name) {
            needed.insert(name.into_owned());
        }
    }
    Some(needed)
}

/// Whether `op` is neither atomic nor about a thread's own variable, and has only usual numbers.
fn is_ordinary(op: Op<'_>) -> bool {
    let is_usual = |value: Value| match value.r#type() {
        float if float.is_float() => float.is_f32() || float.is_f64(),
        other => !other.is_vector() && bit_width(other) <= Some(64),
    };
    op.operands().chain(op.results()).all(is_usual)
        && op.number("ordering").is_none_or(|ordering| ordering == 0)
        && op.attribute("thread_local_").is_none()
}
