//! The recipe operations, whose regions make, fill, combine and destroy a private copy.

use super::{Group, Kind, Spelled, enums::UserOperator};
use crate::{Builder, Error, Op, Result, ffi::Region};
use melior::ir::{Attribute, Type, attribute::TypeAttribute};
use std::borrow::Cow;

const TYPE: &str = "type";
const POINTEE: &str = "acc.pointee";
const OPERATOR: &str = "reductionOperator";

/// The kinds of private copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RecipeKind {
    /// An uninitialized copy.
    Private,
    /// A copy that starts with the original's value.
    Firstprivate,
    /// A copy that starts with an operator's identity and is folded into the original.
    Reduction,
}

impl RecipeKind {
    pub(crate) const ALL: [Self; 3] = [Self::Private, Self::Firstprivate, Self::Reduction];

    /// The recipe's operation, the clause's, and the group in which a directive takes the clause.
    fn parts(self) -> (Kind, Kind, Group) {
        match self {
            Self::Private => (Kind::PrivateRecipe, Kind::Private, Group::Private),
            Self::Firstprivate => {
                (Kind::FirstprivateRecipe, Kind::Firstprivate, Group::Firstprivate)
            }
            Self::Reduction => (Kind::ReductionRecipe, Kind::Reduction, Group::Reduction),
        }
    }

    pub(crate) fn clause_op(self) -> Kind {
        self.parts().1
    }

    pub(crate) fn group(self) -> Group {
        self.parts().2
    }

    /// How a program spells the clause.
    pub(crate) fn clause_name(self) -> &'static str {
        &self.clause_op().name()["acc.".len()..]
    }

    pub(crate) fn of_clause(op: Kind) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.clause_op() == op)
    }

    pub(crate) fn region_index(self, region: RecipeRegion) -> usize {
        match (region, self) {
            (RecipeRegion::Init, _) => 0,
            (RecipeRegion::CopyOrCombine, _) | (RecipeRegion::Destroy, Self::Private) => 1,
            (RecipeRegion::Destroy, _) => 2,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecipeRegion {
    Init,
    /// The copy region of a `firstprivate` recipe, or the combiner of a reduction. A `private`
    /// recipe has neither.
    CopyOrCombine,
    Destroy,
}

/// A recipe in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe<'a> {
    op: Op<'a>,
    kind: RecipeKind,
}

impl<'a> Recipe<'a> {
    /// Returns none if `op` is no recipe.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let own = Kind::of(op)?;
        RecipeKind::ALL.into_iter().find(|kind| kind.parts().0 == own).map(|kind| Self { op, kind })
    }

    /// The recipe's operation.
    pub fn op(self) -> Op<'a> {
        self.op
    }

    /// The kind of copy that it makes.
    pub fn kind(self) -> RecipeKind {
        self.kind
    }

    /// Its symbol name.
    pub fn name(self) -> Cow<'a, str> {
        self.op.text("sym_name").unwrap_or_default()
    }

    /// Builds a recipe whose regions are still empty.
    pub(crate) fn build(
        builder: &Builder<'a>,
        kind: RecipeKind,
        name: &str,
        r#type: Type<'a>,
        operator: Option<impl Spelled>,
    ) -> Result<Self> {
        let mut header = kind.parts().0.start(builder, &[]).text("sym_name", name);
        if let Some(operator) = operator {
            header = header.attribute(OPERATOR, operator.to_attribute(builder.context()));
        } else if kind == RecipeKind::Reduction {
            header = header.attribute(OPERATOR, UserOperator::None.to_attribute(builder.context()));
        }
        let regions = kind.region_index(RecipeRegion::Destroy) + 1;
        Ok(Self { op: header.type_attribute(TYPE, r#type).regions(regions).build()?, kind })
    }

    pub(crate) fn region(self, region: RecipeRegion) -> Region<'a> {
        self.op.region(self.kind.region_index(region))
    }

    pub(crate) fn variable_type(self) -> Option<Type<'a>> {
        Some(TypeAttribute::try_from(self.op.attribute(TYPE)?).ok()?.value())
    }

    /// What the recipe was made to copy, if its type is an opaque pointer and it says.
    pub(crate) fn pointee(self) -> Option<Type<'a>> {
        Some(TypeAttribute::try_from(self.op.attribute(POINTEE)?).ok()?.value())
    }

    pub(crate) fn set_pointee(self, pointee: Option<Type<'a>>) {
        if let Some(pointee) = pointee {
            self.op.set_attribute(POINTEE, TypeAttribute::new(pointee).into());
        }
    }

    pub(crate) fn operator(self) -> Option<Attribute<'a>> {
        self.op.attribute(OPERATOR)
    }

    /// Checks that the recipe is for variables of this type, which MLIR's verifier does not.
    pub(crate) fn check_type(self, r#type: Type<'a>) -> Result<()> {
        match self.variable_type() {
            Some(own) if own != r#type => Err(Error::invalid(format!(
                "the recipe {:?} is for `{own}`, not `{type}`",
                self.name()
            ))),
            _ => Ok(()),
        }
    }

    /// Whether the two differ in their names and locations at most.
    pub(crate) fn is_equivalent_to(self, other: Self) -> bool {
        (self.kind, self.variable_type(), self.operator(), self.pointee())
            == (other.kind, other.variable_type(), other.operator(), other.pointee())
            && self
                .op
                .regions()
                .zip(other.op.regions())
                .all(|(own, other)| own.is_equivalent_to(other))
    }
}
