//! The one way in which the crate builds an operation.

use super::Builder;
use crate::{
    Error, ErrorKind, Op, Result, Value,
    ffi::{Block, OpParts, attribute},
};
use melior::ir::{
    Attribute, AttributeLike, Type,
    attribute::{
        DenseI32ArrayAttribute, FlatSymbolRefAttribute, IntegerAttribute, StringAttribute,
        TypeAttribute,
    },
};
use smallvec::SmallVec;

/// An operation under construction; see [`Builder::op`].
#[must_use]
pub struct OpBuilder<'a, 'n> {
    builder: Builder<'a>,
    parts: OpParts<'a, 'n>,
    group_sizes: SmallVec<[i32; 12]>,
}

impl<'a, 'n> OpBuilder<'a, 'n> {
    pub(super) fn new(builder: Builder<'a>, name: &'n str) -> Self {
        Self {
            builder,
            parts: OpParts { name, ..OpParts::default() },
            group_sizes: SmallVec::new(),
        }
    }

    /// Adds operands.
    pub fn operands(mut self, operands: &[Value<'a>]) -> Self {
        self.parts.operands.extend_from_slice(operands);
        self
    }

    /// Adds operands in groups, some of which may be empty, and sets `operandSegmentSizes`.
    pub fn operand_groups(mut self, groups: &[&[Value<'a>]]) -> Self {
        for group in groups {
            self.group_sizes.push(group.len() as i32);
            self.parts.operands.extend_from_slice(group);
        }
        self
    }

    /// Adds results.
    pub fn results(mut self, types: &[Type<'a>]) -> Self {
        self.parts.results.extend_from_slice(types);
        self
    }

    /// Gives the operation empty regions, which [`Builder::add_block`] fills.
    pub fn regions(mut self, count: usize) -> Self {
        self.parts.region_count = count;
        self
    }

    /// Adds an attribute.
    pub fn attribute(mut self, name: &'n str, value: impl Into<Attribute<'a>>) -> Self {
        self.parts.attributes.push((name, value.into()));
        self
    }

    /// Adds a string attribute.
    pub fn text(self, name: &'n str, value: &str) -> Self {
        let value = StringAttribute::new(self.builder.context(), value);
        self.attribute(name, value)
    }

    /// Adds a reference to a symbol.
    pub fn symbol(self, name: &'n str, symbol: &str) -> Self {
        let value = FlatSymbolRefAttribute::new(self.builder.context(), symbol);
        self.attribute(name, value)
    }

    /// Adds an attribute that holds a type.
    pub fn type_attribute(self, name: &'n str, r#type: Type<'a>) -> Self {
        self.attribute(name, TypeAttribute::new(r#type))
    }

    /// Adds an `i64` attribute.
    pub fn number(self, name: &'n str, value: i64) -> Self {
        let value = IntegerAttribute::new(self.builder.integer_type(64), value);
        self.attribute(name, value)
    }

    /// Adds a unit attribute if `is_set`.
    pub fn flag(self, name: &'n str, is_set: bool) -> Self {
        let unit = Attribute::unit(self.builder.context());
        if is_set { self.attribute(name, unit) } else { self }
    }

    pub(crate) fn context(&self) -> &'a melior::Context {
        self.builder.context()
    }

    /// Adds an attribute that the C API cannot build. `source` is the crate's own text.
    pub(crate) fn own_attribute(self, name: &'n str, source: &'static str) -> Self {
        let value = self.builder.acc().own_attribute(source);
        self.attribute(name, value)
    }

    pub(crate) fn successors(mut self, blocks: &[Block<'a>]) -> Self {
        self.parts.successors.extend_from_slice(blocks);
        self
    }

    /// Inserts the operation. It is not verified, since its regions may be empty yet.
    ///
    /// # Errors
    /// [`NotLoaded`](crate::ErrorKind::NotLoaded) if no loaded dialect defines it, and [those of
    /// every call](Builder#errors).
    pub fn build(mut self) -> Result<Op<'a>> {
        let builder = self.builder;
        self.check_parts().map_err(|error| error.at(builder.location()))?;
        if !self.group_sizes.is_empty() {
            let sizes = DenseI32ArrayAttribute::new(builder.context(), &self.group_sizes);
            self.parts.attributes.push((attribute::GROUP_SIZES, sizes.into()));
        }
        Op::create(builder.position(), builder.location(), &self.parts).ok_or_else(|| {
            let message = format!("no loaded dialect defines the operation {:?}", self.parts.name);
            Error::new(ErrorKind::NotLoaded, message).at(builder.location())
        })
    }

    /// Inserts the operation with one more result, and returns that.
    ///
    /// # Errors
    /// [`NotLoaded`](crate::ErrorKind::NotLoaded) if no loaded dialect defines it, and [those of
    /// every call](Builder#errors).
    pub fn value(self, r#type: Type<'a>) -> Result<Value<'a>> {
        let index = self.parts.results.len();
        let op = self.results(&[r#type]).build()?;
        Ok(op.result(index).expect("the result was just added"))
    }

    fn check_parts(&self) -> Result<()> {
        let acc = self.builder.acc();
        acc.check_position(self.builder.position())?;
        self.parts.operands.iter().try_for_each(|&value| acc.check_value(value))?;
        self.parts.results.iter().try_for_each(|&r#type| acc.check_type(r#type))?;
        self.parts
            .attributes
            .iter()
            .try_for_each(|(_, value)| acc.check_context(value.context(), "attribute"))
    }
}
