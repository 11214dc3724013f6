//! The assignments for which Flang's library does more than copy bits, and which a GPU cannot run.
//!
//! Only HLFIR's types tell them from others, and Flang's back end keeps no mark on an operation. So
//! their places in the source are listed on the module, where the calls that they become are looked up.

use crate::{
    Acc, Op, Result, SourceLocation,
    language::{
        GpuCall, attribute,
        shims::flang::{Kind, describe},
    },
};
use melior::ir::{
    Module, Type, ValueLike,
    attribute::{ArrayAttribute, StringAttribute},
    operation::OperationMutLike,
};
use rustc_hash::FxHashSet;

/// This function is called in place of such an assignment, and no GPU has it.
pub const STAND_IN: &str = "_FortranADeepAssign";

const PLACES: &str = "melior.deep_assignments";

/// Lists the deep assignments of a module of HLFIR on that module.
pub fn record_deep_assignments<'a>(acc: Acc<'a>, module: &mut Module<'a>) {
    let assignments = Op::from(&*module).descendants().into_iter().filter(is_deep_assignment);
    let places = Vec::from_iter(assignments.filter_map(place_of));
    let places = places.iter().map(|place| StringAttribute::new(acc.context(), place).into());
    let list = ArrayAttribute::new(acc.context(), &Vec::from_iter(places));
    module.as_operation_mut().set_attribute(PLACES, list.into());
}

/// Calls [`STAND_IN`] if `call` is a deep assignment, and returns whether it is. That is refused
/// later, unless `acc_on_device` rules the call out.
pub fn replace(call: &GpuCall<'_, '_>) -> Result<bool> {
    let (builder, Some(place)) = (call.builder(), place_of(call.op())) else { return Ok(false) };
    let places = call.module().attribute(PLACES).map(attribute::array).unwrap_or_default();
    let is_deep = places.contains(&StringAttribute::new(builder.context(), &place).into());
    if is_deep {
        builder.call_libc(STAND_IN, &[], None)?;
    }
    Ok(is_deep)
}

fn place_of(op: Op<'_>) -> Option<String> {
    SourceLocation::of(op.location()).map(|place| place.to_string())
}

/// Whether `op` assigns to a variable that is polymorphic, or that is of a derived type with an
/// allocatable component somewhere in it.
fn is_deep_assignment(op: &Op<'_>) -> bool {
    let Some(variable) = op.operand(1).filter(|_| op.name() == "hlfir.assign") else {
        return false;
    };
    let mut parts = describe(variable.r#type());
    while let Some(inner) = parts.element.filter(|_| parts.kind != Kind::Class) {
        parts = describe(inner);
    }
    parts.kind == Kind::Class || leads_to_allocatable(parts.fields)
}

/// Whether a component of one of these types is allocatable, or has such a component in turn. An
/// assignment copies only the address in a pointer component, so its target does not count.
fn leads_to_allocatable(mut pending: Vec<Type<'_>>) -> bool {
    let mut seen = FxHashSet::default();
    while let Some(r#type) = pending.pop() {
        let parts = describe(r#type);
        if parts.kind == Kind::Heap {
            return true;
        }
        if parts.kind != Kind::Pointer && seen.insert(r#type) {
            pending.extend(parts.element.into_iter().chain(parts.fields));
        }
    }
    false
}
