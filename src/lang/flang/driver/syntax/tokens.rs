//! The tokens of one statement, and the cuts that they allow.

use std::iter;

/// The operators of two characters that hold `=` or `:`, and so could be taken for one of those.
const PAIRS: [&str; 6] = ["=>", "==", "/=", "<=", ">=", "::"];

#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub text: &'t str,
    pub start: usize,
    /// How many brackets are open around it. A bracket itself is outside of its pair.
    pub depth: usize,
}

impl Token<'_> {
    pub fn is_name(&self) -> bool {
        starts_name(self.text)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this token, outside of all brackets.
    pub fn is_outer(&self, text: &str) -> bool {
        self.depth == 0 && self.text == text
    }
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut rest, mut depth, mut previous) = (text, 0_usize, "");
    iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let (start, token) = (text.len() - rest.len(), &rest[..length_of_first(rest, previous)?]);
        depth = depth.saturating_sub(matches!(token, ")" | "]").into());
        let found = Token { text: token, start, depth };
        depth += usize::from(matches!(token, "(" | "["));
        (rest, previous) = (&rest[token.len()..], token);
        Some(found)
    })
}

fn length_of_first(text: &str, previous: &str) -> Option<usize> {
    Some(match text.chars().next()? {
        quote @ ('"' | '\'') => length_of_string(text, quote),
        '0'..='9' => length_of_number(text, previous),
        '.' => {
            let letters = run_of(&text[1..], |it| it.is_ascii_alphabetic());
            let is_operator = letters > 0 && text[1 + letters..].starts_with('.');
            if is_operator { letters + 2 } else { 1 }
        }
        _ if starts_name(text) => run_of(text, is_in_name),
        _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
        other => other.len_utf8(),
    })
}

/// The prescanner leaves each backslash as an escape. A doubled quote reads as two strings.
fn length_of_string(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((index, letter)) = letters.next() {
        if letter == quote {
            return index + 1;
        } else if letter == '\\' {
            letters.next();
        }
    }
    text.len()
}

/// A number with its exponent, or a Hollerith constant. The kind in `1e0_wp` is a name of its own.
fn length_of_number(text: &str, previous: &str) -> usize {
    let digits = run_of(text, |it| it.is_ascii_digit());
    let rest = &text[digits..];
    if let (Some(held), "(" | "," | "/" | "=") = (rest.strip_prefix('h'), previous) {
        let letters = held.chars().take(text[..digits].parse().unwrap_or(0));
        return digits + 1 + letters.map(char::len_utf8).sum::<usize>();
    }
    // In `real*8d1`, the digits are a size and `d1` is a name.
    let exponent = rest.strip_prefix(['e', 'd', 'q']).filter(|_| previous != "*");
    let exponent = exponent.map_or(0, |it| run_of(it, |it| it.is_ascii_digit()));
    digits + exponent + usize::from(exponent > 0)
}

fn run_of(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

fn starts_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$' | '@')
}

/// What follows `keyword` at the start of `text`. Blanks count in neither.
pub fn after<'t>(text: &'t str, keyword: &str) -> Option<&'t str> {
    let mut letters = keyword.chars().filter(|&letter| letter != ' ');
    let rest = letters.try_fold(text, |rest, letter| rest.trim_ascii_start().strip_prefix(letter));
    rest.map(str::trim_ascii_start)
}

/// The name that `text` starts with, and the rest.
pub fn name(text: &str) -> Option<(&str, &str)> {
    let first = tokens(text).next().filter(Token::is_name)?;
    Some((first.text, text[first.end()..].trim_ascii_start()))
}

/// The label that `text` starts with, and the rest.
pub fn label(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(run_of(text, |it| it.is_ascii_digit()));
    Some((digits.parse().ok()?, rest.trim_ascii_start()))
}

/// What is in the parentheses that `text` starts with, and the rest.
pub fn group(text: &str) -> Option<(&str, &str)> {
    let mut tokens = tokens(text);
    let open = tokens.next().filter(|token| token.text == "(")?;
    let close = tokens.find(|token| token.is_outer(")"))?;
    Some((text[open.end()..close.start].trim_ascii(), text[close.end()..].trim_ascii_start()))
}

/// The two sides of the first `separator` that is outside of all brackets.
pub fn cut<'t>(text: &'t str, separator: &str) -> Option<(&'t str, &'t str)> {
    let found = tokens(text).find(|token| token.is_outer(separator))?;
    Some((text[..found.start].trim_ascii(), text[found.end()..].trim_ascii()))
}

/// The parts between each such `separator`, without the empty ones.
pub fn split<'t>(mut text: &'t str, separator: &str) -> Vec<&'t str> {
    let mut parts = Vec::new();
    while let Some((part, rest)) = cut(text, separator) {
        parts.push(part);
        text = rest;
    }
    parts.push(text.trim_ascii());
    parts.retain(|part| !part.is_empty());
    parts
}
