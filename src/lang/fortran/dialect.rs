//! What a Fortran-like dialect tells the shared models.

use crate::{Acc, Builder, Error, Op, Result, Value};
use melior::ir::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AddressKind {
    Reference,
    /// The address of an allocatable's data.
    Heap,
    /// The address of a pointer's target.
    Pointer,
}

/// A type, taken apart.
pub enum Form<'a> {
    Address(AddressKind, Type<'a>),
    Descriptor(Type<'a>),
    /// An array, with its element type and its extents, innermost first.
    Array(Type<'a>, Vec<Option<i64>>),
    Record(Vec<Type<'a>>),
    /// A string, with its size in bytes if that is static.
    Character(Option<u64>),
    Logical(u64),
    /// A type that has no size until run time, what such types are called, and what it stands for.
    #[cfg_attr(not(feature = "flang"), allow(dead_code))]
    Unsized(&'static str, Box<Self>),
    /// A type of another dialect, such as a number.
    Other,
}

impl Form<'_> {
    /// What an unsized type stands for, such as the descriptor of a polymorphic variable.
    pub fn sized(self) -> Self {
        if let Self::Unsized(_, form) = self { *form } else { self }
    }
}

/// The types and operations of a dialect. `length` is that of a character whose type has none.
#[allow(unused_variables)]
pub trait Dialect: 'static {
    /// The name of the operation that takes extents.
    const SHAPE: &str;
    /// The name of the operation that takes pairs of lower bound and extent.
    const SHAPE_SHIFT: &str;
    /// The name of the operation that allocates on the stack.
    const ALLOCA: &str;
    /// The name of the operation that allocates on the heap.
    const ALLOCMEM: &str;
    const STRIDES_ARE_BYTES: bool;

    fn form(r#type: Type<'_>) -> Form<'_>;
    fn address_type<'a>(acc: Acc<'a>, kind: AddressKind, pointee: Type<'a>) -> Result<Type<'a>>;
    /// An array of one dimension and any extent.
    fn buffer_type<'a>(acc: Acc<'a>, element: Type<'a>) -> Result<Type<'a>>;
    /// A record of two fields of one type.
    fn pair_type<'a>(acc: Acc<'a>, field: Type<'a>) -> Result<Type<'a>>;

    /// Whether `op` gives a variable that may be absent.
    fn is_optional(op: Op<'_>) -> bool;

    /// Whether `op` may give memory that another variable names too, as a TARGET or a section is.
    fn may_rename<'a>(acc: Acc<'a>, op: Op<'a>) -> bool {
        false
    }

    /// Allocates a `Heap` address on the heap and any other on the stack. `extents` are those
    /// that `data` leaves dynamic.
    fn allocate<'a>(
        builder: &Builder<'a>,
        kind: AddressKind,
        data: Type<'a>,
        extents: &[Value<'a>],
        length: Option<Value<'a>>,
        name: Option<&str>,
    ) -> Result<Value<'a>>;
    /// Frees a `Heap` address.
    fn free<'a>(builder: &Builder<'a>, address: Value<'a>) -> Result<()>;
    fn load<'a>(builder: &Builder<'a>, address: Value<'a>, pointee: Type<'a>) -> Result<Value<'a>>;
    fn store<'a>(builder: &Builder<'a>, value: Value<'a>, address: Value<'a>) -> Result<()>;
    /// Converts between addresses, `index` and `!llvm.ptr`, between descriptors, and between
    /// logicals and `i1`.
    fn convert<'a>(builder: &Builder<'a>, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>>;
    fn absent<'a>(builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>>;
    fn is_present<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<Value<'a>>;

    /// Builds a shape from pairs of lower bound and extent.
    fn shape_shift<'a>(
        builder: &Builder<'a>,
        dimensions: &[(Value<'a>, Value<'a>)],
    ) -> Result<Value<'a>>;
    fn shift<'a>(builder: &Builder<'a>, lower_bounds: &[Value<'a>]) -> Result<Value<'a>>;
    /// The address of an element. `shape` is a `shift` for a descriptor, and a `shape_shift` for an
    /// address.
    fn element<'a>(
        builder: &Builder<'a>,
        array: Value<'a>,
        shape: Value<'a>,
        subscripts: &[Value<'a>],
        length: Option<Value<'a>>,
        element: Type<'a>,
    ) -> Result<Value<'a>>;
    fn field<'a>(
        builder: &Builder<'a>,
        record: Value<'a>,
        index: usize,
        field: Type<'a>,
    ) -> Result<Value<'a>>;

    fn embox<'a>(
        builder: &Builder<'a>,
        address: Value<'a>,
        shape: Option<Value<'a>>,
        length: Option<Value<'a>>,
        descriptor: Type<'a>,
    ) -> Result<Value<'a>>;
    /// Like [`Self::embox`], for data of the dynamic type that `model` describes.
    fn embox_like<'a>(
        builder: &Builder<'a>,
        address: Value<'a>,
        shape: Option<Value<'a>>,
        model: Value<'a>,
    ) -> Result<Value<'a>> {
        Err(no_polymorphism())
    }
    /// The types that the module knows to extend `record`.
    fn extensions<'a>(builder: &Builder<'a>, record: Type<'a>) -> Vec<Type<'a>> {
        Vec::new()
    }
    /// An `i1` that says whether `record` is the dynamic type in a descriptor.
    fn has_type<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        record: Type<'a>,
    ) -> Result<Value<'a>> {
        Err(no_polymorphism())
    }
    fn descriptor_address<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        address: Type<'a>,
    ) -> Result<Value<'a>>;
    /// The lower bound, the extent and the stride of one dimension of a descriptor.
    fn dimension<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        dimension: usize,
    ) -> Result<[Value<'a>; 3]>;
    fn character_length<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        element: Type<'a>,
    ) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// How many 64-bit words a descriptor takes in memory. The first is its address.
    fn descriptor_words(element: Type<'_>, rank: usize) -> usize;
    /// The bytes of one element, where the variable knows more than its type.
    fn element_size<'a>(
        builder: &Builder<'a>,
        variable: Value<'a>,
        element: Type<'a>,
    ) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// Copies a character, or a record with the memory that it owns to one that owns none. Here and
    /// below, polymorphic records are given all at once, by their descriptor.
    fn assign<'a>(
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        element: Type<'a>,
        length: Option<Value<'a>>,
    ) -> Result<()>;
    /// Whether a new record of this type needs [`Self::initialize`]. Fails if it cannot be copied.
    fn needs_initializing<'a>(builder: &Builder<'a>, record: Type<'a>) -> Result<bool>;
    /// Gives a new record its components' defaults.
    fn initialize<'a>(builder: &Builder<'a>, record: Value<'a>) -> Result<()> {
        Ok(())
    }
    /// Allocates the components of an initialized record as those of `model` are.
    fn allocate_components<'a>(
        builder: &Builder<'a>,
        record: Value<'a>,
        model: Value<'a>,
    ) -> Result<()> {
        Ok(())
    }
    /// Frees the memory that a record owns.
    fn release<'a>(builder: &Builder<'a>, record: Value<'a>) -> Result<()> {
        Ok(())
    }

    /// See [`MappableModel::rejects_recipe`](crate::MappableModel::rejects_recipe).
    fn rejects_recipe(name: &str) -> bool {
        false
    }
}

fn no_polymorphism() -> Error {
    Error::unsupported("the dialect has no polymorphic variables")
}
