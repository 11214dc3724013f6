//! The loops over an array's elements.

use crate::{Builder, Op, Result, Rewriter, Value, dialect::PROVED};
use melior::ir::Attribute;

/// Builds the code for one element, given its positions, which count from 1.
pub type Body<'f, 'a> = &'f dyn Fn(&Builder<'a>, &[Value<'a>]) -> Result<()>;

/// One `auto` loop over all elements, for the dependence test to look at.
pub fn trial<'a>(
    builder: &Builder<'a>,
    extents: &[Value<'a>],
    body: Body<'_, 'a>,
) -> Result<Op<'a>> {
    let one = builder.index(1)?;
    builder.loop_over(extents.iter().map(|&extent| one..=extent)).auto().build(body)
}

/// A loop for each dimension, with the first innermost. Lowering decides for those that are not
/// known to be independent.
pub fn build<'a>(
    rewriter: &Rewriter<'a>,
    builder: &Builder<'a>,
    extents: &[Value<'a>],
    is_independent: bool,
    body: Body<'_, 'a>,
) -> Result<()> {
    let Some((&extent, inner)) = extents.split_last() else { return body(builder, &[]) };
    let header = builder.loop_over([builder.index(1)?..=extent]);
    let r#loop = if is_independent { header } else { header.auto() }.build(|inside, own| {
        build(rewriter, inside, inner, is_independent, &|builder, at| {
            body(builder, &[at, own].concat())
        })
    })?;
    match is_independent {
        true => rewriter.set_attribute(r#loop, PROVED, Attribute::unit(builder.context())),
        false => Ok(()),
    }
}
