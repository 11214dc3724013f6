//! `acc.routine`.

use super::{
    DeviceType, Kind, Level,
    device_type::{BIND_SYMBOL, BIND_TEXT, GANG, GANG_DIMENSION, VECTOR, WORKER},
};
use crate::{Op, ffi::attribute};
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

    /// What `bind` names, as a symbol or as text.
    pub fn bound_name(self) -> Option<Cow<'a, str>> {
        let name = |clause: &super::device_type::DeviceClause| {
            clause.get(self.0, DeviceType::None)?.detail
        };
        attribute::text(name(&BIND_SYMBOL).or_else(|| name(&BIND_TEXT))?)
    }

    /// The highest that its loops may have. It has none if it is `seq`.
    pub fn level(self) -> Option<Level> {
        let says = [self.is_gang(), WORKER.is_on(self.0), VECTOR.is_on(self.0)];
        let levels = [Level::Gang, Level::Worker, Level::Vector].into_iter().zip(says);
        levels.filter(|&(_, says)| says).map(|(level, _)| level).next()
    }

    pub fn is_gang(self) -> bool {
        GANG.is_on(self.0) || GANG_DIMENSION.is_on(self.0)
    }
}
