//! What kind of variable a value is.

use crate::{Acc, Error, ErrorKind, Op, Result, Value, ffi::op_interface};
use melior::ir::ValueLike;
use std::fmt;

bitflags::bitflags! {
    /// OpenACC's categories of variables, which decide their implicit data attributes.
    /// No flag at all means uncategorized.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct TypeCategory: u32 {
        /// A number or a logical value.
        const SCALAR = 1;
        /// An array, or an element of one.
        const ARRAY = 2;
        /// A record, or a field of one.
        const COMPOSITE = 4;
        /// Any other non-scalar, such as a string, or a number that is allocated at run time.
        const NONSCALAR = 8;
        /// Anything but a scalar.
        const AGGREGATE = Self::ARRAY.bits() | Self::COMPOSITE.bits() | Self::NONSCALAR.bits();
    }
}

impl TypeCategory {
    /// The category of a variable that its model cannot place.
    pub const UNCATEGORIZED: Self = Self::empty();
}

impl fmt::Display for TypeCategory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.iter_names().map(|(name, _)| name.to_lowercase()).collect();
        match *self {
            Self::UNCATEGORIZED => formatter.pad("uncategorized"),
            Self::AGGREGATE => formatter.pad("aggregate"),
            _ => formatter.pad(&names.join(",")),
        }
    }
}

impl<'a> Acc<'a> {
    /// The category of `variable`, from its mappable model or else its pointer-like one.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NoModel`] if it has neither, [`ErrorKind::InvalidIr`] if a malformed operation
    /// defines it, and those of [`Mappable`](crate::Mappable).
    #[inline]
    pub fn category(self, variable: Value<'a>) -> Result<TypeCategory> {
        match self.any_mappable(variable.r#type()) {
            Ok(mappable) => match mappable.own_category(variable) {
                Ok(category)
                    if category != TypeCategory::ARRAY && variable.is_operation_result() =>
                {
                    check_view(variable).map(|()| category)
                }
                answer => answer,
            },
            Err(error) => Err(error.at(variable.location())),
        }
    }
}

/// Refuses a variable that comes from a malformed view. Any category but an array may be wrong if a
/// view could not be followed.
fn check_view(variable: Value<'_>) -> Result<()> {
    let Some(op) = Op::defining(variable).filter(|&op| op_interface::is_malformed_view(op)) else {
        return Ok(());
    };
    let message = format!("the variable comes from a malformed `{}`", op.name());
    Err(Error::new(ErrorKind::InvalidIr, message).at(op.location()))
}
