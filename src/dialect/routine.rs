//! `acc.routine`.

use super::{
    Kind,
    device_type::{GANG, GANG_DIMENSION},
};
use crate::Op;
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct RoutineOp<'a>(Op<'a>);

impl<'a> RoutineOp<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        (Kind::of(op) == Some(Kind::Routine)).then_some(Self(op))
    }

    pub fn function_name(self) -> Option<Cow<'a, str>> {
        self.0.text("func_name")
    }

    pub fn is_gang(self) -> bool {
        GANG.is_on(self.0) || GANG_DIMENSION.is_on(self.0)
    }
}
