//! The models of `!llvm.ptr`. The type does not say what it points to: a clause does, or else the
//! alloca or the global that the pointer comes from.

mod mappable;
mod pointer_like;
mod variables;

use crate::{Acc, Language, Result};
use melior::dialect::llvm::r#type::pointer;

/// MLIR's `llvm` dialect, as a front end that keeps its variables behind `!llvm.ptr` writes it.
pub struct Llvm;

impl Language for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn load(&self, acc: Acc<'_>) -> Result<()> {
        acc.replace_pointer_like(pointer(acc.context(), 0), LlvmPointerModel)?;
        acc.attach_mappable(pointer(acc.context(), 0), LlvmPointerModel)
    }
}

struct LlvmPointerModel;
