//! Writes statements so that Flang takes each to be where it was in the source.

use super::Statement;
use crate::tools::without_byte_order_mark;
use rustc_hash::FxHashMap;
use std::{ffi::OsString, fmt::Write, fs, os::unix::ffi::OsStringExt};

#[derive(Clone, Copy, PartialEq)]
struct Place<'t> {
    /// The file's name, in quotes.
    file: &'t str,
    line: usize,
}

/// Free-form text with `#line` directives. `listing` is what `flang -E` prints for the source, which
/// has the prescanner's lines with their places, but folded to fit both forms.
pub fn write_source(statements: &[&Statement], listing: &str) -> String {
    let (places, mut indents) = (places_in(listing), FxHashMap::default());
    let (mut text, mut expected) = (String::new(), None);
    for statement in statements.iter().filter(|statement| !statement.text.is_empty()) {
        let mut indent = 0;
        if let Some(&place @ Place { file, line }) = places.get(statement.line).or(places.last()) {
            if expected != Some(place) {
                writeln!(text, "#line {file} {line}").expect("a string takes any text");
            }
            expected = Some(Place { file, line: line + 1 });
            let indents = indents.entry(file).or_insert_with(|| indents_in(file));
            indent = indents.get(line.wrapping_sub(1)).copied().unwrap_or(0);
        }
        let label = statement.label.map_or(String::new(), |label| format!("{label} "));
        writeln!(text, "{label:indent$}{statement}").expect("a string takes any text");
    }
    text
}

/// The statement's file and line, for a message.
pub fn place_of(statement: &Statement, listing: &str) -> String {
    let place = places_in(listing).get(statement.line).copied();
    place.map_or_else(
        || statement.to_string(),
        |it| format!("{}:{}", it.file.trim_matches('"'), it.line),
    )
}

fn places_in(listing: &str) -> Vec<Place<'_>> {
    let (mut places, mut place, mut is_continued) =
        (Vec::new(), Place { file: "", line: 1 }, false);
    for text in listing.lines() {
        if let Some((file, line)) = text.strip_prefix("#line").and_then(|it| it.rsplit_once(' ')) {
            let file = if file.is_empty() { place.file } else { file.trim_ascii() };
            place = Place { file, line: line.parse().unwrap_or(place.line) };
            continue;
        }
        if !text.trim_ascii().is_empty() {
            // A conditional line keeps its own continuations, and the prescanner's text does too.
            if !is_continued {
                places.push(place);
            }
            is_continued = text.len() > 72 && text.ends_with('&');
        }
        place.line += 1;
    }
    places
}

/// The column at which each line's statement starts, which the listing does not keep.
fn indents_in(quoted: &str) -> Vec<usize> {
    let name = quoted.trim_matches('"').chars().map(|letter| letter as u8);
    let path = OsString::from_vec(name.collect());
    let is_file = fs::metadata(&path).is_ok_and(|it| it.is_file());
    let text = is_file.then(|| fs::read(&path).ok()).flatten().unwrap_or_default();
    let is_ahead = |byte: &&u8| matches!(byte, b' ' | b'\t' | b'0'..=b'9');
    let lines = without_byte_order_mark(&text).split(|&byte| byte == b'\n');
    lines.map(|line| line.iter().take_while(is_ahead).count()).collect()
}
