//! Types, and their constants.

use super::{Context, Value};
use mlir_sys::*;
use std::marker::PhantomData;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type<'c> {
    pub(super) raw: LLVMTypeRef,
    context: PhantomData<&'c Context>,
}

pub enum Shape<'c> {
    Integer(u32),
    /// With its width.
    Float(u32),
    /// With its address space.
    Pointer(u32),
    /// Or a vector.
    Array(u64, Type<'c>),
    Record(Vec<Type<'c>>),
    Function,
    Other,
}

impl Context {
    pub fn void(&self) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMVoidTypeInContext(self.raw) })
    }

    pub fn integer(&self, bits: u32) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMIntTypeInContext(self.raw, bits) })
    }

    pub fn single(&self) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMFloatTypeInContext(self.raw) })
    }

    pub fn record<'c>(&'c self, fields: &[Type<'c>]) -> Type<'c> {
        let mut raw = Vec::from_iter(fields.iter().map(|field| field.raw));
        // SAFETY: the types are live, and their number is given.
        Type::new(unsafe {
            LLVMStructTypeInContext(self.raw, raw.as_mut_ptr(), raw.len() as u32, 0)
        })
    }

    pub fn pointer(&self, address_space: u32) -> Type<'_> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMPointerTypeInContext(self.raw, address_space) })
    }

    /// A constant `i64`.
    pub fn word(&self, value: u64) -> Value<'_> {
        // SAFETY: the type is an integer's that holds the value.
        Value::new(unsafe { LLVMConstInt(self.integer(64).raw, value, 0) })
    }
}

impl<'c> Type<'c> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self { raw, context: PhantomData }
    }

    #[expect(non_upper_case_globals, reason = "bindgen's names")]
    pub fn shape(self) -> Shape<'c> {
        let raw = self.raw;
        // SAFETY: each accessor follows a check of the kind, and each index is in range.
        unsafe {
            let element = || Self::new(LLVMGetElementType(raw));
            let field = |index| Self::new(LLVMStructGetTypeAtIndex(raw, index));
            match LLVMGetTypeKind(raw) {
                LLVMTypeKind_LLVMIntegerTypeKind => Shape::Integer(LLVMGetIntTypeWidth(raw)),
                LLVMTypeKind_LLVMHalfTypeKind | LLVMTypeKind_LLVMBFloatTypeKind => Shape::Float(16),
                LLVMTypeKind_LLVMFloatTypeKind => Shape::Float(32),
                LLVMTypeKind_LLVMDoubleTypeKind => Shape::Float(64),
                LLVMTypeKind_LLVMX86_FP80TypeKind => Shape::Float(80),
                LLVMTypeKind_LLVMFP128TypeKind | LLVMTypeKind_LLVMPPC_FP128TypeKind => {
                    Shape::Float(128)
                }
                LLVMTypeKind_LLVMPointerTypeKind => Shape::Pointer(LLVMGetPointerAddressSpace(raw)),
                LLVMTypeKind_LLVMArrayTypeKind => Shape::Array(LLVMGetArrayLength2(raw), element()),
                LLVMTypeKind_LLVMVectorTypeKind => {
                    Shape::Array(LLVMGetVectorSize(raw).into(), element())
                }
                LLVMTypeKind_LLVMStructTypeKind => {
                    Shape::Record((0..LLVMCountStructElementTypes(raw)).map(field).collect())
                }
                LLVMTypeKind_LLVMFunctionTypeKind => Shape::Function,
                _ => Shape::Other,
            }
        }
    }

    /// The first result of `visit` on the scalar types in this one.
    pub fn find_scalar<T>(self, visit: &impl Fn(Shape<'c>) -> Option<T>) -> Option<T> {
        match self.shape() {
            Shape::Array(_, element) => element.find_scalar(visit),
            Shape::Record(fields) => fields.into_iter().find_map(|field| field.find_scalar(visit)),
            scalar => visit(scalar),
        }
    }

    pub fn array(self, length: u64) -> Self {
        // SAFETY: the type is live.
        Self::new(unsafe { LLVMArrayType2(self.raw, length) })
    }

    /// The type of a function that returns this one.
    pub fn function(self, parameters: &[Self]) -> Self {
        let mut raw = Vec::from_iter(parameters.iter().map(|parameter| parameter.raw));
        // SAFETY: the types are live, and their number is given.
        Self::new(unsafe { LLVMFunctionType(self.raw, raw.as_mut_ptr(), raw.len() as u32, 0) })
    }

    pub fn zero(self) -> Value<'c> {
        assert!(!matches!(self.shape(), Shape::Function | Shape::Other));
        // SAFETY: the other kinds have a zero.
        Value::new(unsafe { LLVMConstNull(self.raw) })
    }

    pub fn undefined(self) -> Value<'c> {
        // SAFETY: the type is live.
        Value::new(unsafe { LLVMGetUndef(self.raw) })
    }
}
