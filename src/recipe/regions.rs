//! Fills a recipe's regions by calling the variable's model.

use super::{Recipe, RecipeKind};
use crate::{
    Allocation, Builder, Mappable, Privatization, Result, Value,
    dialect::{Group, Kind, RecipeRegion},
};

/// Fills all regions of `recipe`. `request` describes the host's variable, and each region replaces
/// its bounds by the region's own arguments.
pub fn fill<'a>(
    builder: &Builder<'a>,
    recipe: Recipe<'a>,
    model: Mappable<'a>,
    request: Privatization<'a>,
) -> Result<()> {
    fill_with(
        builder,
        recipe,
        model,
        request,
        |inside, original, request| model.private_init(inside, original, request),
        |inside, [original, private], request| model.combine(inside, original, private, request),
    )
}

/// Like [`fill`], with the caller's own code for the init region and a reduction's combiner.
pub fn fill_with<'a>(
    builder: &Builder<'a>,
    recipe: Recipe<'a>,
    model: Mappable<'a>,
    mut request: Privatization<'a>,
    init: impl FnOnce(&Builder<'a>, Value<'a>, &Privatization<'a>) -> Result<Allocation<'a>>,
    combine: impl FnOnce(&Builder<'a>, [Value<'a>; 2], &Privatization<'a>) -> Result<()>,
) -> Result<()> {
    recipe.set_pointee(request.pointee.filter(|_| builder.acc().is_opaque_pointer(request.r#type)));
    let bounds = crate::ir::types_of(&request.bounds);
    let open = |region: RecipeRegion,
                variables: usize,
                request: &mut Privatization<'a>|
     -> Result<(Builder<'a>, Vec<Value<'a>>)> {
        let mut types = vec![request.r#type; variables];
        types.extend(&bounds);
        let (inside, mut arguments) =
            builder.add_block(recipe.op(), recipe.kind().region_index(region), &types)?;
        request.bounds = arguments.split_off(variables);
        Ok((inside, arguments))
    };

    let (inside, arguments) = open(RecipeRegion::Init, 1, &mut request)?;
    let copy = init(&inside, arguments[0], &request)?;
    Kind::Yield.start(&inside, &[(Group::Stored, &[copy.value])]).build()?;

    match recipe.kind() {
        RecipeKind::Private => {}
        RecipeKind::Firstprivate => {
            let (inside, arguments) = open(RecipeRegion::CopyOrCombine, 2, &mut request)?;
            model.copy(&inside, arguments[0], arguments[1], &request)?;
            Kind::Terminator.start(&inside, &[]).build()?;
        }
        RecipeKind::Reduction => {
            let (inside, arguments) = open(RecipeRegion::CopyOrCombine, 2, &mut request)?;
            combine(&inside, [arguments[0], arguments[1]], &request)?;
            Kind::Yield.start(&inside, &[(Group::Stored, &arguments[..1])]).build()?;
        }
    }

    if copy.needs_free {
        request.allocation = Some(copy.value);
        let (inside, arguments) = open(RecipeRegion::Destroy, 2, &mut request)?;
        model.private_destroy(&inside, arguments[1], &request)?;
        Kind::Terminator.start(&inside, &[]).build()?;
    }
    Ok(())
}
