//! Tells LLVM of arrays whose elements turn out to be adjacent.
//!
//! An assumed-shape array or a pointer has a stride that is known only at run time, and LLVM then
//! loads its elements one by one. A loop is therefore written twice, under a test of those strides.
//! The two are the same, but in the first LLVM knows what the test found.

use super::{
    arrays::is_present,
    designator::{BASE, DESIGNATE, designator},
    dialect::Fir,
};
use crate::{
    Acc, Builder, Comparison, Lowering, Op, Result, Rewriter, Value,
    lang::fortran::{AddressKind, Dialect, Form, definitions},
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashSet;
use std::iter;

/// A unit attribute for an innermost loop that counts upwards, and that LLVM is free to vectorize.
pub const FOR_VECTORS: &str = "melior_acc_for_vectors";

/// The step that writes the two versions. It follows the one that makes `fir.do_loop`.
pub struct VersionByStrides;

impl Lowering for VersionByStrides {
    fn applies_to(&self, module: Op<'_>) -> bool {
        module.descendants().into_iter().any(is_for_vectors)
    }

    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        if is_for_vectors(op) { version(rewriter, op) } else { Ok(None) }
    }
}

fn is_for_vectors(op: Op<'_>) -> bool {
    op.name() == "fir.do_loop" && op.attribute(FOR_VECTORS).is_some()
}

/// Builds the versions of a `fir.do_loop` ahead of it, if it needs two, and returns their results.
fn version<'a>(rewriter: &Rewriter<'a>, r#loop: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
    let (acc, body) = (rewriter.acc(), r#loop.descendants());
    let (inside, mut seen) = (FxHashSet::from_iter(body.iter().copied()), FxHashSet::default());
    let arrays = body.iter().filter_map(|&op| Array::of_element(acc, op, r#loop, &inside));
    let arrays = Vec::from_iter(arrays.filter(|it| seen.insert(designator(acc, it.descriptor))));
    let bounds = r#loop.operand(0).zip(r#loop.operand(1)).filter(|_| !arrays.is_empty());
    let Some((start, end)) = bounds else { return Ok(None) };
    let truth = rewriter.integer_type(1);
    // An array that no iteration touches need not exist.
    let runs = rewriter.compare(start, Comparison::LessOrEqual, end)?;
    let are_adjacent = choose(rewriter, runs, &[truth], |builder, does_run| {
        let mut tested = arrays.iter().filter(|_| does_run);
        let all = tested.try_fold(builder.integer(truth, does_run.into())?, |all, array| {
            builder.binary("arith.andi", all, array.has_unit_stride(rewriter, builder)?)
        });
        Ok(vec![all?])
    })?;
    let types = Vec::from_iter(r#loop.results().map(|result| result.r#type()));
    let version =
        |builder: &Builder<'a>, _| Ok(rewriter.copy_with(builder, r#loop)?.results().collect());
    choose(rewriter, are_adjacent[0], &types, version).map(Some)
}

/// Builds a `fir.if`. `branch` is told whether it builds the first region.
fn choose<'a>(
    builder: &Builder<'a>,
    condition: Value<'a>,
    types: &[Type<'a>],
    branch: impl Fn(&Builder<'a>, bool) -> Result<Vec<Value<'a>>>,
) -> Result<Vec<Value<'a>>> {
    let choice = builder.op("fir.if").operands(&[condition]).results(types).regions(2).build()?;
    for region in 0..2 {
        let (inside, _) = builder.add_block(choice, region, &[])?;
        inside.op("fir.result").operands(&branch(&inside, region == 0)?).build()?;
    }
    Ok(choice.results().collect())
}

struct Array<'a> {
    descriptor: Value<'a>,
    /// The operations in the loop that get the descriptor from a value outside it, last first.
    steps: Vec<Op<'a>>,
    element_bytes: u64,
}

impl<'a> Array<'a> {
    fn of_element(
        acc: Acc<'a>,
        op: Op<'a>,
        r#loop: Op<'a>,
        inside: &FxHashSet<Op<'a>>,
    ) -> Option<Self> {
        let is_element = op.name() == DESIGNATE && op.attribute("component").is_none();
        let (descriptor, element) = op.operand(BASE).zip(op.result(0)).filter(|_| is_element)?;
        let (Form::Descriptor(inner), Form::Address(..)) =
            (Fir::form(descriptor.r#type()), Fir::form(element.r#type()))
        else {
            return None;
        };
        let makers = || definitions(acc, descriptor);
        let is_on_heap = matches!(Fir::form(inner), Form::Address(AddressKind::Heap, _));
        let has_address = |op: Op| {
            op.operand(0).is_some_and(|it| matches!(Fir::form(it.r#type()), Form::Address(..)))
        };
        if is_on_heap || makers().any(|op| op.name() != "fir.load" && has_address(op)) {
            return None;
        }
        let in_loop = |value| Op::defining(value).filter(|op| inside.contains(op));
        let steps =
            Vec::from_iter(iter::successors(in_loop(descriptor), |op| in_loop(op.operand(0)?)));
        // Any other load would follow a pointer that the loop may set.
        let is_safe = |(number, op): (usize, &Op)| {
            op.operands().len() == 1
                && (op.name() == DESIGNATE || op.name() == "fir.load" && number == 0)
        };
        let exists = op.parent() == Some(r#loop) || steps.is_empty() && is_present(acc, descriptor);
        let element_bytes = acc.mappable(element.r#type()).ok()?.size_in_bytes(element).ok()??;
        (exists && steps.iter().enumerate().all(is_safe)).then_some(Self {
            descriptor,
            steps,
            element_bytes,
        })
    }

    fn has_unit_stride(&self, rewriter: &Rewriter<'a>, builder: &Builder<'a>) -> Result<Value<'a>> {
        let mut last = None;
        for &step in self.steps.iter().rev() {
            let copy = rewriter.copy_with(builder, step)?;
            last.map_or(Ok(()), |base| rewriter.set_operand(copy, 0, base))?;
            last = copy.result(0);
        }
        let [_, _, stride] = Fir::dimension(builder, last.unwrap_or(self.descriptor), 0)?;
        builder.compare(stride, Comparison::Equal, builder.index(self.element_bytes as i64)?)
    }
}
