//! Allocates, copies, loads and stores behind an `!llvm.ptr`. Upstream's model cannot allocate.

use super::{LlvmPointerModel, variables};
use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, Op, Pointee, PointerLikeModel,
    Result, StaticSection, TypeCategory, Value, language::DEFAULT_STACK_LIMIT,
};
use melior::{
    dialect::llvm::r#type::pointer,
    ir::{Type, ValueLike, attribute::BoolAttribute},
};

const MALLOC_ALIGNMENT: u64 = 16;
const LARGEST_LOAD: u64 = 64;

/// Allocates an `index` number of `bytes`, which are to hold values of the type `element`.
pub fn allocate_on_heap<'a>(
    builder: &Builder<'a>,
    request: &AllocationRequest<'a>,
    element: Type<'a>,
    bytes: Value<'a>,
) -> Result<Allocation<'a>> {
    let (i64, generic) = (builder.integer_type(64), pointer(builder.context(), 0));
    if request.pointer_type != generic {
        return Err(Error::unsupported("this address space has no heap"));
    }
    let natural = DataLayout::at(builder.parent()).alignment_of(element);
    let alignment = request.alignment.max(natural).unwrap_or(1);
    let bytes = builder.index_cast(bytes, i64)?;
    let call = if alignment <= MALLOC_ALIGNMENT {
        builder.call_libc("malloc", &[bytes], Some(generic))?
    } else {
        let constant = |value: u64| builder.integer(i64, value as i64);
        let padded = builder.add(bytes, constant(alignment - 1)?)?;
        let bytes = builder.binary("arith.andi", padded, constant(alignment.wrapping_neg())?)?;
        builder.call_libc("aligned_alloc", &[constant(alignment)?, bytes], Some(generic))?
    };
    Ok(Allocation::heap(call.result(0).expect("the call was given a result")))
}

impl PointerLikeModel for LlvmPointerModel {
    fn element_type<'a>(&self, _: Type<'a>) -> Option<Type<'a>> {
        None
    }

    fn pointee_of<'a>(&self, acc: Acc<'a>, pointer: Value<'a>) -> Option<Pointee<'a>> {
        variables::pointee_of(acc, pointer)
    }

    fn category<'a>(
        &self,
        acc: Acc<'a>,
        pointer: Value<'a>,
        _: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        Ok(variables::category(acc, pointer))
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        let pointee = request.pointee.ok_or_else(|| Error::invalid("no pointee type is given"))?;
        let layout = DataLayout::at(builder.parent());
        let Some(size) = layout.size_of(pointee) else {
            return Err(Error::unsupported(format!("the size of a `{pointee}` is unknown")));
        };
        let (i64, generic) = (builder.integer_type(64), pointer(builder.context(), 0));
        if size > request.stack_limit && request.pointer_type == generic {
            let bytes = builder.index(size.try_into().map_err(|_| StaticSection::overflow())?)?;
            return allocate_on_heap(builder, request, pointee, bytes);
        }
        if size > request.stack_limit.max(DEFAULT_STACK_LIMIT) {
            return Err(Error::unsupported(format!(
                "a `{pointee}` is too large for the stack, and this address space has no heap"
            )));
        }
        let mut alloca = builder
            .op("llvm.alloca")
            .operands(&[builder.integer(i64, 1)?])
            .type_attribute("elem_type", pointee);
        if let Some(alignment) = request.alignment {
            let natural = layout.alignment_of(pointee).unwrap_or(1);
            alloca = alloca.number("alignment", alignment.max(natural) as i64);
        }
        alloca
            .variable_name(request.name.as_deref())
            .value(request.pointer_type)
            .map(Allocation::stack)
    }

    fn free<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        allocation: Value<'a>,
    ) -> Result<()> {
        let origin = Op::defining(allocation);
        match origin.map(|op| (op.name(), op.text("callee"))) {
            Some(("llvm.alloca", _)) => Ok(()),
            Some((_, Some(callee))) if matches!(&*callee, "malloc" | "aligned_alloc") => {
                builder.call_libc("free", &[pointer], None).map(drop)
            }
            _ => Err(Error::unsupported("it is not known whether it is on the stack or the heap")),
        }
    }

    /// Copies a large pointee with `memcpy`. LLVM would expand one load of it element by element,
    /// at compile time.
    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<()> {
        let Some(size) =
            DataLayout::at(builder.parent()).size_of(pointee).filter(|&size| size > LARGEST_LOAD)
        else {
            return self.store(builder, self.load(builder, source, pointee)?, destination);
        };
        let size = builder.integer(builder.integer_type(64), size as i64)?;
        let is_volatile = BoolAttribute::new(builder.context(), false);
        builder
            .op("llvm.intr.memcpy")
            .operands(&[destination, source, size])
            .attribute("isVolatile", is_volatile)
            .build()
            .map(drop)
    }

    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<Value<'a>> {
        builder.op("llvm.load").operands(&[pointer]).value(pointee)
    }

    fn store<'a>(&self, builder: &Builder<'a>, value: Value<'a>, pointer: Value<'a>) -> Result<()> {
        builder.op("llvm.store").operands(&[value, pointer]).build().map(drop)
    }

    fn address<'a>(&self, builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
        match pointer(builder.context(), 0) {
            generic if generic == value.r#type() => Ok(value),
            generic => builder.op("llvm.addrspacecast").operands(&[value]).value(generic),
        }
    }
}
