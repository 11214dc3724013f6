//! Dialects and types that are defined at run time.

use super::guard;
use crate::{
    Acc, Error, ErrorKind, Op, Result,
    ffi::{attribute, context, types},
};
use melior::ir::{
    Attribute, AttributeLike, Location, Type,
    attribute::{ArrayAttribute, IntegerAttribute, StringAttribute, TypeAttribute},
    r#type::IntegerType,
};
use std::borrow::Cow;

/// A type that was defined at run time, such as through IRDL, taken apart.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DynamicType<'a> {
    /// The dialect's name.
    pub dialect: Cow<'a, str>,
    /// The name within the dialect.
    pub name: Cow<'a, str>,
    /// The parameters.
    pub parameters: Vec<Parameter<'a>>,
}

impl<'a> DynamicType<'a> {
    /// Returns none for a type that was defined in C++.
    pub fn of(r#type: Type<'a>) -> Option<Self> {
        let (dialect, name, parameters) = types::dynamic_parts(r#type)?;
        Some(Self {
            dialect,
            name,
            parameters: parameters.into_iter().map(Parameter::of).collect(),
        })
    }
}

/// A parameter of a [`DynamicType`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Parameter<'a> {
    /// A type.
    Type(Type<'a>),
    /// An `i64`.
    Integer(i64),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<Self>),
    /// Any other attribute.
    Other(Attribute<'a>),
}

impl<'a> Parameter<'a> {
    fn of(value: Attribute<'a>) -> Self {
        let is_i64 = || {
            IntegerType::try_from(value.r#type())
                .is_ok_and(|integer| integer.is_signless() && integer.width() == 64)
        };
        let known: Option<Self> = match value {
            _ if value.is_type() => {
                TypeAttribute::try_from(value).ok().map(|held| Self::Type(held.value()))
            }
            _ if value.is_integer() && is_i64() => attribute::integer(value).map(Self::Integer),
            _ if value.is_string() => attribute::text(value).map(|text| Self::Text(text.into())),
            _ if value.is_array() => {
                Some(Self::List(attribute::array(value).into_iter().map(Self::of).collect()))
            }
            _ => None,
        };
        known.unwrap_or(Self::Other(value))
    }

    fn build_all(acc: Acc<'a>, parameters: &[Self]) -> Result<Vec<Attribute<'a>>> {
        let context = acc.context();
        let build = |parameter: &Self| match *parameter {
            Self::Type(r#type) => {
                acc.check_type(r#type).map(|()| TypeAttribute::new(r#type).into())
            }
            Self::Integer(value) => {
                Ok(IntegerAttribute::new(IntegerType::new(context, 64).into(), value).into())
            }
            Self::Text(ref text) => Ok(StringAttribute::new(context, text).into()),
            Self::List(ref items) => {
                Ok(ArrayAttribute::new(context, &Self::build_all(acc, items)?).into())
            }
            Self::Other(value) => acc.check_context(value.context(), "attribute").map(|()| value),
        };
        parameters.iter().map(build).collect()
    }
}

impl<'a> Acc<'a> {
    /// Loads the dialects that `source` defines in IRDL.
    ///
    /// # Errors
    ///
    /// - [`ErrorKind::InvalidIr`] if it does not parse or is no valid IRDL.
    /// - [`ErrorKind::AlreadyAttached`] if a dialect of that name is loaded.
    /// - [`ErrorKind::InvalidArgument`] inside a model or pass.
    pub fn load_irdl(self, source: &str) -> Result<()> {
        guard::check_idle(self.context())?;
        self.context().get_or_load_dialect("irdl");
        let module = self.parse(source)?;
        for dialect in Op::from(&module).descendants_where(|op| op.name() == "irdl.dialect") {
            // MLIR exits if the name is taken.
            let name = dialect.text("sym_name").unwrap_or_default();
            if context::is_loaded(self.context(), &name) {
                return Err(Error::new(
                    ErrorKind::AlreadyAttached,
                    format!("the dialect {name:?} is already loaded"),
                ));
            }
        }
        Error::capture(self.context(), "cannot load the dialect", || {
            melior::utility::load_irdl_dialects(&module).then_some(())
        })
    }

    /// Builds `!dialect.name<parameters>`, a type that was defined at run time.
    /// [`DynamicType::of`] takes it apart again.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotLoaded`] if there is no such type, and [`ErrorKind::InvalidIr`] if it does not
    /// take these parameters.
    pub fn dynamic_type(
        self,
        dialect: &str,
        name: &str,
        parameters: &[Parameter<'a>],
    ) -> Result<Type<'a>> {
        let parameters = Parameter::build_all(self, parameters)?;
        let build =
            || types::dynamic(Location::unknown(self.context()), dialect, name, &parameters);
        Error::capture(self.context(), "no such type", build).map_err(|error| {
            let kind =
                if error.diagnostics().is_empty() { ErrorKind::NotLoaded } else { error.kind() };
            error.with_kind(kind).within(format_args!("`!{dialect}.{name}`"))
        })
    }
}
