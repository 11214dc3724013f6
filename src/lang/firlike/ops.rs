//! Typed constructors of the dialect's operations.

use super::{
    FirType,
    types::{Contents, pointee_of},
    wide_records::Fields,
};
use crate::{Builder, Error, Op, OpBuilder, Result, Value};
use melior::ir::{Type, ValueLike};
use std::borrow::Cow;

/// The operand groups of `element` and `embox`.
pub const SHAPE: usize = 1;
pub const SUBSCRIPTS: usize = 2;
pub const STRIDES: usize = 2;

/// Builds the dialect's operations. Each is verified, and one that fails is not inserted.
///
/// Extents, bounds, subscripts and strides are `index` values, with the innermost dimension first.
#[derive(Clone, Copy)]
pub struct Ops<'a> {
    builder: Builder<'a>,
}

impl<'a> Ops<'a> {
    /// Inserts where `builder` does.
    pub fn new(builder: &Builder<'a>) -> Self {
        Self { builder: *builder }
    }

    /// Allocates on the stack. `extents` are those that `data` leaves dynamic.
    pub fn alloca(self, data: Type<'a>, extents: &[Value<'a>]) -> Result<Value<'a>> {
        self.allocate(FirType::Ref(data), extents, None)
    }

    /// Allocates on the heap. `extents` are those that `data` leaves dynamic.
    pub fn allocmem(self, data: Type<'a>, extents: &[Value<'a>]) -> Result<Value<'a>> {
        self.allocate(FirType::Heap(data), extents, None)
    }

    pub(super) fn allocate(
        self,
        address: FirType<'a>,
        extents: &[Value<'a>],
        name: Option<&str>,
    ) -> Result<Value<'a>> {
        let op =
            if matches!(address, FirType::Heap(_)) { "firlike.allocmem" } else { "firlike.alloca" };
        self.value(self.builder.op(op).operands(extents).variable_name(name), self.r#type(address)?)
    }

    /// Frees what [`Self::allocmem`] gave.
    pub fn freemem(self, address: Value<'a>) -> Result<()> {
        self.insert(self.builder.op("firlike.freemem").operands(&[address])).map(drop)
    }

    /// Loads what `address` points to.
    pub fn load(self, address: Value<'a>) -> Result<Value<'a>> {
        self.value(
            self.builder.op("firlike.load").operands(&[address]),
            pointee_of(address.r#type())?,
        )
    }

    /// Stores `value`.
    pub fn store(self, value: Value<'a>, address: Value<'a>) -> Result<()> {
        self.insert(self.builder.op("firlike.store").operands(&[value, address])).map(drop)
    }

    /// Names a variable. `shape` says how large an array is whose type does not.
    pub fn declare(
        self,
        variable: Value<'a>,
        name: &str,
        shape: Option<Value<'a>>,
    ) -> Result<Value<'a>> {
        self.value(self.declaration(variable, name, shape), variable.r#type())
    }

    /// Like [`Self::declare`], for an OPTIONAL variable, which may be absent.
    pub fn declare_optional(
        self,
        variable: Value<'a>,
        name: &str,
        shape: Option<Value<'a>>,
    ) -> Result<Value<'a>> {
        self.value(
            self.declaration(variable, name, shape).flag("optional", true),
            variable.r#type(),
        )
    }

    fn declaration(
        self,
        variable: Value<'a>,
        name: &str,
        shape: Option<Value<'a>>,
    ) -> OpBuilder<'a, 'static> {
        self.builder
            .op("firlike.declare")
            .operands(&[variable])
            .operands(shape.as_slice())
            .text("name", name)
    }

    /// Converts among addresses, `index` and `!llvm.ptr`, between boxes of one rank and element
    /// type, or between logicals and `i1`.
    pub fn convert(self, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        self.value(self.builder.op("firlike.convert").operands(&[value]), to)
    }

    /// The address of an array's element. A box supplies its own lower bounds unless `shape` is a
    /// `shift`. An address takes a `shape` or a `shape_shift`; without one, its lower bounds are 1
    /// and its type must give all extents but the last.
    pub fn element(
        self,
        array: Value<'a>,
        shape: Option<Value<'a>>,
        subscripts: &[Value<'a>],
    ) -> Result<Value<'a>> {
        let address = self.r#type(FirType::Ref(Contents::of(array.r#type())?.element))?;
        self.value(
            self.builder.op("firlike.element").operand_groups(&[
                &[array],
                shape.as_slice(),
                subscripts,
            ]),
            address,
        )
    }

    /// The address of a record's field, which [`Self::field_index`] names.
    pub fn field(self, record: Value<'a>, field: Value<'a>) -> Result<Value<'a>> {
        self.typed_field(record, field, selected_field(record, field)?.1)
    }

    pub(super) fn typed_field(
        self,
        record: Value<'a>,
        field: Value<'a>,
        r#type: Type<'a>,
    ) -> Result<Value<'a>> {
        self.value(
            self.builder.op("firlike.field").operands(&[record, field]),
            self.r#type(FirType::Ref(r#type))?,
        )
    }

    /// Makes a box of type `r#box`. An array takes a `shape` or a `shape_shift`, and is contiguous
    /// unless there are `strides`, which count elements.
    pub fn embox(
        self,
        address: Value<'a>,
        shape: Option<Value<'a>>,
        strides: &[Value<'a>],
        r#box: Type<'a>,
    ) -> Result<Value<'a>> {
        self.value(
            self.builder.op("firlike.embox").operand_groups(&[
                &[address],
                shape.as_slice(),
                strides,
            ]),
            r#box,
        )
    }

    /// The address that a box holds.
    pub fn box_addr(self, r#box: Value<'a>) -> Result<Value<'a>> {
        let address = match FirType::of(r#box.r#type()) {
            Some(FirType::Box(inner)) => {
                pointee_of(inner).map(|_| inner).or_else(|_| self.r#type(FirType::Ref(inner)))?
            }
            _ => return Err(Error::invalid(format!("`{}` is no box", r#box.r#type()))),
        };
        self.value(self.builder.op("firlike.box_addr").operands(&[r#box]), address)
    }

    /// The lower bound, extent and stride of one dimension of a box, counted from zero.
    pub fn box_dims(self, r#box: Value<'a>, dimension: usize) -> Result<[Value<'a>; 3]> {
        let op = self
            .builder
            .op("firlike.box_dims")
            .operands(&[r#box])
            .number("dimension", dimension as i64);
        let op = self.insert(op.results(&[self.builder.index_type(); 3]))?;
        Ok([0, 1, 2].map(|index| op.result(index).expect("it was given three results")))
    }

    /// The shape of an array whose lower bounds are 1.
    pub fn shape(self, extents: &[Value<'a>]) -> Result<Value<'a>> {
        self.ranked("firlike.shape", FirType::Shape, extents.len(), extents)
    }

    /// The shape of an array, from the lower bound and extent of each dimension.
    pub fn shape_shift(self, dimensions: &[(Value<'a>, Value<'a>)]) -> Result<Value<'a>> {
        let pairs: Vec<Value> =
            dimensions.iter().flat_map(|&(lower, extent)| [lower, extent]).collect();
        self.ranked("firlike.shape_shift", FirType::ShapeShift, dimensions.len(), &pairs)
    }

    /// Lower bounds to use in place of a box's own.
    pub fn shift(self, lower_bounds: &[Value<'a>]) -> Result<Value<'a>> {
        self.ranked("firlike.shift", FirType::Shift, lower_bounds.len(), lower_bounds)
    }

    /// Names a field.
    pub fn field_index(self, name: &str) -> Result<Value<'a>> {
        self.value(
            self.builder.op("firlike.field_index").text("name", name),
            self.r#type(FirType::Field)?,
        )
    }

    /// An address or box for an OPTIONAL argument that is left out.
    pub fn absent(self, r#type: Type<'a>) -> Result<Value<'a>> {
        self.value(self.builder.op("firlike.absent"), r#type)
    }

    /// An `i1` that says whether `variable` is other than [`Self::absent`].
    pub fn is_present(self, variable: Value<'a>) -> Result<Value<'a>> {
        self.value(
            self.builder.op("firlike.is_present").operands(&[variable]),
            self.builder.integer_type(1),
        )
    }

    fn ranked(
        self,
        name: &str,
        r#type: fn(u8) -> FirType<'a>,
        rank: usize,
        operands: &[Value<'a>],
    ) -> Result<Value<'a>> {
        let rank =
            rank.try_into().map_err(|_| Error::invalid("an array has at most 255 dimensions"))?;
        self.value(self.builder.op(name).operands(operands), self.r#type(r#type(rank))?)
    }

    fn r#type(self, r#type: FirType<'a>) -> Result<Type<'a>> {
        r#type.build(self.builder.acc())
    }

    fn value(self, op: OpBuilder<'a, '_>, r#type: Type<'a>) -> Result<Value<'a>> {
        self.builder.verified(|| op.value(r#type))
    }

    fn insert(self, op: OpBuilder<'a, '_>) -> Result<Op<'a>> {
        self.builder.verified(|| op.build())
    }
}

/// The number and type of the field that `field` names.
fn selected_field<'a>(record: Value<'a>, field: Value<'a>) -> Result<(usize, Type<'a>)> {
    Contents::of(record.r#type())?.field(&field_name(field)?)
}

/// The number of the field that `firlike.field` selects, if `result` is the type of its address.
pub fn field_number<'a>(record: Value<'a>, field: Value<'a>, result: Type<'a>) -> Result<usize> {
    let pointee = match FirType::of(result) {
        Some(FirType::Ref(pointee)) => Some(pointee),
        _ => None,
    };
    let wide = pointee_of(record.r#type()).ok().and_then(Fields::of);
    if let Some((fields, pointee)) = wide.zip(pointee)
        && let Some(number) = fields.number(&field_name(field)?, pointee)
    {
        return Ok(number);
    }
    match selected_field(record, field)? {
        (number, r#type) if Some(r#type) == pointee => Ok(number),
        _ => Err(Error::invalid("the result must be a `ref` of the field's type")),
    }
}

fn field_name(field: Value<'_>) -> Result<Cow<'_, str>> {
    let index = Op::defining(field).filter(|op| op.name() == "firlike.field_index");
    index
        .and_then(|op| op.text("name"))
        .ok_or_else(|| Error::invalid("the field must come straight from `firlike.field_index`"))
}
