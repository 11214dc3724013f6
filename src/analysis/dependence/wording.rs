//! Says why iterations depend on each other.

use crate::{
    Acc, Op,
    analysis::{Action, Root, Touch},
    ffi::{ValueExt, attribute, diagnostics},
};

pub fn conflict<'a>(acc: Acc<'a>, change: &Touch<'a>, other: &Touch<'a>) -> String {
    let (here, there) = (at(change.op), at(other.op));
    let (changed, touched) = (name(acc, change), name(acc, other));
    let verb = if other.action() == Action::Read { "read" } else { "written" };
    match change.root() {
        Root::Output => format!("the input, output or stop{here} must keep its order"),
        Root::External => format!("`{}`{here} may write any memory", doer(acc, change)),
        _ if other.root() == Root::External => {
            format!(
                "{changed} is written{here}, and may be {verb} by `{}`{there}",
                doer(acc, other)
            )
        }
        _ if !change.root().is_identified() && change.op.attribute("callee").is_some() => {
            format!("`{}`{here} may write what other iterations use", doer(acc, change))
        }
        _ if change.op == other.op => {
            format!("{changed} may be written{here} by several iterations")
        }
        _ if changed == touched => {
            format!("{changed} is written{here} and may be {verb}{there} by another iteration")
        }
        _ => format!("{changed}, written{here}, may overlap {touched}, {verb}{there}"),
    }
}

/// The function that a call is of, or else the operation.
fn doer<'a>(acc: Acc<'a>, touch: &Touch<'a>) -> String {
    let callee = touch.op.text("callee");
    callee
        .as_deref()
        .map_or(touch.op.name(), |symbol| acc.source_name(symbol).unwrap_or(symbol))
        .into()
}

pub fn at(op: Op<'_>) -> String {
    diagnostics::source_of(op.location())
        .map_or_else(String::new, |(_, line, _)| format!(" at line {line}"))
}

pub fn name<'a>(acc: Acc<'a>, touch: &Touch<'a>) -> String {
    let mut value = touch.value;
    let mut symbol = None;
    // The data of a pointer goes by the name of what it is loaded from.
    for _ in 0..2 {
        symbol = symbol.or_else(|| acc.variable_name(value?));
        value = value.map(|it| acc.views(it).last().map_or(it, |view| view.base));
        value = value.and_then(Op::defining).and_then(|op| op.operand(0)).or(value);
    }
    if let Root::Global(global) | Root::Named(global) = touch.root() {
        symbol = symbol.or_else(|| attribute::text(global).map(Into::into));
    }
    let name = symbol.as_deref().and_then(|symbol| acc.source_name(symbol));
    match (name, value.and_then(ValueExt::argument_number)) {
        (Some(name), _) => format!("`{name}`"),
        (None, Some(number)) => format!("argument {}", number + 1),
        (None, None) => match touch.root() {
            Root::Local(origin) => format!("the variable made{}", at(origin)),
            _ => "memory".into(),
        },
    }
}
