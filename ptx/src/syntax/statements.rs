//! Parses the body of a function.

use super::{Instruction, Operand, Statement, declarations, tokens::Tokens};
use crate::Result;

/// Parses what follows a function's opening brace, up to and with the closing one.
pub fn body<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Statement<'a>>> {
    let (mut statements, mut depth) = (vec![], 0);
    loop {
        match tokens.peek() {
            "{" => {
                tokens.take();
                depth += 1;
                statements.push(Statement::Open);
            }
            "}" => {
                tokens.take();
                if depth == 0 {
                    return Ok(statements);
                }
                depth -= 1;
                statements.push(Statement::Close);
            }
            ".loc" => tokens.skip_line(),
            ".pragma" => tokens.skip_past(";")?,
            directive if directive.starts_with('.') => {
                statements
                    .extend(declarations::variables(tokens)?.into_iter().map(Statement::Variable));
            }
            _ => statements.push(label_or_instruction(tokens)?),
        }
    }
}

fn label_or_instruction<'a>(tokens: &mut Tokens<'a>) -> Result<Statement<'a>> {
    let (line, start) = (tokens.line(), tokens.position());
    let guard = if tokens.accept("@") { Some(scalar(tokens)?) } else { None };
    let opcode = tokens.name()?;
    if guard.is_none() && tokens.accept(":") {
        return labeled(tokens, opcode);
    }
    let operands = if tokens.peek() == ";" { vec![] } else { tokens.separated(operand)? };
    let span = start..tokens.position();
    tokens.expect(";")?;
    Ok(Statement::Instruction(Instruction { line, span, guard, opcode, operands }))
}

fn labeled<'a>(tokens: &mut Tokens<'a>, label: &'a str) -> Result<Statement<'a>> {
    if tokens.accept(".branchtargets") {
        return Ok(Statement::Targets(label, tokens.list(";", Tokens::name)?));
    }
    // An indirect call is checked against the function that it reaches, and not against these.
    if tokens.accept(".callprototype") || tokens.accept(".calltargets") {
        tokens.skip_past(";")?;
    }
    Ok(Statement::Label(label))
}

fn operand<'a>(tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
    if tokens.accept("[") {
        let address = scalar(tokens)?;
        tokens.expect("]")?;
        Ok(Operand::Memory(address.into()))
    } else if tokens.accept("{") {
        tokens.list("}", scalar).map(Operand::Vector)
    } else if tokens.accept("(") {
        tokens.list(")", scalar).map(Operand::List)
    } else {
        scalar(tokens)
    }
}

pub fn scalar<'a>(tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
    if tokens.accept("!") {
        return tokens.name().map(Operand::Not);
    }
    if !tokens.is_at_name() {
        return number(tokens);
    }
    let name = tokens.take();
    if tokens.accept("|") {
        return Ok(Operand::Pair(name, tokens.name()?));
    }
    Ok(offset(tokens)?.map_or(Operand::Name(name), |offset| Operand::Offset(name, offset)))
}

/// Parses `+4`, `-4` or `+-4`, if one of them is next.
pub fn offset(tokens: &mut Tokens) -> Result<Option<u64>> {
    if !tokens.accept("+") && tokens.peek() != "-" {
        return Ok(None);
    }
    let is_negative = tokens.accept("-");
    let magnitude: u64 = tokens.integer()?;
    Ok(Some(if is_negative { magnitude.wrapping_neg() } else { magnitude }))
}

fn number<'a>(tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
    let is_negative = tokens.accept("-");
    let text = tokens.peek();
    let float = match text.split_at_checked(2) {
        Some(("0f" | "0F", bits)) => {
            u32::from_str_radix(bits, 16).ok().map(f32::from_bits).map(Operand::Single)
        }
        Some(("0d" | "0D", bits)) => {
            u64::from_str_radix(bits, 16).ok().map(f64::from_bits).map(Operand::Double)
        }
        _ if text.contains('.') => text.parse().ok().map(Operand::Double),
        _ => None,
    };
    let magnitude = match float {
        Some(float) => {
            tokens.take();
            float
        }
        None => Operand::Integer(tokens.integer()?),
    };
    Ok(match magnitude {
        Operand::Integer(value) if is_negative => Operand::Integer(value.wrapping_neg()),
        Operand::Single(value) if is_negative => Operand::Single(-value),
        Operand::Double(value) if is_negative => Operand::Double(-value),
        positive => positive,
    })
}
