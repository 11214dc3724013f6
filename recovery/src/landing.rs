//! Where a thread's failure lands, and what is given back on the way.

use crate::{Failure, team::Team};
use std::{
    any::Any,
    cell::{Cell, UnsafeCell},
    collections::BTreeMap,
    ffi::{c_int, c_void},
    mem::{self, MaybeUninit},
    ptr,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

/// Compiled code, which takes the address of its arguments.
pub type Body = unsafe extern "C" fn(*mut c_void);
/// Calls `_setjmp` on the buffer, and then the body unless that has returned twice. The JIT
/// compiles one into each module, since Rust may not call `_setjmp`.
pub type Land = unsafe extern "C" fn(buffer: *mut c_void, Body, arguments: *mut c_void) -> c_int;
/// Gives back a resource, as `free` does.
pub type Release = unsafe extern "C" fn(*mut c_void);

/// This has room for a `jmp_buf` of any 64-bit Linux.
type JumpBuffer = MaybeUninit<[u128; 48]>;

unsafe extern "C" {
    fn _longjmp(buffer: *mut c_void, value: c_int) -> !;
    fn dladdr(address: *const c_void, info: *mut [usize; 4]) -> c_int;
}

/// What else a call has changed, which the run-time library keeps.
pub trait Ledger: Any + Send + Sync {
    /// Undoes the changes, while the call's stack is still there. Returns the failure to report.
    fn roll_back(&self, failure: Failure) -> Failure;

    /// Keeps the changes of a call that has returned.
    fn commit(&self);
}

/// What all the threads of one call share.
pub(crate) struct Call {
    land: Land,
    ledger: OnceLock<Arc<dyn Ledger>>,
}

type Owned = BTreeMap<usize, Release>;

/// The resources that a failure gives back.
#[derive(Default)]
struct Holdings {
    own: Owned,
    /// The unfinished calls out of the module, innermost last, each with what it has taken.
    callees: Vec<(usize, Owned)>,
}

pub(crate) struct Landing {
    buffer: UnsafeCell<JumpBuffer>,
    /// The thread's landing before this one.
    outer: *const Landing,
    /// Null for a thread of a team that was started with no landing.
    pub call: *const Call,
    /// Null unless this is the landing of a team's thread.
    pub team: *const Team,
    holdings: Mutex<Holdings>,
    pub failure: Mutex<Option<Failure>>,
}

thread_local!(static CURRENT: Cell<*const Landing> = const { Cell::new(ptr::null()) });

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Landing {
    pub fn new(call: *const Call, team: *const Team) -> Self {
        let (buffer, outer) = (MaybeUninit::uninit().into(), CURRENT.get());
        Self { buffer, outer, call, team, holdings: Mutex::default(), failure: Mutex::default() }
    }

    /// Makes `landing` the thread's until [`Self::leave`], and returns its `jmp_buf`.
    ///
    /// # Safety
    /// It lives that long.
    pub unsafe fn enter(landing: *const Self) -> *mut c_void {
        CURRENT.set(landing);
        // SAFETY: the caller's promise.
        unsafe { (*landing).buffer.get().cast() }
    }

    /// Goes back to the landing before the current one, and returns the current one.
    pub fn leave() -> *const Self {
        CURRENT.replace(Self::current().map_or(ptr::null(), |landing| landing.outer))
    }

    /// The thread's innermost landing. No caller keeps it past its own return.
    #[inline]
    pub fn current<'l>() -> Option<&'l Self> {
        // SAFETY: a landing is current only while a frame further up this stack keeps it alive.
        unsafe { CURRENT.get().as_ref() }
    }

    /// That landing and its call, if only compiled code lies between here and there.
    #[inline]
    pub fn reachable<'l>() -> Option<(&'l Self, &'l Call)> {
        let landing = Self::current()?;
        // SAFETY: a call outlives the landings of its threads.
        let call = unsafe { landing.call.as_ref() }?;
        let is_direct = lock(&landing.holdings).callees.iter().all(|it| is_compiled(it.0));
        is_direct.then_some((landing, call))
    }

    pub fn enter_callee(&self, address: usize) {
        lock(&self.holdings).callees.push((address, Owned::new()));
    }

    /// What the callee still holds is forgotten: it has been returned to code that may keep it.
    pub fn leave_callee(&self) {
        lock(&self.holdings).callees.pop();
    }

    fn forget(&self, resource: usize) -> bool {
        let Holdings { own, callees } = &mut *lock(&self.holdings);
        let mut levels = callees.iter_mut().rev().map(|(_, owned)| owned).chain([own]);
        levels.any(|owned| owned.remove(&resource).is_some())
    }

    fn release_all(&self) {
        let Holdings { own, callees } = mem::take(&mut *lock(&self.holdings));
        for (resource, release) in callees.into_iter().flat_map(|(_, owned)| owned).chain(own) {
            // SAFETY: the promise of `own`.
            unsafe { release(resource as *mut c_void) };
        }
    }
}

/// A JIT's code is in no file that the loader knows.
fn is_compiled(function: usize) -> bool {
    // SAFETY: `dladdr` takes any address, and `Dl_info` is four pointers.
    unsafe { dladdr(function as *const c_void, &mut [0; 4]) == 0 }
}

/// Runs compiled code, and returns the failure that it [raises](raise).
///
/// # Safety
/// `land` is as its type says, and calling `body` with `arguments` is sound.
pub unsafe fn catch(land: Land, body: Body, arguments: *mut c_void) -> Result<(), Failure> {
    let call = Call { land, ledger: OnceLock::new() };
    let landing = Landing::new(&call, ptr::null());
    // SAFETY: the caller's promise, and the landing outlives the call.
    unsafe { land(Landing::enter(&landing), body, arguments) };
    Landing::leave();
    if let Some(failure) = lock(&landing.failure).take() {
        return Err(failure);
    }
    call.ledger.get().inspect(|ledger| ledger.commit());
    Ok(())
}

/// Jumps to the thread's landing. If it cannot, this gives the failure back.
///
/// # Safety
/// The caller was called by compiled code, and owns nothing.
pub unsafe fn raise(mut failure: Failure) -> Failure {
    let Some((landing, call)) = Landing::reachable() else { return failure };
    // A team's other threads are still at work, so its starter rolls back.
    if let Some(ledger) = call.ledger.get().filter(|_| landing.team.is_null()) {
        failure = ledger.roll_back(failure);
    }
    landing.release_all();
    *lock(&landing.failure) = Some(failure);
    // SAFETY: the frame that filled the buffer is further up this stack. Those between are compiled
    // code, as `reachable` found, and the caller's.
    unsafe { _longjmp(landing.buffer.get().cast(), 1) }
}

/// Has a failure give back `resource`, until it is [disowned](disown). Null is ignored.
///
/// # Safety
/// Until then, calling `release` with it is sound.
pub unsafe fn own(resource: *mut c_void, release: Release) {
    if let Some(landing) = Landing::current().filter(|_| !resource.is_null()) {
        let Holdings { own, callees } = &mut *lock(&landing.holdings);
        callees.last_mut().map_or(own, |(_, owned)| owned).insert(resource as usize, release);
    }
}

/// Undoes [`own`], also for a resource of the code that started this thread's team.
pub fn disown(resource: *mut c_void) {
    let mut next = Landing::current();
    while let Some(landing) = next.filter(|landing| !landing.forget(resource as usize)) {
        // SAFETY: a team, and the landing of its starter, outlive its threads' landings.
        next = unsafe { landing.team.as_ref().and_then(|team| team.starter.as_ref()) };
    }
}

/// The ledger of the call that this thread works for, if it has one.
#[inline]
pub fn ledger() -> Option<Arc<dyn Ledger>> {
    Landing::reachable()?.1.ledger.get().cloned()
}

/// Like [`ledger`], but a call that has none gets one from `make`.
#[inline]
pub fn ledger_or(make: impl FnOnce(Land) -> Arc<dyn Ledger>) -> Option<Arc<dyn Ledger>> {
    let (_, call) = Landing::reachable()?;
    Some(call.ledger.get_or_init(|| make(call.land)).clone())
}
