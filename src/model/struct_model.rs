//! Types whose values are made of other variables.

use super::guard::{Guard, expect_value};
use crate::{
    Acc, Allocation, Builder, Error, MappableModel, Privatization, Result, Storage, TypeCategory,
    Value, Variable, ffi::types::TypeClass,
};
use melior::ir::{Type, ValueLike};

/// Takes apart and puts together a struct that is a value, such as one of two slices; see
/// [`Acc::attach_struct`]. It is called as a [`PointerLikeModel`](crate::PointerLikeModel) is.
///
/// A clause that names the struct applies to each field that is a variable, so a data clause makes a
/// deep copy. Any other field, such as a length, keeps its value.
///
/// ```
/// # use melior_acc::{melior::ir::{Type, ValueLike}, *};
/// /// `!demo.pair<T>` has two fields of type `T`.
/// struct Pair;
///
/// impl StructModel for Pair {
///     fn fields<'a>(&self, builder: &Builder<'a>, pair: Value<'a>) -> Result<Vec<Variable<'a>>> {
///         let parameters = DynamicType::of(pair.r#type()).unwrap().parameters;
///         let [Parameter::Type(field)] = parameters[..] else { panic!("it has one type") };
///         let fields = builder.op("demo.unpack").operands(&[pair]).results(&[field; 2]).build()?;
///         Ok(fields.results().map(Variable::new).collect())
///     }
///
///     fn assemble<'a>(
///         &self,
///         builder: &Builder<'a>,
///         pair: Type<'a>,
///         fields: &[Value<'a>],
///     ) -> Result<Value<'a>> {
///         builder.op("demo.pack").operands(fields).value(pair)
///     }
/// }
///
/// # let context = melior::Context::new();
/// # let acc = Acc::new(&context)?;
/// # acc.load_irdl("irdl.dialect @demo {
/// #     irdl.type @pair { %0 = irdl.any  irdl.parameters(field: %0) }
/// #     irdl.operation @pack { %0 = irdl.any  %1 = irdl.any  irdl.operands(a: %0, b: %0)  irdl.results(pair: %1) }
/// #     irdl.operation @unpack { %0 = irdl.any  %1 = irdl.any  irdl.operands(pair: %1)  irdl.results(a: %0, b: %0) }
/// # }")?;
/// # let module = acc.parse("%0 = builtin.unrealized_conversion_cast to !demo.pair<memref<?xf32>>")?;
/// # let pair = Op::from(&module).descendants()[0].result(0).unwrap();
/// acc.attach_struct(pair.r#type(), Pair)?;
/// let recipe = acc.recipes(&module)?.firstprivate(pair)?;
/// assert_eq!(recipe.op().to_string().matches("memref.dealloc").count(), 2);
/// # Ok::<(), Error>(())
/// ```
pub trait StructModel: Send + Sync + 'static {
    /// Builds each field of `value`, with no effects. A field's name shows in messages, and its
    /// bounds and pointee go into the clauses that name the struct.
    fn fields<'a>(&self, builder: &Builder<'a>, value: Value<'a>) -> Result<Vec<Variable<'a>>>;

    /// Builds the struct of `type` that has these fields, with no effects. This may run in a kernel.
    fn assemble<'a>(
        &self,
        builder: &Builder<'a>,
        r#type: Type<'a>,
        fields: &[Value<'a>],
    ) -> Result<Value<'a>>;
}

/// A type with a [`StructModel`], whose methods are checked.
#[derive(Clone, Copy)]
pub struct Struct<'a> {
    acc: Acc<'a>,
    r#type: Type<'a>,
    model: &'a dyn StructModel,
}

impl<'a> Acc<'a> {
    /// Makes every type of the same definition as `example` a struct of variables. It is then
    /// mappable, for Rust and C++ alike, and its category is composite.
    ///
    /// # Errors
    ///
    /// Those of [`Self::attach_mappable`].
    pub fn attach_struct(self, example: Type<'_>, model: impl StructModel) -> Result<()> {
        self.attach_mappable(example, FieldByField)?;
        self.registry().structs.push(TypeClass::of(example), Box::new(model));
        Ok(())
    }

    /// Whether the type has a [`StructModel`].
    pub fn is_struct_type(self, r#type: Type<'a>) -> bool {
        self.as_struct(r#type).is_some()
    }

    pub(crate) fn as_struct(self, r#type: Type<'a>) -> Option<Struct<'a>> {
        let model = self.registry().structs.get(&TypeClass::of(r#type))?;
        Some(Struct { acc: self, r#type, model: model.as_ref() })
    }

    pub(crate) fn has_structs(self) -> bool {
        self.registry().structs.iter().next().is_some()
    }
}

impl<'a> Struct<'a> {
    pub fn fields(self, builder: &Builder<'a>, value: Value<'a>) -> Result<Vec<Variable<'a>>> {
        self.guard("StructModel::fields", Some(value)).build(builder, false, || {
            let fields = self.model.fields(builder, value)?;
            for field in &fields {
                self.acc.check_variable(field)?;
                expect_value(builder, None, field.value, field.value.r#type())?;
            }
            Ok(fields)
        })
    }

    pub fn assemble(self, builder: &Builder<'a>, fields: &[Value<'a>]) -> Result<Value<'a>> {
        self.guard("StructModel::assemble", None).build(builder, false, || {
            let value = self.model.assemble(builder, self.r#type, fields)?;
            expect_value(builder, None, value, self.r#type)
        })
    }

    fn guard(self, method: &'static str, variable: Option<Value<'a>>) -> Guard<'a, 'a> {
        Guard { acc: self.acc, method, r#type: self.r#type, variable, name: None }
    }
}

/// The mappable model of every struct.
struct FieldByField;

fn struct_of<'a>(builder: &Builder<'a>, value: Value<'a>) -> Struct<'a> {
    builder.acc().as_struct(value.r#type()).expect("both models are attached together")
}

/// Visits the fields that are variables, each with the same field of `other`.
fn for_each_pair<'a>(
    builder: &Builder<'a>,
    [value, other]: [Value<'a>; 2],
    visit: impl Fn(Variable<'a>, Value<'a>) -> Result<()>,
) -> Result<()> {
    let model = struct_of(builder, value);
    let fields = model.fields(builder, value)?;
    let others = if other == value { fields.clone() } else { model.fields(builder, other)? };
    let pairs = fields.into_iter().zip(others);
    let mut pairs = pairs.filter(|(field, _)| builder.acc().is_variable_type(field.value.r#type()));
    pairs.try_for_each(|(field, other)| visit(field, other.value))
}

impl MappableModel for FieldByField {
    type Info = ();

    fn category<'a>(&self, _: Acc<'a>, _: Value<'a>) -> Result<TypeCategory> {
        Ok(TypeCategory::COMPOSITE)
    }

    fn variable_info<'a>(&self, _: Acc<'a>, variable: &Variable<'a>) -> Result<()> {
        check_whole(variable)
    }

    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<Allocation<'a>> {
        let model = struct_of(builder, original);
        let init = |field: Variable<'a>| match builder.acc().is_variable_type(field.value.r#type())
        {
            true => request.init_field(builder, field),
            false => Ok(Allocation::stack(field.value)),
        };
        let copies = model.fields(builder, original)?.into_iter().map(init);
        let copies = copies.collect::<Result<Vec<_>>>()?;
        let values = Vec::from_iter(copies.iter().map(|copy| copy.value));
        Ok(Allocation::of_fields(model.assemble(builder, &values)?, &copies))
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        for_each_pair(builder, [private; 2], |field, _| request.destroy_field(builder, field))
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        let copy = |from, to| request.copy_field(builder, from, to);
        for_each_pair(builder, [source, destination], copy)
    }

    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        let combine = |into, from| request.combine_field(builder, into, from);
        for_each_pair(builder, [original, private], combine)
    }

    fn storage<'a>(&self, _: &Builder<'a>, _: &Variable<'a>) -> Result<Storage<'a>> {
        Err(Error::unsupported(
            "a struct goes to a device field by field, which a recipe of its own prevents: \
             name its fields",
        ))
    }
}

pub fn check_whole(variable: &Variable<'_>) -> Result<()> {
    match variable.bounds.is_empty() {
        true => Ok(()),
        false => Err(Error::invalid("a struct has no sections: give the bounds to a field")),
    }
}
