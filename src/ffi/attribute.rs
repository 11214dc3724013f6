//! Reads attributes of any kind without panicking, as melior's accessors do on empty text.

use super::{string_ref, sys, text_of};
use melior::ir::{Attribute, AttributeLike};
use mlir_sys::*;
use std::borrow::Cow;

pub use sys::MaccAccEnum as AccEnum;

pub const GROUP_SIZES: &str = "operandSegmentSizes";

/// The text of a string or `#acc.var_name`, or the innermost name of a symbol reference.
pub fn text(attribute: Attribute<'_>) -> Option<Cow<'_, str>> {
    let raw = attribute.to_raw();
    // SAFETY: each accessor follows a check of the kind, and the context owns the text.
    unsafe {
        if mlirAttributeIsAString(raw) {
            Some(text_of(mlirStringAttrGetValue(raw)))
        } else if mlirAttributeIsASymbolRef(raw) {
            Some(text_of(mlirSymbolRefAttrGetLeafReference(raw)))
        } else {
            Some(text_of(sys::maccVariableNameAttributeText(raw))).filter(|name| !name.is_empty())
        }
    }
}

/// The value of an index or integer attribute of up to 64 bits.
pub fn integer(attribute: Attribute<'_>) -> Option<i64> {
    let raw = attribute.to_raw();
    // SAFETY: each accessor follows a check of the kind, width and signedness.
    unsafe {
        if !mlirAttributeIsAInteger(raw) {
            return None;
        }
        let r#type = mlirAttributeGetType(raw);
        if mlirTypeIsAIndex(r#type) {
            Some(mlirIntegerAttrGetValueInt(raw))
        } else if mlirIntegerTypeGetWidth(r#type) > 64 {
            None
        } else if mlirIntegerTypeIsUnsigned(r#type) {
            mlirIntegerAttrGetValueUInt(raw).try_into().ok()
        } else if mlirIntegerTypeIsSigned(r#type) {
            Some(mlirIntegerAttrGetValueSInt(raw))
        } else {
            Some(mlirIntegerAttrGetValueInt(raw))
        }
    }
}

type IsKind = unsafe extern "C" fn(MlirAttribute) -> bool;
type Length = unsafe extern "C" fn(MlirAttribute) -> isize;
type Element<T> = unsafe extern "C" fn(MlirAttribute, isize) -> T;

/// Empty for an attribute of another kind.
fn elements<T>(
    attribute: Attribute<'_>,
    is_kind: IsKind,
    length: Length,
    element: Element<T>,
) -> Vec<T> {
    let raw = attribute.to_raw();
    // SAFETY: the callers below pass the accessors of one kind, which is checked first.
    unsafe {
        let length = if is_kind(raw) { length(raw) } else { 0 };
        (0..length).map(|index| element(raw, index)).collect()
    }
}

/// The elements of an `array<i32>`. An attribute of another kind has none.
pub fn i32_array(attribute: Attribute<'_>) -> Vec<i32> {
    elements(
        attribute,
        mlirAttributeIsADenseI32Array,
        mlirDenseArrayGetNumElements,
        mlirDenseI32ArrayGetElement,
    )
}

/// The elements of an `array<i64>`. An attribute of another kind has none.
pub fn i64_array(attribute: Attribute<'_>) -> Vec<i64> {
    elements(
        attribute,
        mlirAttributeIsADenseI64Array,
        mlirDenseArrayGetNumElements,
        mlirDenseI64ArrayGetElement,
    )
}

/// The elements of an `array<i1>`. An attribute of another kind has none.
pub fn bool_array(attribute: Attribute<'_>) -> Vec<bool> {
    elements(
        attribute,
        mlirAttributeIsADenseBoolArray,
        mlirDenseArrayGetNumElements,
        mlirDenseBoolArrayGetElement,
    )
}

/// The elements of a list such as `[1, "a"]`. An attribute of another kind has none.
pub fn array(attribute: Attribute<'_>) -> Vec<Attribute<'_>> {
    elements(attribute, mlirAttributeIsAArray, mlirArrayAttrGetNumElements, mlirArrayAttrGetElement)
        .into_iter()
        // SAFETY: the context owns an array's elements.
        .map(|raw| unsafe { Attribute::from_raw(raw) })
        .collect()
}

/// One element of such a list, if the attribute is one and is that long.
pub fn array_element(attribute: Attribute<'_>, index: usize) -> Option<Attribute<'_>> {
    let (raw, index) = (attribute.to_raw(), isize::try_from(index).ok()?);
    // SAFETY: the kind and the length are checked first, and the context owns the element.
    unsafe {
        (mlirAttributeIsAArray(raw) && index < mlirArrayAttrGetNumElements(raw))
            .then(|| Attribute::from_raw(mlirArrayAttrGetElement(raw, index)))
    }
}

pub fn dictionary_entry<'a>(attribute: Attribute<'a>, name: &str) -> Option<Attribute<'a>> {
    let raw = attribute.is_dictionary().then(|| attribute.to_raw())?;
    // SAFETY: this is a dictionary, and the result is null or owned by the context.
    unsafe { Attribute::from_option_raw(mlirDictionaryAttrGetElementByName(raw, string_ref(name))) }
}

/// Builds an `array<i1>`.
pub fn new_bool_array<'a>(context: &'a melior::Context, values: &[bool]) -> Attribute<'a> {
    let values: Vec<i32> = values.iter().map(|&value| value.into()).collect();
    // SAFETY: the context is live and the array outlives the call.
    unsafe {
        Attribute::from_raw(mlirDenseBoolArrayGet(
            context.to_raw(),
            values.len() as isize,
            values.as_ptr(),
        ))
    }
}

/// An `#acc.var_name`. The `acc` dialect must be loaded.
pub fn new_variable_name<'a>(context: &'a melior::Context, name: &str) -> Attribute<'a> {
    // SAFETY: the context is live and copies the name.
    unsafe {
        Attribute::from_raw(sys::maccVariableNameAttributeGet(context.to_raw(), string_ref(name)))
    }
}

pub fn dialect_name(attribute: Attribute<'_>) -> Cow<'_, str> {
    // SAFETY: the attribute is live, and its context owns the dialect's name.
    unsafe { text_of(mlirDialectGetNamespace(mlirAttributeGetDialect(attribute.to_raw()))) }
}

/// A case of one of the `acc` dialect's enumerations. That dialect must be loaded.
pub fn new_acc_enum<'a>(
    context: &'a melior::Context,
    kind: AccEnum,
    keyword: &str,
) -> Option<Attribute<'a>> {
    // SAFETY: the context is live and owns the result, which may be null.
    unsafe {
        Attribute::from_option_raw(sys::maccAccEnumGet(context.to_raw(), kind, string_ref(keyword)))
    }
}

/// The case that an attribute of one of the `acc` dialect's enumerations holds, or else nothing.
pub fn acc_enum_keyword(attribute: Attribute<'_>) -> Cow<'static, str> {
    // SAFETY: the attribute is live, and keywords are static.
    unsafe { text_of(sys::maccAccEnumKeyword(attribute.to_raw())) }
}

pub fn has_acc_modifier(attribute: Attribute<'_>, keyword: &str) -> bool {
    // SAFETY: the attribute is live and the keyword outlives the call.
    unsafe { sys::maccAccModifiersContain(attribute.to_raw(), string_ref(keyword)) }
}

/// The times at which an `#acc.declare_action` names a function. An attribute of another kind has none.
pub fn declare_actions(attribute: Attribute<'_>) -> sys::MaccDeclareActions {
    // SAFETY: the attribute is live, and the shim checks its kind.
    unsafe { sys::maccDeclareActions(attribute.to_raw()) }
}

/// Whether the attribute is `arith`'s overflow flags, and has `nsw` among them.
pub fn has_no_signed_wrap(flags: Attribute<'_>) -> bool {
    // SAFETY: the attribute is live, and the shim checks its kind.
    unsafe { sys::maccOverflowFlagsHaveNoSignedWrap(flags.to_raw()) }
}

/// The fast-math flags of `arith` or `llvm` with `reassoc` added, or none for another attribute.
pub fn with_reassociation(flags: Attribute<'_>) -> Option<Attribute<'_>> {
    // SAFETY: the attribute is live, and the result is null or owned by its context.
    unsafe { Attribute::from_option_raw(sys::maccFastMathFlagsAllowReassociation(flags.to_raw())) }
}

/// An `#llvm.loop_annotation` with the same hints, but without its `startLoc` and `endLoc`.
pub fn without_loop_locations(annotation: Attribute<'_>) -> Attribute<'_> {
    // SAFETY: the attribute is live. No replacement fails, so the result is not null.
    unsafe { Attribute::from_raw(sys::maccLoopAnnotationDropLocations(annotation.to_raw())) }
}

/// A string attribute that need not be UTF-8.
pub fn new_bytes<'a>(context: &'a melior::Context, bytes: &[u8]) -> Attribute<'a> {
    let bytes = mlir_sys::MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() };
    // SAFETY: the context is live, and copies the bytes.
    unsafe { Attribute::from_raw(mlir_sys::mlirStringAttrGet(context.to_raw(), bytes)) }
}

/// The elements of a dense attribute of bytes.
pub fn bytes(attribute: Attribute<'_>) -> Option<Vec<u8>> {
    let raw = attribute.to_raw();
    // SAFETY: each accessor follows a check of the kind and the width, and each index is in range.
    unsafe {
        let element = mlirAttributeIsADenseIntElements(raw)
            .then(|| mlirShapedTypeGetElementType(mlirAttributeGetType(raw)))?;
        (mlirTypeIsAInteger(element) && mlirIntegerTypeGetWidth(element) == 8).then(|| {
            let indices = 0..mlirElementsAttrGetNumElements(raw) as isize;
            indices.map(|index| mlirDenseElementsAttrGetUInt8Value(raw, index)).collect()
        })
    }
}
