//! What the definition of a pointer says of the variable behind it.

use crate::{
    Acc, DataLayout, Op, Pointee, TypeCategory, Value, constant_integer,
    dialect::{DataClauseOp, PrivateClause},
    language::llvm::{array_element, fields, type_in},
};
use melior::{
    dialect::llvm::r#type::{array, r#struct},
    ir::{Type, TypeLike},
};

/// All that an alloca or the address of a global points to.
pub fn pointee_of<'a>(acc: Acc<'a>, pointer: Value<'a>) -> Option<Pointee<'a>> {
    let op = Op::defining(pointer)?;
    match op.name() {
        "llvm.alloca" => {
            let (element, count) = (type_in(op.attribute("elem_type")?)?, op.operand(0)?);
            Some(match constant_integer(count).and_then(|count| u32::try_from(count).ok()) {
                Some(1) => Pointee::one(element),
                Some(count @ 2..) => Pointee::one(array(element, count)),
                // Bounds would select within an array, and these must count whole ones.
                _ if array_element(element).is_some() => {
                    Pointee::several(r#struct(acc.context(), &[element], false), count)
                }
                _ => Pointee::several(element, count),
            })
        }
        "llvm.mlir.addressof" => {
            let global = op.lookup_symbol(&op.text("global_name")?)?;
            let r#type = type_in(global.attribute("global_type")?)?;
            // An array of another file may be declared with no elements.
            (DataLayout::at(Some(op)).size_of(r#type)? > 0).then(|| Pointee::one(r#type))
        }
        _ => None,
    }
}

/// The category of the variable that `pointer` points to or into. Where neither an alloca nor a
/// global tells, the way from the pointer does: an element is in an array, and a clause gives a type.
pub fn category<'a>(acc: Acc<'a>, pointer: Value<'a>) -> TypeCategory {
    let (mut root, mut by_part, mut by_clause) = (pointer, None, None);
    for view in acc.views(pointer) {
        let op = Op::defining(root).expect("a view is a result");
        let given = |name| op.attribute(name).and_then(type_in).map(category_of_type);
        let bounds = DataClauseOp::of(op).map(DataClauseOp::bounds);
        match bounds.or(PrivateClause::of(op).map(PrivateClause::bounds)) {
            Some(bounds) if bounds.is_empty() => by_clause = given("varType"),
            None if given("elem_type") == Some(TypeCategory::COMPOSITE)
                && op.operands().len() == 1 =>
            {
                by_part = Some(TypeCategory::COMPOSITE)
            }
            _ => by_part = Some(TypeCategory::ARRAY),
        }
        root = view.base;
    }
    let whole = pointee_of(acc, root).map(|pointee| match pointee.count {
        Some(_) => TypeCategory::ARRAY,
        None => category_of_type(pointee.r#type),
    });
    let aggregate = whole.filter(|&category| category != TypeCategory::SCALAR);
    aggregate.or(by_part).or(whole).or(by_clause).unwrap_or(TypeCategory::UNCATEGORIZED)
}

fn category_of_type(r#type: Type<'_>) -> TypeCategory {
    match r#type {
        _ if r#type.is_none() => TypeCategory::UNCATEGORIZED,
        _ if array_element(r#type).is_some() => TypeCategory::ARRAY,
        _ if fields(r#type).is_some() => TypeCategory::COMPOSITE,
        _ => TypeCategory::SCALAR,
    }
}
