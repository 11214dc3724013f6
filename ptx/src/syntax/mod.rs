//! PTX text as a tree. Nothing here knows what a name or an instruction means.

mod declarations;
mod statements;
mod tokens;

use crate::{
    Result,
    failure::invalid,
    types::{Space, Type},
};
use std::ops::Range;

pub fn parse(text: &str) -> Result<Module<'_>> {
    if let Some(index) = text.lines().position(|line| !line.is_ascii()) {
        return Err(invalid(format!("line {}: PTX must be ASCII, in comments too", index + 1)));
    }
    let mut tokens = tokens::Tokens::new(text);
    declarations::module(&mut tokens)
        .map_err(|failure| failure.at(format!("line {}", tokens.line())))
}

#[derive(Default)]
pub struct Module<'a> {
    /// The version of the instruction set, as in `(7, 0)`.
    pub version: (u32, u32),
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
}

#[derive(Clone)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// A register has none.
    pub space: Option<Space>,
    pub is_external: bool,
    pub element: Type,
    pub alignment: usize,
    pub bytes: usize,
    /// The 9 of `%r<9>`, which declares `%r0` to `%r8`.
    pub family: Option<u32>,
    pub initializer: Vec<Initial<'a>>,
}

/// One element of an initializer. The mask selects a byte of an address, as in `0xFF00(name)`.
#[derive(Clone)]
pub struct Initial<'a> {
    pub value: Operand<'a>,
    pub mask: u64,
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub largest_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub body: Option<Vec<Statement<'a>>>,
}

pub enum Statement<'a> {
    Open,
    Close,
    Label(&'a str),
    /// A named list of labels, for `brx.idx`.
    Targets(&'a str, Vec<&'a str>),
    Variable(Variable<'a>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub line: u32,
    pub span: Range<usize>,
    pub guard: Option<Operand<'a>>,
    /// With its modifiers, as in `ld.global.u32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone)]
pub enum Operand<'a> {
    Name(&'a str),
    /// `name+4`
    Offset(&'a str, u64),
    /// `!name`
    Not(&'a str),
    /// `first|second`
    Pair(&'a str, &'a str),
    Integer(u64),
    Single(f32),
    Double(f64),
    /// `[operand]`
    Memory(Box<Operand<'a>>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
}

impl<'a> Instruction<'a> {
    /// The opcode without its modifiers.
    pub fn name(&self) -> &'a str {
        self.opcode.split_once('.').map_or(self.opcode, |(name, _)| name)
    }
}
