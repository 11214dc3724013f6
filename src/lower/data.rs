//! Data clauses and directives, which on shared memory move nothing.

use crate::{
    Acc, Builder, Error, Op, Result, Value,
    dialect::{self, BoundsParts},
    ffi::ValueExt,
};
use melior::ir::ValueLike;

/// Makes each data clause's result its variable, and removes what is left without effect.
/// Everything is synchronous, so that includes waiting.
pub fn share_memory<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    for op in module.post_order_where(dialect::is_ours) {
        match op.name().strip_prefix("acc.").unwrap_or_default() {
            "data" | "host_data" | "declare" | "kernel_environment" => {
                acc.before(op).splice_region(op.region(0), &[])?;
                op.erase();
            }
            "copyout" | "delete" | "detach" | "update_host" | "enter_data" | "exit_data"
            | "update" | "declare_exit" | "wait" | "init" | "set" | "shutdown" | "global_ctor"
            | "global_dtor" => op.erase(),
            _ if dialect::is_data_entry(op) && !dialect::is_privatizing(op) => {
                forward_variable(op)?
            }
            _ => {}
        }
    }
    Ok(())
}

/// Replaces an entry operation by its variable.
pub fn forward_variable(entry: Op<'_>) -> Result<()> {
    if let (Some(variable), Some(result)) = (entry.operand(0), entry.result(0)) {
        if variable == result {
            return Err(Error::invalid("the clause names its own result").at(entry.location()));
        }
        if variable.r#type() != result.r#type() {
            let message = format!(
                "`{}` turns a `{}` into a `{}`",
                entry.name(),
                variable.r#type(),
                result.r#type()
            );
            return Err(Error::unsupported(message).at(entry.location()));
        }
        result.replace_with(variable);
    }
    entry.erase();
    Ok(())
}

/// Replaces each read of bounds by the value read.
pub fn resolve_bounds<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    for op in module.descendants_where(|op| op.name().starts_with("acc.get_")) {
        let part = op.name().trim_start_matches("acc.get_");
        let Some(bounds) = op.operand(0).and_then(Op::defining).and_then(BoundsParts::of) else {
            return Err(Error::unsupported(
                "only bounds that come straight from `acc.bounds` can be read",
            )
            .at(op.location()));
        };
        let value = read(&acc.before(op), &bounds, part)?;
        op.results().for_each(|result| result.replace_with(value));
        op.erase();
    }
    Ok(())
}

fn read<'a>(builder: &Builder<'a>, bounds: &BoundsParts<'a>, part: &str) -> Result<Value<'a>> {
    let given_or = |value: Option<Value<'a>>, default: i64| {
        value.map_or_else(|| builder.index(default), |value| builder.to_index(value))
    };
    // The verifier requires an upper bound or an extent, and each follows from the other.
    match (part, bounds.upper, bounds.extent) {
        ("lowerbound", _, _) => given_or(bounds.lower, 0),
        ("upperbound", Some(value), _) | ("extent", _, Some(value)) => builder.to_index(value),
        ("upperbound", None, extent) => builder.subtract(
            builder.add(given_or(bounds.lower, 0)?, given_or(extent, 0)?)?,
            builder.index(1)?,
        ),
        ("extent", upper, None) => builder.add(
            builder.subtract(given_or(upper, 0)?, given_or(bounds.lower, 0)?)?,
            builder.index(1)?,
        ),
        _ => given_or(bounds.stride, 1),
    }
}
