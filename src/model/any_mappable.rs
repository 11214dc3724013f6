//! Erases the associated type of mappable models.

use crate::{
    Acc, Allocation, Builder, DataLayout, Error, MappableModel, Privatization, Result, Storage,
    TypeCategory, Value, Variable,
};
use melior::ir::Type;
use std::{any::Any, rc::Rc};

/// A [`MappableModel::Info`] of any model.
pub type Info = Rc<dyn Any>;

/// [`MappableModel`] without its associated type, so that one list holds all models.
pub trait AnyMappableModel: Send + Sync {
    fn category<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory>;
    fn variable_info<'a>(&self, acc: Acc<'a>, variable: &Variable<'a>) -> Result<Info>;
    fn is_same_info(&self, first: &Info, second: &Info) -> bool;
    fn variable_pointer<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<Option<Value<'a>>>;
    fn size_in_bytes<'a>(
        &self,
        acc: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>>;
    fn offset_in_bytes<'a>(
        &self,
        acc: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>>;
    fn has_unknown_dimensions(&self, r#type: Type<'_>) -> bool;
    fn bounds<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>>;
    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<Allocation<'a>>;
    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()>;
    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()>;
    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()>;
    fn is_present<'a>(
        &self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<Option<Value<'a>>>;
    fn absent<'a>(&self, builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>>;
    fn cast<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        to: Type<'a>,
    ) -> Result<Value<'a>>;
    fn storage<'a>(&self, builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Storage<'a>>;
    fn rebuild<'a>(
        &self,
        builder: &Builder<'a>,
        r#type: Type<'a>,
        base: Value<'a>,
        parameters: &[Value<'a>],
    ) -> Result<Value<'a>>;
    fn pointers<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>>;
    fn for_each_pointer<'a>(
        &self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        visit: &mut dyn FnMut(&Builder<'a>, Value<'a>) -> Result<()>,
    ) -> Result<()>;
    fn rejects_recipe(&self, name: &str) -> bool;
}

fn info_of<'r, Model: MappableModel>(request: &'r Privatization<'_>) -> Result<&'r Model::Info> {
    request
        .info
        .downcast_ref()
        .ok_or_else(|| Error::invalid("the request was made for another model"))
}

impl<Model: MappableModel> AnyMappableModel for Model {
    fn category<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory> {
        MappableModel::category(self, acc, variable)
    }
    fn variable_info<'a>(&self, acc: Acc<'a>, variable: &Variable<'a>) -> Result<Info> {
        Ok(Rc::new(MappableModel::variable_info(self, acc, variable)?))
    }
    fn is_same_info(&self, first: &Info, second: &Info) -> bool {
        first.downcast_ref::<Model::Info>() == second.downcast_ref()
    }
    fn variable_pointer<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<Option<Value<'a>>> {
        MappableModel::variable_pointer(self, acc, variable)
    }
    fn size_in_bytes<'a>(
        &self,
        acc: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        MappableModel::size_in_bytes(self, acc, variable, layout)
    }
    fn offset_in_bytes<'a>(
        &self,
        acc: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        MappableModel::offset_in_bytes(self, acc, variable, layout)
    }
    fn has_unknown_dimensions(&self, r#type: Type<'_>) -> bool {
        MappableModel::has_unknown_dimensions(self, r#type)
    }
    fn bounds<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        MappableModel::bounds(self, builder, variable)
    }
    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<Allocation<'a>> {
        MappableModel::private_init(self, builder, original, request, info_of::<Self>(request)?)
    }
    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()> {
        MappableModel::private_destroy(self, builder, private, request, info_of::<Self>(request)?)
    }
    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()> {
        MappableModel::copy(self, builder, source, destination, request, info_of::<Self>(request)?)
    }
    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()> {
        MappableModel::combine(self, builder, original, private, request, info_of::<Self>(request)?)
    }
    fn is_present<'a>(
        &self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<Option<Value<'a>>> {
        MappableModel::is_present(self, builder, variable, info_of::<Self>(request)?)
    }
    fn absent<'a>(&self, builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        MappableModel::absent(self, builder, r#type)
    }
    fn cast<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        to: Type<'a>,
    ) -> Result<Value<'a>> {
        MappableModel::cast(self, builder, private, to)
    }
    fn storage<'a>(&self, builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Storage<'a>> {
        MappableModel::storage(self, builder, variable)
    }
    fn rebuild<'a>(
        &self,
        builder: &Builder<'a>,
        r#type: Type<'a>,
        base: Value<'a>,
        parameters: &[Value<'a>],
    ) -> Result<Value<'a>> {
        MappableModel::rebuild(self, builder, r#type, base, parameters)
    }
    fn pointers<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        MappableModel::pointers(self, builder, variable)
    }
    fn for_each_pointer<'a>(
        &self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        visit: &mut dyn FnMut(&Builder<'a>, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        MappableModel::for_each_pointer(self, builder, variable, visit)
    }
    fn rejects_recipe(&self, name: &str) -> bool {
        MappableModel::rejects_recipe(self, name)
    }
}
