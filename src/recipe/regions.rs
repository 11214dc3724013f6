//! Fills a recipe's regions by calling the variable's model.

use super::RecipeKind;
use crate::{Builder, Mappable, Op, Privatization, Result, Value};

/// `request` describes the host's variable. Its bounds give way to each region's own.
pub fn fill<'a>(
    builder: &Builder<'a>,
    recipe: Op<'a>,
    kind: RecipeKind,
    model: Mappable<'a>,
    mut request: Privatization<'a>,
) -> Result<()> {
    let bounds = crate::ir::types_of(&request.bounds);
    let open = |region: usize,
                variables: usize,
                request: &mut Privatization<'a>|
     -> Result<(Builder<'a>, Vec<Value<'a>>)> {
        let mut types = vec![request.r#type; variables];
        types.extend(&bounds);
        let (inside, mut arguments) = builder.add_block(recipe, region, &types)?;
        request.bounds = arguments.split_off(variables);
        Ok((inside, arguments))
    };

    let (inside, arguments) = open(0, 1, &mut request)?;
    let copy = model.private_init(&inside, arguments[0], &request)?;
    inside.op("acc.yield").operands(&[copy.value]).build()?;

    match kind {
        RecipeKind::Private => {}
        RecipeKind::Firstprivate => {
            let (inside, arguments) = open(1, 2, &mut request)?;
            model.copy(&inside, arguments[0], arguments[1], &request)?;
            inside.op("acc.terminator").build()?;
        }
        RecipeKind::Reduction => {
            let (inside, arguments) = open(1, 2, &mut request)?;
            model.combine(&inside, arguments[0], arguments[1], &request)?;
            inside.op("acc.yield").operands(&arguments[..1]).build()?;
        }
    }

    if copy.needs_free {
        request.allocation = Some(copy.value);
        let (inside, arguments) = open(kind.destroy_region(), 2, &mut request)?;
        model.private_destroy(&inside, arguments[1], &request)?;
        inside.op("acc.terminator").build()?;
    }
    Ok(())
}
