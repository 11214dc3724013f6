//! Calls of `PointerLikeType` and `MappableType` methods, in either direction.

use super::{
    Block, DataLayout, Op, Position, Value, sink_into, slice_of, string_ref, sys, text_of, types,
    value::{self, value_or_none},
};
use melior::ir::{Location, Type, TypeLike, ValueLike};
use std::{mem, ptr};

pub use sys::{MaccTypeInterface as Interface, MaccTypeMethod as Method};

/// A method and its arguments; `cpp/melior_acc.h` says which field holds what.
pub struct Call<'r, 'a> {
    pub method: Method,
    pub r#type: Type<'a>,
    pub variable: Option<Value<'a>>,
    pub other: Option<Value<'a>>,
    pub pointee: Option<Type<'a>>,
    pub name: &'r str,
    pub values: &'r [Value<'a>],
    pub position: Option<(Position<'a>, Location<'a>)>,
    pub layout: Option<&'r DataLayout<'a>>,
}

#[derive(Default)]
pub struct Reply<'a> {
    pub succeeded: bool,
    pub flag: bool,
    pub number: i64,
    pub value: Option<Value<'a>>,
    pub values: Vec<Value<'a>>,
    pub r#type: Option<Type<'a>>,
}

/// The C++ methods that a type had before Rust took its interface over.
pub struct Replaced(ptr::NonNull<sys::MaccReplacedModel>, Interface, types::TypeClass);

// SAFETY: it is an immutable table of functions that MLIR itself calls from any thread.
unsafe impl Send for Replaced {}
// SAFETY: as above.
unsafe impl Sync for Replaced {}

impl Drop for Replaced {
    fn drop(&mut self) {
        // SAFETY: this is the only handle to the table.
        unsafe { sys::maccReplacedModelDestroy(self.0.as_ptr()) }
    }
}

pub fn implements(r#type: Type<'_>, interface: Interface) -> bool {
    // SAFETY: the type is live.
    unsafe { sys::maccTypeHasInterface(r#type.to_raw(), interface) }
}

/// Routes C++ calls to the callbacks of the type's context, which must be installed and idle.
pub fn forward(r#type: Type<'_>, interface: Interface) -> Option<Replaced> {
    // SAFETY: the type is live, and no other thread is using its context.
    let table = unsafe { sys::maccTypeForwardInterface(r#type.to_raw(), interface) };
    Some(Replaced(ptr::NonNull::new(table)?, interface, types::TypeClass::of(r#type)))
}

impl<'a> Call<'_, 'a> {
    pub fn new(method: Method, r#type: Type<'a>) -> Self {
        Self {
            method,
            r#type,
            variable: None,
            other: None,
            pointee: None,
            name: "",
            values: &[],
            position: None,
            layout: None,
        }
    }

    /// A call on the type of `variable`.
    pub fn on(method: Method, variable: Value<'a>) -> Self {
        Self { variable: Some(variable), ..Self::new(method, variable.r#type()) }
    }

    fn interface(&self) -> Interface {
        if (self.method as u32) < Method::VariablePointer as u32 {
            Interface::PointerLike
        } else {
            Interface::Mappable
        }
    }

    /// Whether C++ would find everything that it dereferences or casts.
    fn is_complete(&self) -> bool {
        use Method::*;
        let has_variable = self.variable.is_some_and(|variable| variable.r#type() == self.r#type);
        let can_build = self.position.is_some();
        implements(self.r#type, self.interface())
            && match self.method {
                ElementType | HasUnknownDimensions => true,
                Allocate => can_build,
                PointeeCategory | VariablePointer | Category => has_variable,
                SizeInBytes | OffsetInBytes => has_variable && self.layout.is_some(),
                Free | Load | Bounds | PrivateInit | PrivateDestroy => has_variable && can_build,
                Store => has_variable && can_build && self.other.is_some(),
                Copy => {
                    let is_pointer =
                        |source: Value| implements(source.r#type(), Interface::PointerLike);
                    has_variable && can_build && self.other.is_some_and(is_pointer)
                }
            }
    }

    /// Calls `replaced`, or the type's present C++ model. A call that lacks something fails.
    pub fn send(&self, replaced: Option<&Replaced>) -> Reply<'a> {
        let is_foreign = |table: &Replaced| {
            table.1 != self.interface() || table.2 != types::TypeClass::of(self.r#type)
        };
        if !self.is_complete() || replaced.is_some_and(is_foreign) {
            return Reply::default();
        }
        let call = sys::MaccTypeCall {
            method: self.method,
            self_: self.r#type.to_raw(),
            variable: value::raw_or_null(self.variable),
            other: value::raw_or_null(self.other),
            pointee: types::raw_or_null(self.pointee),
            name: string_ref(self.name),
            // `Value` is a transparent wrapper.
            values: self.values.as_ptr().cast(),
            valueCount: self.values.len(),
            position: match self.position {
                Some((position, location)) => position.raw(location),
                // SAFETY: null handles are how a call leaves the position out.
                None => unsafe { mem::zeroed() },
            },
            layout: self.layout.map_or(ptr::null(), |layout| layout.raw),
        };
        let table = replaced.map_or(ptr::null(), |table| table.0.as_ptr());
        let mut values = Vec::new();
        // SAFETY: the call was checked above, and C++ replies with null or live handles.
        unsafe {
            let reply = sys::maccTypeCall(table, &call, sink_into(&mut values));
            Reply {
                succeeded: reply.succeeded,
                flag: reply.flag,
                number: reply.number,
                value: value_or_none(reply.value),
                values,
                r#type: Type::from_option_raw(reply.type_),
            }
        }
    }
}

/// Lends `answer` a call that C++ made, and returns its reply in C++'s terms.
///
/// # Safety
/// The handles in `raw` are null or live for `'a`, and `sink` is valid.
pub(super) unsafe fn receive<'a>(
    raw: &sys::MaccTypeCall,
    sink: sys::MaccValueSink,
    answer: impl FnOnce(&Call<'_, 'a>) -> Reply<'a>,
) -> sys::MaccTypeReply {
    // SAFETY: the caller's promise. `Value` is a transparent wrapper.
    unsafe {
        let layout = (!raw.layout.is_null()).then(|| DataLayout::borrowed(raw.layout));
        let reply = answer(&Call {
            method: raw.method,
            r#type: Type::from_raw(raw.self_),
            variable: value_or_none(raw.variable),
            other: value_or_none(raw.other),
            pointee: Type::from_option_raw(raw.pointee),
            name: &text_of(raw.name),
            values: slice_of(raw.values.cast(), raw.valueCount),
            position: Block::wrap(raw.position.block).map(|block| {
                let before = Op::wrap(raw.position.before);
                (Position { block, before }, Location::from_raw(raw.position.location))
            }),
            layout: layout.as_ref(),
        });
        super::context::drain_into(sink, &reply.values);
        sys::MaccTypeReply {
            succeeded: reply.succeeded,
            flag: reply.flag,
            number: reply.number,
            value: value::raw_or_null(reply.value),
            type_: types::raw_or_null(reply.r#type),
        }
    }
}
