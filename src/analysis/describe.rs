//! Describes accesses in the terms of the source, as the facts of a [`Reason`].
//!
//! No decision depends on what is found here, so a guess at a variable's name does no harm.
//!
//! [`Reason`]: crate::dialect::schedule::Reason

use super::{Access, Root};
use crate::{
    Acc, Op,
    dialect::schedule::{Dependence, Effect, Line, Subject},
    ffi::{ValueExt, attribute, diagnostics},
};

pub fn line_of(op: Op<'_>) -> Line {
    diagnostics::source_of(op.location()).and_then(|(_, line, _)| line.try_into().ok())
}

impl<'a> Access<'a> {
    pub fn line(&self) -> Line {
        line_of(self.op)
    }

    /// The variable that is accessed.
    pub fn subject(&self, acc: Acc<'a>) -> Subject {
        let (mut value, mut symbol) = (self.value, None);
        // The data of a pointer goes by the name of the variable that the pointer is loaded from.
        for _ in 0..2 {
            symbol = symbol.or_else(|| acc.variable_name(value?));
            value = value.map(|it| acc.views(it).last().map_or(it, |view| view.base));
            value = value.and_then(Op::defining).and_then(|op| op.operand(0)).or(value);
        }
        if let Root::Global(global) | Root::Named(global) = self.root() {
            symbol = symbol.or_else(|| attribute::text(global).map(Into::into));
        }
        let name = symbol.as_deref().and_then(|symbol| acc.source_name(symbol));
        match (name, value.and_then(ValueExt::argument_number), self.root()) {
            (Some(name), ..) => Subject::Named(name.into()),
            (None, Some(number), _) => Subject::Argument(number as u32 + 1),
            (None, None, Root::Local(origin)) => Subject::Allocated(line_of(origin)),
            (None, None, _) => Subject::Unknown,
        }
    }

    /// What the access does, and through which function if a call makes it.
    pub fn effect(&self, acc: Acc<'a>) -> Effect {
        let (action, line, callee) = (self.action(), self.line(), self.op.text("callee"));
        match (self.root(), callee.as_deref().and_then(|symbol| acc.source_name(symbol))) {
            (Root::Output, _) => Effect::Output(line),
            (Root::External, Some(callee)) => Effect::Opaque(action, callee.into(), line),
            (_, Some(callee)) => Effect::ByCallee(action, self.subject(acc), callee.into(), line),
            (_, None) => Effect::Direct(action, self.subject(acc), line),
        }
    }

    /// The dependence between this write and `other`, which another iteration makes.
    pub fn dependence_with(&self, acc: Acc<'a>, other: &Self) -> Dependence {
        let (written, here) = (self.subject(acc), self.line());
        let (used, action, there) = (other.subject(acc), other.action(), other.line());
        match self.root() {
            Root::Output => Dependence::Output(here),
            Root::External => Dependence::OpaqueWrite(self.maker(acc), here),
            _ if other.root() == Root::External => {
                Dependence::OpaqueUse(written, here, action, other.maker(acc), there)
            }
            root if !root.is_identified() && self.op.attribute("callee").is_some() => {
                Dependence::CalleeWrite(self.maker(acc), here)
            }
            _ if self.op == other.op => Dependence::RepeatedWrite(written, here),
            _ if written == used => Dependence::Carried(written, here, action, there),
            _ => Dependence::Alias(written, here, used, action, there),
        }
    }

    /// The name of the function whose call makes the access, or else that of the operation.
    fn maker(&self, acc: Acc<'a>) -> String {
        let callee = self.op.text("callee");
        callee
            .as_deref()
            .map_or(self.op.name(), |symbol| acc.source_name(symbol).unwrap_or(symbol))
            .into()
    }
}
