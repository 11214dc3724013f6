//! `acc.bounds`, and reading their parts.

use super::{Group, Kind};
use crate::{Acc, Builder, Op, Result, Value, constant_integer};
use melior::ir::{Type, attribute::BoolAttribute};

/// What can be read from bounds. All count from zero, and the upper bound is inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BoundsPart {
    /// The first index.
    Lower,
    /// The last index.
    Upper,
    /// The extent.
    Extent,
    /// The distance between neighbours.
    Stride,
}

impl BoundsPart {
    const ALL: [Self; 4] = [Self::Lower, Self::Upper, Self::Extent, Self::Stride];

    /// The operation that reads it, and the group of `acc.bounds` that gives it.
    fn parts(self) -> (Kind, Group) {
        match self {
            Self::Lower => (Kind::GetLower, Group::Start),
            Self::Upper => (Kind::GetUpper, Group::End),
            Self::Extent => (Kind::GetExtent, Group::Extent),
            Self::Stride => (Kind::GetStride, Group::Step),
        }
    }

    /// Reads the part of any bounds, such as a recipe's block argument, as an `index`.
    pub fn read<'a>(self, builder: &Builder<'a>, bounds: Value<'a>) -> Result<Value<'a>> {
        self.parts().0.start(builder, &[(Group::Bounds, &[bounds])]).value(builder.index_type())
    }

    /// The part that `op` reads, and the bounds that it reads it from.
    pub(crate) fn read_by(op: Op<'_>) -> Option<(Self, Value<'_>)> {
        let kind = Kind::of(op)?;
        let part = Self::ALL.into_iter().find(|part| part.parts().0 == kind)?;
        Some((part, kind.read(op, Group::Bounds).pop()?))
    }
}

/// `acc.bounds`.
#[derive(Clone, Copy)]
pub struct BoundsOp<'a>(Op<'a>);

impl<'a> BoundsOp<'a> {
    /// Returns none unless `bounds` comes straight from that operation.
    pub fn defining(bounds: Value<'a>) -> Option<Self> {
        Op::defining(bounds).filter(|&op| Kind::of(op) == Some(Kind::Bounds)).map(Self)
    }

    /// The operand for a part, unless that was left out.
    pub fn given(self, part: BoundsPart) -> Option<Value<'a>> {
        Kind::Bounds.read(self.0, part.parts().1).pop()
    }

    /// The language's subscript of the dimension's first element, if that is given.
    pub fn start_index(self) -> Option<Value<'a>> {
        Kind::Bounds.read(self.0, Group::StartIndex).pop()
    }

    pub(crate) fn build(
        builder: &Builder<'a>,
        groups: &[(Group, &[Value<'a>])],
        is_stride_in_bytes: bool,
    ) -> Result<Value<'a>> {
        Kind::Bounds
            .start(builder, groups)
            .attribute("strideInBytes", BoolAttribute::new(builder.context(), is_stride_in_bytes))
            .value(builder.acc().bounds_type())
    }

    /// The value of a part, whether it is given or follows from the others.
    pub(crate) fn complete(self, part: BoundsPart) -> Sum<'a> {
        use BoundsPart::*;
        let sum = |added: [Option<Value<'a>>; 2], subtracted: Option<Value<'a>>, constant: i64| {
            Sum { added, subtracted, constant }
        };
        // The verifier requires an upper bound or an extent.
        match (part, self.given(part)) {
            (_, given @ Some(_)) | (Lower, given) => sum([given, None], None, 0),
            (Upper, None) => sum([self.given(Lower), self.given(Extent)], None, -1),
            (Extent, None) => sum([self.given(Upper), None], self.given(Lower), 1),
            (Stride, None) => sum([None; 2], None, 1),
        }
    }
}

/// A value that can be built, or worked out if its terms are constant.
pub struct Sum<'a> {
    added: [Option<Value<'a>>; 2],
    subtracted: Option<Value<'a>>,
    constant: i64,
}

impl<'a> Sum<'a> {
    pub fn to_constant(&self) -> Option<i128> {
        let value = |term: Option<Value>| term.map_or(Some(0), constant_integer).map(i128::from);
        let [first, second] = self.added;
        Some(value(first)? + value(second)? - value(self.subtracted)? + i128::from(self.constant))
    }

    pub fn build(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        let mut terms = self.added.into_iter().flatten().map(|term| builder.to_index(term));
        let mut sum = terms.next().unwrap_or_else(|| builder.index(0))?;
        if let Some(term) = terms.next() {
            sum = builder.add(sum, term?)?;
        }
        if let Some(term) = self.subtracted {
            sum = builder.subtract(sum, builder.to_index(term)?)?;
        }
        if self.constant == 0 { Ok(sum) } else { builder.add(sum, builder.index(self.constant)?) }
    }
}

impl<'a> Acc<'a> {
    pub(crate) fn bounds_type(self) -> Type<'a> {
        self.own_type("!acc.data_bounds_ty")
    }

    pub(crate) fn declare_token_type(self) -> Type<'a> {
        self.own_type("!acc.declare_token")
    }
}
