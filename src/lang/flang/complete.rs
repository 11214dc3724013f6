//! Completes and repairs what Flang writes for OpenACC, ahead of lowering.

use super::{
    arrays, associations, clause_names, components, counting, elements, hidden_names, loops,
    plain_loops,
};
use crate::{
    Lowering, Op, Result, Rewriter, Value,
    dialect::{
        ComputeOp, DirectiveView, KEEPS_TO_ARGUMENTS, LoopOp, MAY_BE_DECLARED, MAY_HOLD_GANG_LOOP,
    },
};
use melior::ir::Attribute;
use std::borrow::Cow;

/// Routines of Flang's library that run a procedure of the program's, such as a type's final one.
const CALLING_BACK: [&str; 6] =
    ["Deallocate", "DerivedType", "Destroy", "Finalize", "Namelist", "Reduce"];

/// A unit attribute for another file's variable that no `declare` names, as its module file shows.
pub const NOT_DECLARED: &str = "acc.not_declared";

pub struct CompleteClauses;

impl Lowering for CompleteClauses {
    fn applies_to(&self, module: Op<'_>) -> bool {
        super::holds_fir(module)
    }

    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        let clauses = if let Some(construct) = ComputeOp::of(op) {
            // Flang has checked `default(none)`, and the IR also holds variables that no program
            // could name.
            rewriter.remove_default_none(construct)?;
            plain_loops::convert_all(rewriter, op)?;
            arrays::fix_shapes(rewriter, construct)?;
            if construct.is_kernels() {
                arrays::expand(rewriter, construct)?;
            }
            arrays::explain_all(rewriter, construct)?;
            construct.private_clauses()
        } else if let Some(r#loop) = LoopOp::of(op) {
            // The construct around this loop is visited later, but the repair of `collapse` needs
            // the inner loops converted now.
            let is_directive = |op: Op<'a>| ComputeOp::of(op).is_some() || LoopOp::of(op).is_some();
            if r#loop.inductions().len() > 1 || !op.ancestors().any(is_directive) {
                plain_loops::convert_all(rewriter, op)?;
            }
            loops::repair_collapse(rewriter, r#loop)?;
            loops::convert_bounds(rewriter, r#loop)?;
            counting::recover_ranges(rewriter, r#loop)?;
            r#loop.private_clauses()
        } else {
            if op.name() == "func.func" {
                loops::set_final_values(rewriter, op)?;
            } else if op.name() == "acc.bounds" {
                super::absent_bounds::guard_reads(rewriter, op)?;
            }
            hidden_names::check(op)?;
            clause_names::tidy(rewriter, op)?;
            declare_bound_procedures(rewriter, op)?;
            return mark_external(rewriter, op).map(|()| None);
        };
        associations::separate(rewriter, &clauses)?;
        components::select_from_copies(rewriter, op, &clauses)?;
        elements::narrow_clauses(rewriter, op, &clauses).map(|()| None)
    }
}

/// Marks a declaration with what may be true of its definition. Flang drops the `routine` of an
/// EXTERNAL procedure, and the `declare` of a module that is compiled apart, unless `acc-build`
/// has put them back.
fn mark_external<'a>(rewriter: &Rewriter<'a>, op: Op<'a>) -> Result<()> {
    let is_defined = || op.attribute("initVal").is_some() || !op.descendants().is_empty();
    let has_prefix =
        |prefix: &str| op.text("sym_name").is_some_and(|name| name.starts_with(prefix));
    let calls_back = |name: Cow<str>| CALLING_BACK.iter().any(|part| name.contains(part));
    let mark = match op.name() {
        "func.func" if has_prefix("_FortranA") && op.text("sym_name").is_some_and(calls_back) => {
            return Ok(());
        }
        "func.func" if op.attribute("fir.runtime").is_some() || has_prefix("llvm.") => {
            KEEPS_TO_ARGUMENTS
        }
        "func.func" if has_prefix("_QP") && !is_defined() => MAY_HOLD_GANG_LOOP,
        "fir.global"
            if [NOT_DECLARED, "acc.declare"].iter().any(|it| op.attribute(it).is_some()) =>
        {
            return Ok(());
        }
        "fir.global" if has_prefix("_QM") && !is_defined() => MAY_BE_DECLARED,
        _ => return Ok(()),
    };
    rewriter.set_attribute(op, mark, Attribute::unit(rewriter.context()))
}

/// Declares what a `routine` is bound to, if Flang has not. It converts no other name to the linker's.
fn declare_bound_procedures<'a>(rewriter: &Rewriter<'a>, op: Op<'a>) -> Result<()> {
    let Some(routine) = DirectiveView::of(op).filter(|_| op.name() == "acc.routine") else {
        return Ok(());
    };
    let specific = routine.device_types().into_iter().map(|device| routine.clauses_after(device));
    for name in specific.chain([routine.clauses()]).filter_map(|clauses| clauses.bind) {
        let function = || op.lookup_symbol(&routine.function_name()?);
        if name.starts_with("_Q")
            && op.lookup_symbol(&name).is_none()
            && let Some(signature) = function().and_then(|it| it.attribute("function_type"))
        {
            let header =
                rewriter.op("func.func").text("sym_name", &name).text("sym_visibility", "private");
            header.attribute("function_type", signature).regions(1).build()?;
        }
    }
    Ok(())
}
