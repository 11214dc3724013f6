//! What the names and literals in a function's operands stand for.

use super::function::FunctionDecoder;
use crate::{
    Result, address,
    failure::{invalid, lacking},
    float::Format,
    program::{Address, Pc, Predicate},
    registers::{LANES, Register, Source},
    syntax::Operand,
    types::Type,
};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Symbol {
    Register(Register, Type),
    Label(Pc),
    /// The offset of a variable in the frame.
    Local(usize),
    /// A parameter of a function or of a call, which is in the frame too.
    Parameter {
        start: usize,
        bytes: usize,
        is_input: bool,
    },
    /// The offset of a parameter among a kernel's arguments.
    KernelParameter(usize),
    Shared(usize),
    /// The address of a variable in global or constant memory.
    Global(u64),
    Function(usize),
    /// What is declared and has no definition, which is an error only if it is used.
    Undefined,
}

#[derive(Default)]
pub struct Scope<'a> {
    symbols: FxHashMap<&'a str, Symbol>,
    /// The type of each declared register, and the size of its family. A register becomes a symbol
    /// when it is first used, so unused ones take no room.
    pub registers: FxHashMap<&'a str, (Type, Option<u32>)>,
    pub targets: FxHashMap<&'a str, Vec<&'a str>>,
    pub frame_top: usize,
}

impl<'a> Scope<'a> {
    pub fn define(&mut self, name: &'a str, symbol: Symbol) -> Result {
        match self.symbols.insert(name, symbol) {
            None => Ok(()),
            Some(_) => Err(invalid(format!("`{name}` is defined twice"))),
        }
    }

    fn type_of_register(&self, name: &str) -> Option<Type> {
        if let Some(&(r#type, None)) = self.registers.get(name) {
            return Some(r#type);
        }
        let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let &(r#type, size) = self.registers.get(family)?;
        (name[family.len()..].parse::<u32>().ok()? < size?).then_some(r#type)
    }
}

/// The bits of a literal that is used as the given type.
pub fn literal(operand: &Operand, r#type: Type) -> Result<u64> {
    Ok(match (operand, r#type.format()) {
        (&Operand::Integer(value), _) if r#type == Type::PREDICATE => (value != 0).into(),
        (&Operand::Integer(value), _) => value,
        (&Operand::Single(value), Some(Format::Double)) => f64::from(value).to_bits(),
        (&Operand::Single(value), _) => value.to_bits().into(),
        (&Operand::Double(value), Some(Format::Single)) => (value as f32).to_bits().into(),
        (&Operand::Double(value), _) => value.to_bits(),
        _ => return Err(lacking("this form of operand")),
    })
}

impl<'a> FunctionDecoder<'_, 'a> {
    pub fn symbol(&mut self, name: &'a str) -> Result<Symbol> {
        for &index in self.open.iter().rev() {
            let scope = &mut self.scopes[index];
            if let Some(&symbol) = scope.symbols.get(name) {
                return Ok(symbol);
            }
            if let Some(r#type) = scope.type_of_register(name) {
                let symbol = Symbol::Register(Register(self.function.registers as u32), r#type);
                self.function.registers += 1;
                scope.symbols.insert(name, symbol);
                return Ok(symbol);
            }
        }
        self.module.symbol(name)
    }

    pub fn label(&mut self, name: &'a str) -> Result<Pc> {
        match self.symbol(name)? {
            Symbol::Label(pc) => Ok(pc),
            _ => Err(invalid(format!("`{name}` is not a label"))),
        }
    }

    pub fn targets(&mut self, name: &str) -> Result<Box<[Pc]>> {
        let labels = self.open.iter().rev().find_map(|&index| self.scopes[index].targets.get(name));
        let labels = labels.ok_or_else(|| invalid(format!("`{name}` is not a list of labels")))?;
        labels.clone().into_iter().map(|label| self.label(label)).collect()
    }

    pub fn register(&mut self, name: &'a str) -> Result<Register> {
        if name == "_" {
            return Ok(Register::SINK);
        }
        match self.symbol(name)? {
            Symbol::Register(register, _) => Ok(register),
            _ => Err(invalid(format!("`{name}` is not a register"))),
        }
    }

    pub fn result(&mut self, operand: &Operand<'a>) -> Result<Register> {
        match operand {
            Operand::Name(name) => self.register(name),
            _ => Err(invalid("the result must be a register")),
        }
    }

    /// The registers of `first|second`, of which the second is optional.
    pub fn results(&mut self, operand: &Operand<'a>) -> Result<(Register, Register)> {
        match operand {
            Operand::Pair(first, second) => Ok((self.register(first)?, self.register(second)?)),
            _ => Ok((self.result(operand)?, Register::SINK)),
        }
    }

    pub fn source(&mut self, operand: &Operand<'a>, r#type: Type) -> Result<Source> {
        match operand {
            Operand::Name("WARP_SZ") => Ok(self.module.constant(LANES as u64)),
            Operand::Name(name) => match self.address(operand)? {
                Address { base: Source::Register(Register::FRAME), .. } => {
                    Err(invalid(format!("only `mov` and `cvta` take the address of `{name}`")))
                }
                Address { base: Source::Constant(_), offset, .. } => {
                    Ok(self.module.constant(offset))
                }
                Address { base, .. } => Ok(base),
            },
            _ => Ok(self.module.constant(literal(operand, r#type)?)),
        }
    }

    pub fn predicate(&mut self, operand: &Operand<'a>) -> Result<Predicate> {
        Ok(match operand {
            Operand::Not(name) => {
                Predicate { source: Source::Register(self.register(name)?), is_negated: true }
            }
            _ => Predicate { source: self.source(operand, Type::PREDICATE)?, is_negated: false },
        })
    }

    /// A register, a variable or a number, with its offset. A constant base is always 0.
    pub fn address(&mut self, operand: &Operand<'a>) -> Result<Address> {
        let (symbol, offset) = match *operand {
            Operand::Name(name) => (self.symbol(name)?, 0),
            Operand::Offset(name, offset) => (self.symbol(name)?, offset),
            _ => (Symbol::Global(0), literal(operand, Type::U64)?),
        };
        let (register, mask, start) = match symbol {
            Symbol::Register(register, r#type) => (Some(register), r#type.mask(), 0),
            Symbol::Local(start) | Symbol::Parameter { start, .. } => {
                (Some(Register::FRAME), u64::MAX, start as u64)
            }
            Symbol::KernelParameter(start) => (None, 0, start as u64),
            Symbol::Global(address) => (None, 0, address),
            Symbol::Shared(index) => {
                self.uses.shared.insert(index);
                (None, 0, address::of_shared_variable(index))
            }
            Symbol::Function(index) => {
                self.uses.functions.insert(index);
                (None, 0, address::of_function(index))
            }
            Symbol::Label(_) | Symbol::Undefined => return Err(invalid("a label has no address")),
        };
        let base = register.map_or_else(|| self.module.constant(0), Source::Register);
        Ok(Address { base, mask, offset: start.wrapping_add(offset) })
    }
}
