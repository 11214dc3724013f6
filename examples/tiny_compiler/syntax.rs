//! The syntax tree and its parser.

use melior_acc::melior::{Context, ir::Location};
use melior_acc::{Error, ErrorKind, ReductionOperator, Result};

/// Keeps the recursion of the parser, the generator and MLIR within a thread's stack.
const MAX_DEPTH: usize = 50;
const MAX_LENGTH: u32 = 1 << 24;
const KEYWORDS: [&str; 8] = ["var", "array", "for", "parallel", "in", "result", "max", "min"];
/// From the loosest to the tightest, each with the operation that computes it.
const OPERATORS: [[(&str, &str); 2]; 3] = [
    [("max", "arith.maxnumf"), ("min", "arith.minnumf")],
    [("+", "arith.addf"), ("-", "arith.subf")],
    [("*", "arith.mulf"), ("/", "arith.divf")],
];

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub location: Location<'a>,
}

impl Token<'_> {
    pub fn error(self, complaint: &str) -> Error {
        let subject: String =
            if self.text.is_empty() { "the file's end".into() } else { format!("`{}`", self.text) };
        Error::new(ErrorKind::Other, format!("{subject} {complaint}")).at(self.location)
    }
}

/// A name, with or without a subscript.
pub struct Place<'a>(pub Token<'a>, pub Option<Box<Expression<'a>>>);

pub enum Expression<'a> {
    Number(f64),
    Read(Place<'a>),
    /// Flat, so that a long sum is not a deep tree.
    Chain(Box<Self>, Vec<(&'static str, Self)>),
}

pub enum Statement<'a> {
    Scalar(Token<'a>, Expression<'a>),
    Array(Token<'a>, u32),
    Assign(Place<'a>, Expression<'a>),
    For(Loop<'a>),
}

pub struct Loop<'a> {
    pub is_parallel: bool,
    pub counter: Token<'a>,
    pub range: [Expression<'a>; 2],
    /// A variable without an operator is private.
    pub clauses: Vec<(Token<'a>, Option<ReductionOperator>)>,
    pub body: Vec<Statement<'a>>,
}

pub struct Program<'a>(pub Vec<Statement<'a>>, pub Expression<'a>);

pub fn parse<'a>(context: &'a Context, file: &str, source: &'a str) -> Result<Program<'a>> {
    let mut parser = Parser { tokens: tokenize(context, file, source), next: 0 };
    let program = Program(parser.statements_until("result", 0)?, parser.expression_until(";", 0)?);
    if parser.peek().text.is_empty() { Ok(program) } else { parser.fail("follows the result") }
}

/// The last token is empty, and marks the end.
fn tokenize<'a>(context: &'a Context, file: &str, source: &'a str) -> Vec<Token<'a>> {
    let (mut tokens, mut end) = (vec![], Location::new(context, file, 1, 1));
    for (row, line) in source.lines().enumerate() {
        let (mut rest, mut column) = (line.split('#').next().unwrap_or(""), 1);
        while let Some(first) = rest.chars().next() {
            let is_word = |next: char| next.is_alphanumeric() || next == '_';
            let word = rest.split("..").next().unwrap_or("");
            let length = match first {
                '.' if word.is_empty() => 2,
                '0'..='9' => word.find(|next| !is_word(next) && next != '.').unwrap_or(word.len()),
                _ => word.find(|next| !is_word(next)).unwrap_or(word.len()).max(first.len_utf8()),
            };
            let (text, start) = (&rest[..length], column);
            (rest, column) = (&rest[length..], column + text.chars().count());
            if !first.is_whitespace() {
                tokens.push(Token { text, location: Location::new(context, file, row + 1, start) });
                end = Location::new(context, file, row + 1, column);
            }
        }
    }
    tokens.push(Token { text: "", location: end });
    tokens
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn fail<T>(&self, complaint: &str) -> Result<T> {
        Err(self.peek().error(complaint))
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { self.fail(&format!("is where `{text}` should be")) }
    }

    /// Consumes the next token if `read` makes something of it.
    fn take<T>(&mut self, what: &str, read: impl Fn(Token<'a>) -> Option<T>) -> Result<T> {
        let taken = read(self.peek()).inspect(|_| self.next += 1);
        taken.ok_or_else(|| self.peek().error(&format!("is where {what} should be")))
    }

    fn name(&mut self, what: &str) -> Result<Token<'a>> {
        let is_name =
            |text: &str| text.starts_with(char::is_alphabetic) && !KEYWORDS.contains(&text);
        self.take(what, |token| is_name(token.text).then_some(token))
    }

    fn statements_until(&mut self, end: &str, depth: usize) -> Result<Vec<Statement<'a>>> {
        let mut statements = vec![];
        while !self.accept(end) {
            statements.push(if depth == 0 && self.accept("var") {
                let name = self.name("a name")?;
                self.expect("=")?;
                Statement::Scalar(name, self.expression_until(";", depth)?)
            } else if depth == 0 && self.accept("array") {
                let name = self.name("a name")?;
                self.expect("[")?;
                let length = self.take(&format!("a length of 1 to {MAX_LENGTH}"), |token| {
                    token.text.parse().ok().filter(|length| (1..=MAX_LENGTH).contains(length))
                })?;
                self.expect("]").and_then(|()| self.expect(";"))?;
                Statement::Array(name, length)
            } else if matches!(self.peek().text, "for" | "parallel") {
                Statement::For(self.for_loop(depth + 1)?)
            } else {
                let place = self.place(&format!("an assignment, a loop or `{end}`"), depth)?;
                self.expect("=")?;
                Statement::Assign(place, self.expression_until(";", depth)?)
            });
        }
        Ok(statements)
    }

    fn for_loop(&mut self, depth: usize) -> Result<Loop<'a>> {
        let is_parallel = self.accept("parallel");
        self.expect("for")?;
        let counter = self.name("a name")?;
        self.expect("in")?;
        let range = [self.expression_until("..", depth)?, self.chain(0, depth)?];
        let mut clauses = vec![];
        while is_parallel && matches!(self.peek().text, "private" | "reduce") {
            let is_private = self.name("a clause")?.text == "private";
            self.expect("(")?;
            let operator = if is_private { None } else { Some(self.reduction_operator()?) };
            clauses.push((self.name("a name")?, operator));
            while self.accept(",") {
                clauses.push((self.name("a name")?, operator));
            }
            self.expect(")")?;
        }
        self.expect("{")?;
        Ok(Loop { is_parallel, counter, range, clauses, body: self.statements_until("}", depth)? })
    }

    fn reduction_operator(&mut self) -> Result<ReductionOperator> {
        self.take("`+`, `*`, `max` or `min`", |token| match token.text {
            "+" => Some(ReductionOperator::Add),
            "*" => Some(ReductionOperator::Mul),
            "max" => Some(ReductionOperator::Max),
            "min" => Some(ReductionOperator::Min),
            _ => None,
        })
        .and_then(|operator| self.expect(":").map(|()| operator))
    }

    fn place(&mut self, what: &str, depth: usize) -> Result<Place<'a>> {
        let name = self.name(what)?;
        let subscript = self.accept("[").then(|| self.expression_until("]", depth + 1));
        Ok(Place(name, subscript.transpose()?.map(Box::new)))
    }

    fn expression_until(&mut self, end: &str, depth: usize) -> Result<Expression<'a>> {
        self.chain(0, depth).and_then(|expression| self.expect(end).map(|()| expression))
    }

    fn chain(&mut self, precedence: usize, depth: usize) -> Result<Expression<'a>> {
        let Some(operators) = OPERATORS.get(precedence) else { return self.operand(depth) };
        let (first, mut rest) = (self.chain(precedence + 1, depth)?, vec![]);
        while let Some((_, operation)) = operators.iter().find(|(text, _)| self.accept(text)) {
            rest.push((*operation, self.chain(precedence + 1, depth)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self, depth: usize) -> Result<Expression<'a>> {
        if depth > MAX_DEPTH {
            self.fail("is nested too deeply")
        } else if self.accept("(") {
            self.expression_until(")", depth + 1)
        } else if self.accept("-") {
            let minus_one = Box::new(Expression::Number(-1.0));
            Ok(Expression::Chain(minus_one, vec![("arith.mulf", self.operand(depth + 1)?)]))
        } else if self.peek().text.starts_with(char::is_numeric) {
            self.take("a number", |token| token.text.parse().ok()).map(Expression::Number)
        } else {
            self.place("an expression", depth).map(Expression::Read)
        }
    }
}
