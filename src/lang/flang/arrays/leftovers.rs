//! Leaves a reason on the array syntax that does not become loops, for remarks to give.

use super::{
    super::{dialect::Fir, meaning::is_plain},
    is_worth_expanding, located,
    masked::{ASSIGN, WHERE},
    reductions,
};
use crate::{
    Op, Result, Rewriter,
    dialect::{ComputeOp, ELSE_REALLOCATES, RUNS_IN_ORDER},
    lang::fortran::{Dialect, Form},
};
use melior::ir::{Type, ValueLike, attribute::StringAttribute};

/// Intrinsics on whole arrays that HLFIR has operations for, besides the reductions.
const OPERATIONS: [&str; 6] = ["cshift", "eoshift", "matmul", "maxloc", "minloc", "reshape"];

/// The intrinsics that are calls of Flang's library, such as of `_FortranANorm2_8`.
const ROUTINES: [&str; 9] =
    ["Findloc", "IAll", "IAny", "IParity", "Norm2", "Pack", "Parity", "Spread", "Unpack"];

pub fn explain_all<'a>(rewriter: &Rewriter<'a>, construct: ComputeOp<'a>) -> Result<()> {
    let mut explained = None;
    for op in construct.op().descendants() {
        let Some(reason) = reason_for(op) else { continue };
        // An intrinsic comes ahead of the assignment of its result, and is the better reason.
        let statement = Some(located(op).location());
        if explained == statement && op.name() == "hlfir.assign"
            || located(op).attribute(RUNS_IN_ORDER).is_some()
            || op.parent().is_some_and(|it| it.attribute(ELSE_REALLOCATES).is_some())
            || !is_worth_expanding(rewriter.acc(), op, construct.op())
        {
            continue;
        }
        let elsewhere = "array syntax is divided only in `kernels`";
        explain(rewriter, op, if construct.is_kernels() { &reason } else { elsewhere })?;
        explained = statement;
    }
    Ok(())
}

pub fn explain<'a>(rewriter: &Rewriter<'a>, statement: Op<'a>, reason: &str) -> Result<()> {
    let reason = StringAttribute::new(rewriter.context(), reason);
    rewriter.set_attribute(located(statement), RUNS_IN_ORDER, reason)
}

fn reason_for(op: Op<'_>) -> Option<String> {
    let intrinsic = op.name().trim_start_matches("hlfir.");
    Some(match op.name() {
        "hlfir.forall" => "FORALL is not divided".into(),
        WHERE => "this WHERE holds more than elemental work on numbers and logicals".into(),
        ASSIGN => "it assigns through vector subscripts, or by a procedure".into(),
        "hlfir.assign" if is_plain(element_of(op.operand(1)?.r#type())?) => {
            "it cannot be assigned element by element".into()
        }
        "hlfir.assign" => "its elements are neither numbers nor logicals".into(),
        "fir.call" => {
            let callee = op.text("callee")?;
            let routine = callee.strip_prefix("_FortranA")?;
            let name = ROUTINES.iter().find(|&name| routine.starts_with(name))?;
            format!("`{}` is not divided", name.to_lowercase())
        }
        _ if reductions::operator(op).is_some() => {
            format!("`{intrinsic}` is not divided with these arguments, such as `dim=`")
        }
        _ if OPERATIONS.contains(&intrinsic) => format!("`{intrinsic}` is not divided"),
        _ => return None,
    })
}

/// The element type of an array variable, or none for a scalar.
fn element_of(variable: Type<'_>) -> Option<Type<'_>> {
    match Fir::form(variable) {
        Form::Address(_, inner) | Form::Descriptor(inner) => element_of(inner),
        Form::Array(element, _) => Some(element),
        _ => None,
    }
}
