//! The trait behind MLIR's `MappableType`, with what LLVM 22 lacks.

use super::{AllocationRequest, Info, PointerLike, guard::not_provided};
use crate::{
    Acc, Allocation, Builder, DataLayout, Error, Reduction, Result, Storage, TypeCategory, Value,
    Variable,
};
use melior::ir::{Type, TypeLike, ValueLike};
use std::fmt::Debug;

/// Says what a type's variables are and how to make private copies of them; see
/// [`Acc::attach_mappable`]. It is called as a [`PointerLikeModel`](crate::PointerLikeModel) is.
///
/// The defaults go through the type's pointer-like model, which serves for scalars. For arrays,
/// [`Section`](crate::Section) does the section arithmetic and the loops.
///
/// This one makes a cell's copies start as 0, by asking the memref that it holds for them:
///
/// ```
/// # use melior_acc::{melior::{Context, ir::{Type, ValueLike}}, *};
/// struct Cell;
///
/// impl MappableModel for Cell {
///     type Info = ();
///
///     fn private_init<'a>(
///         &self,
///         builder: &Builder<'a>,
///         cell: Value<'a>,
///         request: &Privatization<'a>,
///         _: &(),
///     ) -> Result<Allocation<'a>> {
///         let memref = Type::parse(builder.context(), "memref<index>").unwrap();
///         let mut request = request.clone();
///         request.fill = Some(builder.index(0)?);
///         let copy = request.init_field(builder, builder.reinterpret(cell, memref)?)?;
///         Ok(Allocation::of_fields(builder.reinterpret(copy.value, cell.r#type())?, &[copy]))
///     }
/// }
///
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// acc.load_irdl("irdl.dialect @demo { irdl.type @cell }")?;
/// acc.attach_mappable(acc.dynamic_type("demo", "cell", &[])?, Cell)?;
/// let module = acc.parse("%0 = builtin.unrealized_conversion_cast to !demo.cell")?;
/// let cell = Op::from(&module).descendants()[0].result(0).unwrap();
/// let recipe = acc.recipes(&module)?.private(cell)?;
/// assert!(recipe.op().to_string().contains("memref.store"));
/// # Ok::<(), Error>(())
/// ```
///
/// Info outlives the call that derives it, so it cannot hold a handle:
///
/// ```compile_fail
/// # use melior_acc::*;
/// struct Model;
/// impl MappableModel for Model {
///     type Info = Option<Value<'static>>;
///     fn variable_info<'a>(&self, _: Acc<'a>, variable: &Variable<'a>) -> Result<Self::Info> {
///         Ok(Some(variable.value))
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait MappableModel: Send + Sync + 'static {
    /// What a recipe needs to know of a variable beyond its type, such as that it may be absent.
    /// Variables with unequal info share a recipe only if theirs come out the same. Use `()` for nothing.
    type Info: Default + PartialEq + Debug + 'static;

    /// The category of `variable`.
    fn category<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory> {
        acc.pointer_like(variable.r#type())?.category(variable)
    }

    /// Derives the info from the host's variable. This is the one chance to look at how it is
    /// defined, or at constant bounds: the other methods see only a recipe's block arguments.
    fn variable_info<'a>(&self, acc: Acc<'a>, variable: &Variable<'a>) -> Result<Self::Info> {
        Ok(Self::Info::default())
    }

    /// The address of `variable`, if it can be found.
    fn variable_pointer<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<Option<Value<'a>>> {
        Ok(acc.pointer_like(variable.r#type()).ok().map(|_| variable))
    }

    /// The size of the variable or its section, if that is constant.
    fn size_in_bytes<'a>(
        &self,
        acc: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        let pointee = acc.pointer_like(variable.value.r#type()).and_then(PointerLike::pointee).ok();
        Ok(pointee
            .filter(|_| variable.bounds.is_empty())
            .and_then(|pointee| layout.size_of(pointee)))
    }

    /// How far the section's first element is from the variable's, if that is constant.
    fn offset_in_bytes<'a>(
        &self,
        acc: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        Ok(variable.bounds.is_empty().then_some(0))
    }

    /// Whether neither the type nor a value of it gives all extents.
    fn has_unknown_dimensions(&self, r#type: Type<'_>) -> bool {
        false
    }

    /// Builds `acc.bounds` that span `variable`, innermost dimension first.
    fn bounds<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        Ok(Vec::new())
    }

    /// Allocates a private copy with the type of `original`, whose elements keep their subscripts,
    /// and gives it [`Privatization::initial_value`].
    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        info: &Self::Info,
    ) -> Result<Allocation<'a>> {
        let pointer = request.pointer_like(builder)?;
        let allocation = AllocationRequest {
            name: request.label.clone(),
            stack_limit: request.stack_limit,
            alignment: request.alignment,
            ..AllocationRequest::like(original)
        };
        let copy = pointer.allocate(builder, &allocation)?;
        if request.has_initial_value()
            && let Some(value) = request.initial_value(builder, request.scalar_type(builder)?)?
        {
            pointer.store(builder, value, copy.value)?;
        }
        Ok(copy)
    }

    /// Frees what [`Self::private_init`] allocated for the same request, and nothing else.
    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        info: &Self::Info,
    ) -> Result<()> {
        request.pointer_like(builder)?.free(builder, private, request.allocation.unwrap_or(private))
    }

    /// Copies the requested section of `source` to `destination`.
    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
        info: &Self::Info,
    ) -> Result<()> {
        request.pointer_like(builder)?.copy(builder, source, destination)
    }

    /// Folds the requested section of `private` into `original` with [`Privatization::combine`].
    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        info: &Self::Info,
    ) -> Result<()> {
        request.scalar_type(builder)?;
        let pointer = request.pointer_like(builder)?;
        let (left, right) = (pointer.load(builder, original)?, pointer.load(builder, private)?);
        pointer.store(builder, request.combine(builder, left, right)?, original)
    }

    /// For a variable that may be absent, an `i1` that says whether it is present. Init, destroy,
    /// copy and combine then run only if it is.
    fn is_present<'a>(
        &self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        info: &Self::Info,
    ) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// An absent variable, which is the private copy of an absent one.
    fn absent<'a>(&self, builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        not_provided()
    }

    /// Gives `private` the type of a value that its original is a whole [`View`](crate::View) of,
    /// for bodies that reach the variable through that value.
    fn cast<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        to: Type<'a>,
    ) -> Result<Value<'a>> {
        not_provided()
    }

    /// Where the variable or its section lies at run time, for moving it to a device. By default,
    /// that is the pointee at [`PointerLikeModel::address`](crate::PointerLikeModel::address).
    fn storage<'a>(&self, builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Storage<'a>> {
        Storage::of_pointer(builder, variable)
    }

    /// A variable of `type` around the `!llvm.ptr` `base`, with the `parameters` that
    /// [`Self::storage`] gave. This may run in a kernel, and may use the stack. The default suits a
    /// type that lowers to `!llvm.ptr`.
    fn rebuild<'a>(
        &self,
        builder: &Builder<'a>,
        r#type: Type<'a>,
        base: Value<'a>,
        parameters: &[Value<'a>],
    ) -> Result<Value<'a>> {
        match r#type.is_llvm_pointer_type() && r#type != base.r#type() {
            true => builder.op("llvm.addrspacecast").operands(&[base]).value(r#type),
            false => builder.reinterpret(base, r#type),
        }
    }

    /// The variables inside `variable`, which has data, whose storage has a [`Storage::holder`]. They
    /// are attached when a construct copies `variable` to a device implicitly.
    fn pointers<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        Ok(Vec::new())
    }

    /// Like [`Self::pointers`], but for each selected element of an array too: `visit` builds code for
    /// one pointer, inside whatever loops lead to it. A private copy on a device starts from a copy of
    /// the data that those own.
    fn for_each_pointer<'a>(
        &self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        visit: &mut dyn FnMut(&Builder<'a>, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        self.pointers(builder, variable.value)?.into_iter().try_for_each(|it| visit(builder, it))
    }

    /// Whether a recipe of this name comes from a front end that is known to get it wrong, so
    /// that host lowering must build its own.
    fn rejects_recipe(&self, name: &str) -> bool {
        false
    }
}

/// What kind of private copy is wanted; see [`Mappable::privatization`](crate::Mappable::privatization).
#[derive(Clone)]
#[non_exhaustive]
pub struct Privatization<'a> {
    /// The section, as `!acc.data_bounds_ty` values, innermost first; empty for the whole variable.
    pub bounds: Vec<Value<'a>>,
    /// The built-in reduction that the copy is for. A user-defined one shows only through
    /// [`Self::initial_value`] and [`Self::combine`].
    pub reduction: Option<Reduction>,
    /// A value for every element, in place of the reduction's identity.
    pub fill: Option<Value<'a>>,
    /// The most bytes to take from the stack.
    pub stack_limit: u64,
    /// The alignment in bytes that the region may assume, if more than its elements need.
    pub alignment: Option<u64>,
    /// The name to record on the allocation. Recipes are shared, so they record none.
    pub label: Option<String>,
    /// When a copy is destroyed, the value that init returned. It may be in another region, so look
    /// at how it is defined but do not use it.
    pub allocation: Option<Value<'a>>,
    /// For a user-defined reduction, an operation whose region combines two elements.
    pub(crate) combiner: Option<crate::Op<'a>>,
    pub(crate) r#type: Type<'a>,
    pub(crate) pointee: Option<Type<'a>>,
    pub(crate) name: Option<String>,
    pub(crate) info: Info,
}

impl<'a> Privatization<'a> {
    /// What the variable points to, if a clause or its definition says.
    pub fn pointee(&self) -> Option<Type<'a>> {
        self.pointee
    }

    /// The type of the values that [`Self::initial_value`] gives or [`Self::combine`] takes, if the
    /// request fixes that, as a user-defined reduction does.
    pub fn operand_type(&self) -> Option<Type<'a>> {
        let combined = || self.combiner?.region(0).entry()?.arguments().pop();
        self.fill.or_else(combined).map(|value| value.r#type())
    }

    /// Whether the copy's elements start with a value.
    pub fn has_initial_value(&self) -> bool {
        self.fill.is_some() || self.reduction.is_some()
    }

    /// What an element of an integer, index, float or complex type starts as, if anything.
    ///
    /// # Errors
    ///
    /// Those of [`Reduction::identity`].
    pub fn initial_value(
        &self,
        builder: &Builder<'a>,
        element: Type<'a>,
    ) -> Result<Option<Value<'a>>> {
        match (self.fill, self.reduction) {
            (Some(fill), _) => Ok(Some(fill)),
            (None, reduction) => {
                reduction.map(|reduction| reduction.identity(builder, element)).transpose()
            }
        }
    }

    /// Applies the reduction's operator to two elements.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the request is for no reduction, and
    /// those of [`Reduction::combine`].
    pub fn combine(
        &self,
        builder: &Builder<'a>,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Result<Value<'a>> {
        if let Some(combiner) = self.combiner {
            return Ok(builder.inline_region(combiner, 0, &[left, right])?[0]);
        }
        let reduction =
            self.reduction.ok_or_else(|| Error::invalid("the request names no reduction"))?;
        reduction.combine(builder, left, right)
    }

    fn pointer_like(&self, builder: &Builder<'a>) -> Result<PointerLike<'a>> {
        builder.acc().pointer_like(self.r#type)?.with_pointee(self.pointee)
    }

    pub(super) fn scalar_type(&self, builder: &Builder<'a>) -> Result<Type<'a>> {
        if !self.bounds.is_empty() {
            return Err(Error::unsupported("the type's model cannot reduce a section"));
        }
        self.pointer_like(builder)?.pointee()
    }
}
