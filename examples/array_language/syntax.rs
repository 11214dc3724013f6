//! The syntax tree of one line, and its parser.

use melior_acc::melior::{Context, ir::Location};
use melior_acc::{Error, ErrorKind, Result};

/// A line's length bounds the depth of its tree, and so the recursion over it.
const MOST_TOKENS: usize = 256;
/// From the loosest to the tightest, each with the operation that computes it.
const OPERATORS: [[(&str, &str); 2]; 2] =
    [[("+", "arith.addf"), ("-", "arith.subf")], [("*", "arith.mulf"), ("/", "arith.divf")]];

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub location: Location<'a>,
}

impl Token<'_> {
    pub fn error(self, complaint: &str) -> Error {
        let message = match self.text {
            "" => format!("the line's end {complaint}"),
            text => format!("`{text}` {complaint}"),
        };
        Error::new(ErrorKind::Other, message).at(self.location)
    }
}

pub enum Expression<'a> {
    Number(f64),
    Variable(Token<'a>),
    Call(Token<'a>, Box<Self>),
    /// An operator, the operation that computes it, and its operands.
    Arithmetic(Token<'a>, &'static str, Vec<Self>),
    /// The opening bracket, the array and the subscript.
    Element(Token<'a>, Box<Self>, Box<Self>),
}

pub struct Line<'a> {
    pub assigns: Option<&'a str>,
    pub expression: Expression<'a>,
    /// Each variable that the expression reads, once.
    pub reads: Vec<Token<'a>>,
}

/// Gives nothing for a line that is blank or a comment.
pub fn parse<'a>(context: &'a Context, number: usize, text: &'a str) -> Result<Option<Line<'a>>> {
    let mut parser = Parser { tokens: tokenize(context, number, text), next: 0, reads: vec![] };
    let assigns = match parser.tokens[..] {
        [_end] => return Ok(None),
        _ if parser.tokens.len() > MOST_TOKENS => {
            return Err(parser.tokens[0].error("starts too long a line"));
        }
        [name, equals, ..] if is_name(name.text) && equals.text == "=" => Some(name.text),
        _ => None,
    };
    parser.next = if assigns.is_some() { 2 } else { 0 };
    let expression = parser.expression_until("")?;
    Ok(Some(Line { assigns, expression, reads: parser.reads }))
}

fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}

/// The last token is empty, and marks the end.
fn tokenize<'a>(context: &'a Context, line: usize, text: &'a str) -> Vec<Token<'a>> {
    let (mut tokens, mut column) = (vec![], 1);
    let mut rest = text.split('#').next().unwrap_or_default().trim_end();
    loop {
        let word = rest.find(|it: char| !it.is_alphanumeric() && !"._".contains(it));
        let length = word.unwrap_or(rest.len()).max(rest.chars().next().map_or(0, char::len_utf8));
        let (text, after) = rest.split_at(length);
        if !text.starts_with(char::is_whitespace) {
            tokens.push(Token { text, location: Location::new(context, "repl", line, column) });
        }
        if text.is_empty() {
            return tokens;
        }
        (rest, column) = (after, column + text.chars().count());
    }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    reads: Vec<Token<'a>>,
}

impl<'a> Parser<'a> {
    fn accept(&mut self, text: &str) -> Option<Token<'a>> {
        Some(self.tokens[self.next]).filter(|it| it.text == text).inspect(|_| self.next += 1)
    }

    fn expression_until(&mut self, end: &str) -> Result<Expression<'a>> {
        let expression = self.arithmetic(0)?;
        let unexpected = self.tokens[self.next];
        self.accept(end).map(|_| expression).ok_or_else(|| unexpected.error("is unexpected"))
    }

    fn arithmetic(&mut self, precedence: usize) -> Result<Expression<'a>> {
        let Some(operators) = OPERATORS.get(precedence) else { return self.operand() };
        let mut left = self.arithmetic(precedence + 1)?;
        while let Some((token, operation)) =
            operators.iter().find_map(|&(text, operation)| Some((self.accept(text)?, operation)))
        {
            left = Expression::Arithmetic(
                token,
                operation,
                vec![left, self.arithmetic(precedence + 1)?],
            );
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression<'a>> {
        if let Some(minus) = self.accept("-") {
            return Ok(Expression::Arithmetic(minus, "arith.negf", vec![self.operand()?]));
        }
        let mut operand = self.primary()?;
        while let Some(bracket) = self.accept("[") {
            operand =
                Expression::Element(bracket, operand.into(), self.expression_until("]")?.into());
        }
        Ok(operand)
    }

    fn primary(&mut self) -> Result<Expression<'a>> {
        let token = self.tokens[self.next];
        self.next += 1;
        if token.text == "(" {
            self.expression_until(")")
        } else if !is_name(token.text) {
            token.text.parse().map(Expression::Number).map_err(|_| token.error("is unexpected"))
        } else if self.accept("(").is_some() {
            Ok(Expression::Call(token, self.expression_until(")")?.into()))
        } else {
            if self.reads.iter().all(|read| read.text != token.text) {
                self.reads.push(token);
            }
            Ok(Expression::Variable(token))
        }
    }
}
