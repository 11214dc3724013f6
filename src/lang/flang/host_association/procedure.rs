//! What an internal procedure takes from its host, read back from the code that unpacks it.

use super::super::{dialect::Fir, memory::flags_of, ops::DECLARE};
use crate::{
    Acc, Op, Value, constant_integer,
    lang::fortran::{Dialect, Form},
    language::uses,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How a procedure reaches a variable of its host.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    /// Through this field of the tuple that is its last argument.
    Field(i64),
    /// By this symbol, as for a SAVEd variable or an array of the main program.
    Global(String),
}

/// The code that gives a procedure one variable of its host.
#[derive(Clone, Copy)]
pub struct Unpacking<'a> {
    /// The operation that selects the field, or that takes the global's address.
    pub start: Op<'a>,
    /// What was loaded from the field, or that address.
    pub value: Value<'a>,
    /// The variable's declaration. A dummy procedure has none.
    pub declaration: Option<Op<'a>>,
    /// Each procedure unpacks all that any of its host's procedures needs, so this may be false.
    pub is_used: bool,
}

pub struct Procedure<'a> {
    pub op: Op<'a>,
    pub tuple: Option<Value<'a>>,
    pub captures: BTreeMap<Capture, Unpacking<'a>>,
}

impl<'a> Procedure<'a> {
    /// `globals` are the module's variables that only one procedure and those in it can name.
    pub fn of(acc: Acc<'a>, op: Op<'a>, globals: &FxHashSet<String>) -> Option<Self> {
        op.attribute("fir.host_symbol")?;
        let tuple = op.blocks_in(0).first()?.arguments().pop().filter(|&it| is_tuple_of_host(it));
        let mut captures = BTreeMap::new();
        for start in tuple.into_iter().flat_map(uses).map(|it| it.user) {
            if start.name() == "fir.coordinate_of" {
                let field = constant_integer(start.operand(1)?)?;
                let value = uses(start.result(0)?).first()?.user.result(0)?;
                captures.insert(Capture::Field(field), Unpacking::of(acc, start, value));
            }
        }
        for start in op.operations_in(0).into_iter().filter(|op| op.name() == "fir.address_of") {
            let (symbol, address) = (start.text("symbol")?, start.result(0)?);
            let is_declared = |it: Op| it.text("uniq_name").as_ref() == Some(&symbol);
            if globals.contains(&*symbol) && uses(address).iter().any(|it| is_declared(it.user)) {
                captures.insert(Capture::Global(symbol.into()), Unpacking::of(acc, start, address));
            }
        }
        Some(Self { op, tuple, captures })
    }
}

impl<'a> Unpacking<'a> {
    fn of(acc: Acc<'a>, start: Op<'a>, value: Value<'a>) -> Self {
        let mut found = Self { start, value, declaration: None, is_used: false };
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop() {
            for user in uses(value).into_iter().map(|it| it.user) {
                // The procedure's own variables may be computed from this one, as its bounds are.
                let is_variable = user.name() == DECLARE
                    && user.operand(0) == Some(value)
                    && (value == found.value || flags_of(user, "fortran_attrs")("host_assoc"));
                found.declaration = found.declaration.or(is_variable.then_some(user));
                found.is_used |= !acc.can_repeat(user) || user.results().len() == 0;
                if acc.can_repeat(user) && seen.insert(user) {
                    pending.extend(user.results());
                }
            }
        }
        found
    }

    /// Whether the procedure does more with the variable than load it.
    pub fn may_write(self) -> bool {
        let results = self.declaration.into_iter().flat_map(Op::results);
        results.flat_map(uses).any(|it| it.user.name() != "fir.load")
    }
}

/// Whether `value` is the tuple of a host's variables. No variable of a program has a tuple for its
/// type.
fn is_tuple_of_host(value: Value<'_>) -> bool {
    matches!(Fir::form(value.r#type()), Form::Address(_, held) if held.is_tuple())
}

/// The declarations at the top of a function, by their variables' unique names.
pub fn declarations_in(function: Op<'_>) -> FxHashMap<String, Op<'_>> {
    let ops = function.operations_in(0).into_iter().rev().filter(|op| op.name() == DECLARE);
    ops.filter_map(|op| Some((op.text("uniq_name")?.into(), op))).collect()
}
