//! The data stage where kernels use the host's memory, and so nothing moves or has to be waited for.

use super::{capture, parts};
use crate::{
    Acc, Error, Op, Result,
    dialect::{DataEntry, DirectiveOp, Group, Kind, Modifier, PrivateClause, is_acc_op},
    ffi::ValueExt,
};
use melior::ir::ValueLike;

/// Erases each data directive and clause, and puts the body of a data region in the region's place.
pub fn erase_data_directives<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let ops = module.post_order_where(is_acc_op);
    for entry in ops.iter().filter_map(|&op| DataEntry::of(op)) {
        if entry.has_modifier(Modifier::Capture) {
            capture::give_own_copy(acc, entry)?;
        } else if PrivateClause::of(entry.op).is_none() && is_used_by_code(entry) {
            entry.set_variable(parts::on_host(acc, entry)?);
        }
    }
    let mut tokens = Vec::new();
    for op in ops {
        let Some(kind) = Kind::of(op) else { continue };
        match kind {
            Kind::Data | Kind::HostData | Kind::Declare | Kind::KernelEnvironment => {
                acc.before(op).splice_region(op.region(0), &[])?;
                op.erase();
            }
            Kind::EnterData
            | Kind::ExitData
            | Kind::Update
            | Kind::DeclareExit
            | Kind::Wait
            | Kind::Init
            | Kind::Set
            | Kind::Shutdown => op.erase(),
            Kind::GlobalConstructor | Kind::GlobalDestructor => {
                tokens.retain(|&token: &Op| token.parent() != Some(op));
                op.erase();
            }
            Kind::DeclareEnter => tokens.push(op),
            _ if kind.is_exit() => op.erase(),
            _ if kind.is_entry() && PrivateClause::of(op).is_none() => {
                forward_variable(DataEntry { op, kind })?
            }
            _ if kind.takes_clauses() => {
                [Group::Data, Group::Cache]
                    .into_iter()
                    .for_each(|group| DirectiveOp { op, kind }.set(group, &[]));
            }
            _ => {}
        }
    }
    tokens.into_iter().filter(|op| !op.results().any(ValueExt::is_used)).for_each(Op::erase);
    Ok(())
}

/// Replaces an entry operation by its variable.
fn is_used_by_code(entry: DataEntry<'_>) -> bool {
    entry.result().uses().iter().any(|it| !is_acc_op(it.user))
}

fn forward_variable(entry: DataEntry<'_>) -> Result<()> {
    let (variable, result) = (entry.variable(), entry.result());
    if variable == result {
        return Err(Error::invalid("the clause names its own result").at(entry.op.location()));
    }
    if variable.r#type() != result.r#type() {
        let message = format!(
            "`{}` turns a `{}` into a `{}`",
            entry.op.name(),
            variable.r#type(),
            result.r#type()
        );
        return Err(Error::unsupported(message).at(entry.op.location()));
    }
    result.replace_with(variable);
    entry.op.erase();
    Ok(())
}
