//! WHERE, as one loop that runs the whole construct for each element.

use super::{
    super::{dialect::Fir, meaning::is_plain},
    assignment,
    operands::{
        self, DESTROY, ELEMENTAL, TRANSPOSE, has_elements, is_array_variable, is_expression,
    },
    reductions,
};
use crate::{Builder, Op, Result, Rewriter, Value, lang::fortran::Dialect};
use melior::ir::ValueLike;

pub const WHERE: &str = "hlfir.where";
const ELSEWHERE: &str = "hlfir.elsewhere";
pub const ASSIGN: &str = "hlfir.region_assign";

pub struct Masked<'a> {
    pub op: Op<'a>,
    mask: Value<'a>,
    pub extents: Vec<Value<'a>>,
}

impl<'a> Masked<'a> {
    /// Builds ahead of `op` what its loops need, if it can become loops.
    pub fn of(builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Self>> {
        // The first mask is evaluated ahead of the loops, so it may hold a reduction.
        let mask = op.operations_in(0);
        if !is_simple(&mask, |it| reductions::arrays_of(builder.acc(), it).is_some())
            || !yielded(&mask).is_some_and(has_elements)
            || !has_simple_body(op)
        {
            return Ok(None);
        }
        let mask = builder.inline_region(op, 0, &[])?[0];
        Ok(Some(Self { op, mask, extents: operands::extents(builder, mask)? }))
    }

    pub fn assign_element(
        &self,
        rewriter: &Rewriter<'a>,
        builder: &Builder<'a>,
        at: &[Value<'a>],
    ) -> Result<()> {
        run(rewriter, builder, self.op, Some(self.mask), at)
    }
}

fn yielded<'a>(ops: &[Op<'a>]) -> Option<Value<'a>> {
    ops.last().filter(|exit| exit.name() == "hlfir.yield")?.operand(0)
}

/// Whether it is cheap and harmless to evaluate a region once more, but for its elements.
fn is_simple<'a>(ops: &[Op<'a>], is_allowed: impl Fn(Op<'a>) -> bool) -> bool {
    const SELECTING: [&str; 9] = [
        "fir.address_of",
        "fir.box_dims",
        "fir.convert",
        "fir.load",
        "fir.shape",
        "fir.shape_shift",
        "hlfir.declare",
        "hlfir.designate",
        "hlfir.no_reassoc",
    ];
    ops.iter().all(|&op| match op.name() {
        ELEMENTAL | TRANSPOSE => op.results().all(has_elements),
        "hlfir.yield" => op.descendants().iter().all(|it| matches!(it.name(), DESTROY | "fir.end")),
        name => {
            let is_arithmetic =
                ["arith.", "math.", "complex."].iter().any(|it| name.starts_with(it));
            is_allowed(op)
                || (is_arithmetic || SELECTING.contains(&name)) && !op.operands().any(is_expression)
        }
    })
}

fn has_simple_body(op: Op<'_>) -> bool {
    let gives = |op: Op, region, holds: fn(Value) -> bool| {
        let ops = op.operations_in(region);
        is_simple(&ops, |_| false) && yielded(&ops).is_some_and(holds)
    };
    op.operations_in(1).into_iter().all(|inner| match inner.name() {
        ASSIGN => {
            gives(inner, 0, |source| is_plain(source.r#type()) || has_elements(source))
                && gives(inner, 1, is_array_variable)
                && inner.operations_in(2).is_empty()
        }
        ELSEWHERE if inner.operations_in(0).is_empty() => has_simple_body(inner),
        WHERE | ELSEWHERE => gives(inner, 0, has_elements) && has_simple_body(inner),
        name => name == "fir.end",
    })
}

/// Runs a WHERE or an ELSEWHERE for one element. `mask` is its own, if that is evaluated already.
fn run<'a>(
    rewriter: &Rewriter<'a>,
    builder: &Builder<'a>,
    op: Op<'a>,
    mask: Option<Value<'a>>,
    at: &[Value<'a>],
) -> Result<()> {
    let mask = if mask.is_some() { mask } else { builder.inline_region(op, 0, &[])?.pop() };
    let [selected, others] = match mask {
        Some(mask) => {
            let holds = operands::element(rewriter, builder, mask, at)?;
            builder.open_branches(Fir::convert(builder, holds, builder.integer_type(1))?)?.1
        }
        None => [*builder; 2],
    };
    for inner in op.operations_in(1) {
        let selected = selected.at(inner.location())?;
        match inner.name() {
            ASSIGN => {
                let source = selected.inline_region(inner, 0, &[])?[0];
                let value = operands::element(rewriter, &selected, source, at)?;
                assignment::store(&selected, value, selected.inline_region(inner, 1, &[])?[0], at)?;
            }
            WHERE => run(rewriter, &selected, inner, None, at)?,
            ELSEWHERE => run(rewriter, &others, inner, None, at)?,
            _ => {}
        }
    }
    Ok(())
}
