//! The parts of builtin and run-time types.

use super::{Op, slice_of, string_ref, sys, text_of};
use melior::ir::{Attribute, AttributeLike, Location, Type, TypeLike};
use mlir_sys::*;
use smallvec::SmallVec;
use std::{borrow::Cow, ffi::c_void, mem, ptr};

/// Sizes or strides, outermost first; none where known only at run time.
pub type Dimensions = SmallVec<[Option<i64>; 4]>;

fn known(value: i64) -> Option<i64> {
    // MLIR's marker for a dynamic size, stride or offset.
    (value != i64::MIN).then_some(value)
}

/// A ranked memref type, taken apart. Reading this takes less time than reading melior's `MemRefType`.
#[derive(Clone, Copy)]
pub struct MemRef<'a> {
    r#type: Type<'a>,
    element: Type<'a>,
    shape: &'a [i64],
}

impl<'a> MemRef<'a> {
    /// Returns none for any other type.
    #[inline]
    pub fn of(r#type: Type<'a>) -> Option<Self> {
        // SAFETY: the type is live, and its context owns the parts.
        unsafe {
            let parts = sys::maccMemRefParts(r#type.to_raw());
            let element = Type::from_option_raw(parts.element)?;
            Some(Self { r#type, element, shape: slice_of(parts.shape, parts.rank) })
        }
    }

    /// A memref with the identity layout.
    pub(crate) fn contiguous(
        element: Type<'a>,
        shape: &[Option<i64>],
        space: Option<Attribute<'a>>,
    ) -> Self {
        let shape: Vec<i64> = shape.iter().map(|size| size.unwrap_or(i64::MIN)).collect();
        Self::new(element, &shape, MlirAttribute { ptr: ptr::null() }, space)
    }

    /// The same type in another memory space.
    pub(crate) fn in_space(self, space: Option<Attribute<'a>>) -> Self {
        Self::new(self.element, self.shape, self.layout().to_raw(), space)
    }

    /// The same type with other elements.
    pub(crate) fn with_element(self, element: Type<'a>) -> Self {
        Self::new(element, self.shape, self.layout().to_raw(), self.space())
    }

    fn new(
        element: Type<'a>,
        shape: &[i64],
        layout: MlirAttribute,
        space: Option<Attribute<'a>>,
    ) -> Self {
        let space = space.map_or(MlirAttribute { ptr: ptr::null() }, |space| space.to_raw());
        let rank = shape.len() as isize;
        // SAFETY: the layout is null or a memref's, the handles are live and the array outlives the call.
        let built = unsafe {
            Type::from_raw(mlirMemRefTypeGet(element.to_raw(), rank, shape.as_ptr(), layout, space))
        };
        Self::of(built).expect("a memref was built")
    }

    /// The whole type.
    pub fn r#type(self) -> Type<'a> {
        self.r#type
    }

    /// The type of its elements.
    pub fn element(self) -> Type<'a> {
        self.element
    }

    /// The number of its dimensions.
    pub fn rank(self) -> usize {
        self.shape.len()
    }

    /// The sizes of its dimensions.
    pub fn shape(self) -> Dimensions {
        self.shape.iter().copied().map(known).collect()
    }

    /// Its layout, which is an affine map unless the type says otherwise.
    pub fn layout(self) -> Attribute<'a> {
        // SAFETY: this is a memref, and every memref has a layout.
        unsafe { Attribute::from_raw(mlirMemRefTypeGetLayout(self.r#type.to_raw())) }
    }

    /// Its memory space, or none for the default one.
    pub fn space(self) -> Option<Attribute<'a>> {
        // SAFETY: this is a memref.
        unsafe { Attribute::from_option_raw(mlirMemRefTypeGetMemorySpace(self.r#type.to_raw())) }
    }

    /// Whether its elements lie in row-major order with no gaps and no offset.
    pub fn has_identity_layout(self) -> bool {
        // SAFETY: the layout is live, and the map is read only from an affine map attribute.
        unsafe {
            let layout = self.layout().to_raw();
            mlirAttributeIsAAffineMap(layout)
                && mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout))
        }
    }

    /// Its strides and its offset, in elements, or none if the layout cannot be written so.
    pub fn strides_and_offset(self) -> Option<(Dimensions, Option<i64>)> {
        let mut strides = vec![0; self.rank()];
        let mut offset: i64 = 0;
        // SAFETY: this is a memref and `strides` has room for its rank.
        let result = unsafe {
            mlirMemRefTypeGetStridesAndOffset(
                self.r#type.to_raw(),
                strides.as_mut_ptr(),
                &mut offset,
            )
        };
        (result.value != 0).then(|| (strides.into_iter().map(known).collect(), known(offset)))
    }
}

/// The name under which a type's definition is registered, such as `llvm.array` for every
/// `!llvm.array<...>`. It is to a type what [`Op::name`] is to an operation.
pub fn type_name(r#type: Type<'_>) -> Cow<'_, str> {
    // SAFETY: the type is live, and the name lives as long as its definition in the context.
    unsafe { text_of(sys::maccTypeName(r#type.to_raw())) }
}

/// The element type of a memref, ranked or not, of a vector, or of a complex type.
pub fn element_of(r#type: Type<'_>) -> Option<Type<'_>> {
    let raw = r#type.to_raw();
    // SAFETY: each accessor follows a check of the kind.
    unsafe {
        if mlirTypeIsAComplex(raw) {
            Some(Type::from_raw(mlirComplexTypeGetElementType(raw)))
        } else if mlirTypeIsAShaped(raw) {
            Some(Type::from_raw(mlirShapedTypeGetElementType(raw)))
        } else {
            None
        }
    }
}

/// The sizes of a vector, unless it is scalable.
pub fn vector_shape(r#type: Type<'_>) -> Option<Vec<i64>> {
    let raw = r#type.to_raw();
    // SAFETY: a vector is shaped, and each index is in range.
    (r#type.is_vector() && !r#type.is_scalable_vector()).then(|| unsafe {
        (0..mlirShapedTypeGetRank(raw))
            .map(|at| mlirShapedTypeGetDimSize(raw, at as isize))
            .collect()
    })
}

/// The dialect, name and parameters of a type that was defined at run time.
pub fn dynamic_parts(r#type: Type<'_>) -> Option<(Cow<'_, str>, Cow<'_, str>, Vec<Attribute<'_>>)> {
    // SAFETY: zeroes are valid for the outputs, which are read only once they are set. The context
    // owns what they point to.
    unsafe {
        let (mut dialect, mut name): (MlirStringRef, MlirStringRef) = mem::zeroed();
        let (mut parameters, mut count): (*const MlirAttribute, usize) = mem::zeroed();
        sys::maccDynamicTypeParts(
            r#type.to_raw(),
            &mut dialect,
            &mut name,
            &mut parameters,
            &mut count,
        )
        .then(|| {
            (
                text_of(dialect),
                text_of(name),
                slice_of(parameters, count).iter().map(|&raw| Attribute::from_raw(raw)).collect(),
            )
        })
    }
}

/// Emits a diagnostic at `location` if the type's verifier rejects the parameters.
pub fn dynamic<'a>(
    location: Location<'a>,
    dialect: &str,
    name: &str,
    parameters: &[Attribute<'a>],
) -> Option<Type<'a>> {
    let raw: SmallVec<[MlirAttribute; 4]> = parameters.iter().map(AttributeLike::to_raw).collect();
    // SAFETY: the handles are live and the strings and array outlive the call.
    unsafe {
        Type::from_option_raw(sys::maccDynamicTypeGet(
            location.to_raw(),
            string_ref(dialect),
            string_ref(name),
            raw.as_ptr(),
            raw.len(),
        ))
    }
}

/// Replaces types throughout `op`: in values, in attributes and inside other types.
pub fn replace_all<'a>(op: Op<'a>, mut replace: &mut dyn FnMut(Type<'a>) -> Option<Type<'a>>) {
    type Replace<'r, 'a> = &'r mut dyn FnMut(Type<'a>) -> Option<Type<'a>>;
    unsafe extern "C" fn forward(r#type: MlirType, replace: *mut c_void) -> MlirType {
        // SAFETY: `replace` is the closure given below, and MLIR passes a live type.
        raw_or_null(unsafe { (*replace.cast::<Replace>())(Type::from_raw(r#type)) })
    }
    // SAFETY: the operation is live and the closure outlives the call.
    unsafe {
        sys::maccOperationReplaceTypes(op.raw(), Some(forward), ptr::from_mut(&mut replace).cast())
    }
}

pub(super) fn raw_or_null(r#type: Option<Type<'_>>) -> MlirType {
    r#type.map_or(MlirType { ptr: ptr::null() }, |r#type| r#type.to_raw())
}

/// What all instances of one type definition share, such as every memref.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeClass(usize);

impl TypeClass {
    pub fn of(r#type: Type<'_>) -> Self {
        Self(r#type.id().to_raw().ptr as usize)
    }
}

/// A type's identity within its context.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeKey(usize);

impl TypeKey {
    pub fn of(r#type: Type<'_>) -> Self {
        Self(r#type.to_raw().ptr as usize)
    }
}
