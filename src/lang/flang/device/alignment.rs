//! Says that a descriptor is aligned where Flang copies one.
//!
//! Flang loads a descriptor with a `memcpy` that has no alignment, which a GPU then does byte by byte.

use super::guards::is_descriptor;
use crate::{Lowering, Op, Result, Rewriter, Value};
use melior::ir::Attribute;

pub struct AlignDescriptors;

fn copies_descriptor(op: Op<'_>) -> bool {
    op.name() == "llvm.intr.memcpy"
        && op.attribute("arg_attrs").is_none()
        && op
            .operands()
            .take(2)
            .any(|side| Op::defining(side).is_some_and(is_alloca) && is_descriptor(side))
}

fn is_alloca(op: Op<'_>) -> bool {
    op.name() == "llvm.alloca"
}

impl Lowering for AlignDescriptors {
    fn applies_to(&self, module: Op<'_>) -> bool {
        module.descendants().into_iter().any(copies_descriptor)
    }

    fn rewrite_op<'a>(&self, with: &Rewriter<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        if copies_descriptor(op) {
            let aligned =
                Attribute::parse(with.context(), "[{llvm.align = 8}, {llvm.align = 8}, {}]");
            with.set_attribute(op, "arg_attrs", aligned.expect("it is an attribute"))?;
        }
        Ok(None)
    }
}
