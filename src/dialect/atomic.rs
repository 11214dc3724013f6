//! The four forms of `acc.atomic`, read as one.

use super::{Group, Kind};
use crate::{Builder, Op, Result, Value};
use melior::ir::{Type, ValueLike, attribute::TypeAttribute};

const ELEMENT_TYPE: &str = "element_type";

/// What an atomic does to its variable.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    None,
    Write(Value<'a>),
    /// The operation whose region turns the old value into the new.
    Update(Op<'a>),
}

#[derive(Clone, Copy)]
pub struct AtomicOp<'a> {
    pub op: Op<'a>,
    pub target: Value<'a>,
    pub element: Option<Type<'a>>,
    pub change: Change<'a>,
    /// Where the value that is read goes.
    pub destination: Option<Value<'a>>,
    /// Whether the value that is read is the one from before the change.
    pub reads_old: bool,
}

impl<'a> AtomicOp<'a> {
    /// Returns none for either half of a capture, since the capture stands for both.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let is_capture = |op: Op| Kind::of(op) == Some(Kind::AtomicCapture);
        if !Kind::of(op)?.is_atomic() || op.parent().is_some_and(is_capture) {
            return None;
        }
        let parts = match is_capture(op) {
            true => op.children().take(2).collect(),
            false => vec![op],
        };
        let operand = |part: Op<'a>, group: Group| Kind::of(part)?.read(part, group).pop();
        let mut atomic = Self {
            op,
            target: operand(*parts.first()?, Group::Variable)?,
            element: None,
            change: Change::None,
            destination: None,
            reads_old: Kind::of(parts[0]) == Some(Kind::AtomicRead),
        };
        for part in parts {
            if let Some(destination) = operand(part, Group::Destination) {
                let element = TypeAttribute::try_from(part.attribute(ELEMENT_TYPE)?).ok()?;
                atomic.destination = Some(destination);
                atomic.element.get_or_insert(element.value());
            } else if let Some(value) = operand(part, Group::Stored) {
                (atomic.change, atomic.element) = (Change::Write(value), Some(value.r#type()));
            } else {
                let old = part.regions().next()?.entry()?.arguments().pop()?;
                (atomic.change, atomic.element) = (Change::Update(part), Some(old.r#type()));
            }
        }
        Some(atomic)
    }

    pub fn build_read(
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        element: Type<'a>,
    ) -> Result<Op<'a>> {
        Kind::AtomicRead
            .start(builder, &[(Group::Variable, &[source]), (Group::Destination, &[destination])])
            .type_attribute(ELEMENT_TYPE, element)
            .build()
    }
}
