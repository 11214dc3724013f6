//! Where a variable's data lies at run time.

use super::guard::expect_value;
use crate::{
    Builder, Comparison, DataLayout, Error, Result, Section, Value, Variable, ffi::llvm,
    ir::pointers::DYNAMIC_INDEX,
};
use melior::ir::{TypeLike, ValueLike, attribute::DenseI32ArrayAttribute};

/// The memory of a variable or a section; see [`MappableModel::storage`](crate::MappableModel::storage).
///
/// Addresses are `!llvm.ptr` values, and sizes are `index` values that count bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Storage<'a> {
    /// The address that the variable is built around, which is null if it has no data.
    pub base: Value<'a>,
    /// How far the first selected element is from `base`.
    pub offset: Value<'a>,
    /// The size of one element, or of all the data if there are no `dimensions`. None if unknown.
    pub size: Option<Value<'a>>,
    /// The count and the stride of the selected elements in each dimension, innermost first.
    pub dimensions: Vec<(Value<'a>, Value<'a>)>,
    /// The numbers that [`MappableModel::rebuild`](crate::MappableModel::rebuild) needs.
    pub parameters: Vec<Value<'a>>,
    /// For a variable that keeps `base` in memory, as a pointer with a descriptor does, this is the
    /// address and the size of the descriptor, which starts with `base`.
    pub holder: Option<(Value<'a>, u64)>,
    /// Whether `base` may be null.
    pub may_be_null: bool,
}

impl<'a> Storage<'a> {
    /// `size` contiguous bytes at `base`.
    pub fn new(builder: &Builder<'a>, base: Value<'a>, size: Option<Value<'a>>) -> Result<Self> {
        Ok(Self {
            base,
            offset: builder.index(0)?,
            size,
            dimensions: Vec::new(),
            parameters: Vec::new(),
            holder: None,
            may_be_null: false,
        })
    }

    /// Takes this as an array's first element, and selects what `bounds` do, or all with none.
    /// `extents` and `strides` are innermost first.
    ///
    /// # Errors
    ///
    /// Those of [`Section::new`], also for a number of strides that is not the rank.
    pub fn select(
        mut self,
        builder: &Builder<'a>,
        bounds: &[Value<'a>],
        extents: &[Value<'a>],
        strides: &[Value<'a>],
    ) -> Result<Self> {
        if strides.len() != extents.len() {
            return Err(Error::invalid("an array needs one stride for each dimension"));
        }
        let section = Section::new(builder, bounds, extents)?;
        for (range, &stride) in section.ranges().iter().zip(strides) {
            self.offset = builder.add(self.offset, builder.multiply(range.start, stride)?)?;
            self.dimensions.push((builder.subtract(range.end, range.start)?, stride));
        }
        Ok(self)
    }

    /// The offset of the lowest selected byte and the bytes from there to the highest, which are
    /// none if nothing is selected or the size is unknown.
    pub(crate) fn span(&self, builder: &Builder<'a>) -> Result<(Value<'a>, Value<'a>)> {
        let (zero, one) = (builder.index(0)?, builder.index(1)?);
        let (mut lowest, mut bytes) = (self.offset, self.size.unwrap_or(zero));
        for &(count, stride) in &self.dimensions {
            let steps = builder.binary("arith.maxsi", builder.subtract(count, one)?, zero)?;
            let reach = builder.multiply(steps, stride)?;
            let below = builder.binary("arith.minsi", reach, zero)?;
            lowest = builder.add(lowest, below)?;
            let above = builder.binary("arith.maxsi", reach, zero)?;
            bytes = builder.add(bytes, builder.subtract(above, below)?)?;
        }
        for &(count, _) in &self.dimensions {
            bytes =
                builder.select(builder.compare(count, Comparison::Greater, zero)?, bytes, zero)?;
        }
        Ok((lowest, bytes))
    }

    /// The storage that the pointer-like model and the pointee's type give. Bounds select within
    /// LLVM's arrays, and one more of them counts pointees, as in C.
    pub(super) fn of_pointer(builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Self> {
        let pointer = builder.acc().pointer_like(variable.value.r#type())?;
        let (base, layout) =
            (pointer.address(builder, variable.value)?, DataLayout::at(builder.parent()));
        let pointee = pointer.element_type()?.or(builder.acc().pointee_for(variable)?);
        let nest: Vec<_> = std::iter::successors(pointee, |&outer| llvm::array_element(outer))
            .map_while(|r#type| layout.size_of(r#type))
            .collect();
        let size = |bytes: &u64| builder.index(*bytes as i64);
        let rank = variable.bounds.len();
        if rank == 0 || nest.is_empty() {
            return Self::new(builder, base, nest.first().map(size).transpose()?);
        }
        let strides = nest.get(1..=rank).or(nest.get(..rank)).ok_or_else(|| {
            Error::invalid(format!("its type has fewer dimensions than its {rank} bounds"))
        })?;
        let strides: Vec<_> = strides.iter().rev().map(size).collect::<Result<_>>()?;
        // Where there are bounds, the extents serve only to give the rank.
        Self::new(builder, base, Some(strides[0]))?.select(
            builder,
            &variable.bounds,
            &strides,
            &strides,
        )
    }

    /// Checks what a model returned for `variable`.
    pub(super) fn checked(self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Self> {
        let check = |value, r#type| expect_value(builder, Some(variable), value, r#type);
        for address in [self.base].into_iter().chain(self.holder.map(|(address, _)| address)) {
            check(address, builder.acc().llvm_pointer_type())?;
        }
        let dimensions = self.dimensions.iter().flat_map(|&(count, stride)| [count, stride]);
        for number in dimensions.chain([self.offset]).chain(self.size) {
            check(number, builder.index_type())?;
        }
        for &parameter in &self.parameters {
            let r#type = parameter.r#type();
            if !crate::ir::is_integer(r#type) && !r#type.is_float() {
                return Err(Error::invalid(format!("a parameter is a `{type}`, and no number")));
            }
            check(parameter, r#type)?;
        }
        Ok(self)
    }
}

impl<'a> Builder<'a> {
    /// The `!llvm.ptr` that is an `index` of bytes from `address`, inside its object or not.
    pub fn offset_address(&self, address: Value<'a>, bytes: Value<'a>) -> Result<Value<'a>> {
        if crate::constant_integer(bytes) == Some(0) {
            return Ok(address);
        }
        let indices = DenseI32ArrayAttribute::new(self.context(), &[DYNAMIC_INDEX]);
        self.op("llvm.getelementptr")
            .operands(&[address, self.index_cast(bytes, self.integer_type(64))?])
            .attribute("rawConstantIndices", indices)
            .type_attribute("elem_type", self.integer_type(8))
            .value(address.r#type())
    }

    pub(crate) fn is_null(&self, address: Value<'a>) -> Result<Value<'a>> {
        let word = self.integer_type(64);
        let number = self.op("llvm.ptrtoint").operands(&[address]).value(word)?;
        self.compare(number, crate::Comparison::Equal, self.integer(word, 0)?)
    }
}
