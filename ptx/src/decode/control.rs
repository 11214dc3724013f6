//! Branches, calls, barriers, and what the lanes of a warp do together.

use super::{instruction::Decoder, names::Symbol};
use crate::{
    Result,
    failure::{invalid, lacking},
    program::{Barrier, Call, Collective, Exchange, Operation, Shuffle, Special, Tally},
    registers::Register,
    syntax::Operand,
    types::Type,
};
use std::ops::Range;

pub fn jump(decoder: &mut Decoder) -> Result<Operation> {
    decoder.has("uni");
    Ok(match (decoder.name, decoder.operands) {
        ("bra", [Operand::Name(label)]) => Operation::Branch(decoder.names.label(label)?),
        ("brx", [index, Operand::Name(list)]) if decoder.has("idx") => {
            Operation::Switch(decoder.names.source(index, Type::U32)?, decoder.names.targets(list)?)
        }
        ("call", _) => Operation::Call(call(decoder)?.into()),
        ("ret", []) => Operation::Return,
        ("exit", []) => Operation::Exit,
        ("trap", []) => Operation::Trap,
        ("nanosleep", [_]) if decoder.has("u32") => Operation::Nothing,
        _ => return Err(invalid("it has the wrong operands")),
    })
}

fn call(decoder: &mut Decoder) -> Result<Call> {
    let (results, rest) = match decoder.operands {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    let (callee, arguments) = match rest {
        [callee, Operand::List(arguments), ..] => (callee, &arguments[..]),
        [callee, ..] => (callee, &[][..]),
        [] => return Err(invalid("it names no function")),
    };
    let callee = decoder.names.source(callee, Type::U64)?;
    Ok(Call { callee, arguments: slots(decoder, arguments)?, results: slots(decoder, results)? })
}

fn slots<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    operands: &[Operand<'a>],
) -> Result<Vec<Range<usize>>> {
    let slot = |operand: &Operand<'a>| match operand {
        Operand::Name(name)
            if let Symbol::Parameter { start, bytes, .. } = decoder.names.symbol(name)? =>
        {
            Ok(start..start + bytes)
        }
        _ => Err(lacking("arguments outside the `.param` space")),
    };
    operands.iter().map(slot).collect()
}

pub fn barrier(decoder: &mut Decoder) -> Result<Operation> {
    if decoder.has("warp") && decoder.has("sync") {
        let [members] = decoder.exactly()?;
        let members = decoder.names.source(members, Type::U32)?;
        let (exchange, result, flag) = (Exchange::Barrier, Register::SINK, Register::SINK);
        let collective =
            Collective { members, exchange, value: members, is_negated: false, result, flag };
        return Ok(Operation::Collective(collective.into()));
    }
    decoder.has("cta");
    let is_aligned = decoder.has("aligned") || decoder.name == "bar";
    let (number, reduction) = match (decoder.one_of(&["sync", "red"]), decoder.operands) {
        (Some("sync"), [number]) => (number, None),
        (Some("red"), [result, number, predicate]) => {
            decoder.r#type()?;
            let tally: Tally = match decoder.one_of(&["popc", "and", "or"]) {
                Some("popc") => |ayes, _| ayes.into(),
                Some("and") => |ayes, all| (ayes == all).into(),
                Some(_) => |ayes, _| (ayes != 0).into(),
                None => return Err(decoder.unknown()),
            };
            (
                number,
                Some((decoder.names.result(result)?, decoder.names.predicate(predicate)?, tally)),
            )
        }
        _ => return Err(lacking("barriers for a part of a block")),
    };
    let number = decoder.names.source(number, Type::U32)?;
    Ok(Operation::Barrier(Barrier { number, is_aligned, reduction }.into()))
}

pub fn collective(decoder: &mut Decoder) -> Result<Operation> {
    let r#type = decoder.r#type()?;
    if decoder.name == "activemask" {
        let [result] = decoder.exactly()?;
        return Ok(Operation::Special(decoder.names.result(result)?, Special::ActiveMask));
    }
    let (true, [results, value, between @ .., members]) = (decoder.has("sync"), decoder.operands)
    else {
        return Err(invalid("it needs `.sync` and a mask of members"));
    };
    let exchange = exchange(decoder, r#type, between)?;
    let (value, is_negated) = match exchange {
        Exchange::Vote(_) => {
            decoder.names.predicate(value).map(|vote| (vote.source, vote.is_negated))?
        }
        _ => (decoder.names.source(value, r#type)?, false),
    };
    let (result, flag) = decoder.names.results(results)?;
    let members = decoder.names.source(members, Type::U32)?;
    Ok(Operation::Collective(
        Collective { members, exchange, value, is_negated, result, flag }.into(),
    ))
}

fn exchange<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    r#type: Type,
    operands: &[Operand<'a>],
) -> Result<Exchange> {
    let modes = [
        ("up", Shuffle::Up),
        ("down", Shuffle::Down),
        ("bfly", Shuffle::Butterfly),
        ("idx", Shuffle::Index),
    ];
    Ok(match (decoder.name, decoder.one_of(&["all", "any", "uni", "ballot"]), operands) {
        ("shfl", None, [lane, bounds]) => Exchange::Shuffle {
            mode: decoder.choose(&modes).ok_or_else(|| decoder.unknown())?,
            lane: decoder.names.source(lane, Type::U32)?,
            bounds: decoder.names.source(bounds, Type::U32)?,
        },
        ("vote", Some("all"), []) => Exchange::Vote(|ayes, all| (ayes == all).into()),
        ("vote", Some("any"), []) => Exchange::Vote(|ayes, _| (ayes != 0).into()),
        ("vote", Some("uni"), []) => Exchange::Vote(|ayes, all| (ayes == 0 || ayes == all).into()),
        ("vote", Some("ballot"), []) => Exchange::Vote(|ayes, _| ayes.into()),
        ("match", Some("any"), []) => Exchange::MatchAny(r#type),
        ("match", Some("all"), []) => Exchange::MatchAll(r#type),
        _ => return Err(decoder.unknown()),
    })
}
