//! What keeps an operation on the host, whatever its dependences are.

use super::{HostReason, is_host_control};
use crate::{
    Op, SourceLocation, Value,
    analysis::arrays::{Arrays, is_array},
    dialect::is_acc_op,
    element_of,
    ffi::types::MemRef,
    ir::bit_width,
    lower::is_parallel_operation,
    outline::inputs_of,
};
use melior::ir::{Type, TypeLike, ValueLike};
use std::iter;

/// No GPU has numbers that are wider than this.
const WIDEST_NUMBER: u32 = 64;

/// Whether its author may expect `op` to be parallel, though no construct can divide it as it stands.
pub fn only_seems_parallel(op: Op<'_>) -> bool {
    let is_of_arrays =
        op.name().starts_with("linalg.") && op.operands().len() > 0 && op.name() != "linalg.yield";
    (is_of_arrays || op.name() == "scf.forall") && !is_parallel_operation(op)
}

fn has_tensor(op: Op<'_>) -> bool {
    op.operands().chain(op.results()).any(|value| value.r#type().is_tensor())
}

pub fn first<'a>(arrays: &mut Arrays<'a>, op: Op<'a>) -> Option<HostReason> {
    if let Some(outer) = op.ancestors().find(|&outer| !is_host_control(outer)) {
        return Some(HostReason::Inside { operation: outer.name().into() });
    }
    let functions = arrays.called_by([op]);
    let mut code = Vec::from_iter(iter::once(op).chain(op.descendants()));
    let own = code.len();
    code.extend(functions.into_iter().flat_map(Op::descendants));
    if code.iter().copied().any(has_tensor) {
        return Some(HostReason::Tensors);
    }
    if only_seems_parallel(op) {
        return Some(HostReason::Sequential {
            reason: "it has no loops to divide: decompose it first".into(),
        });
    }
    let needs_host = |(index, &inner): (usize, &Op<'a>)| {
        let is_external = inner.attribute("callee").is_some() && arrays.callee(inner).is_none();
        // The construct takes the address of a global ahead of itself, but a callee cannot.
        let names_variable = inner.name() == "memref.get_global"
            && index >= own
            && !inner.results().all(|global| arrays.is_constant(global));
        let is_foreign = is_acc_op(inner)
            || ["omp.", "gpu.", "async."].iter().any(|it| inner.name().starts_with(it));
        (is_external || names_variable || is_foreign || inner.name() == "vector.print")
            .then_some(inner)
    };
    let culprit = code.iter().enumerate().find_map(needs_host).or_else(|| {
        let uses = arrays.used_with_globals(op);
        uses.leak.or(uses.opaque)
    });
    if let Some(culprit) = culprit {
        let (operation, location) = (culprit.name().into(), SourceLocation::of(culprit.location()));
        return Some(HostReason::Holds { operation, location });
    }
    let inputs = inputs_of(op).into_iter().map(|(_, value)| value);
    let unfit = (inputs.filter(|&input| !can_pass(input)))
        .chain(op.results().filter(|result| !is_number(result.r#type())))
        .chain(
            code.into_iter().flat_map(Op::results).filter(|result| is_too_wide(result.r#type())),
        );
    unfit.map(|value| HostReason::Type { name: value.r#type().to_string() }).next()
}

fn can_pass(value: Value<'_>) -> bool {
    match MemRef::of(value.r#type()) {
        Some(r#type) => is_array(value) && is_number(r#type.element()),
        None => is_number(value.r#type()),
    }
}

/// Whether `type` is a number or a vector of them, which every device has.
fn is_number(r#type: Type<'_>) -> bool {
    let part = scalar_in(r#type);
    (part.is_index() || part.is_integer() || part.is_float()) && !is_too_wide(r#type)
}

fn is_too_wide(r#type: Type<'_>) -> bool {
    bit_width(scalar_in(r#type)) > Some(WIDEST_NUMBER)
}

fn scalar_in(r#type: Type<'_>) -> Type<'_> {
    element_of(r#type).filter(|_| r#type.is_vector() || r#type.is_complex()).unwrap_or(r#type)
}
