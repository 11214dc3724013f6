//! Names for recipes. They are lossy, so they serve readers and never decide which recipe is used.

use super::RecipeKind;
use crate::{Acc, Reduction, ffi::types::TypeKey};
use melior::ir::Type;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, PoisonError};

/// How the names of recipes spell each type.
#[derive(Default)]
struct Spellings(Mutex<FxHashMap<TypeKey, String>>);

const LONGEST_TYPE: usize = 80;

/// The name of a recipe, unless that is taken.
pub fn stem(
    acc: Acc<'_>,
    kind: RecipeKind,
    r#type: Type<'_>,
    reduction: Option<Reduction>,
) -> String {
    let purpose = reduction.map_or(kind.keyword(), |reduction| reduction.operator.keyword());
    // Each clause asks again, and printing a type takes a quarter of a recipe's time.
    let mut known = acc.state::<Spellings>().0.lock().unwrap_or_else(PoisonError::into_inner);
    let name = known.entry(TypeKey::of(r#type)).or_insert_with(|| spell(r#type));
    ["acc_", purpose, "_", name].concat()
}

fn spell(r#type: Type<'_>) -> String {
    let source = r#type.to_string().replace('?', "U");
    let words = source.split(|character: char| !character.is_ascii_alphanumeric());
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<&str>>().join("_");
    name.truncate(LONGEST_TYPE);
    name
}
