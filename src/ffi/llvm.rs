//! The `llvm` dialect's types, and what else finishing device code needs of the C API.

use super::{Op, string_ref, text_of};
use melior::ir::{Attribute, AttributeLike, Location, Type, TypeLike};
use mlir_sys::*;
use std::borrow::Cow;

/// The field types of an `!llvm.struct`.
pub fn fields(r#type: Type<'_>) -> Option<Vec<Type<'_>>> {
    let raw = r#type.to_raw();
    // SAFETY: the accessors follow a check of the kind, and each index is in range.
    unsafe {
        mlirTypeIsALLVMStructType(raw).then(|| {
            (0..mlirLLVMStructTypeGetNumElementTypes(raw))
                .map(|index| Type::from_raw(mlirLLVMStructTypeGetElementType(raw, index)))
                .collect()
        })
    }
}

/// The element type of an `!llvm.array`. The `llvm` dialect must be loaded.
pub fn array_element(r#type: Type<'_>) -> Option<Type<'_>> {
    let raw = r#type.to_raw();
    // SAFETY: the type is live, and the accessor follows a comparison with an array's type ID.
    unsafe {
        let array = mlirLLVMArrayTypeGet(mlirIntegerTypeGet(mlirTypeGetContext(raw), 8), 0);
        mlirTypeIDEqual(mlirTypeGetTypeID(raw), mlirTypeGetTypeID(array))
            .then(|| Type::from_raw(mlirLLVMArrayTypeGetElementType(raw)))
    }
}

/// The address space of an `!llvm.ptr`.
pub fn pointer_address_space(r#type: Type<'_>) -> Option<u32> {
    let raw = r#type.to_raw();
    // SAFETY: the accessor follows a check of the kind.
    unsafe { mlirTypeIsALLVMPointerType(raw).then(|| mlirLLVMPointerTypeGetAddressSpace(raw)) }
}

/// The length of a vector of one fixed dimension.
pub fn vector_length(r#type: Type<'_>) -> Option<u64> {
    let raw = r#type.to_raw();
    // SAFETY: each accessor follows a check of the kind and the rank.
    unsafe {
        (mlirTypeIsAVector(raw)
            && !mlirVectorTypeIsScalable(raw)
            && mlirShapedTypeGetRank(raw) == 1)
            .then(|| mlirShapedTypeGetDimSize(raw, 0) as u64)
    }
}

/// The argument types and the result type of an `llvm.func`.
pub fn signature(function: Op<'_>) -> Option<(Vec<Type<'_>>, Type<'_>)> {
    if function.name() != "llvm.func" {
        return None;
    }
    let raw = type_in(function.attribute("function_type")?)?.to_raw();
    // SAFETY: that property of an `llvm.func` is an `!llvm.func`, and each index is in range.
    unsafe {
        let arguments = (0..mlirLLVMFunctionTypeGetNumInputs(raw))
            .map(|index| Type::from_raw(mlirLLVMFunctionTypeGetInput(raw, index)));
        Some((arguments.collect(), Type::from_raw(mlirLLVMFunctionTypeGetReturnType(raw))))
    }
}

/// The type that a type attribute holds.
pub fn type_in(attribute: Attribute<'_>) -> Option<Type<'_>> {
    let raw = attribute.to_raw();
    // SAFETY: the accessor follows a check of the kind.
    unsafe { mlirAttributeIsAType(raw).then(|| Type::from_raw(mlirTypeAttrGetValue(raw))) }
}

/// An attribute of one argument of a function.
pub fn argument_attribute<'a>(function: Op<'a>, index: usize, name: &str) -> Option<Attribute<'a>> {
    let raw = super::attribute::array(function.attribute("arg_attrs")?).get(index)?.to_raw();
    // SAFETY: the accessor follows a check of the kind, and the context owns the result, which may
    // be null.
    unsafe {
        if !mlirAttributeIsADictionary(raw) {
            return None;
        }
        Attribute::from_option_raw(mlirDictionaryAttrGetElementByName(raw, string_ref(name)))
    }
}

/// The name of a name location, which may be fused with others or be the callee of a call site.
pub fn name_in(location: Location<'_>) -> Option<Cow<'_, str>> {
    let mut pending = vec![location.to_raw()];
    while let Some(raw) = pending.pop() {
        // SAFETY: each accessor follows a check of the kind, the vector has room for the parts of
        // a fused location, and the context owns the name.
        unsafe {
            if mlirLocationIsAName(raw) {
                return Some(text_of(mlirIdentifierStr(mlirLocationNameGetName(raw))));
            } else if mlirLocationIsACallSite(raw) {
                pending.push(mlirLocationCallSiteGetCallee(raw));
            } else if mlirLocationIsAFused(raw) {
                let mut parts = vec![raw; mlirLocationFusedGetNumLocations(raw) as usize];
                mlirLocationFusedGetLocations(raw, parts.as_mut_ptr());
                pending.extend(parts.into_iter().rev());
            }
        }
    }
    None
}

pub fn set_location<'a>(op: Op<'a>, location: Location<'a>) {
    // SAFETY: the handles are live.
    unsafe { mlirOperationSetLocation(op.raw(), location.to_raw()) }
}
