//! The model of `!llvm.ptr`, whose clauses say what it points to. Upstream's cannot allocate.

use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, Language, Op, PointerLikeModel,
    Result, StaticSection, Value, language::DEFAULT_STACK_LIMIT,
};
use melior::{
    dialect::llvm::r#type::pointer,
    ir::{Type, ValueLike, attribute::BoolAttribute},
};

const MALLOC_ALIGNMENT: u64 = 16;
const LARGEST_LOAD: u64 = 64;

/// MLIR's `llvm` dialect, as a front end that keeps its variables behind `!llvm.ptr` writes it.
pub struct Llvm;

impl Language for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn load(&self, acc: Acc<'_>) -> Result<()> {
        acc.replace_pointer_like(pointer(acc.context(), 0), LlvmPointerModel)
    }
}

struct LlvmPointerModel;

impl PointerLikeModel for LlvmPointerModel {
    fn element_type<'a>(&self, _: Type<'a>) -> Option<Type<'a>> {
        None
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        let pointee = request.pointee.ok_or_else(|| Error::invalid("no pointee type is given"))?;
        let layout = DataLayout::at(builder.parent());
        let Some((size, natural)) = layout.size_of(pointee).zip(layout.alignment_of(pointee))
        else {
            return Err(Error::unsupported(format!("the size of a `{pointee}` is unknown")));
        };
        let (i64, generic) = (builder.integer_type(64), pointer(builder.context(), 0));
        let alignment = request.alignment.unwrap_or(1).max(natural);
        if size > request.stack_limit && request.pointer_type == generic {
            let bytes =
                size.checked_next_multiple_of(alignment).and_then(|bytes| bytes.try_into().ok());
            let bytes = builder.integer(i64, bytes.ok_or_else(StaticSection::overflow)?)?;
            let call = match alignment {
                ..=MALLOC_ALIGNMENT => builder.call_libc("malloc", &[bytes], Some(generic))?,
                _ => builder.call_libc(
                    "aligned_alloc",
                    &[builder.integer(i64, alignment as i64)?, bytes],
                    Some(generic),
                )?,
            };
            return Ok(Allocation::heap(call.result(0).expect("the call was given a result")));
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
        if request.alignment.is_some() {
            alloca = alloca.number("alignment", alignment as i64);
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
