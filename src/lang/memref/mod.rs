//! The models of ranked memrefs.
//!
//! [`Acc::new`] has what these models build go unverified, so each must build only valid operations.

mod allocation;
mod mappable;
mod ops;
mod pointer_like;
mod storage;

use crate::{
    Acc, Builder, Error, Language, Op, OpModel, Result, TypeCategory, Value, View, language::MemRef,
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike, r#type::MemRefType};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::iter;

/// MLIR's marker for a size, stride or offset that is known only at run time.
const DYNAMIC: i64 = i64::MIN;

/// MLIR's `memref` dialect, as a front end that keeps its variables in ranked memrefs writes it.
pub struct MemRefs;

impl Language for MemRefs {
    fn name(&self) -> &'static str {
        "memref"
    }

    fn load(&self, acc: Acc<'_>) -> Result<()> {
        let example = contiguous(Type::index(acc.context()), &[], None);
        acc.replace_pointer_like(example, MemRefModel)?;
        acc.replace_mappable(example, MemRefModel)?;
        for name in ["memref.cast", "memref.memory_space_cast", "memref.assume_alignment"] {
            acc.describe_op(name, OpModel::new().view_with(|op| op.operand(0).map(View::whole)))?;
        }
        Ok(())
    }
}

struct MemRefModel;

/// A memref type with the identity layout.
fn contiguous<'a>(
    element: Type<'a>,
    shape: &[Option<i64>],
    space: Option<Attribute<'a>>,
) -> Type<'a> {
    let shape = Vec::from_iter(shape.iter().map(|size| size.unwrap_or(DYNAMIC)));
    MemRefType::new(element, &shape, None, space).into()
}

/// The same type in another memory space.
fn in_space<'a>(r#type: MemRef<'a>, space: Option<Attribute<'a>>) -> Type<'a> {
    let shape = Vec::from_iter(r#type.shape().iter().map(|size| size.unwrap_or(DYNAMIC)));
    MemRefType::new(r#type.element(), &shape, Some(r#type.layout()), space).into()
}

#[inline]
fn memref(r#type: Type<'_>) -> Result<MemRef<'_>> {
    MemRef::of(r#type).ok_or_else(|| Error::invalid(format!("`{type}` is no ranked memref")))
}

#[inline]
fn category<'a>(acc: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory> {
    let r#type = memref(variable.r#type())?;
    if r#type.rank() > 0 {
        return Ok(TypeCategory::ARRAY);
    }
    if let Some(whole) = Op::defining(variable).and_then(|_| category_of_whole(acc, variable)) {
        return Ok(whole);
    }
    let element = r#type.element();
    let is_number =
        element.is_float() || element.is_integer() || element.is_index() || element.is_complex();
    Ok(if is_number { TypeCategory::SCALAR } else { TypeCategory::UNCATEGORIZED })
}

/// The category of the array or struct that `variable` is a view into. If `variable` is a choice
/// among several values, any one of them may lead there.
fn category_of_whole<'a>(acc: Acc<'a>, variable: Value<'a>) -> Option<TypeCategory> {
    let (mut pending, mut seen): (SmallVec<[Value; 2]>, FxHashSet<Op>) =
        (smallvec![variable], FxHashSet::default());
    while let Some(mut root) = pending.pop() {
        for view in acc.views(root) {
            if MemRef::of(view.base.r#type()).is_some_and(|base| base.rank() > 0) {
                return Some(TypeCategory::ARRAY);
            }
            if acc.is_struct_type(view.base.r#type()) {
                return Some(TypeCategory::COMPOSITE);
            }
            root = view.base;
        }
        let is_choice = |op: &Op<'a>| {
            matches!(op.name(), "arith.select" | "scf.if" | "scf.index_switch") && seen.insert(*op)
        };
        let Some(choice) = Op::defining(root).filter(is_choice) else { continue };
        let sources = iter::once(choice)
            .chain((0..choice.region_count()).flat_map(|region| choice.exits_of(region)))
            .flat_map(Op::operands);
        pending.extend(sources.filter(|source| source.r#type() == root.r#type()));
    }
    None
}

/// The size of one dimension, which `variable` supplies where the type does not.
fn size<'a>(
    builder: &Builder<'a>,
    variable: Option<Value<'a>>,
    dimension: usize,
    known: Option<i64>,
) -> Result<Value<'a>> {
    match (known, variable) {
        (Some(size), _) => builder.index(size),
        (None, Some(variable)) => builder
            .op("memref.dim")
            .operands(&[variable, builder.index(dimension as i64)?])
            .value(builder.index_type()),
        (None, None) => {
            Err(Error::invalid("a dynamic shape needs an original variable to read the sizes from"))
        }
    }
}

/// The sizes of all dimensions, outermost first.
fn sizes<'a>(
    builder: &Builder<'a>,
    r#type: MemRef<'a>,
    variable: Option<Value<'a>>,
) -> Result<Vec<Value<'a>>> {
    r#type
        .shape()
        .into_iter()
        .enumerate()
        .map(|(dimension, known)| size(builder, variable, dimension, known))
        .collect()
}

/// Converts between the order of memrefs, outermost dimension first, and that of bounds, innermost
/// first.
fn reversed<T: Copy>(dimensions: &[T]) -> Vec<T> {
    dimensions.iter().rev().copied().collect()
}

/// The offset and the strides of `variable` at run time.
fn read_layout<'a>(
    builder: &Builder<'a>,
    variable: Value<'a>,
) -> Result<(Value<'a>, Vec<Value<'a>>)> {
    let r#type = memref(variable.r#type())?;
    allocation::strides_and_offset(r#type)?;
    let mut results = vec![builder.index_type(); 2 + 2 * r#type.rank()];
    results[0] = contiguous(r#type.element(), &[], r#type.space());
    let parts: Vec<Value> = builder
        .op("memref.extract_strided_metadata")
        .operands(&[variable])
        .results(&results)
        .build()?
        .results()
        .collect();
    Ok((parts[1], parts[2 + r#type.rank()..].to_vec()))
}
