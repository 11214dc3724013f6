//! Cuts text into tokens: words, numbers, strings, and single marks.

use crate::{Failure, Result, failure::invalid};

pub struct Tokens<'a> {
    text: &'a str,
    /// Where the next token starts and ends. It is empty at the end of the text.
    start: usize,
    end: usize,
    line: u32,
}

/// A word includes its dots, so an opcode with its modifiers is one token, and so is `1.5`.
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
}

/// The length of the token at the start of `text`, which is ASCII.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut length = 0;
    loop {
        match bytes[length..] {
            [b'"', ..] if length == 0 => return text[1..].find('"').map_or(1, |end| end + 2),
            [b':', b':', ..] if length > 0 => length += 2,
            [b'e' | b'E', b'+' | b'-', ..]
                if text[..length].contains('.') && bytes[0].is_ascii_digit() =>
            {
                length += 2
            }
            [byte, ..] if is_in_word(byte) => length += 1,
            _ if length > 0 => return length,
            _ => return text.len().min(1),
        }
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { text, start: 0, end: 0, line: 1 };
        tokens.take();
        tokens
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn position(&self) -> usize {
        self.start
    }

    pub fn peek(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.start = self.end;
        self.skip_blanks();
        self.end = self.start + token_length(&self.text[self.start..]);
        token
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text[self.start..];
            let length = match rest.as_bytes() {
                [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => rest.find("*/").map_or(rest.len(), |end| end + 2),
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                _ => return,
            };
            self.line += rest[..length].bytes().filter(|&byte| byte == b'\n').count() as u32;
            self.start += length;
        }
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> Failure {
        match self.peek() {
            "" => invalid(format!("the text ends where {wanted} should be")),
            found => invalid(format!("`{found}` is where {wanted} should be")),
        }
    }

    pub fn is_at_name(&self) -> bool {
        self.peek().starts_with(|first: char| first.is_ascii_alphabetic() || "_$%".contains(first))
    }

    pub fn name(&mut self) -> Result<&'a str> {
        if self.is_at_name() { Ok(self.take()) } else { Err(self.unexpected("a name")) }
    }

    pub fn integer<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let text = self.peek().trim_end_matches('U');
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            [b'0', ..] => (text, 8),
            _ => (text, 10),
        };
        let value = u64::from_str_radix(digits, radix).ok().and_then(|value| value.try_into().ok());
        let value = value.ok_or_else(|| self.unexpected("a number"))?;
        self.take();
        Ok(value)
    }

    /// Parses items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses any number of items with commas between them, and the token that ends them.
    pub fn list<T>(
        &mut self,
        end: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.peek() == end { vec![] } else { self.separated(item)? };
        self.expect(end)?;
        Ok(items)
    }

    pub fn skip_past(&mut self, token: &str) -> Result {
        while !["", token].contains(&self.peek()) {
            self.take();
        }
        self.expect(token)
    }

    pub fn skip_line(&mut self) {
        let line = self.line;
        while self.line == line && !self.take().is_empty() {}
    }
}
