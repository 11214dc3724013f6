//! Expands masked, gathering and scattering accesses in device code into one access for each element.
//!
//! No device has such instructions, and `check` must see which elements are really accessed. An
//! element whose mask is false is skipped by a branch, since its address may lie past the array.

use crate::{
    Acc, Op, Result, Value,
    codegen::emit::Llvm,
    element_of,
    ffi::{Block, ValueExt, llvm},
};
use melior::ir::{Type, ValueLike, attribute::DenseI32ArrayAttribute};
use std::iter;

/// Where the elements lie in memory.
#[derive(Clone, Copy)]
enum Layout {
    /// Element `i` is the `i`-th from the address.
    Contiguous,
    /// The elements whose mask is true follow each other, with no gaps for the others.
    Compressed,
    /// Each element has an address of its own.
    Scattered,
}

struct MaskedAccess<'a> {
    op: Op<'a>,
    layout: Layout,
    address: Value<'a>,
    mask: Value<'a>,
    /// What a store writes, or what a load gives for the elements that it skips.
    values: Option<Value<'a>>,
    vector: Type<'a>,
    length: u64,
}

pub fn expand_all<'a>(acc: Acc<'a>, function: Op<'a>) -> Result<()> {
    // Each expansion moves the rest of its block, so going backward moves an operation only once.
    let ops = function.descendants().into_iter().rev();
    ops.filter_map(MaskedAccess::of).try_for_each(|access| access.expand(acc))
}

impl<'a> MaskedAccess<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        let layout = match op.name().strip_prefix("llvm.intr.masked.")? {
            "load" | "store" => Layout::Contiguous,
            "expandload" | "compressstore" => Layout::Compressed,
            _ => Layout::Scattered,
        };
        let (address, mask, values) = match op.result(0) {
            Some(_) => (op.operand(0)?, op.operand(1)?, op.operand(2)),
            None => (op.operand(1)?, op.operand(2)?, op.operand(0)),
        };
        let vector = op.result(0).or(values)?.r#type();
        Some(Self {
            op,
            layout,
            address,
            mask,
            values,
            vector,
            length: llvm::vector_length(vector)?,
        })
    }

    fn expand(&self, acc: Acc<'a>) -> Result<()> {
        let block = self.op.block().expect("the operation is in a function");
        let region = block.region().expect("the block is in a function");
        let rest = Vec::from_iter(iter::successors(self.op.next(), |op| op.next()));
        let mut at = Llvm::before(acc, self.op);
        let mut values = self.values.map_or_else(|| at.zero(self.vector), Ok)?;
        let mut accessed = at.integer(64, 0)?;
        for index in 0..self.length {
            let index = at.integer(64, index as i64)?;
            let is_active = element(at, self.mask, index)?;
            let [access, next] = [region.add_block(), region.add_block()];
            let [inside, after] = [access, next].map(|it| Llvm(at.0.moved_to(it.end())));
            let address = match self.layout {
                Layout::Contiguous => self.advance(inside, index)?,
                Layout::Compressed => self.advance(inside, accessed)?,
                Layout::Scattered => element(inside, self.address, index)?,
            };
            let step = at.cast("llvm.zext", is_active, accessed.r#type())?;
            accessed = at.0.op("llvm.add").operands(&[accessed, step]).value(step.r#type())?;
            let branch = at.0.op("llvm.cond_br").operand_groups(&[&[is_active], &[], &[values]]);
            branch.successors(&[access, next]).build()?;
            jump(inside, next, self.access_element(inside, address, values, index)?)?;
            (at, values) = (after, next.add_argument(self.vector, self.op.location()));
        }
        rest.into_iter().for_each(|op| op.move_to(at.0.position()));
        self.op.results().for_each(|result| result.replace_with(values));
        self.op.erase();
        Ok(())
    }

    /// Loads or stores one element, and returns what `values` is after that.
    fn access_element(
        &self,
        at: Llvm<'a>,
        address: Value<'a>,
        values: Value<'a>,
        index: Value<'a>,
    ) -> Result<Value<'a>> {
        if self.op.result(0).is_none() {
            return at.store(element(at, values, index)?, address).map(|()| values);
        }
        let loaded = at.load(address, element_type(self.vector))?;
        at.0.op("llvm.insertelement").operands(&[values, loaded, index]).value(self.vector)
    }

    /// The address that is `count` elements past the first.
    fn advance(&self, at: Llvm<'a>, count: Value<'a>) -> Result<Value<'a>> {
        // This value says that the index is an operand.
        let indices = DenseI32ArrayAttribute::new(at.0.context(), &[i32::MIN]);
        let offset = at.0.op("llvm.getelementptr").operands(&[self.address, count]);
        let offset = offset.attribute("rawConstantIndices", indices);
        offset.type_attribute("elem_type", element_type(self.vector)).value(self.address.r#type())
    }
}

fn element_type(vector: Type<'_>) -> Type<'_> {
    element_of(vector).expect("a vector has elements")
}

fn element<'a>(at: Llvm<'a>, vector: Value<'a>, index: Value<'a>) -> Result<Value<'a>> {
    at.0.op("llvm.extractelement").operands(&[vector, index]).value(element_type(vector.r#type()))
}

fn jump<'a>(at: Llvm<'a>, to: Block<'a>, argument: Value<'a>) -> Result<()> {
    at.0.op("llvm.br").operands(&[argument]).successors(&[to]).build().map(drop)
}
