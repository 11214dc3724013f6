//! Answers the calls that C++ makes to Rust models. An error becomes a diagnostic.

use super::{guard, registry::Registry};
use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, ErrorKind, Op, PointerLike,
    Privatization, Result, TypeCategory, Value, Variable,
    ffi::{
        Slots,
        context::Callbacks,
        op_interface::EffectOn,
        type_interface::{Call, Method, Reply},
    },
};
use melior::{
    Context,
    ir::{Attribute, Location, ValueLike},
};

impl Callbacks for Slots {
    fn call_type<'a>(&'a self, context: &'a Context, call: &Call<'_, 'a>) -> Reply<'a> {
        let request = Request { acc: Acc::from_parts(context, self), call };
        guard::serve(|| request.answer()).unwrap_or_else(|error| {
            // To C++, a method that is left out has merely declined.
            if error.kind() != ErrorKind::NoModel {
                error.emit(context, request.location());
            }
            // `acc-implicit-data` crashes on an uncategorized variable, and only copies an aggregate.
            Reply { number: TypeCategory::AGGREGATE.bits().into(), ..Reply::default() }
        })
    }

    fn effects<'a>(&'a self, op: Op<'a>) -> Vec<EffectOn<'a>> {
        self.get::<Registry>()
            .ops
            .get(op.name())
            .map(|model| model.effects_of(op))
            .unwrap_or_default()
    }

    fn base<'a>(&'a self, context: &'a Context, op: Op<'a>) -> Option<(Value<'a>, bool)> {
        let view = report(context, op, || {
            Ok(self.get::<Registry>().ops.get(op.name()).and_then(|model| model.view_of_op(op)))
        })??;
        Some((view.base, view.is_whole))
    }

    fn addressed_global<'a>(&'a self, op: Op<'a>) -> Option<Attribute<'a>> {
        op.attribute(self.get::<Registry>().ops.get(op.name())?.symbol_attribute.as_ref()?)
    }

    fn is_constant_global(&self, op: Op<'_>) -> bool {
        let flag = self
            .get::<Registry>()
            .ops
            .get(op.name())
            .and_then(|model| model.constant_flag.as_ref());
        flag.is_some_and(|flag| op.attribute(flag).is_some())
    }

    fn fold<'a>(&'a self, context: &'a Context, op: Op<'a>) -> Vec<Value<'a>> {
        let acc = Acc::from_parts(context, self);
        let fold = || {
            self.get::<Registry>()
                .ops
                .get(op.name())
                .map_or(Ok(Vec::new()), |model| model.fold_op(acc, op))
        };
        report(context, op, fold).unwrap_or_default()
    }

    fn verify<'a>(&'a self, context: &'a Context, op: Op<'a>) -> bool {
        let acc = Acc::from_parts(context, self);
        report(context, op, || {
            self.get::<Registry>()
                .ops
                .get(op.name())
                .map_or(Ok(()), |model| model.verify_op(acc, op))
        })
        .is_some()
    }
}

fn report<T>(context: &Context, op: Op<'_>, answer: impl FnOnce() -> Result<T>) -> Option<T> {
    guard::serve(answer)
        .map_err(|error| error.within(format_args!("`{}`", op.name())).emit(context, op.location()))
        .ok()
}

struct Request<'r, 'a> {
    acc: Acc<'a>,
    call: &'r Call<'r, 'a>,
}

impl<'a> Request<'_, 'a> {
    fn answer(&self) -> Result<Reply<'a>> {
        let done = Reply { succeeded: true, ..Reply::default() };
        let with_value = |value: Option<Value<'a>>| Reply {
            succeeded: value.is_some(),
            value,
            ..Reply::default()
        };
        let with_number = |number: Option<i64>| Reply {
            succeeded: number.is_some(),
            number: number.unwrap_or(0),
            ..Reply::default()
        };
        let with_category = |category: TypeCategory| with_number(Some(category.bits().into()));
        let with_allocation =
            |new: Allocation<'a>| Reply { flag: new.needs_free, ..with_value(Some(new.value)) };
        let call = self.call;
        let pointer = || -> Result<PointerLike<'a>> {
            self.acc.pointer_like(call.r#type)?.with_pointee(call.pointee)
        };
        let mappable = || self.acc.mappable(call.r#type);

        Ok(match call.method {
            Method::ElementType => Reply { r#type: pointer()?.element_type()?, ..done },
            Method::PointeeCategory => with_category(pointer()?.category(self.value()?)?),
            Method::Allocate => {
                let request = AllocationRequest {
                    original: call.variable,
                    name: self.name(),
                    ..AllocationRequest::new(call.r#type)
                };
                with_allocation(pointer()?.allocate(&self.builder()?, &request)?)
            }
            Method::Free => {
                pointer()?.free(
                    &self.builder()?,
                    self.value()?,
                    call.other.unwrap_or(self.value()?),
                )?;
                done
            }
            Method::Copy => {
                pointer()?.copy(&self.builder()?, required(call.other)?, self.value()?)?;
                done
            }
            Method::Load => with_value(Some(pointer()?.load(&self.builder()?, self.value()?)?)),
            Method::Store => {
                pointer()?.store(&self.builder()?, required(call.other)?, self.value()?)?;
                done
            }
            Method::VariablePointer => with_value(mappable()?.variable_pointer(self.value()?)?),
            Method::SizeInBytes => {
                let size = mappable()?.size_in(&self.section()?, self.layout()?)?;
                with_number(size.and_then(|size| size.try_into().ok()))
            }
            Method::OffsetInBytes => {
                with_number(mappable()?.offset_in(&self.section()?, self.layout()?)?)
            }
            Method::HasUnknownDimensions => {
                Reply { flag: mappable()?.has_unknown_dimensions()?, ..done }
            }
            Method::Bounds => {
                Reply { values: mappable()?.bounds(&self.builder()?, self.value()?)?, ..done }
            }
            // A C++ pass may ask a descriptor's type about the reference that holds the descriptor,
            // so the value's own type decides which model answers.
            Method::Category => with_category(self.acc.category(self.value()?)?),
            // The whole variable is allocated whatever the extents, because destroy is not given them.
            Method::PrivateInit => with_allocation(mappable()?.private_init(
                &self.builder()?,
                self.value()?,
                &self.privatization()?,
            )?),
            Method::PrivateDestroy => {
                mappable()?.private_destroy(
                    &self.builder()?,
                    self.value()?,
                    &self.privatization()?,
                )?;
                done
            }
        })
    }

    fn location(&self) -> Location<'a> {
        let of_variable = self.call.variable.map(|variable| variable.location());
        of_variable
            .or(self.call.position.map(|(_, location)| location))
            .unwrap_or(Location::unknown(self.acc.context()))
    }

    fn builder(&self) -> Result<Builder<'a>> {
        required(self.call.position)
            .map(|(position, location)| Builder::new(self.acc, position, location))
    }

    fn value(&self) -> Result<Value<'a>> {
        required(self.call.variable)
    }

    fn layout(&self) -> Result<&DataLayout<'a>> {
        required(self.call.layout)
    }

    fn name(&self) -> Option<String> {
        (!self.call.name.is_empty()).then(|| self.call.name.to_owned())
    }

    fn section(&self) -> Result<Variable<'a>> {
        Ok(Variable::new(self.value()?).bounds(self.call.values))
    }

    fn privatization(&self) -> Result<Privatization<'a>> {
        let variable = Variable { name: self.name(), ..Variable::new(self.value()?) };
        Ok(Privatization {
            fill: self.call.other,
            ..self.acc.mappable(self.call.r#type)?.privatization(variable)?
        })
    }
}

fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| Error::invalid("C++ called a model without a required argument"))
}
