//! Finds in MLIR text the one construct that is known to crash the parser.
//!
//! Where a clause gives no `varType`, the parser asks the pointer for its element type, and does not
//! expect `!llvm.ptr` to have none. No model can help, since the verifiers of atomics need that answer.

use super::Acc;
use crate::{Error, ErrorKind, Result};
use melior::ir::Location;
use rustc_hash::FxHashSet;
use std::iter;

impl Acc<'_> {
    /// Fails if `source`, the text of `file`, names an `!llvm.ptr` in a clause with no `varType`.
    pub(crate) fn check_clauses_in(self, source: &str, file: &str) -> Result<()> {
        let Some(offset) = source.contains("llvm").then(|| find_untyped(source)).flatten() else {
            return Ok(());
        };
        let line = source[..offset].matches('\n').count() + 1;
        let column = offset - source[..offset].rfind('\n').map_or(0, |end| end + 1) + 1;
        let message = "a clause on an `!llvm.ptr` needs a `varType`, which may be `none`";
        Err(Error::new(ErrorKind::InvalidIr, message).at(Location::new(
            self.context(),
            file,
            line,
            column,
        )))
    }
}

/// Where the first such clause is.
fn find_untyped(source: &str) -> Option<usize> {
    let (offsets, tokens): (Vec<_>, Vec<_>) = tokens(source).unzip();
    let mut pointers = FxHashSet::from_iter(["!llvm.ptr"]);
    let first = (0..tokens.len()).find(|&index| match tokens[index..] {
        [alias, "=", r#type, ..] if alias.starts_with('!') && pointers.contains(r#type) => {
            pointers.insert(alias);
            false
        }
        ["var" | "varPtr", "(", _, ":", r#type, ref rest @ ..] if pointers.contains(r#type) => {
            rest.iter().skip_while(|&&token| token != ")").nth(1) != Some(&"varType")
        }
        _ => false,
    });
    first.map(|index| offsets[index])
}

/// The words, strings and signs of `source`, each with its offset. Comments are left out.
fn tokens(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word =
        |character: char| character.is_alphanumeric() || "_.$!#%@-".contains(character);
    let mut rest = source;
    let all = iter::from_fn(move || {
        rest = rest.trim_start();
        let (offset, first) = (source.len() - rest.len(), rest.chars().next()?);
        let mut is_escaped = true;
        let length = match first {
            '/' if rest.starts_with("//") => rest.find(['\n', '\r']),
            '"' => rest
                .find(|character| {
                    let ends = !is_escaped && character == '"';
                    is_escaped = !is_escaped && character == '\\';
                    ends
                })
                .map(|end| end + 1),
            _ if is_in_word(first) => rest.find(|character| !is_in_word(character)),
            _ => Some(first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some((offset, token))
    });
    all.filter(|(_, token)| !token.starts_with("//"))
}
