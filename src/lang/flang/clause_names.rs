//! Gives clauses the names that the source has. Flang prints a clause's subscripts with the kinds
//! that it has added, so `g(k)%a(1:n)` is `g(int(k,kind=8))%a(1_8:int(n,kind=8))`.

use crate::{Op, Result, Rewriter};
use melior::ir::attribute::StringAttribute;

const CONVERSION: [&str; 2] = ["int(", ",kind=8)"];

pub fn tidy<'a>(rewriter: &Rewriter<'a>, op: Op<'a>) -> Result<()> {
    let is_clause = op.name().starts_with("acc.");
    let Some(name) = op.text("name").filter(|name| is_clause && name.contains('(')) else {
        return Ok(());
    };
    let plain = without_kinds(&without_conversions(&name));
    rewriter.set_attribute(op, "name", StringAttribute::new(rewriter.context(), &plain))
}

/// Only a conversion of a whole subscript goes, since the parentheses of any other may matter.
fn without_conversions(name: &str) -> String {
    let [head, tail] = CONVERSION;
    let (mut plain, mut openings) = (String::new(), Vec::new());
    for (at, letter) in name.char_indices() {
        plain.push(letter);
        if letter == '(' {
            openings.push(plain.len());
        } else if letter == ')'
            && let Some(start) = openings.pop()
            && let Some(before) = plain[..start].strip_suffix(head)
            && let Some(subscript) = plain[start..].strip_suffix(tail)
            && before.ends_with(['(', ',', ':'])
            && name[at + 1..].starts_with([')', ',', ':'])
        {
            plain = [before, subscript].concat();
        }
    }
    plain
}

/// `2_8` becomes `2`, but a name such as `u_8` stays.
fn without_kinds(name: &str) -> String {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut plain = String::new();
    for piece in name.split_inclusive(|letter| !is_in_word(letter)) {
        match piece.split_once('_') {
            Some((number, kind)) if number.parse::<u64>().is_ok() => {
                plain.extend([number, kind.trim_start_matches(is_in_word)]);
            }
            _ => plain.push_str(piece),
        }
    }
    plain
}
