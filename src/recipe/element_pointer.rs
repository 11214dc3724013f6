//! `llvm.getelementptr`, which can pass through a field without giving a value for it.

use crate::{
    Acc, Error, Op, Result, Value,
    ffi::{Use, attribute},
};
use melior::ir::{
    Type,
    attribute::{DenseI32ArrayAttribute, TypeAttribute},
};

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

    /// For a `field` of the same base, whether its constant indices start this one's.
    pub fn goes_through(self, field: Self) -> bool {
        let (own, prefix) = (self.indices(), field.indices());
        field.0.operand_count() == 1
            && self.0.attribute(POINTEE) == field.0.attribute(POINTEE)
            && own.len() > prefix.len()
            && own.starts_with(&prefix)
    }

    /// Takes the rest of the way from `copy`, which stands for `field` and holds a `pointee`.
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
}
