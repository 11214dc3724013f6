//! Flang's dialects, and the parts of its types.

use super::{slice_of, string_ref, sys, text_of};
use melior::{
    dialect::DialectRegistry,
    ir::{Attribute, AttributeLike, Type, TypeLike},
};
use std::{borrow::Cow, mem};

pub use sys::MaccFirKind as Kind;

pub fn register_dialects(registry: &DialectRegistry) {
    // SAFETY: the registry is live.
    unsafe { sys::maccFlangRegisterDialects(registry.to_raw()) }
}

/// A FIR type taken apart; `cpp/melior_acc.h` says which kinds have which parts.
pub struct FirType<'a> {
    pub kind: Kind,
    pub element: Option<Type<'a>>,
    pub extents: Vec<Option<i64>>,
    pub fields: Vec<Type<'a>>,
    pub length: Option<i64>,
    pub width: u32,
    pub name: Cow<'a, str>,
    pub is_volatile: bool,
}

fn known(value: i64) -> Option<i64> {
    (value >= 0).then_some(value)
}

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

/// Builds a ref, heap, pointer, box or array type. The FIR dialect must be loaded.
pub fn wrap<'a>(kind: Kind, element: Type<'a>, extents: &[Option<i64>]) -> Option<Type<'a>> {
    let extents: Vec<i64> = extents.iter().map(|extent| extent.unwrap_or(i64::MIN)).collect();
    // SAFETY: zeroes are valid for the parts that these kinds do not read, the element is live and
    // the array outlives the call.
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

/// Whether a variable's `fortran_attrs` or a call's `procedure_attrs` has the flag `keyword`.
pub fn has_flag(flags: Attribute<'_>, keyword: &str) -> bool {
    // SAFETY: the attribute is live, the keyword outlives the call, and the shim checks the kind.
    unsafe { sys::maccFirFlagsContain(flags.to_raw(), string_ref(keyword)) }
}
