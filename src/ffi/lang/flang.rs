//! Flang's dialects, and the parts of its types and attributes.

use crate::ffi::{context, slice_of, string_ref, sys, text_of};
use melior::{
    dialect::DialectRegistry,
    ir::{Attribute, AttributeLike, Type, TypeLike},
};
use std::{borrow::Cow, mem};

/// Which of FIR's types a type is.
pub use sys::MaccFirKind as Kind;

/// Adds FIR and HLFIR to `registry`, with Flang's own OpenACC models.
pub fn register_dialects(registry: &DialectRegistry) {
    // SAFETY: the registry is live.
    unsafe { sys::maccFlangRegisterDialects(registry.to_raw()) }
}

/// A FIR type, taken apart. The parts that its kind does not have are empty or zero.
#[non_exhaustive]
pub struct FirType<'a> {
    /// Which type it is.
    pub kind: Kind,
    /// What an address, a descriptor or an array holds.
    pub element: Option<Type<'a>>,
    /// The extents of an array, innermost first. An array of assumed rank has none.
    pub extents: Vec<Option<i64>>,
    /// The types of a record's fields.
    pub fields: Vec<Type<'a>>,
    /// The length of a character, if that is static, or a record's number of length parameters.
    pub length: Option<i64>,
    /// The size in bytes of one character or logical.
    pub width: u32,
    /// The name of a record.
    pub name: Cow<'a, str>,
    /// Whether an address or a descriptor is that of a VOLATILE variable.
    pub is_volatile: bool,
}

fn known(value: i64) -> Option<i64> {
    (value >= 0).then_some(value)
}

/// Takes a type apart. One that is none of the kinds is of [`Kind::Other`].
pub fn describe(r#type: Type<'_>) -> FirType<'_> {
    // SAFETY: the type is live, its context owns what the parts point to, and `count` is the
    // number of extents of an array or of fields of a record.
    unsafe {
        let parts = sys::maccFirTypeDescribe(r#type.to_raw());
        let count_if = |kind: Kind| if parts.kind == kind { parts.count } else { 0 };
        FirType {
            kind: parts.kind,
            element: Type::from_option_raw(parts.element),
            extents: slice_of(parts.extents, count_if(Kind::Array))
                .iter()
                .copied()
                .map(known)
                .collect(),
            fields: (0..count_if(Kind::Record))
                .map(|index| Type::from_raw(sys::maccFirRecordField(r#type.to_raw(), index)))
                .collect(),
            length: known(parts.length),
            width: parts.width,
            name: text_of(parts.name),
            is_volatile: parts.isVolatile,
        }
    }
}

/// Builds a ref, heap, pointer, box or array type around `element`. Returns none for another kind or
/// a negative extent, and if the element's context has not loaded FIR.
pub fn wrap<'a>(kind: Kind, element: Type<'a>, extents: &[Option<i64>]) -> Option<Type<'a>> {
    if !has_fir(element) || extents.iter().flatten().any(|&extent| extent < 0) {
        return None;
    }
    let extents: Vec<i64> = extents.iter().map(|extent| extent.unwrap_or(i64::MIN)).collect();
    // SAFETY: the dialect is loaded, zeroes are valid for the parts that these kinds do not read,
    // the element is live and the array outlives the call.
    unsafe {
        let parts = sys::MaccFirType {
            kind,
            element: element.to_raw(),
            extents: extents.as_ptr(),
            count: extents.len(),
            ..mem::zeroed()
        };
        Type::from_option_raw(sys::maccFirTypeGet(&parts))
    }
}

/// Building a type of a dialect that is not loaded is a crash. A dialect that IRDL defines may be
/// named `fir` too, but is in no registry.
fn has_fir(r#type: Type<'_>) -> bool {
    let handle = r#type.context();
    let context = context::borrow(&handle);
    context::is_registered(context, "fir") && context::is_loaded(context, "fir")
}

/// Whether a variable's `fortran_attrs` or a call's `procedure_attrs` has the flag `keyword`.
pub fn has_flag(flags: Attribute<'_>, keyword: &str) -> bool {
    // SAFETY: the attribute is live, the keyword outlives the call, and the shim checks the kind.
    unsafe { sys::maccFirFlagsContain(flags.to_raw(), string_ref(keyword)) }
}
