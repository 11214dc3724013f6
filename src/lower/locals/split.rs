//! Gives each field of a small struct an alloca of its own, if `kernels` writes the struct.
//!
//! A counter or a sum in a field then is a scalar like any other. That changes no implicit clause,
//! since `kernels` shares scalars just as it does structs.

use super::{
    construct_around,
    survey::{Access, Local, Locals},
};
use crate::{
    Acc, Op, Result, Value,
    dialect::Kind,
    ffi::{ValueExt, llvm},
    ir::pointers::{Leaf, leaves_of, plain_access},
};
use melior::ir::ValueLike;

const MOST_FIELDS: usize = 16;

pub fn split_structs<'a>(acc: Acc<'a>, locals: &Locals<'a>) -> Result<()> {
    for local in locals.all.iter().filter(|it| it.is_plain_alloca() && !it.has_debug_info) {
        let kind_around = |access: &Access<'a>| construct_around(access.op).and_then(Kind::of);
        let whole =
            acc.pointee_for(&local.variable.into())?.filter(|&it| llvm::fields(it).is_some());
        let fields = whole.and_then(|whole| leaves_of(whole, &locals.layout, |_| true));
        if let Some(fields) = fields.filter(|fields| fields.len() <= MOST_FIELDS)
            && local.accesses.iter().filter_map(kind_around).all(|kind| kind == Kind::Kernels)
            && local.accesses.iter().any(|it| it.is_write && kind_around(it).is_some())
            && let Some(parts) =
                local.accesses.iter().map(|it| fields_of(locals, it, &fields)).collect()
        {
            split(acc, local, &fields, parts)?;
        }
    }
    Ok(())
}

/// For each part of the value that `access` moves, its position there and the number of its field.
type Parts = Vec<(Vec<i64>, usize)>;

fn fields_of<'a>(locals: &Locals<'a>, access: &Access<'a>, fields: &[Leaf<'a>]) -> Option<Parts> {
    let (start, moved) = (access.bytes.as_ref()?.start, plain_access(access.op)?.1.r#type());
    let find = |leaf: Leaf<'a>| {
        let is_same = |it: &Leaf<'a>| it.offset == start + leaf.offset && it.r#type == leaf.r#type;
        let field = fields.iter().position(is_same)?;
        Some((leaf.position, field))
    };
    leaves_of(moved, &locals.layout, |_| true)?.into_iter().map(find).collect()
}

fn split<'a>(
    acc: Acc<'a>,
    local: &Local<'a>,
    fields: &[Leaf<'a>],
    parts: Vec<Parts>,
) -> Result<()> {
    let (builder, name) = (acc.before(local.definition), acc.variable_name(local.variable));
    let allocate = |field: &Leaf<'a>| {
        let alloca =
            builder.op("llvm.alloca").operands(&[builder.integer(builder.integer_type(64), 1)?]);
        let alloca =
            alloca.type_attribute("elem_type", field.r#type).variable_name(name.as_deref());
        alloca.value(local.variable.r#type())
    };
    let variables: Vec<Value> = fields.iter().map(allocate).collect::<Result<_>>()?;
    for (access, parts) in local.accesses.iter().zip(parts) {
        let (builder, (_, moved)) =
            (acc.before(access.op), plain_access(access.op).expect("it has parts"));
        if access.is_write {
            for (position, field) in parts {
                let value = builder.extract_value(moved, &position, fields[field].r#type)?;
                builder.op("llvm.store").operands(&[value, variables[field]]).build()?;
            }
        } else {
            let mut whole = builder.op("llvm.mlir.poison").value(moved.r#type())?;
            for (position, field) in parts {
                let load = builder.op("llvm.load").operands(&[variables[field]]);
                whole =
                    builder.insert_value(whole, &position, load.value(fields[field].r#type)?)?;
            }
            moved.replace_with(whole);
        }
    }
    local
        .accesses
        .iter()
        .map(|access| access.op)
        .chain(local.markers.iter().copied())
        .for_each(Op::erase);
    Ok(())
}
