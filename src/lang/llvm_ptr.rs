//! The model of `!llvm.ptr`, whose clauses say what it points to. Upstream's cannot allocate.

use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, PointerLikeModel, Result, Value,
};
use melior::{
    dialect::llvm::r#type::pointer,
    ir::{Type, ValueLike},
};

struct LlvmPointerModel;

pub fn attach(acc: Acc<'_>) -> Result<()> {
    acc.replace_pointer_like(pointer(acc.context(), 0), LlvmPointerModel)
}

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
        if DataLayout::at(builder.parent())
            .size_of(pointee)
            .is_none_or(|size| size > request.stack_limit)
        {
            return Err(Error::unsupported(format!(
                "a `{pointee}` is not known to fit under the stack limit"
            )));
        }
        let one = builder.integer(builder.integer_type(64), 1)?;
        let alloca =
            builder.op("llvm.alloca").operands(&[one]).type_attribute("elem_type", pointee);
        alloca
            .variable_name(request.name.as_deref())
            .value(request.pointer_type)
            .map(Allocation::stack)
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
