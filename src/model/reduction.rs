//! Reduction operators: their identities and how they combine two values.

use crate::{
    Builder, Comparison, Error, Result, Value,
    dialect::Spelled,
    ffi::{attribute::AccEnum, types},
    ir::{integer_width, is_integer, is_unsigned},
};
use melior::ir::{Type, TypeLike, ValueLike};

/// OpenACC's reduction operators.
///
/// | element type | operators |
/// |---|---|
/// | integer, index | all; the logical ones take nonzero as true and give 0 or 1 |
/// | `i1` | the bitwise and the logical ones |
/// | float | `Add`, `Mul`, `Max`, `Min`, `LogicalAnd`, `LogicalOr` |
/// | complex | `Add`, `Mul` |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReductionOperator {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// The greatest; a NaN loses to a number.
    Max,
    /// The least; a NaN loses to a number.
    Min,
    /// `&`, `iand`
    BitAnd,
    /// `|`, `ior`
    BitOr,
    /// `^`, `ieor`
    BitXor,
    /// `.eqv.`
    Equivalent,
    /// `.neqv.`
    NotEquivalent,
    /// `&&`, `.and.`
    LogicalAnd,
    /// `||`, `.or.`
    LogicalOr,
}

use ReductionOperator::*;

impl ReductionOperator {
    /// Every operator.
    pub const ALL: &[Self] = &[
        Add,
        Mul,
        Max,
        Min,
        BitAnd,
        BitOr,
        BitXor,
        Equivalent,
        NotEquivalent,
        LogicalAnd,
        LogicalOr,
    ];

    /// How the `acc` dialect spells the operator.
    pub fn keyword(self) -> &'static str {
        self.spelling()
    }

    fn is_logical(self) -> bool {
        matches!(self, Equivalent | NotEquivalent | LogicalAnd | LogicalOr)
    }
}

impl Spelled for ReductionOperator {
    const ENUM: AccEnum = AccEnum::ReductionOperator;
    const KEYWORDS: &[(Self, &str)] = &[
        (Add, "add"),
        (Mul, "mul"),
        (Max, "max"),
        (Min, "min"),
        (BitAnd, "iand"),
        (BitOr, "ior"),
        (BitXor, "xor"),
        (Equivalent, "eqv"),
        (NotEquivalent, "neqv"),
        (LogicalAnd, "land"),
        (LogicalOr, "lor"),
    ];
}

/// An operator, and how it compares integers. A [`ReductionOperator`] converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Reduction {
    /// The operator.
    pub operator: ReductionOperator,
    /// Whether `Max` and `Min` take signless integers as unsigned.
    pub is_unsigned: bool,
}

impl From<ReductionOperator> for Reduction {
    fn from(operator: ReductionOperator) -> Self {
        Self { operator, is_unsigned: false }
    }
}

enum Number<'a> {
    Integer,
    Float,
    /// A complex number, with the type of its parts.
    Complex(Type<'a>),
}

impl Reduction {
    /// A reduction that takes signless integers as unsigned.
    pub fn unsigned(operator: ReductionOperator) -> Self {
        Self { operator, is_unsigned: true }
    }

    /// The value of type `element` that leaves any other unchanged.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the operator makes no sense for the type.
    pub fn identity<'a>(self, builder: &Builder<'a>, element: Type<'a>) -> Result<Value<'a>> {
        builder.acc().check_type(element)?;
        let is_one = matches!(self.operator, Mul | LogicalAnd | Equivalent);
        match (self.classify(element)?, self.operator) {
            (Number::Integer, _) => {
                builder.reinterpret(self.integer_identity(builder, element, is_one)?, element)
            }
            (Number::Float, Max) => builder.float(element, f64::NEG_INFINITY),
            (Number::Float, Min) => builder.float(element, f64::INFINITY),
            (Number::Float, _) => builder.float(element, is_one.into()),
            (Number::Complex(part), _) => {
                let parts: [Value; 2] =
                    [builder.float(part, is_one.into())?, builder.float(part, 0.0)?];
                builder.op("complex.create").operands(&parts).value(element)
            }
        }
    }

    fn integer_identity<'a>(
        self,
        builder: &Builder<'a>,
        element: Type<'a>,
        is_one: bool,
    ) -> Result<Value<'a>> {
        let constant = |value: i64| builder.integer(builder.signless(element), value);
        // Shifting finds the extremes at any width, and for `index` on any target.
        let signed_max = || builder.binary("arith.shrui", constant(-1)?, constant(1)?);
        match (self.operator, self.is_unsigned || is_unsigned(element)) {
            (BitAnd, _) | (Min, true) => constant(-1),
            (Min, false) => signed_max(),
            (Max, false) => builder.binary("arith.xori", signed_max()?, constant(-1)?),
            _ => constant(is_one.into()),
        }
    }

    /// Applies the operator.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the operator makes no sense for the type.
    pub fn combine<'a>(
        self,
        builder: &Builder<'a>,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Result<Value<'a>> {
        let element = left.r#type();
        builder.acc().check_type(element)?;
        if right.r#type() != element {
            return Err(Error::invalid(format!(
                "cannot combine a `{element}` with a `{}`",
                right.r#type()
            )));
        }
        let number = self.classify(element)?;
        let signless = builder.signless(element);
        let (left, right) =
            (builder.reinterpret(left, signless)?, builder.reinterpret(right, signless)?);
        let name = self.op_name(&number, self.is_unsigned || is_unsigned(element));
        if !self.operator.is_logical() {
            return builder.reinterpret(builder.binary(name, left, right)?, element);
        }
        let (left, right) = (is_nonzero(builder, left)?, is_nonzero(builder, right)?);
        let truth = match self.operator {
            Equivalent => builder.compare(left, Comparison::Equal, right)?,
            _ => builder.binary(name, left, right)?,
        };
        let constant = |value: u8| match number {
            Number::Float => builder.float(signless, value.into()),
            _ => builder.integer(signless, value.into()),
        };
        let value = if truth.r#type() == signless {
            truth
        } else {
            builder.select(truth, constant(1)?, constant(0)?)?
        };
        builder.reinterpret(value, element)
    }

    fn op_name(self, number: &Number<'_>, is_unsigned: bool) -> &'static str {
        match (self.operator, number) {
            (Add, Number::Integer) => "arith.addi",
            (Add, Number::Float) => "arith.addf",
            (Add, Number::Complex(_)) => "complex.add",
            (Mul, Number::Integer) => "arith.muli",
            (Mul, Number::Float) => "arith.mulf",
            (Mul, Number::Complex(_)) => "complex.mul",
            (Max, Number::Float) => "arith.maxnumf",
            (Min, Number::Float) => "arith.minnumf",
            (Max, _) if is_unsigned => "arith.maxui",
            (Min, _) if is_unsigned => "arith.minui",
            (Max, _) => "arith.maxsi",
            (Min, _) => "arith.minsi",
            (BitAnd | LogicalAnd, _) => "arith.andi",
            (BitOr | LogicalOr, _) => "arith.ori",
            (BitXor | NotEquivalent | Equivalent, _) => "arith.xori",
        }
    }

    fn classify(self, element: Type<'_>) -> Result<Number<'_>> {
        // Narrower floats may have no infinity, and LLVM has no arithmetic for them.
        let is_float = |r#type: &Type| r#type.is_float() && r#type.float_width() >= 16;
        let part = types::element_of(element).filter(|part| element.is_complex() && is_float(part));
        match (self.operator, integer_width(element), part) {
            (Add | Mul | Max | Min, Some(1), _) | (_, Some(0), _) => None,
            _ if is_integer(element) => Some(Number::Integer),
            (Add | Mul | Max | Min | LogicalAnd | LogicalOr, _, _) if is_float(&element) => {
                Some(Number::Float)
            }
            (Add | Mul, _, Some(part)) => Some(Number::Complex(part)),
            _ => None,
        }
        .ok_or_else(|| {
            Error::unsupported(format!(
                "the reduction `{}` makes no sense for `{element}`",
                self.operator.keyword()
            ))
        })
    }
}

fn is_nonzero<'a>(builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    let zero = match value.r#type() {
        r#type if r#type.is_float() => builder.float(r#type, 0.0)?,
        r#type if integer_width(r#type) == Some(1) => return Ok(value),
        r#type => builder.integer(r#type, 0)?,
    };
    builder.compare(value, Comparison::NotEqual, zero)
}
