//! Clauses on a character scalar whose length is no constant. Flang declares one as a `fir.boxchar`,
//! which no clause takes, and as an address, which has no length.

use super::{erase_if_unused, replace_in};
use crate::{
    Op, RecipeKind, Result, Rewriter, Value, Variable,
    dialect::DataClauseOp,
    lang::{
        flang::{dialect::Fir, driver::repairs::Repairs, ops::DECLARE},
        fortran::{Dialect, Form},
    },
    language::{
        shims::flang::{Kind, wrap},
        type_name,
    },
};
use melior::ir::ValueLike;

/// Makes a clause on the stand-in for `c(1:1)` name all of `c`.
pub fn name_whole<'a>(
    rewriter: &Rewriter<'a>,
    repairs: &Repairs,
    clause: DataClauseOp<'a>,
) -> Result<()> {
    let stand_in = clause.variable();
    let first = Op::defining(stand_in).and_then(|declaration| declaration.operand(0));
    let whole = first.and_then(Op::defining).and_then(|substring| substring.operand(0));
    let Some((first, whole)) = first.zip(whole) else { return Ok(()) };
    let address = declaration_of(whole).and_then(|op| op.result(1)).unwrap_or(whole);
    let name = repairs.with_old_names(&clause.name().unwrap_or_default());
    rewriter.rename_clause(clause, Variable::new(address).name(&name))?;
    [stand_in, first].into_iter().try_for_each(|value| erase_if_unused(rewriter, value))
}

/// Gives `owner` a private clause on a descriptor of the variable, and declares the copy in its body.
/// Returns false for any other variable.
pub fn add_clause<'a>(
    rewriter: &Rewriter<'a>,
    owner: Op<'a>,
    kind: RecipeKind,
    variable: &Variable<'a>,
) -> Result<bool> {
    const LENGTH: usize = 2;
    let (address, declaration) = (variable.value, declaration_of(variable.value));
    let (Some(declaration), Form::Address(_, string), [body, ..]) = (
        declaration.filter(|&op| !Fir::is_optional(op)),
        Fir::form(address.r#type()),
        &owner.blocks_in(0)[..],
    ) else {
        return Ok(false);
    };
    let Some(r#type) = wrap(Kind::Box, string, &[]) else { return Ok(false) };
    let (ahead, length) =
        (rewriter.acc().builder_before(owner)?, declaration.operand_group(LENGTH));
    let descriptor = Fir::embox(&ahead, address, None, length.first().copied(), r#type)?;
    let clause = rewriter.add_clause(
        owner,
        kind,
        Variable::new(descriptor).name(variable.name.as_deref().unwrap_or_default()),
        None,
    )?;

    let inside = rewriter.at_start_of(*body)?;
    let copy = Fir::descriptor_address(&inside, clause.private(), address.r#type())?;
    let own = rewriter.copy_with(&inside, declaration)?;
    rewriter.set_operand(own, 0, copy)?;
    replace_in(rewriter, owner, declaration.results().zip(own.results())).map(|()| true)
}

fn declaration_of(value: Value<'_>) -> Option<Op<'_>> {
    let is_pair = |op: &Op| op.result(0).is_some_and(|it| type_name(it.r#type()) == "fir.boxchar");
    Op::defining(value).filter(|op| op.name() == DECLARE && is_pair(op))
}
