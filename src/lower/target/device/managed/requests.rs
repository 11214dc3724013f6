//! Builds the calls by which host code asks for managed memory.

use super::{
    super::{
        clauses::name_of,
        library::{self, Library},
    },
    clauses,
    host::Step,
};
use crate::{
    Builder, Op, Result, Storage, Value, Variable,
    abi::{Runtime, Usage},
    ffi::{affine, types::MemRef},
    lower::evaluate_affine,
};
use melior::ir::ValueLike;

pub fn make<'a>(library: &mut Library<'a>, op: Op<'a>, step: Step<'a>) -> Result<()> {
    let builder = library.acc.before(op);
    let mut call =
        |function| builder.call_runtime(function, &[library.site(&builder, "")?]).map(drop);
    match step {
        Step::BeginFrame => builder.call_runtime(Runtime::BeginFrame, &[]).map(drop),
        Step::EndFrame => call(Runtime::EndFrame),
        Step::AnnounceCall => builder.call_runtime(Runtime::AnnounceCall, &[]).map(drop),
        Step::UseEscaped => call(Runtime::UseEscaped),
        Step::HandOver => call(Runtime::HandOver).map(|()| clauses::look_up_pointers(op)),
        Step::Manage(usage) => {
            let (builder, array) =
                (library.acc.after(op), op.result(0).expect("it gives an array"));
            Bytes::of(library, &builder, &array.into())?.request(Runtime::Manage, usage).map(drop)
        }
        Step::Use(array, usage) => Bytes::of(library, &builder, &array.into())?
            .request(Runtime::UseOnHost, usage)
            .map(drop),
        Step::UseElement(usage) => {
            Bytes::of_element(library, op)?.request(Runtime::UseOnHost, usage).map(drop)
        }
        Step::UseOnDevice => clauses::use_on_device(library, op),
    }
}

/// The range from the lowest byte of some elements to the highest.
pub struct Bytes<'a> {
    builder: Builder<'a>,
    site: Value<'a>,
    pub storage: Storage<'a>,
    pub start: Value<'a>,
    length: Value<'a>,
}

impl<'a> Bytes<'a> {
    pub fn of(
        library: &mut Library<'a>,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
    ) -> Result<Self> {
        let storage =
            library.acc.any_mappable(variable.value.r#type())?.storage(builder, variable)?;
        let (offset, length) = storage.span(builder)?;
        let site = library.site(builder, &name_of(library.acc, variable))?;
        let start = builder.offset_address(storage.base, offset)?;
        Ok(Self { builder: *builder, site, storage, start, length })
    }

    /// The element that a load or a store accesses.
    fn of_element(library: &mut Library<'a>, access: Op<'a>) -> Result<Self> {
        let builder = library.acc.before(access);
        let mut operands = access.operands().skip(usize::from(access.results().len() == 0));
        let array = operands.next().expect("it was verified");
        let mut subscripts = Vec::from_iter(operands);
        if let Some(map) = access.attribute("map").filter(|_| access.name().starts_with("affine."))
        {
            let results = affine::map_results(map).into_iter();
            let evaluate = |result| evaluate_affine(&builder, &result, &subscripts);
            subscripts = results.map(evaluate).collect::<Result<_>>()?;
        }
        let is_scalar = MemRef::of(array.r#type()).is_some_and(|it| it.rank() == 0);
        let element = if is_scalar { array } else { builder.element(array, &subscripts)? };
        let variable =
            Variable { name: library.acc.variable_name(array), ..Variable::new(element) };
        Self::of(library, &builder, &variable)
    }

    pub fn request(&self, function: Runtime, usage: Usage) -> Result<Op<'a>> {
        self.request_with(function, self.flags(usage)?)
    }

    pub fn request_with(&self, function: Runtime, flags: Value<'a>) -> Result<Op<'a>> {
        let length = library::resize(&self.builder, self.length, 64)?;
        self.builder.call_runtime(function, &[self.site, self.start, length, flags])
    }

    pub fn flags(&self, usage: Usage) -> Result<Value<'a>> {
        self.builder.integer(self.builder.integer_type(32), usage.bits().into())
    }
}
