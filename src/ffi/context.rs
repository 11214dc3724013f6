//! State that a context owns, and the callbacks through which C++ reaches it.

use super::{
    Op, Value,
    op_interface::EffectOn,
    string_ref, sys,
    type_interface::{self, Call, Reply},
    value::raw_or_null,
};
use melior::{
    Context, ContextRef,
    dialect::DialectRegistry,
    ir::{Attribute, AttributeLike, ValueLike, attribute::FlatSymbolRefAttribute},
};
use mlir_sys::{MlirAttribute, MlirContext, MlirOperation, MlirValue};
use std::{
    any::Any,
    cell::Cell,
    ffi::c_void,
    panic::{self, AssertUnwindSafe},
    ptr,
};

/// Answers C++, on any thread. A method that panics aborts the process, so each catches its own.
pub trait Callbacks: Any + Send + Sync {
    fn call_type<'a>(&'a self, context: &'a Context, call: &Call<'_, 'a>) -> Reply<'a>;
    fn effects<'a>(&'a self, op: Op<'a>) -> Vec<EffectOn<'a>>;
    /// The variable that `op` accesses, and whether it gives all of it.
    fn base<'a>(&'a self, context: &'a Context, op: Op<'a>) -> Option<(Value<'a>, bool)>;
    fn addressed_global<'a>(&'a self, op: Op<'a>) -> Option<Attribute<'a>>;
    fn is_constant_global(&self, op: Op<'_>) -> bool;
    /// Empty if `op` does not fold.
    fn fold<'a>(&'a self, context: &'a Context, op: Op<'a>) -> Vec<Value<'a>>;
    fn verify<'a>(&'a self, context: &'a Context, op: Op<'a>) -> bool;
}

struct State {
    context: ContextRef<'static>,
    callbacks: Box<dyn Callbacks>,
}

/// The callbacks that were installed in `context`, if any.
pub fn installed<T: Callbacks>(context: &Context) -> Option<&T> {
    // SAFETY: the context is live, and its state is null or a `State` that lives as long.
    let state = unsafe { sys::maccContextState(context.to_raw()).cast::<State>().as_ref() }?;
    (state.callbacks.as_ref() as &dyn Any).downcast_ref()
}

/// Gives `callbacks` to an idle context that has none, which drops them with itself.
pub fn install<T: Callbacks>(context: &Context, callbacks: T) -> &T {
    assert!(installed::<T>(context).is_none());
    let table = sys::MaccCallbacks {
        callType: Some(call_type),
        effects: Some(effects),
        base: Some(base),
        addressedGlobal: Some(addressed_global),
        isConstantGlobal: Some(is_constant_global),
        fold: Some(fold),
        verify: Some(verify),
        destroy: Some(destroy),
    };
    // SAFETY: the context owns the state, so the state never outlives the context it refers to.
    unsafe {
        let state = Box::new(State {
            context: ContextRef::from_raw(context.to_raw()),
            callbacks: Box::new(callbacks),
        });
        sys::maccContextSetState(context.to_raw(), Box::into_raw(state).cast(), table);
    }
    installed(context).expect("the callbacks were just installed")
}

/// # Safety
/// `state` is the one that `install` made, and its context outlives `'a`.
unsafe fn open<'a>(state: *mut c_void) -> (&'a dyn Callbacks, &'a Context) {
    // SAFETY: the caller's promise.
    let state = unsafe { &*state.cast::<State>() };
    (state.callbacks.as_ref(), borrow(&state.context))
}

fn lent<'a>(op: MlirOperation) -> Op<'a> {
    Op::wrap(op).expect("MLIR calls interfaces on an operation")
}

/// # Safety
/// `sink` is valid.
pub(super) unsafe fn drain_into(sink: sys::MaccValueSink, values: &[Value<'_>]) {
    let push = sink.push.expect("a sink has a function");
    for value in values {
        // SAFETY: the caller's promise; the value is live.
        unsafe { push(value.to_raw(), sink.userData) }
    }
}

unsafe extern "C" fn call_type(
    state: *mut c_void,
    call: *const sys::MaccTypeCall,
    sink: sys::MaccValueSink,
) -> sys::MaccTypeReply {
    // SAFETY: C++ passes its context's state, and arguments that are valid during the call.
    unsafe {
        let (callbacks, context) = open(state);
        type_interface::receive(&*call, sink, |call| callbacks.call_type(context, call))
    }
}

unsafe extern "C" fn effects(state: *mut c_void, op: MlirOperation, sink: sys::MaccEffectSink) {
    let push = sink.push.expect("a sink has a function");
    // SAFETY: C++ passes its context's state, and arguments that are valid during the call.
    unsafe {
        for (kind, value) in open(state).0.effects(lent(op)) {
            push(kind, raw_or_null(value), sink.userData);
        }
    }
}

unsafe extern "C" fn base(
    state: *mut c_void,
    op: MlirOperation,
    is_complete: *mut bool,
) -> MlirValue {
    // SAFETY: C++ passes its context's state, and arguments that are valid during the call.
    unsafe {
        let (callbacks, context) = open(state);
        let view = callbacks.base(context, lent(op));
        // C++ does not expect a null base, so what views nothing is a whole view of itself.
        *is_complete = view.is_none_or(|(_, is_complete)| is_complete);
        raw_or_null(view.map(|(base, _)| base).or(lent(op).result(0)))
    }
}

unsafe extern "C" fn addressed_global(state: *mut c_void, op: MlirOperation) -> MlirAttribute {
    // SAFETY: C++ passes its context's state.
    let (callbacks, context) = unsafe { open(state) };
    // C++ does not expect null, so a missing reference is one that resolves to nothing.
    let symbol = callbacks.addressed_global(lent(op)).filter(AttributeLike::is_symbol_ref);
    symbol.unwrap_or_else(|| FlatSymbolRefAttribute::new(context, "").into()).to_raw()
}

unsafe extern "C" fn is_constant_global(state: *mut c_void, op: MlirOperation) -> bool {
    // SAFETY: C++ passes its context's state.
    unsafe { open(state) }.0.is_constant_global(lent(op))
}

unsafe extern "C" fn fold(state: *mut c_void, op: MlirOperation, sink: sys::MaccValueSink) {
    // SAFETY: C++ passes its context's state, and arguments that are valid during the call.
    unsafe {
        let (callbacks, context) = open(state);
        drain_into(sink, &callbacks.fold(context, lent(op)));
    }
}

unsafe extern "C" fn verify(state: *mut c_void, op: MlirOperation) -> bool {
    // SAFETY: C++ passes its context's state.
    let (callbacks, context) = unsafe { open(state) };
    callbacks.verify(context, lent(op))
}

unsafe extern "C" fn destroy(state: *mut c_void) {
    // SAFETY: the context gives back the box that it was given, once.
    let state: Box<State> = unsafe { Box::from_raw(state.cast()) };
    // A model's destructor may panic, and there is no caller left to tell.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(state)));
}

/// The context that `handle` refers to, for as long as `handle` itself is borrowed.
///
/// melior's `to_ref` gives the address of the handle under the context's longer lifetime, so
/// `r#type.context().to_ref()` compiles and points into a dead temporary. `clippy.toml` forbids it
/// everywhere but here.
#[expect(clippy::disallowed_methods)]
pub(super) fn borrow<'h>(handle: &'h ContextRef<'_>) -> &'h Context {
    // SAFETY: the result points into `handle`, and the signature keeps it from outliving that.
    unsafe { handle.to_ref() }
}

/// Lends `action` a context that C++ owns.
///
/// # Safety
/// `raw` is live during the call.
pub(super) unsafe fn with_raw<T>(raw: MlirContext, action: impl FnOnce(&Context) -> T) -> T {
    // SAFETY: the caller's promise.
    let handle = unsafe { ContextRef::from_raw(raw) };
    action(borrow(&handle))
}

/// Set-up code for one dialect, which a registry runs in each context that needs it.
#[repr(align(8))] // Its address serves as a `TypeID`.
pub struct DialectHook {
    dialect: &'static str,
    run: Box<dyn Fn(&Context) + Sync>,
}

impl DialectHook {
    /// A hook that lives as long as the process, as every registry and context may. `run` must not
    /// panic.
    pub fn leak(dialect: &'static str, run: impl Fn(&Context) + Sync + 'static) -> &'static Self {
        Box::leak(Box::new(Self { dialect, run: Box::new(run) }))
    }

    /// Runs once the dialect has been loaded.
    pub fn run_after_load(&'static self, registry: &DialectRegistry) {
        // SAFETY: the registry is live, and the name and hook are static.
        unsafe {
            sys::maccRegistryAfterLoad(
                registry.to_raw(),
                string_ref(self.dialect),
                Some(Self::forward),
                ptr::from_ref(self).cast(),
            )
        }
    }

    /// Runs to load the dialect, which the registry must not know otherwise.
    pub fn run_to_load(&'static self, registry: &DialectRegistry) {
        // SAFETY: the registry is live, and the name and hook are static.
        unsafe {
            sys::maccRegistryLoadWith(
                registry.to_raw(),
                string_ref(self.dialect),
                Some(Self::forward),
                ptr::from_ref(self).cast(),
            )
        }
    }

    unsafe extern "C" fn forward(context: MlirContext, hook: *const c_void) {
        // SAFETY: C++ passes a live context and the static hook that it was given.
        unsafe { with_raw(context, &(*hook.cast::<Self>()).run) }
    }
}

pub fn is_loaded(context: &Context, dialect: &str) -> bool {
    // SAFETY: the context is live and the name outlives the call.
    unsafe { sys::maccContextHasLoaded(context.to_raw(), string_ref(dialect)) }
}

/// Whether the context's registry has the dialect, loaded or not.
pub fn is_registered(context: &Context, dialect: &str) -> bool {
    // SAFETY: the context is live and the name outlives the call.
    unsafe { sys::maccContextHasRegistered(context.to_raw(), string_ref(dialect)) }
}

/// Whether the context would load the dialect on meeting its name.
pub fn would_load(context: &Context, dialect: &str) -> bool {
    is_registered(context, dialect) && !is_loaded(context, dialect)
}

thread_local! {
    static IS_SERVING: Cell<bool> = const { Cell::new(false) };
}

/// Says whether this thread is in a model, and returns what held before.
#[inline]
pub fn set_serving(is_serving: bool) -> bool {
    IS_SERVING.replace(is_serving)
}

/// Whether no other thread can be using the context, as one can during a pass or a verification.
pub fn is_idle(context: &Context) -> bool {
    // SAFETY: the context is live.
    !IS_SERVING.get() && !unsafe { sys::maccContextIsRunningPass(context.to_raw()) }
}
