//! Loads, stores, atomics, fences, and conversions of addresses.

use super::{instruction::Decoder, names::Symbol, swaps};
use crate::{
    Result,
    failure::invalid,
    float::{Arithmetic, Format, NEAREST, single, single_bits},
    program::{Access, Action, Operation, Ordering, Stack, Update, Window, WindowQuestion},
    registers::{self, Register, Source},
    syntax::Operand,
    types::{Space, Type},
};
use std::slice;

/// Hints for caches, which change no result.
const CACHE_OPERATORS: [&str; 7] = ["ca", "cg", "cs", "lu", "cv", "wb", "wt"];

pub fn load(decoder: &mut Decoder) -> Result<Operation> {
    let [results, address] = decoder.exactly()?;
    let is_noncoherent = decoder.has("nc") || decoder.name == "ldu";
    let registers = elements(decoder, results)?.iter().map(|result| decoder.names.result(result));
    let registers = registers.collect::<Result<Vec<_>>>()?;
    let (first, count) = (registers[0], registers.len());
    let mut access = access(decoder, address, count, Action::Load(registers))?;
    access.is_noncoherent = is_noncoherent;
    if swaps::names(results).iter().any(|name| decoder.names.guesses.contains(name)) {
        access.ordering.get_or_insert_default();
    }
    let (offset, bytes) = (access.address.offset, access.element.bytes() as u64);
    let is_inside = offset.saturating_add(bytes) <= decoder.names.function.parameter_bytes() as u64;
    Ok(match (access.space, access.address.base) {
        (Space::Parameter, Source::Constant(_))
            if count == 1 && is_inside && offset % bytes == 0 =>
        {
            Operation::Argument(first, access.element, offset as u32)
        }
        _ => Operation::Access(access),
    })
}

pub fn store(decoder: &mut Decoder) -> Result<Operation> {
    let [address, values] = decoder.exactly()?;
    let values = elements(decoder, values)?;
    let mut access = access(decoder, address, values.len(), Action::Store(vec![]))?;
    if matches!(access.space, Space::Constant | Space::Parameter) {
        return Err(invalid(format!("`.{}` memory cannot be written", access.space.name())));
    }
    let sources = values.iter().map(|value| decoder.names.source(value, access.element));
    access.action = Action::Store(sources.collect::<Result<_>>()?);
    Ok(Operation::Access(access))
}

pub fn atomic(decoder: &mut Decoder) -> Result<Operation> {
    let (result, operands) = match decoder.operands {
        [result, operands @ ..] if decoder.name == "atom" => {
            (decoder.names.result(result)?, operands)
        }
        operands => (Register::SINK, operands),
    };
    let name =
        decoder.one_of(&["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"]);
    let (name, address, b, c) = match (name, operands) {
        (Some("cas"), [address, b, c]) => ("cas", address, b, c),
        (Some(name), [address, b]) if name != "cas" => (name, address, b, b),
        _ => return Err(decoder.unknown()),
    };
    let mut access = access(decoder, address, 1, Action::Load(vec![]))?;
    let t = access.element;
    if !matches!(access.space, Space::Generic | Space::Global | Space::Shared) {
        return Err(invalid(format!("an atomic cannot be in `.{}` memory", access.space.name())));
    }
    if t.bits < 32 && !(t.bits == 16 && (name == "cas" || t.format().is_some())) {
        return Err(invalid("no such atomic has so few bits"));
    }
    let sources = [decoder.names.source(b, t)?, decoder.names.source(c, t)?];
    access.action = Action::Atomic(result, sources, update(decoder, name, t, access.space)?);
    access.ordering.get_or_insert_default();
    Ok(Operation::Access(access))
}

fn update(decoder: &mut Decoder, name: &str, t: Type, space: Space) -> Result<Update> {
    Ok(match (name, t.format()) {
        ("add", Some(Format::Single)) if space == Space::Shared => {
            Box::new(|old, b, _| single_bits(single(old) + single(b)))
        }
        // In global memory this one flushes subnormal numbers, with no modifier to say so.
        ("add", Some(format @ Format::Single)) => Box::new(move |old, b, _| {
            format.flush(single_bits(single(format.flush(old)) + single(format.flush(b))))
        }),
        ("add", Some(Format::Double)) => {
            Box::new(|old, b, _| (f64::from_bits(old) + f64::from_bits(b)).to_bits())
        }
        ("add", Some(format)) if decoder.has("noftz") => Box::new(move |old, b, _| {
            let half = |shift: u32| {
                format.compute(Arithmetic::Add, [old >> shift, b >> shift, 0], NEAREST)
            };
            half(16) << 16 | half(0)
        }),
        (_, Some(_)) => return Err(invalid("no such atomic takes floats")),
        ("add", _) => Box::new(|old, b, _| old.wrapping_add(b)),
        ("min", _) => Box::new(move |old, b, _| if t.rank(b) < t.rank(old) { b } else { old }),
        ("max", _) => Box::new(move |old, b, _| if t.rank(b) > t.rank(old) { b } else { old }),
        ("and", _) => Box::new(|old, b, _| old & b),
        ("or", _) => Box::new(|old, b, _| old | b),
        ("xor", _) => Box::new(|old, b, _| old ^ b),
        ("inc", _) => Box::new(move |old, b, _| if old >= b & t.mask() { 0 } else { old + 1 }),
        ("dec", _) => {
            Box::new(move |old, b, _| if old == 0 || old > b & t.mask() { b } else { old - 1 })
        }
        ("exch", _) => Box::new(|_, b, _| b),
        _ => Box::new(move |old, b, c| if old == b & t.mask() { c } else { old }),
    })
}

/// The elements of a vector operand, or the one scalar.
fn elements<'o, 'a>(decoder: &mut Decoder, operand: &'o Operand<'a>) -> Result<&'o [Operand<'a>]> {
    let elements = match operand {
        Operand::Vector(elements) => elements,
        scalar => slice::from_ref(scalar),
    };
    if elements.len() != decoder.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1) {
        return Err(invalid("the vector has another length than the instruction says"));
    }
    Ok(elements)
}

/// Decodes what all accesses have in common.
fn access<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    operand: &Operand<'a>,
    count: usize,
    action: Action,
) -> Result<Box<Access>> {
    let Operand::Memory(operand) = operand else {
        return Err(invalid("the address needs brackets"));
    };
    let (mut space, element) = (decoder.space(), decoder.r#type()?);
    let (address, ordering) = (decoder.names.address(operand)?, ordering(decoder));
    decoder.one_of(&CACHE_OPERATORS);
    let symbol = match **operand {
        Operand::Name(name) | Operand::Offset(name, _) => Some(decoder.names.symbol(name)?),
        _ if space == Space::Local => None,
        _ => return Err(invalid("only a local address may be a number")),
    };
    // A function's parameters are in its frame, and a kernel's are in a space of their own.
    let is_argument = space == Space::Parameter
        && (decoder.names.function.is_callable || matches!(symbol, Some(Symbol::Parameter { .. })));
    match (space, symbol) {
        (Space::Parameter, Some(Symbol::Parameter { is_input: true, .. }))
            if decoder.name != "ld" =>
        {
            return Err(invalid("a function's input parameter cannot be written"));
        }
        _ if is_argument && !matches!(decoder.name, "atom" | "red") => space = Space::Local,
        (Space::Generic, Some(Symbol::Shared(_))) => space = Space::Shared,
        (Space::Generic, Some(Symbol::Local(_))) => space = Space::Local,
        _ => {}
    }
    let is_noncoherent = false;
    Ok(Access { space, address, element, count, action, ordering, is_noncoherent, is_argument }
        .into())
}

/// Reads the semantics and the scope. A weak access has neither.
fn ordering(decoder: &mut Decoder) -> Option<Ordering> {
    decoder.has("weak");
    let semantics = decoder.one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel", "sc"]);
    let scope = decoder.one_of(&["cta", "gpu", "gl", "sys"]);
    semantics.or(scope).map(|_| Ordering {
        acquires: matches!(semantics, Some("acquire" | "acq_rel" | "sc")),
        releases: matches!(semantics, Some("release" | "acq_rel" | "sc")),
        is_for_block: scope == Some("cta"),
    })
}

pub fn fence(decoder: &mut Decoder) -> Result<Operation> {
    let ordering = ordering(decoder).ok_or_else(|| decoder.unknown())?;
    let is_plain = !ordering.acquires && !ordering.releases;
    Ok(Operation::Fence(if is_plain {
        Ordering { acquires: true, releases: true, ..ordering }
    } else {
        ordering
    }))
}

pub fn window(decoder: &mut Decoder) -> Result<Operation> {
    let [result, address] = decoder.exactly()?;
    let (result, address) = (decoder.names.result(result)?, decoder.names.address(address)?);
    let question = match (decoder.name, decoder.take(Type::named), decoder.has("to")) {
        ("isspacep", None, false) => WindowQuestion::IsInside,
        ("cvta", Some(Type::U64), true) => WindowQuestion::FromGeneric,
        ("cvta", Some(Type::U64), false) => WindowQuestion::ToGeneric,
        _ => return Err(decoder.unknown()),
    };
    Ok(match (decoder.space(), question) {
        (Space::Generic, _) => return Err(decoder.unknown()),
        (
            Space::Global | Space::Constant,
            WindowQuestion::ToGeneric | WindowQuestion::FromGeneric,
        ) => Operation::Compute(registers::map(result, [address.base], move |[a]| {
            a.wrapping_add(address.offset)
        })),
        (space, _) => Operation::Window(Window { result, address, space, question }.into()),
    })
}

pub fn stack(decoder: &mut Decoder) -> Result<Operation> {
    if decoder.names.module.version < (7, 3) {
        return Err(invalid("it needs version 7.3 of PTX"));
    }
    if decoder.r#type()? != Type::U64 {
        return Err(decoder.unknown());
    }
    let names = &mut *decoder.names;
    Ok(Operation::Stack(match (decoder.name, decoder.operands) {
        ("stacksave", [result]) => Stack::Save(names.result(result)?),
        ("stackrestore", [top]) => Stack::Restore(names.source(top, Type::U64)?),
        ("alloca", [result, bytes, rest @ ..]) => {
            let alignment = match *rest {
                [] => 8,
                [Operand::Integer(alignment @ ..=0x80_0000)] if alignment.is_power_of_two() => {
                    alignment as u32
                }
                _ => return Err(invalid("the alignment must be a power of two")),
            };
            Stack::Allocate {
                result: names.result(result)?,
                bytes: names.source(bytes, Type::U64)?,
                alignment,
            }
        }
        _ => return Err(invalid("it has the wrong number of operands")),
    }))
}
