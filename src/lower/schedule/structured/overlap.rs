//! Finds whether an output of a structured operation may overlap its other operands.
//!
//! An operation whose operands overlap gives the result of its loops in order, as it does outside a
//! construct. So it is divided only once the analysis of memory, or a check at run time, has found
//! each output apart from every other array that it uses, or found both to be the same elements at
//! the same point, as in `x = x + 1`.

use super::linalg::Structured;
use crate::{
    Acc, Builder, Comparison, DataLayout, Op, Result, Value,
    analysis::{Analysis, Index},
    dialect::ComputeOp,
    element_of,
    ffi::{ValueExt, types::MemRef},
    lower::schedule::{
        auto::{address, are_disjoint, storage},
        hoist,
    },
    outline::inputs_of,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::{collections::hash_map::Entry, iter};

pub enum Overlap<'a> {
    None,
    /// Only the dependence test can tell whether the order matters.
    Certain,
    Possible(Pairs<'a>),
}

pub struct Pairs<'a> {
    acc: Acc<'a>,
    pairs: Vec<Pair<'a>>,
}

struct Pair<'a> {
    both: [Value<'a>; 2],
    /// Whether the two may also be the very same array.
    may_coincide: bool,
}

impl<'a> Overlap<'a> {
    pub fn of(analysis: &mut Analysis<'a>, op: Op<'a>) -> Result<Self> {
        let Some(structured) = Structured::of(op) else { return Ok(Self::None) };
        // With no output, all that the operation writes is written by its body, as in a scatter.
        if structured.outputs().is_empty() {
            return Ok(Self::Certain);
        }
        // The arrays that the body uses by itself follow the operands, and have no map.
        let arrays = inputs_of(op).into_iter().map(|(_, value)| value).enumerate();
        let arrays = Vec::from_iter(arrays.filter(|(_, it)| MemRef::of(it.r#type()).is_some()));
        let mut pairs = Vec::new();
        for output in structured.outputs() {
            let (written, mut index) = (structured.operand(output), Index::default());
            analysis.reads_of(written, op)?.iter().for_each(|access| index.insert(access));
            let is_pointwise = structured.loops().all(|it| structured.selects(output, it));
            let is_other = |it: &&(usize, _)| !(structured.first_output..=output).contains(&it.0);
            for &(position, other) in arrays.iter().filter(is_other) {
                let is_aligned =
                    is_pointwise && structured.maps.get(position) == Some(&structured.maps[output]);
                if other == written && !is_aligned {
                    return Ok(Self::Certain);
                }
                let reads = analysis.reads_of(other, op)?;
                if other != written
                    && reads.iter().any(|it| !index.overlapping(it, |_| true).is_empty())
                {
                    let both = [written, other];
                    if !both.iter().all(|&it| can_measure(it, op)) {
                        return Ok(Self::Certain);
                    }
                    pairs.push(Pair { both, may_coincide: is_aligned && are_laid_out_alike(both) });
                }
            }
        }
        let acc = analysis.acc();
        Ok(if pairs.is_empty() { Self::None } else { Self::Possible(Pairs { acc, pairs }) })
    }
}

/// Whether the bytes of an array can be found, which they cannot for a memref of memrefs.
fn can_measure<'a>(array: Value<'a>, user: Op<'a>) -> bool {
    MemRef::of(array.r#type()).is_some_and(|it| {
        it.strides_and_offset().is_some()
            && DataLayout::at(Some(user)).size_of(it.element()).is_some()
    })
}

/// Whether the layouts of two arrays of one shape can be compared part by part.
fn are_laid_out_alike(both: [Value<'_>; 2]) -> bool {
    let kind = |array: Value| MemRef::of(array.r#type()).map(MemRef::has_identity_layout);
    element_of(both[0].r#type()) == element_of(both[1].r#type()) && kind(both[0]) == kind(both[1])
}

impl<'a> Pairs<'a> {
    /// Whether some pair are views of one variable. Those may interleave, as two columns do, which
    /// the dependence test can see and a comparison of addresses cannot.
    pub fn are_of_one_variable(&self) -> bool {
        let whole = |value| self.acc.views(value).last().map_or(value, |view| view.base);
        self.pairs.iter().any(|Pair { both, .. }| whole(both[0]) == whole(both[1]))
    }

    /// Builds an `i1` that holds if no pair overlaps, ahead of the construct or else `here`.
    pub fn build_check(&self, here: &Builder<'a>, construct: ComputeOp<'a>) -> Result<Value<'a>> {
        let arrays = || self.pairs.iter().flat_map(|pair| pair.both);
        let (builder, copies) = &hoist::memrefs(here, construct, arrays());
        let mut extents = FxHashMap::default();
        for array in arrays() {
            if let Entry::Vacant(slot) = extents.entry(array.key()) {
                slot.insert(Extent::of(builder, copies.value(array))?);
            }
        }
        let mut all = builder.integer(builder.integer_type(1), 1)?;
        for Pair { both, may_coincide } in &self.pairs {
            let [first, second] = both.map(|array| &extents[&array.key()]);
            let mut is_safe = are_disjoint(builder, first.span, second.span)?;
            if *may_coincide {
                is_safe =
                    builder.binary("arith.ori", is_safe, first.coincides(builder, second)?)?;
            }
            all = builder.binary("arith.andi", all, is_safe)?;
        }
        Ok(all)
    }
}

/// Where an array is. An empty one may get any span, since neither version then accesses it.
struct Extent<'a> {
    span: [Value<'a>; 2],
    /// The address of the first element, and the strides unless the layout is the identity.
    layout: Vec<Value<'a>>,
}

impl<'a> Extent<'a> {
    fn of(builder: &Builder<'a>, array: Value<'a>) -> Result<Self> {
        let (storage, zero) = (storage(builder, array)?, builder.index(0)?);
        let first = builder.add(address(builder, storage.base)?, storage.offset)?;
        let mut span = [first, builder.add(first, storage.size.unwrap_or(zero))?];
        let known = MemRef::of(array.r#type()).and_then(MemRef::strides_and_offset);
        let known = known.into_iter().flat_map(|(strides, _)| strides.into_iter().rev());
        for (&(count, stride), known) in storage.dimensions.iter().zip(known) {
            let mut reach =
                builder.multiply(builder.subtract(count, builder.index(1)?)?, stride)?;
            if known.is_none_or(|stride| stride < 0) {
                let below = builder.binary("arith.minsi", reach, zero)?;
                (span[0], reach) = (builder.add(span[0], below)?, builder.subtract(reach, below)?);
            }
            span[1] = builder.add(span[1], reach)?;
        }
        let strides = storage.dimensions.iter().map(|&(_, stride)| stride);
        Ok(Self { span, layout: iter::once(first).chain(strides).collect() })
    }

    fn coincides(&self, builder: &Builder<'a>, other: &Self) -> Result<Value<'a>> {
        let mut all = builder.integer(builder.integer_type(1), 1)?;
        for (&own, &others) in self.layout.iter().zip(&other.layout) {
            all = builder.binary(
                "arith.andi",
                all,
                builder.compare(own, Comparison::Equal, others)?,
            )?;
        }
        Ok(all)
    }
}
