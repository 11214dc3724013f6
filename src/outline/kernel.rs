//! Turns one construct's body into a function.

use super::{
    debug_info,
    live_ins::{Operand, analyze, inputs_of},
};
use crate::{
    Acc, Builder, Error, Op, Result, Value,
    dialect::{DataEntry, Kind, OutlinedBody},
    ffi::{Block, ValueExt, ValueKey},
    ir::{exits_of, symbols::Symbols, types_of},
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashMap;
use std::iter;

/// Starts each kernel's name, which keeps a front end from reading that as a name that it mangled.
pub const KERNEL_PREFIX: &str = "acc_kernel_";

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
    pub call: Op<'a>,
    arguments: Vec<Value<'a>>,
    rebuilt: Vec<Rebuilt<'a>>,
}

impl<'a> Outlined<'a> {
    pub fn describe(&self, acc: Acc<'a>) -> Kernel<'a> {
        let parameters = self.function.region(0).entry().map(Block::arguments).unwrap_or_default();
        let describe = |(&value, parameter): (&Value<'a>, Value<'a>)| KernelArgument {
            r#type: value.r#type(),
            name: acc.variable_name(value).or_else(|| name_in_clause(acc, parameter)),
        };
        Kernel {
            name: self.function.text("sym_name").unwrap_or_default().into_owned(),
            arguments: self.arguments.iter().zip(parameters).map(describe).collect(),
            rebuilt: self.rebuilt.clone(),
        }
    }
}

/// The name that a clause inside a kernel gives to one of its arguments.
fn name_in_clause<'a>(acc: Acc<'a>, parameter: Value<'a>) -> Option<String> {
    let mut pending = vec![parameter];
    while let Some(value) = pending.pop() {
        for user in value.uses().into_iter().map(|r#use| r#use.user) {
            if acc.view(user).is_some_and(|view| view.is_whole && view.base == value) {
                match DataEntry::of(user).and_then(DataEntry::name) {
                    Some(name) => return Some(name.into_owned()),
                    None => pending.extend(user.results()),
                }
            }
        }
    }
    None
}

/// Fails if no kernel could be called from `construct`. MLIR takes an unregistered operation for a
/// symbol table, through which no call can be resolved.
pub fn check_callable<'a>(acc: Acc<'a>, construct: Op<'a>) -> Result<()> {
    let context = acc.context();
    if context.allow_unregistered_dialects()
        && let Some(unknown) = construct
            .ancestors()
            .find(|op| op.regions().len() == 1 && !context.is_registered_operation(op.name()))
    {
        let message = format!(
            "a kernel cannot be called from inside `{}`, which no loaded dialect defines",
            unknown.name()
        );
        return Err(Error::unsupported(message).at(construct.location()));
    }
    Ok(())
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

    /// Outlines the body of `construct`. The `leading` values become the kernel's first arguments.
    pub fn outline(&mut self, construct: Op<'a>, leading: &[Value<'a>]) -> Result<Outlined<'a>> {
        self.outline_as(construct, KERNEL_PREFIX, leading)
    }

    /// Like [`Self::outline`], with a name that starts with `prefix`.
    pub fn outline_as(
        &mut self,
        construct: Op<'a>,
        prefix: &str,
        leading: &[Value<'a>],
    ) -> Result<Outlined<'a>> {
        check_callable(self.acc, construct)?;
        let (live_ins, mut uses) = analyze(self.acc, construct, leading)?;
        let (name, function) = self.declare(construct, prefix, &live_ins.arguments)?;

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
        debug_info::give_own_scope(self.acc, function, construct);

        let (caller, _) = self.acc.before(construct).open_block(
            construct,
            &[],
            Kind::of(construct).map_or(Kind::Yield, Kind::terminator).name(),
        )?;
        let call =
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
        Ok(Outlined { function, call, arguments: live_ins.arguments, rebuilt })
    }

    /// Adds an empty function ahead of the one that holds `construct`.
    fn declare(
        &mut self,
        construct: Op<'a>,
        prefix: &str,
        arguments: &[Value<'a>],
    ) -> Result<(String, Op<'a>)> {
        let table = construct.symbol_table();
        let mut enclosing = iter::once(construct).chain(construct.ancestors());
        let host = enclosing.find(|op| op.parent() == table).expect("the construct is in a module");
        let host_name = host.text("sym_name").unwrap_or_default();
        let count = self.counts.entry(host).or_default();
        let name = loop {
            let name = format!("{prefix}{host_name}_{count}");
            *count += 1;
            if self.symbols.lookup(construct, &name).is_none() {
                break name;
            }
        };
        let builder =
            Builder::new(self.acc, host.before(), self.acc.plain_location(construct.location()));
        let header = builder.function_header(&name, &types_of(arguments), &[]);
        let function = header.text("sym_visibility", "private").build()?;
        OutlinedBody::new(self.acc.context(), function);
        Ok((name, function))
    }
}

/// Makes each of `uses` refer to the value's counterpart inside the kernel. A value with no
/// counterpart is one that kernels do without, so its operand is removed.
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
