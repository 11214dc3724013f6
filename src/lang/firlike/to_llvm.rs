//! Lowers the dialect's operations.

use super::{
    FirType,
    ops::{SHAPE, STRIDES, SUBSCRIPTS, field_number},
    representation::{
        ADDRESS, Aggregate, DIMENSIONS, EXTENT, IS_PRESENT, LOWER_BOUND, STRIDE, is_firlike, stored,
    },
    types::{Contents, pointee_of},
};
use crate::{Acc, Builder, Comparison, Lowering, Op, OpBuilder, Result, Value};
use melior::{
    dialect::llvm::r#type::pointer,
    ir::{
        Attribute, Type, TypeLike, ValueLike,
        attribute::{DenseI32ArrayAttribute, TypeAttribute},
        r#type::FunctionType,
    },
};

#[derive(Default)]
pub enum ToLlvm {
    /// Also finds the dialect's types inside other types and in attributes.
    #[default]
    Always,
    /// Spares a module with none of the dialect's operations or values the search for those.
    IfUsed,
}

impl Lowering for ToLlvm {
    fn applies_to(&self, module: Op<'_>) -> bool {
        let is_own = |op: &Op| {
            let signature = op.attribute("function_type").filter(|_| op.name() == "func.func");
            op.name().starts_with("firlike.") || signature.is_some_and(mentions_firlike)
        };
        matches!(self, Self::Always) || module.descendants().iter().any(is_own)
    }

    fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        op.name()
            .strip_prefix("firlike.")
            .map(|name| Emitter { builder: *builder, op }.lower(name))
            .transpose()
    }

    fn lower_type<'a>(&self, acc: Acc<'a>, r#type: Type<'a>) -> Result<Option<Type<'a>>> {
        is_firlike(r#type).then(|| stored(acc.context(), r#type)).transpose()
    }
}

/// Whether a function of this type takes or returns a value of the dialect.
fn mentions_firlike(signature: Attribute<'_>) -> bool {
    let signature = TypeAttribute::try_from(signature).and_then(|it| it.value().try_into());
    signature.is_ok_and(|signature: FunctionType| {
        let inputs = (0..signature.input_count()).flat_map(|at| signature.input(at));
        let results = (0..signature.result_count()).flat_map(|at| signature.result(at));
        inputs.chain(results).any(is_firlike)
    })
}

struct Emitter<'a> {
    builder: Builder<'a>,
    op: Op<'a>,
}

/// What stands for an operand among the indices of `llvm.getelementptr`.
const DYNAMIC_INDEX: i32 = i32::MIN;

impl<'a> Emitter<'a> {
    fn lower(&self, name: &str) -> Result<Vec<Value<'a>>> {
        let (builder, operands): (&Builder, Vec<Value>) =
            (&self.builder, self.op.operands().collect());
        let result = || self.op.result(0).expect("the operation was verified").r#type();
        let value = match name {
            "alloca" | "allocmem" => self.allocate(&Contents::of(result())?, name == "allocmem")?,
            "freemem" => return self.call_libc("free", self.raw(operands[0])?, None),
            "load" => self
                .access("llvm.load")
                .operands(&[self.raw(operands[0])?])
                .value(self.stored(result())?)?,
            "store" => {
                return self
                    .access("llvm.store")
                    .operands(&[self.raw(operands[0])?, self.raw(operands[1])?])
                    .build()
                    .map(|_| Vec::new());
            }
            "declare" => operands[0],
            "convert" => self.convert(operands[0], result())?,
            "element" => self.element(operands[0])?,
            "field" => {
                let index = field_number(operands[0], operands[1], result())?;
                self.offset(
                    self.raw(operands[0])?,
                    pointee_of(operands[0].r#type())?,
                    &[0, index as i32],
                    &[],
                )?
            }
            "embox" => self.embox(operands[0], result())?,
            "box_addr" => Aggregate::of(builder, operands[0])?.get(&[ADDRESS], self.pointer())?,
            "box_dims" => {
                let (r#box, dimension) = (
                    Aggregate::of(builder, operands[0])?,
                    self.op.number("dimension").unwrap_or(0),
                );
                return [LOWER_BOUND, EXTENT, STRIDE]
                    .into_iter()
                    .map(|part| r#box.index(&[DIMENSIONS, dimension, part]))
                    .collect();
            }
            "shape" => self.shape(result(), &[EXTENT])?,
            "shape_shift" => self.shape(result(), &[LOWER_BOUND, EXTENT])?,
            "shift" => self.shape(result(), &[LOWER_BOUND])?,
            "is_present" if Contents::of(operands[0].r#type())?.is_boxed => {
                Aggregate::of(builder, operands[0])?.get(&[IS_PRESENT], builder.integer_type(1))?
            }
            "is_present" => builder.compare(
                self.convert(operands[0], builder.index_type())?,
                Comparison::NotEqual,
                builder.index(0)?,
            )?,
            // That leaves `absent`, which is all zeroes, and `field_index`, whose users have read
            // its name by now.
            _ => Aggregate::zero(builder, result())?.value,
        };
        Ok(vec![value])
    }

    fn allocate(&self, contents: &Contents<'a>, is_on_heap: bool) -> Result<Value<'a>> {
        let (builder, mut given) = (&self.builder, self.op.operands());
        let (zero, mut count) = (builder.index(0)?, builder.index(1)?);
        let mut known: i64 = 1;
        for extent in &contents.extents {
            match extent {
                Some(extent) => {
                    known = known.checked_mul(*extent).ok_or_else(crate::StaticSection::overflow)?
                }
                None => {
                    count = builder.multiply(
                        count,
                        builder.binary("arith.maxsi", given.next().unwrap_or(zero), zero)?,
                    )?
                }
            }
        }
        let count = builder.index_cast(
            builder.multiply(count, builder.index(known)?)?,
            builder.integer_type(64),
        )?;
        if !is_on_heap {
            return builder
                .op("llvm.alloca")
                .operands(&[count])
                .type_attribute("elem_type", self.stored(contents.element)?)
                .value(self.pointer());
        }
        // Left a constant, the size would be folded before the target's alignments are known.
        let null = builder.op("llvm.mlir.zero").value(self.pointer())?;
        let null = builder.op("llvm.freeze").operands(&[null]).value(self.pointer())?;
        let end = self.offset(null, contents.element, &[DYNAMIC_INDEX], &[count])?;
        let bytes = builder.op("llvm.ptrtoint").operands(&[end]).value(count.r#type())?;
        // An empty array is allocated all the same, so its address must not be null.
        let bytes = builder.binary("arith.maxui", bytes, builder.integer(count.r#type(), 1)?)?;
        Ok(self.call_libc("malloc", bytes, Some(self.pointer()))?[0])
    }

    fn call_libc(
        &self,
        name: &str,
        argument: Value<'a>,
        result: Option<Type<'a>>,
    ) -> Result<Vec<Value<'a>>> {
        Ok(self.builder.call_libc(name, &[argument], result)?.results().collect())
    }

    fn convert(&self, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        let (builder, from) = (&self.builder, value.r#type());
        let is_logical =
            |r#type: Type<'a>| matches!(FirType::of(r#type), Some(FirType::Logical(_)));
        if is_logical(from) || is_logical(to) {
            let (bits, target) = (self.raw(value)?, self.stored(to)?);
            let truth =
                builder.compare(bits, Comparison::NotEqual, builder.integer(bits.r#type(), 0)?)?;
            builder.select(truth, builder.integer(target, 1)?, builder.integer(target, 0)?)
        } else if from.is_index() {
            builder
                .op("llvm.inttoptr")
                .operands(&[builder.index_cast(value, builder.integer_type(64))?])
                .value(self.pointer())
        } else if to.is_index() {
            builder.index_cast(
                builder
                    .op("llvm.ptrtoint")
                    .operands(&[self.raw(value)?])
                    .value(builder.integer_type(64))?,
                to,
            )
        } else {
            self.raw(value)
        }
    }

    /// Builds a shape of any kind. `parts` says what the operands of each dimension are.
    fn shape(&self, r#type: Type<'a>, parts: &[i64]) -> Result<Value<'a>> {
        let (mut shape, operands): (Aggregate, Vec<Value>) =
            (Aggregate::zero(&self.builder, r#type)?, self.op.operands().collect());
        for (dimension, values) in (0..).zip(operands.chunks(parts.len())) {
            shape.set(&[dimension, LOWER_BOUND], self.builder.index(1)?)?;
            parts
                .iter()
                .zip(values)
                .try_for_each(|(&part, &value)| shape.set(&[dimension, part], value))?;
        }
        Ok(shape.value)
    }

    fn given_shape(&self) -> Result<Option<Aggregate<'a>>> {
        self.op
            .operand_group(SHAPE)
            .pop()
            .map(|shape| Aggregate::of(&self.builder, shape))
            .transpose()
    }

    fn element(&self, array: Value<'a>) -> Result<Value<'a>> {
        let (builder, contents, shape) =
            (&self.builder, Contents::of(array.r#type())?, self.given_shape()?);
        let r#box = contents.is_boxed.then(|| Aggregate::of(builder, array)).transpose()?;
        let (mut position, mut contiguous) = (builder.index(0)?, builder.index(1)?);
        for ((dimension, subscript), known) in
            (0..).zip(self.op.operand_group(SUBSCRIPTS)).zip(&contents.extents)
        {
            let read = |part: i64, default: i64| match (shape, r#box) {
                (Some(shape), _) => shape.index(&[dimension, part]),
                (None, Some(r#box)) => r#box.index(&[DIMENSIONS, dimension, part]),
                (None, None) => builder.index(default),
            };
            let stride = r#box
                .map_or(Ok(contiguous), |r#box| r#box.index(&[DIMENSIONS, dimension, STRIDE]))?;
            position = builder.add(
                position,
                builder.multiply(builder.subtract(subscript, read(LOWER_BOUND, 1)?)?, stride)?,
            )?;
            contiguous = builder.multiply(contiguous, read(EXTENT, known.unwrap_or(0))?)?;
        }
        let base =
            r#box.map_or_else(|| self.raw(array), |r#box| r#box.get(&[ADDRESS], self.pointer()))?;
        self.offset(
            base,
            contents.element,
            &[DYNAMIC_INDEX],
            &[builder.index_cast(position, builder.integer_type(64))?],
        )
    }

    fn embox(&self, address: Value<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        let (builder, strides) = (&self.builder, self.op.operand_group(STRIDES));
        let mut r#box = Aggregate::zero(builder, r#type)?;
        r#box.set(&[ADDRESS], self.raw(address)?)?;
        r#box.set(&[IS_PRESENT], builder.integer(builder.integer_type(1), 1)?)?;
        if let Some(shape) = self.given_shape()? {
            r#box.set(&[DIMENSIONS], shape.value)?;
            let mut contiguous = builder.index(1)?;
            for dimension in 0..Contents::of(r#type)?.rank() {
                r#box.set(
                    &[DIMENSIONS, dimension as i64, STRIDE],
                    *strides.get(dimension).unwrap_or(&contiguous),
                )?;
                contiguous =
                    builder.multiply(contiguous, shape.index(&[dimension as i64, EXTENT])?)?;
            }
        }
        Ok(r#box.value)
    }

    fn offset(
        &self,
        base: Value<'a>,
        pointee: Type<'a>,
        indices: &[i32],
        dynamic: &[Value<'a>],
    ) -> Result<Value<'a>> {
        let indices = DenseI32ArrayAttribute::new(self.builder.context(), indices);
        let op = self
            .builder
            .op("llvm.getelementptr")
            .operands(&[base])
            .operands(dynamic)
            .attribute("rawConstantIndices", indices);
        op.type_attribute("elem_type", self.stored(pointee)?).value(self.pointer())
    }

    fn raw(&self, value: Value<'a>) -> Result<Value<'a>> {
        self.builder.reinterpret(value, self.stored(value.r#type())?)
    }

    /// Starts a load or store, which keeps the groups that tell LLVM of an independent loop.
    fn access(&self, name: &'static str) -> OpBuilder<'a, 'static> {
        const GROUPS: &str = "access_groups";
        let groups = self.op.attribute(GROUPS).into_iter();
        groups.fold(self.builder.op(name), |access, groups| access.attribute(GROUPS, groups))
    }

    fn stored(&self, r#type: Type<'a>) -> Result<Type<'a>> {
        stored(self.builder.context(), r#type)
    }

    fn pointer(&self) -> Type<'a> {
        pointer(self.builder.context(), 0)
    }
}
