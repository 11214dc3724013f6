//! Makes sure that the host's code generator can compute on each type that a module uses.

use super::{emit, native::TRIPLE};
use crate::{Acc, Error, Op, Result, element_of, ffi::llvm::vector_length};
use melior::ir::{Type, TypeLike, ValueLike};

/// Refuses scalable vectors where there are none, since LLVM would end the process on them. Gives a
/// module that uses `bf16` the functions that LLVM calls for it.
pub fn support<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let (mut uses_bfloat16, lacks_scalable_vectors) = (false, TRIPLE.starts_with("x86"));
    for op in module.descendants() {
        let types = || op.results().map(|result| result.r#type());
        let is_scalable = |it: Type| it.is_vector() && vector_length(it).is_none();
        if lacks_scalable_vectors && (op.name() == "llvm.intr.vscale" || types().any(is_scalable)) {
            return Err(
                Error::unsupported(format!("{TRIPLE} has no scalable vectors")).at(op.location())
            );
        }
        uses_bfloat16 |=
            types().any(|it| element_of(it).unwrap_or(it) == Type::bfloat16(acc.context()));
    }
    if uses_bfloat16 {
        let mut source = acc.parse(include_str!("bfloat16.mlir"))?;
        let end = emit::body(module).expect("a module has a block").end();
        for function in emit::functions(Op::of_module(&mut source)) {
            if module.lookup_symbol(&emit::symbol_name(function)).is_none() {
                Op::insert(function.copy(), end);
            }
        }
    }
    Ok(())
}
