//! The `memref` operations that every front end builds.

use crate::{Builder, Error, Result, Value, ffi::types::MemRef};
use melior::ir::{
    AttributeLike, Type, TypeLike, ValueLike,
    attribute::{DenseI64ArrayAttribute, StridedLayoutAttribute},
    r#type::MemRefType,
};

/// MLIR's marker for an offset that is known only at run time.
const DYNAMIC: i64 = i64::MIN;

impl<'a> Builder<'a> {
    /// A new memref of the identity layout, on the stack. `sizes` are those that its type leaves dynamic.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for any other type, or the wrong
    /// sizes.
    pub fn alloca(&self, r#type: impl Into<Type<'a>>, sizes: &[Value<'a>]) -> Result<Value<'a>> {
        self.new_memref(true, r#type.into(), sizes)
    }

    /// Like [`Self::alloca`], on the heap.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for any other type, or the wrong
    /// sizes.
    pub fn alloc(&self, r#type: impl Into<Type<'a>>, sizes: &[Value<'a>]) -> Result<Value<'a>> {
        self.new_memref(false, r#type.into(), sizes)
    }

    /// Checks the type and the sizes itself, because MLIR's verifier would refuse a `memref.alloca`
    /// in a block that is not in its function yet.
    fn new_memref(
        &self,
        is_on_stack: bool,
        r#type: Type<'a>,
        sizes: &[Value<'a>],
    ) -> Result<Value<'a>> {
        let parts = memref(r#type).map_err(|error| error.at(self.location()))?;
        let dynamic = parts.shape().iter().filter(|size| size.is_none()).count();
        let complaint = if !parts.has_identity_layout() {
            "does not have the identity layout"
        } else if sizes.len() != dynamic || !sizes.iter().all(|size| size.r#type().is_index()) {
            "needs an `index` for each dynamic size"
        } else {
            let name = if is_on_stack { "memref.alloca" } else { "memref.alloc" };
            return self.op(name).operand_groups(&[sizes, &[]]).value(r#type);
        };
        Err(Error::invalid(format!("a new `{type}` {complaint}")).at(self.location()))
    }

    /// Frees what [`Self::alloc`] gave.
    pub fn dealloc(&self, mut variable: Value<'a>) -> Result<()> {
        self.or_undo(|| {
            let r#type = memref(variable.r#type())?;
            // LLVM's lowering passes `free` the pointer as it is, which fails in a numbered space.
            if r#type.space().is_some_and(|space| space.is_integer()) {
                let cast = self.op("memref.memory_space_cast").operands(&[variable]);
                variable = cast.value(r#type.in_space(None).r#type())?;
            }
            self.op("memref.dealloc").operands(&[variable]).build().map(drop)
        })
    }

    /// Loads an element of a memref. The subscripts are `index` values, outermost first.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless it is a ranked memref of the
    /// right element type, and [`InvalidIr`](crate::ErrorKind::InvalidIr) for the wrong subscripts.
    pub fn load(&self, variable: Value<'a>, subscripts: &[Value<'a>]) -> Result<Value<'a>> {
        self.verified(|| {
            let element = memref(variable.r#type())?.element();
            self.op("memref.load").operands(&[variable]).operands(subscripts).value(element)
        })
    }

    /// Stores an element of a memref. The subscripts are `index` values, outermost first.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless it is a ranked memref of the
    /// right element type, and [`InvalidIr`](crate::ErrorKind::InvalidIr) for the wrong subscripts.
    pub fn store(
        &self,
        value: Value<'a>,
        variable: Value<'a>,
        subscripts: &[Value<'a>],
    ) -> Result<()> {
        self.verified(|| {
            if value.r#type() != memref(variable.r#type())?.element() {
                let message =
                    format!("a `{}` cannot hold a `{}`", variable.r#type(), value.r#type());
                return Err(Error::invalid(message));
            }
            let store = self.op("memref.store").operands(&[value, variable]);
            store.operands(subscripts).build().map(drop)
        })
    }

    /// The size of a memref in one dimension, outermost first, as an `index`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless it is a ranked memref with that
    /// dimension.
    pub fn dim(&self, variable: Value<'a>, dimension: usize) -> Result<Value<'a>> {
        self.or_undo(|| {
            self.acc().check_value(variable)?;
            let r#type = variable.r#type();
            let missing = || Error::invalid(format!("a `{type}` has no dimension {dimension}"));
            if let Some(size) = *memref(r#type)?.shape().get(dimension).ok_or_else(missing)? {
                return self.index(size);
            }
            let operands = [variable, self.index(dimension as i64)?];
            self.op("memref.dim").operands(&operands).value(self.index_type())
        })
    }

    /// One element of a memref as a variable of rank 0, for an atomic or a clause. The subscripts
    /// are `index` values, outermost first.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless it is a ranked memref with a
    /// subscript for each dimension, and [`Unsupported`](crate::ErrorKind::Unsupported) if its
    /// layout is not strided.
    pub fn element(&self, variable: Value<'a>, subscripts: &[Value<'a>]) -> Result<Value<'a>> {
        self.verified(|| {
            self.acc().check_value(variable)?;
            let (context, whole) = (self.context(), memref(variable.r#type())?);
            let rank = whole.rank();
            if subscripts.len() != rank || !subscripts.iter().all(|at| at.r#type().is_index()) {
                let message = format!("a `{}` needs {rank} `index` subscripts", variable.r#type());
                return Err(Error::invalid(message));
            }
            if rank == 0 {
                return Ok(variable);
            }
            if whole.strides_and_offset().is_none() {
                return Err(Error::unsupported(
                    "its layout cannot be written as strides and an offset",
                ));
            }
            let layout = StridedLayoutAttribute::new(context, DYNAMIC, &[]).into();
            let each = |value| DenseI64ArrayAttribute::new(context, &vec![value; rank]);
            self.op("memref.subview")
                .operand_groups(&[&[variable], subscripts, &[], &[]])
                .attribute("static_offsets", each(DYNAMIC))
                .attribute("static_sizes", each(1))
                .attribute("static_strides", each(1))
                .value(MemRefType::new(whole.element(), &[], Some(layout), whole.space()).into())
        })
    }
}

fn memref(r#type: Type<'_>) -> Result<MemRef<'_>> {
    MemRef::of(r#type).ok_or_else(|| Error::invalid(format!("`{type}` is no ranked memref")))
}
