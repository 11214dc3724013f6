//! Turns one construct's body into a function.

use super::live_ins::{Operand, analyze, inputs_of};
use crate::{
    Acc, Builder, Op, Result, Value, dialect,
    ffi::{ValueExt, ValueKey},
    ir::{exits_of, symbols::Symbols, types_of},
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashMap;
use std::iter;

/// The unit attribute that marks a kernel function.
pub const OUTLINED: &str = "acc.outlined";

/// A function that [`Acc::outline`] created.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// Its symbol name.
    pub name: String,
    /// Its arguments, in order.
    pub arguments: Vec<KernelArgument<'a>>,
    /// The operations that it starts with, in place of taking their results.
    pub rebuilt: Vec<Rebuilt<'a>>,
}

/// An argument of a [`Kernel`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelArgument<'a> {
    /// Its type.
    pub r#type: Type<'a>,
    /// The name of the variable that is passed, if the IR records one.
    pub name: Option<String>,
}

/// An operation that was rebuilt inside a [`Kernel`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rebuilt<'a> {
    /// The operation's name.
    pub name: &'a str,
    /// Whether it was moved, because nothing outside used it, or else cloned.
    pub was_moved: bool,
}

pub struct Outlined<'a> {
    pub function: Op<'a>,
    arguments: Vec<Value<'a>>,
    rebuilt: Vec<Rebuilt<'a>>,
}

impl<'a> Outlined<'a> {
    pub fn describe(&self, acc: Acc<'a>) -> Kernel<'a> {
        let describe = |&value: &Value<'a>| KernelArgument {
            r#type: value.r#type(),
            name: acc.variable_name(value),
        };
        Kernel {
            name: self.function.text("sym_name").unwrap_or_default().into_owned(),
            arguments: self.arguments.iter().map(describe).collect(),
            rebuilt: self.rebuilt.clone(),
        }
    }
}

pub struct Outliner<'a> {
    acc: Acc<'a>,
    symbols: Symbols<'a>,
    /// How many names each function's kernels have used up.
    counts: FxHashMap<Op<'a>, usize>,
}

impl<'a> Outliner<'a> {
    pub fn new(acc: Acc<'a>) -> Self {
        Self { acc, symbols: Symbols::default(), counts: FxHashMap::default() }
    }

    /// `leading` become the kernel's first arguments.
    pub fn outline(&mut self, construct: Op<'a>, leading: &[Value<'a>]) -> Result<Outlined<'a>> {
        let (live_ins, mut uses) = analyze(self.acc, construct, leading)?;
        let (name, function) = self.declare(construct, &live_ins.arguments)?;

        let body = function.region(0);
        body.take_body(construct.region(0));
        for exit in exits_of(body) {
            self.acc.before(exit).op("func.return").build()?;
            exit.erase();
        }
        let entry = match body.entry() {
            Some(entry) => entry,
            None => self
                .acc
                .before(construct)
                .open_block(function, &[], "func.return")?
                .0
                .position()
                .block(),
        };

        let mut inside = FxHashMap::default();
        let top = entry.start();
        for &original in &live_ins.rebuilt {
            let copy = Op::insert(original.copy(), top);
            inside.extend(original.results().map(ValueExt::key).zip(copy.results()));
            uses.extend(inputs_of(copy));
        }
        for &value in &live_ins.arguments {
            inside.insert(value.key(), entry.add_argument(value.r#type(), value.location()));
        }
        redirect(&uses, &inside);

        let (caller, _) = self.acc.before(construct).open_block(
            construct,
            &[],
            dialect::terminator_of(construct.name()),
        )?;
        caller.op("func.call").symbol("callee", &name).operands(&live_ins.arguments).build()?;

        // Erasing an unused original makes its clone a move, at no cost in counting uses.
        let mut rebuilt = Vec::with_capacity(live_ins.rebuilt.len());
        for &original in live_ins.rebuilt.iter().rev() {
            let was_moved = !original.results().any(ValueExt::is_used);
            rebuilt.push(Rebuilt { name: original.name(), was_moved });
            if was_moved {
                original.erase();
            }
        }
        rebuilt.reverse();
        self.symbols.add(name, function);
        Ok(Outlined { function, arguments: live_ins.arguments, rebuilt })
    }

    /// Adds an empty function ahead of the one that holds `construct`.
    fn declare(&mut self, construct: Op<'a>, arguments: &[Value<'a>]) -> Result<(String, Op<'a>)> {
        let table = construct.symbol_table();
        let mut enclosing = iter::once(construct).chain(construct.ancestors());
        let host = enclosing.find(|op| op.parent() == table).expect("the construct is in a module");
        let host_name = host.text("sym_name").unwrap_or_default();
        let count = self.counts.entry(host).or_default();
        let name = loop {
            // The prefix keeps Flang from reading the name as one that it mangled.
            let name = format!("acc_kernel_{host_name}_{count}");
            *count += 1;
            if self.symbols.lookup(construct, &name).is_none() {
                break name;
            }
        };
        let builder = Builder::new(self.acc, host.before(), construct.location());
        let header = builder.function_header(&name, &types_of(arguments), &[]);
        let function = header.text("sym_visibility", "private").flag(OUTLINED, true).build()?;
        Ok((name, function))
    }
}

/// A value that is neither passed nor rebuilt is one that the analysis dropped.
fn redirect<'a>(uses: &[Operand<'a>], inside: &FxHashMap<ValueKey, Value<'a>>) {
    let mut dropped = Vec::new();
    for &(r#use, value) in uses {
        match inside.get(&value.key()) {
            Some(&replacement) => r#use.set(replacement),
            None => dropped.push(r#use),
        }
    }
    // Later operands go first, so that the numbers of earlier ones hold.
    dropped.into_iter().rev().for_each(|r#use| r#use.user.remove_grouped_operand(r#use.index));
}
