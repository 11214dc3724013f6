//! Reads one instruction's modifiers and operands, and finds the family that decodes it.

use super::{bits, compare, control, convert, floats, function::FunctionDecoder, integers, memory};
use crate::{
    Failure, Result,
    failure::{invalid, lacking},
    program::Operation,
    registers::{self, Register, Source},
    syntax::{Instruction, Operand},
    types::{Space, Type},
};
use rustc_apfloat::Round;

/// Each modifier must be taken by the time the instruction is decoded, so none is silently ignored.
pub struct Decoder<'d, 'm, 'a> {
    pub names: &'d mut FunctionDecoder<'m, 'a>,
    pub name: &'a str,
    pub operands: &'d [Operand<'a>],
    modifiers: Vec<&'a str>,
}

pub fn decode<'a>(
    names: &mut FunctionDecoder<'_, 'a>,
    syntax: &Instruction<'a>,
) -> Result<Operation> {
    let modifiers = syntax.opcode.split('.').skip(1).collect();
    let mut decoder = Decoder { names, name: syntax.name(), operands: &syntax.operands, modifiers };
    let operation = dispatch(&mut decoder)?;
    match decoder.modifiers.first() {
        None => Ok(operation),
        Some(modifier) => Err(lacking(format!("`.{modifier}` on `{}`", decoder.name))),
    }
}

fn dispatch(decoder: &mut Decoder) -> Result<Operation> {
    match decoder.name {
        "mov" => convert::r#move(decoder),
        "cvt" => convert::convert(decoder),
        "cvta" | "isspacep" => memory::window(decoder),
        "ld" | "ldu" => memory::load(decoder),
        "st" => memory::store(decoder),
        "atom" | "red" => memory::atomic(decoder),
        "fence" | "membar" => memory::fence(decoder),
        "alloca" | "stacksave" | "stackrestore" => memory::stack(decoder),
        "setp" | "set" => compare::compare(decoder),
        "selp" => compare::select(decoder),
        "testp" => compare::classify(decoder),
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "nanosleep" => control::jump(decoder),
        "bar" | "barrier" => control::barrier(decoder),
        "shfl" | "vote" | "match" | "activemask" => control::collective(decoder),
        "and" | "or" | "xor" | "not" | "cnot" | "shl" | "shr" | "shf" | "popc" | "clz" | "brev"
        | "bfind" | "bfe" | "bfi" | "prmt" | "lop3" => bits::decode(decoder),
        _ => match decoder.take(Type::named) {
            Some(r#type) if r#type.format().is_some() => floats::decode(decoder, r#type),
            Some(r#type) => integers::decode(decoder, r#type),
            None => Err(decoder.unknown()),
        },
    }
}

impl<'d, 'a> Decoder<'d, '_, 'a> {
    pub fn unknown(&self) -> Failure {
        lacking("this instruction")
    }

    /// Takes the first modifier that `read` understands.
    pub fn take<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, meaning) =
            modifiers.find_map(|(index, modifier)| Some((index, read(modifier)?)))?;
        self.modifiers.remove(index);
        Some(meaning)
    }

    pub fn has(&mut self, modifier: &str) -> bool {
        self.one_of(&[modifier]).is_some()
    }

    pub fn one_of<'n>(&mut self, names: &[&'n str]) -> Option<&'n str> {
        self.take(|modifier| names.iter().copied().find(|&name| name == modifier))
    }

    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|modifier| {
            choices.iter().find(|(name, _)| *name == modifier).map(|choice| choice.1)
        })
    }

    pub fn r#type(&mut self) -> Result<Type> {
        self.take(Type::named).ok_or_else(|| self.unknown())
    }

    pub fn space(&mut self) -> Space {
        self.take(Space::named).unwrap_or(Space::Generic)
    }

    /// Takes `.rn` or its like, or with the suffix `i`, `.rni` or its like.
    pub fn rounding(&mut self, suffix: &str) -> Option<Round> {
        self.take(|modifier| match modifier.strip_suffix(suffix)? {
            "rn" => Some(Round::NearestTiesToEven),
            "rz" => Some(Round::TowardZero),
            "rm" => Some(Round::TowardNegative),
            "rp" => Some(Round::TowardPositive),
            _ => None,
        })
    }

    pub fn exactly<const N: usize>(&self) -> Result<&'d [Operand<'a>; N]> {
        self.operands.try_into().map_err(|_| invalid(format!("it takes {N} operands")))
    }

    /// The result and the sources of an instruction that has nothing else.
    pub fn signature<const N: usize>(&mut self, r#type: Type) -> Result<(Register, [Source; N])> {
        if self.operands.len() != N + 1 {
            return Err(invalid(format!("it takes {} operands", N + 1)));
        }
        let mut sources = [Source::Register(Register::SINK); N];
        for (source, operand) in sources.iter_mut().zip(&self.operands[1..]) {
            *source = self.names.source(operand, r#type)?;
        }
        Ok((self.names.result(&self.operands[0])?, sources))
    }

    /// The operation that sets the first operand to a function of the others.
    pub fn compute<const N: usize>(
        &mut self,
        r#type: Type,
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<Operation> {
        let (result, sources) = self.signature(r#type)?;
        Ok(Operation::Compute(registers::map(result, sources, function)))
    }
}
