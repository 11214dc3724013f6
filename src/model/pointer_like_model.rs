//! The trait behind MLIR's `PointerLikeType`.

use super::guard::not_provided;
use crate::{Acc, Builder, Pointee, Result, TypeCategory, Value};
use melior::ir::{Type, ValueLike};

/// The size in bytes above which private copies go on the heap, unless an option says otherwise.
pub const DEFAULT_STACK_LIMIT: u64 = 64 * 1024;

/// Says how to use a pointer type; see [`Acc::attach_pointer_like`].
///
/// MLIR may call a model from any thread. Its handles are lent for one call. A panic, an error,
/// a wrong type or an invalid operation fails that call and undoes what it built. A method that is
/// left out fails with [`ErrorKind::NoModel`](crate::ErrorKind::NoModel).
///
/// ```
/// # use {melior_acc::{*, melior::{Context, ir::Type}}, std::cell::Cell};
/// # thread_local!(static KEPT: Cell<Option<String>> = const { Cell::new(None) });
/// /// `!demo.ref<T>` points to a scalar of type `T`.
/// struct Reference;
///
/// impl PointerLikeModel for Reference {
///     fn element_type<'a>(&self, pointer: Type<'a>) -> Option<Type<'a>> {
/// #       KEPT.set(Some(pointer.to_string()));
///         let [Parameter::Type(element)] = DynamicType::of(pointer)?.parameters[..] else { return None };
///         Some(element)
///     }
///
///     fn category<'a>(&self, _: Acc<'a>, _: Value<'a>, _: Option<Type<'a>>) -> Result<TypeCategory> {
///         Ok(TypeCategory::SCALAR)
///     }
/// }
///
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// acc.load_irdl("irdl.dialect @demo { irdl.type @ref { %0 = irdl.any  irdl.parameters(to: %0) } }")?;
/// let real = Type::float32(&context);
/// let reference = acc.dynamic_type("demo", "ref", &[Parameter::Type(real)])?;
/// acc.attach_pointer_like(reference, Reference)?;
/// assert_eq!(acc.pointer_like(reference)?.element_type()?, Some(real));
/// # Ok::<(), Error>(())
/// ```
///
/// A model can keep what it learns from its handles, but not the handles or its builder:
///
/// ```compile_fail,E0521
/// # use {melior_acc::{PointerLikeModel, melior::ir::Type}, std::cell::Cell};
/// thread_local!(static KEPT: Cell<Option<Type<'static>>> = const { Cell::new(None) });
/// struct Model;
/// impl PointerLikeModel for Model {
///     fn element_type<'a>(&self, pointer: Type<'a>) -> Option<Type<'a>> {
///         KEPT.set(Some(pointer));
///         None
///     }
/// }
/// ```
///
/// ```compile_fail,E0521
/// # use {melior_acc::{*, melior::ir::Type}, std::cell::Cell};
/// thread_local!(static KEPT: Cell<Option<Builder<'static>>> = const { Cell::new(None) });
/// struct Model;
/// impl PointerLikeModel for Model {
/// #   fn element_type<'a>(&self, _: Type<'a>) -> Option<Type<'a>> { None }
///     fn store<'a>(&self, builder: &Builder<'a>, _: Value<'a>, _: Value<'a>) -> Result<()> {
///         KEPT.set(Some(*builder));
///         Ok(())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait PointerLikeModel: Send + Sync + 'static {
    /// What `pointer_type` points to, or none if it is opaque.
    fn element_type<'a>(&self, pointer_type: Type<'a>) -> Option<Type<'a>>;

    /// For an opaque type, all of the variable that starts at `pointer`, if its definition tells.
    /// Such a variable needs no clause, and a clause on it need give no pointee.
    fn pointee_of<'a>(&self, acc: Acc<'a>, pointer: Value<'a>) -> Option<Pointee<'a>> {
        None
    }

    /// The category of the variable that `pointer` points to or into.
    fn category<'a>(
        &self,
        acc: Acc<'a>,
        pointer: Value<'a>,
        pointee: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        Ok(TypeCategory::UNCATEGORIZED)
    }

    /// Allocates uninitialized memory and returns a pointer of the requested type.
    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        not_provided()
    }

    /// Frees `pointer`, which for stack memory takes no operation. `allocation` is what
    /// [`Self::allocate`] returned, possibly in another region: look at it but do not use it.
    fn free<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        allocation: Value<'a>,
    ) -> Result<()> {
        not_provided()
    }

    /// Copies the pointee of `source` to `destination`; by default with a load and a store.
    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<()> {
        self.store(builder, self.load(builder, source, pointee)?, destination)
    }

    /// Loads a value of type `pointee`.
    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<Value<'a>> {
        not_provided()
    }

    /// Stores `value`.
    fn store<'a>(&self, builder: &Builder<'a>, value: Value<'a>, pointer: Value<'a>) -> Result<()> {
        not_provided()
    }

    /// The pointer as an `!llvm.ptr`. Without this, atomics on threads take a lock.
    fn address<'a>(&self, builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
        not_provided()
    }

    /// The width in bits of a pointee that is no integer or float, but has the size and alignment
    /// of an integer, as a language's own truth value may. Without this, atomics on it take a lock.
    fn word_width(&self, pointee: Type<'_>) -> Option<u32> {
        None
    }
}

/// What [`PointerLikeModel::allocate`] is asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AllocationRequest<'a> {
    /// The type of the pointer to return.
    pub pointer_type: Type<'a>,
    /// What it points to. A model is given this unless the type is opaque and the caller silent.
    pub pointee: Option<Type<'a>>,
    /// A variable of the same type to read run-time sizes from.
    pub original: Option<Value<'a>>,
    /// The name to record; see [`OpBuilder::variable_name`](crate::OpBuilder::variable_name).
    pub name: Option<String>,
    /// The most bytes to take from the stack.
    pub stack_limit: u64,
    /// The alignment in bytes that is wanted, if more than the pointee needs.
    pub alignment: Option<u64>,
}

impl<'a> AllocationRequest<'a> {
    /// Asks for a pointer of a type whose sizes are static.
    pub fn new(pointer_type: Type<'a>) -> Self {
        Self {
            pointer_type,
            pointee: None,
            original: None,
            name: None,
            stack_limit: DEFAULT_STACK_LIMIT,
            alignment: None,
        }
    }

    /// Asks for memory of the type and sizes of `original`.
    pub fn like(original: Value<'a>) -> Self {
        Self { original: Some(original), ..Self::new(original.r#type()) }
    }
}

/// New memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Allocation<'a> {
    /// The new variable.
    pub value: Value<'a>,
    /// Whether it must be freed or destroyed.
    pub needs_free: bool,
}

impl<'a> Allocation<'a> {
    /// Memory that goes away by itself.
    pub fn stack(value: Value<'a>) -> Self {
        Self { value, needs_free: false }
    }

    /// Memory that must be freed.
    pub fn heap(value: Value<'a>) -> Self {
        Self { value, needs_free: true }
    }
}
