//! Names for recipes. Two types may be spelled alike, so a name only serves readers and never
//! decides which recipe is used.

use super::RecipeKind;
use crate::{Acc, Reduction, ffi::types::TypeKey};
use melior::ir::Type;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    hash::BuildHasher,
    sync::{Mutex, PoisonError},
};

/// How the names of recipes spell each type.
#[derive(Default)]
struct Spellings(Mutex<FxHashMap<TypeKey, String>>);

const LONGEST_TYPE: usize = 80;

/// The name that a recipe gets, unless another symbol has it already.
pub fn stem(
    acc: Acc<'_>,
    kind: RecipeKind,
    r#type: Type<'_>,
    reduction: Option<Reduction>,
) -> String {
    let purpose = reduction.map_or(kind.clause_name(), |reduction| reduction.operator.keyword());
    // Each clause asks again, and printing a type takes a quarter of a recipe's time.
    let mut known = acc.state::<Spellings>().0.lock().unwrap_or_else(PoisonError::into_inner);
    let name = known.entry(TypeKey::of(r#type)).or_insert_with(|| spell(r#type));
    ["acc_", purpose, "_", name].concat()
}

fn spell(r#type: Type<'_>) -> String {
    let text = r#type.to_string();
    let source = text.replace('?', "U");
    let words = source.split(|character: char| !character.is_ascii_alphanumeric());
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<&str>>().join("_");
    if name.len() <= LONGEST_TYPE && quoted_words_survive(&text) {
        return name;
    }
    // Recipes of one name are compared one by one, so many types must not share a name.
    name.truncate(LONGEST_TYPE);
    format!("{name}_{:08x}", FxBuildHasher.hash_one(&text) as u32)
}

/// Whether the spelling keeps the type's quoted names apart. It does not for `"a.b"` and `"a__b"`,
/// which would both be spelled `a_b`.
fn quoted_words_survive(text: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    text.split('"').skip(1).step_by(2).all(|quoted| quoted.split('_').all(is_word))
}
