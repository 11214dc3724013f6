//! Follows `llvm.getelementptr` to a private field. One such operation can pass through a field
//! without giving a value for it.

use crate::{
    Acc, Builder, DataLayout, Error, Op, Result, Value,
    dialect::{DataEntry, Kind, PrivateClause, Redirection},
    ffi::{Use, attribute, types::type_name},
    ir::pointers::DYNAMIC_INDEX,
};
use melior::ir::{
    Type, ValueLike,
    attribute::{DenseI32ArrayAttribute, TypeAttribute},
};
use std::iter;

const INDICES: &str = "rawConstantIndices";
const POINTEE: &str = "elem_type";

#[derive(Clone, Copy)]
pub struct ElementPointer<'a>(Op<'a>);

impl<'a> ElementPointer<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        (op.name() == "llvm.getelementptr" && op.operand_count() > 0).then_some(Self(op))
    }

    pub fn base(self) -> Value<'a> {
        self.0.operand(0).expect("it has a base")
    }

    fn indices(self) -> Vec<i32> {
        self.0.attribute(INDICES).map(attribute::i32_array).unwrap_or_default()
    }

    /// Whether this selects something inside `field`, which has the same base. `[0, 1, %i]` goes
    /// through `[0, 1]`.
    pub fn goes_through(self, field: Self) -> bool {
        let (own, prefix) = (self.indices(), field.indices());
        field.0.operand_count() == 1
            && self.0.attribute(POINTEE) == field.0.attribute(POINTEE)
            && own.len() > prefix.len()
            && own.starts_with(&prefix)
    }

    /// Makes this apply the indices past those of `field` to `copy`, which stands for that field
    /// and holds a `pointee`.
    pub fn restart_at(
        self,
        acc: Acc<'a>,
        field: Self,
        copy: Value<'a>,
        pointee: Option<Type<'a>>,
    ) -> Result<()> {
        let unknown = || {
            Error::invalid("the clause on this field gives no pointee type").at(self.0.location())
        };
        let rest = [&[0], &self.indices()[field.indices().len()..]].concat();
        self.0.set_attribute(POINTEE, TypeAttribute::new(pointee.ok_or_else(unknown)?).into());
        self.0.set_attribute(INDICES, DenseI32ArrayAttribute::new(acc.context(), &rest).into());
        Use { user: self.0, index: 0 }.set(copy);
        Ok(())
    }

    /// Builds, for a use of `address`, the choice between its place in the copy of this field and
    /// `otherwise`. Returns none if there is nothing to choose.
    pub fn redirect(
        self,
        acc: Acc<'a>,
        clause: PrivateClause<'a>,
        r#use: Use<'a>,
        address: Value<'a>,
        otherwise: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let (user, selection) = (r#use.user, chain(address).next());
        let only_computes = acc.view(user).is_some() && DataEntry::of(user).is_none()
            || matches!(user.name(), "llvm.ptrtoint" | "llvm.icmp")
            || Redirection::of(user).is_some();
        if only_computes || selection.is_some_and(|other| other.misses(self)) {
            return Ok(None);
        }
        let unsupported = |why: &str| {
            let field = acc.describe(clause.private());
            let message = format!("a clause gives the region its own copy of {field}, {why}");
            Err(Error::unsupported(message).at(user.location()))
        };
        let encloses = selection.is_none_or(|outer| self.goes_through(outer));
        if encloses && !accesses_scalar(r#use) {
            return match self.pointee().is_some_and(is_struct) && DataEntry::of(user).is_none() {
                true => unsupported(
                    "which this may reach through the record: name the whole record in the clause",
                ),
                false => Ok(None),
            };
        }
        let pointee = clause.entry().pointee();
        let Some(size) = pointee.and_then(|pointee| DataLayout::at(Some(user)).size_of(pointee))
        else {
            return unsupported("whose size is unknown");
        };
        // The parts of a capture must stay alone in it.
        let is_capture = |op: &Op| Kind::of(*op) == Some(Kind::AtomicCapture);
        let builder = acc.before(user.parent().filter(is_capture).unwrap_or(user));
        let field = self.0.result(0).expect("it has a result");
        let offset =
            builder.subtract(offset_of(&builder, address)?, offset_of(&builder, field)?)?;
        let size = builder.integer(offset.r#type(), size as i64)?;
        let is_inside = builder
            .op("llvm.icmp")
            .operands(&[offset, size])
            .number("predicate", UNSIGNED_LESS)
            .value(builder.integer_type(1))?;
        let bytes = builder.integer_type(8);
        let in_copy = select(&builder, &[clause.private(), offset], bytes, &[DYNAMIC_INDEX])?;
        let choice = builder.op("llvm.select").operands(&[is_inside, in_copy, otherwise]);
        let choice = choice.results(&[address.r#type()]).build()?;
        Redirection::new(acc.context(), choice);
        Ok(choice.result(0))
    }

    fn pointee(self) -> Option<Type<'a>> {
        Some(TypeAttribute::try_from(self.0.attribute(POINTEE)?).ok()?.value())
    }

    /// Whether the two select different memory, because they differ in a constant index.
    fn misses(self, other: Self) -> bool {
        let is_first = |own: Self| chain(own.base()).next().is_none();
        let mut indices = iter::zip(self.indices(), other.indices());
        is_first(self)
            && is_first(other)
            && self.pointee() == other.pointee()
            && indices
                .find(|&(own, others)| own != others || own == DYNAMIC_INDEX)
                .is_some_and(|(own, others)| own != DYNAMIC_INDEX && others != DYNAMIC_INDEX)
    }
}

/// The number of the `ult` predicate of `llvm.icmp`.
const UNSIGNED_LESS: i64 = 6;

/// The operations that compute `address`, the last first. Only unreachable code, which may hold a
/// cycle, needs the limit.
fn chain(address: Value<'_>) -> impl Iterator<Item = ElementPointer<'_>> {
    let source = |value| Op::defining(value).and_then(ElementPointer::of);
    iter::successors(source(address), move |step| source(step.base())).take(1000)
}

/// The pointer that `address` is computed from.
pub fn start_of(address: Value<'_>) -> Value<'_> {
    chain(address).last().map_or(address, ElementPointer::base)
}

/// The offset in bytes of `address` from [`start_of`] it, found by taking the same steps from null.
fn offset_of<'a>(builder: &Builder<'a>, address: Value<'a>) -> Result<Value<'a>> {
    let mut pointer = builder.op("llvm.mlir.zero").value(address.r#type())?;
    for step in Vec::from_iter(chain(address)).into_iter().rev() {
        let operands: Vec<Value> = iter::once(pointer).chain(step.0.operands().skip(1)).collect();
        let pointee = step.pointee().expect("the operation verifies");
        pointer = select(builder, &operands, pointee, &step.indices())?;
    }
    builder.op("llvm.ptrtoint").operands(&[pointer]).value(builder.integer_type(64))
}

fn select<'a>(
    builder: &Builder<'a>,
    operands: &[Value<'a>],
    pointee: Type<'a>,
    indices: &[i32],
) -> Result<Value<'a>> {
    builder
        .op("llvm.getelementptr")
        .operands(operands)
        .type_attribute(POINTEE, pointee)
        .attribute(INDICES, DenseI32ArrayAttribute::new(builder.context(), indices))
        .value(operands[0].r#type())
}

fn is_struct(r#type: Type<'_>) -> bool {
    type_name(r#type) == "llvm.struct"
}

fn accesses_scalar(Use { user, index }: Use<'_>) -> bool {
    let is_scalar = |value: Value| {
        let r#type = value.r#type();
        !is_struct(r#type) && type_name(r#type) != "llvm.array"
    };
    match (user.name(), index) {
        ("llvm.load", _) => user.results().all(is_scalar),
        ("llvm.store", 1) => user.operands().all(is_scalar),
        ("llvm.atomicrmw" | "llvm.cmpxchg", 0) => true,
        _ => Kind::of(user).is_some_and(Kind::is_atomic),
    }
}
