//! Operation interfaces: asking C++, and routing C++ to Rust.

use super::{Op, Value, string_ref, sys, validity::is_well_formed, value::value_or_none};
use melior::{Context, ir::Attribute};
use mlir_sys::MlirValue;
use std::{ffi::c_void, ptr};

pub use sys::{MaccEffectKind as EffectKind, MaccOpInterface as Interface};

/// A memory effect, and the value that it is on if that is known.
pub type EffectOn<'a> = (EffectKind, Option<Value<'a>>);

/// Whether the operation is registered and can still take the interface from Rust.
pub fn accepts(context: &Context, name: &str, interface: Interface) -> bool {
    // SAFETY: the context is live and the operation is registered.
    context.is_registered_operation(name)
        && unsafe {
            sys::maccOperationAcceptsInterface(context.to_raw(), string_ref(name), interface)
        }
}

/// Routes C++ calls to the context's callbacks, which must be installed and idle.
pub fn forward(context: &Context, name: &str, interface: Interface) {
    if accepts(context, name, interface) {
        // SAFETY: the operation accepts the interface, and no other thread is using the context.
        unsafe { sys::maccOperationForwardInterface(context.to_raw(), string_ref(name), interface) }
    }
}

pub fn implements(op: Op<'_>, interface: Interface) -> bool {
    // SAFETY: the operation is live.
    unsafe { sys::maccOperationHasInterface(op.raw(), interface) }
}

/// Whether `op` has the interface and is well formed, as the interface's methods assume.
fn can_call(op: Op<'_>, interface: Interface) -> bool {
    implements(op, interface) && is_well_formed(op)
}

/// Whether `op` would be a view, were it not malformed.
pub fn is_malformed_view(op: Op<'_>) -> bool {
    (implements(op, Interface::PartialAccess) || implements(op, Interface::ViewLike))
        && !is_well_formed(op)
}

/// The effects of `op` itself, without those of its regions, or none if they are unknown.
pub fn effects(op: Op<'_>) -> Option<Vec<EffectOn<'_>>> {
    unsafe extern "C" fn push(kind: EffectKind, value: MlirValue, effects: *mut c_void) {
        // SAFETY: `effects` is the vector given below, and the value is null or live.
        unsafe { (*effects.cast::<Vec<EffectOn>>()).push((kind, value_or_none(value))) }
    }
    if implements(op, Interface::MemoryEffects) && !is_well_formed(op) {
        return None;
    }
    let mut effects = Vec::new();
    let sink =
        sys::MaccEffectSink { push: Some(push), userData: ptr::from_mut(&mut effects).cast() };
    // SAFETY: the operation is live and well formed, and the vector outlives the call.
    unsafe { sys::maccOperationEffects(op.raw(), sink) }.then_some(effects)
}

/// The variable that `op` accesses, and whether it gives all of it.
pub fn partial_access(op: Op<'_>) -> Option<(Value<'_>, bool)> {
    if !can_call(op, Interface::PartialAccess) {
        return None;
    }
    let mut is_complete = false;
    // SAFETY: the operation is live and well formed, and the result is null or live.
    let base =
        unsafe { value_or_none(sys::maccOperationPartialAccess(op.raw(), &mut is_complete)) }?;
    Some((base, is_complete))
}

pub fn view_source(op: Op<'_>) -> Option<Value<'_>> {
    if !can_call(op, Interface::ViewLike) {
        return None;
    }
    // SAFETY: the operation is live and well formed, and the result is null or live.
    unsafe { value_or_none(sys::maccOperationViewSource(op.raw())) }
}

/// The reference to the global whose address `op` takes.
pub fn addressed_global(op: Op<'_>) -> Option<Attribute<'_>> {
    if !can_call(op, Interface::AddressOfGlobal) {
        return None;
    }
    // SAFETY: the operation is live and well formed, and the result is null or owned by the context.
    unsafe { Attribute::from_option_raw(sys::maccOperationAddressedGlobal(op.raw())) }
}

/// Whether `op` is known to have no effect but reading.
pub fn only_reads(op: Op<'_>) -> bool {
    effects(op).is_some_and(|all| all.iter().all(|&(kind, _)| kind == EffectKind::Read))
}

/// Whether `op` holds no code, and is known to have no effect.
pub fn is_pure(op: Op<'_>) -> bool {
    op.regions().len() == 0 && effects(op).is_some_and(|all| all.is_empty())
}
