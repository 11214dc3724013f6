//! Stores typed values in MLIR's builtin attributes, so that a half-lowered module can be printed
//! and parsed again.
//!
//! A case of an enum is its keyword, such as `"many"`. A case with fields is an array that starts
//! with the keyword, such as `["one", "serial"]`. A user's name is a string attribute of its own in
//! such an array, and is never joined to other text.

use crate::{Error, Op, Result, ffi::attribute};
use melior::{
    Context,
    ir::{
        Attribute, AttributeLike,
        attribute::{ArrayAttribute, IntegerAttribute, StringAttribute},
        r#type::IntegerType,
    },
};
use std::marker::PhantomData;

/// A value that can be written to an attribute and read back.
pub trait Stored: Sized {
    fn encode<'a>(&self, context: &'a Context) -> Attribute<'a>;

    /// Returns none for any attribute that `encode` cannot have made.
    fn decode(attribute: Attribute<'_>) -> Option<Self>;
}

/// The attribute that holds one kind of decision. An operation has one value for it or none, which
/// is why the cases of `T` exclude each other.
pub struct Slot<T>(&'static str, PhantomData<T>);

impl<T: Stored> Slot<T> {
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    /// A malformed value reads as none. The verifier rules that out before a stage runs.
    pub fn get(&self, op: Op<'_>) -> Option<T> {
        T::decode(op.attribute(self.0)?)
    }

    pub fn set<'a>(&self, context: &'a Context, op: Op<'a>, value: T) {
        op.set_attribute(self.0, value.encode(context));
    }

    pub fn clear(&self, op: Op<'_>) {
        op.remove_attribute(self.0);
    }

    /// Like [`Self::get`], but fails for a malformed value.
    pub fn checked(&self, op: Op<'_>) -> Result<Option<T>> {
        let malformed = || Error::invalid(format!("`{}` holds no known decision", self.0));
        op.attribute(self.0).map(|value| T::decode(value).ok_or_else(malformed)).transpose()
    }
}

/// A flag, which is set if its slot has a value.
impl Stored for () {
    fn encode<'a>(&self, context: &'a Context) -> Attribute<'a> {
        Attribute::unit(context)
    }

    fn decode(attribute: Attribute<'_>) -> Option<Self> {
        attribute.is_unit().then_some(())
    }
}

impl Stored for u32 {
    fn encode<'a>(&self, context: &'a Context) -> Attribute<'a> {
        IntegerAttribute::new(IntegerType::new(context, 64).into(), (*self).into()).into()
    }

    fn decode(attribute: Attribute<'_>) -> Option<Self> {
        attribute::integer(attribute)?.try_into().ok()
    }
}

impl Stored for String {
    fn encode<'a>(&self, context: &'a Context) -> Attribute<'a> {
        StringAttribute::new(context, self).into()
    }

    fn decode(attribute: Attribute<'_>) -> Option<Self> {
        attribute::text(attribute).filter(|_| attribute.is_string()).map(Into::into)
    }
}

impl<T: Stored> Stored for Box<T> {
    fn encode<'a>(&self, context: &'a Context) -> Attribute<'a> {
        T::encode(self, context)
    }

    fn decode(attribute: Attribute<'_>) -> Option<Self> {
        T::decode(attribute).map(Box::new)
    }
}

/// A missing value is a unit attribute.
impl<T: Stored> Stored for Option<T> {
    fn encode<'a>(&self, context: &'a Context) -> Attribute<'a> {
        self.as_ref().map_or(Attribute::unit(context), |value| value.encode(context))
    }

    fn decode(attribute: Attribute<'_>) -> Option<Self> {
        if attribute.is_unit() { Some(None) } else { T::decode(attribute).map(Some) }
    }
}

pub fn encode_case<'a>(
    context: &'a Context,
    keyword: &str,
    fields: &[Attribute<'a>],
) -> Attribute<'a> {
    let keyword = StringAttribute::new(context, keyword).into();
    match fields {
        [] => keyword,
        _ => ArrayAttribute::new(context, &[&[keyword], fields].concat()).into(),
    }
}

/// The keyword of a case, and its fields.
pub fn decode_case(attribute: Attribute<'_>) -> Option<(String, Vec<Attribute<'_>>)> {
    let elements = attribute::array(attribute);
    let (&keyword, fields) = elements.split_first().unwrap_or((&attribute, &[]));
    Some((String::decode(keyword)?, fields.to_vec()))
}

/// Declares enums that are [`Stored`]. Each case has a keyword, and any fields have names, which
/// say what they are for: `One(reason: Reason) = "one"`.
macro_rules! stored_enums {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$case_meta:meta])* $case:ident $(($($field:ident: $type:ty),+))? = $keyword:literal,)+
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$case_meta])* $case $(($($type),+))?,)+
        }

        impl stored::Stored for $name {
            fn encode<'a>(&self, context: &'a melior::Context) -> melior::ir::Attribute<'a> {
                match self {
                    $(Self::$case $(($($field),+))? => {
                        let fields = [$($(stored::Stored::encode($field, context)),+)?];
                        stored::encode_case(context, $keyword, &fields)
                    })+
                }
            }

            fn decode(attribute: melior::ir::Attribute<'_>) -> Option<Self> {
                let (keyword, fields) = stored::decode_case(attribute)?;
                Some(match (&keyword[..], &fields[..]) {
                    $(($keyword, &[$($($field),+)?]) => {
                        Self::$case $(($(stored::Stored::decode($field)?),+))?
                    })+
                    _ => return None,
                })
            }
        }
    )+};
}

pub(super) use stored_enums;
