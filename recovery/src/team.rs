//! The failures of a team of threads.
//!
//! A thread that fails leaves the region, and the others finish their shares. The failure of the
//! lowest thread is reported. Threads take contiguous runs of a loop in order, so that is the
//! failure that one thread alone would have met first.

use crate::{
    Failure,
    landing::{Landing, lock},
};
use std::{ffi::c_void, ptr, sync::Mutex};

pub struct Team {
    /// The landing of the thread that started the team, or null if a failure cannot get there.
    pub(crate) starter: *const Landing,
    /// The lowest thread that has failed so far, and how.
    first: Mutex<Option<(i32, Failure)>>,
}

/// A thread's part in a team. The landing comes first, so that its address is this one's too.
#[repr(C)]
struct Member {
    landing: Landing,
    number: i32,
}

impl Team {
    pub(crate) fn new() -> Self {
        let starter = Landing::reachable().map_or(ptr::null(), |(landing, _)| landing);
        Self { starter, first: Mutex::default() }
    }

    /// Gives this thread a landing until [`Self::leave`], and returns its `jmp_buf`.
    pub(crate) fn join(&self, number: i32) -> *mut c_void {
        // SAFETY: the starter waits for the team.
        let call = unsafe { self.starter.as_ref() }.map_or(ptr::null(), |starter| starter.call);
        let member = Box::into_raw(Box::new(Member { landing: Landing::new(call, self), number }));
        // SAFETY: the member lives until `leave`.
        unsafe { Landing::enter(member.cast()) }
    }

    /// # Safety
    /// The thread's landing is the one from [`Self::join`].
    pub(crate) unsafe fn leave(&self) {
        // SAFETY: the caller's promise, so the landing starts a box that `join` made.
        let member = unsafe { Box::from_raw(Landing::leave().cast::<Member>().cast_mut()) };
        if let Some(failure) = lock(&member.landing.failure).take() {
            let mut first = lock(&self.first);
            if first.as_ref().is_none_or(|&(number, _)| member.number < number) {
                *first = Some((member.number, failure));
            }
        }
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        lock(&self.first).as_ref().map(|(_, failure)| failure.clone())
    }
}
