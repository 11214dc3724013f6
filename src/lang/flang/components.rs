//! Makes a body use the copy of a private component. After `private(a%b)`, Flang's body may select
//! `a%b`, or an element of it, again from the original.

use super::designator::{BASE, COMPONENT_SHAPE, DESIGNATE, SUBSCRIPTS, Step, designator, key};
use crate::{Op, Result, Rewriter, Value, dialect::PrivateClause};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::iter;

pub fn select_from_copies<'a>(
    rewriter: &Rewriter<'a>,
    owner: Op<'a>,
    clauses: &[PrivateClause<'a>],
) -> Result<()> {
    let acc = rewriter.acc();
    let mut copies: FxHashMap<Vec<Step>, Value> = clauses
        .iter()
        .map(|clause| (designator(acc, clause.original()), clause.private()))
        .collect();
    copies.retain(|steps, _| matches!(steps.first(), Some(Step::Component(_))));
    if copies.is_empty() {
        return Ok(());
    }
    let (body, mut replacements) = (owner.descendants(), FxHashMap::default());
    for &op in body.iter().filter(|op| op.name() == DESIGNATE) {
        let (Some(component), Some(record), Some(result)) =
            (op.text("component"), op.operand(0), op.result(0))
        else {
            continue;
        };
        let steps: Vec<Step> =
            iter::once(Step::Component(component)).chain(designator(acc, record)).collect();
        let Some(&private) = copies.get(&steps) else { continue };
        if op.operand_group(SUBSCRIPTS).is_empty() && result.r#type() == private.r#type() {
            replacements.insert(key(result), private);
        } else {
            rewriter.remove_attribute(op, "component")?;
            rewriter.set_operand_group(op, COMPONENT_SHAPE, &[])?;
            rewriter.set_operand_group(op, BASE, &[private])?;
        }
    }
    replace_operands(rewriter, &body, &replacements)
}

pub fn replace_operands<'a>(
    rewriter: &Rewriter<'a>,
    users: &[Op<'a>],
    replacements: &FxHashMap<usize, Value<'a>>,
) -> Result<()> {
    for &user in users {
        for (index, operand) in user.operands().enumerate() {
            if let Some(&replacement) = replacements.get(&key(operand)) {
                rewriter.set_operand(user, index, replacement)?;
            }
        }
    }
    Ok(())
}
