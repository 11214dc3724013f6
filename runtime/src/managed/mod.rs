//! Managed memory: host data that moves to and from a device when it is needed there.
//!
//! Compiled code announces each use of such memory, on either side, with the range of addresses. The
//! library knows which side has the present value of each byte, and copies just what is stale. It
//! goes by addresses, so views, aliases and swapped buffers need no analysis.
//!
//! Code that announces nothing, such as an external function, can reach only memory that has
//! *escaped*: memory that was there before, or whose address such code was given. All of that returns
//! to the host before such code runs.
//!
//! A *scope* starts where such code calls a function that announces, and ends when that returns. Its
//! buffers belong to its thread and are apart from the present table, so two threads can read one
//! array, and a directive's copy of the same data is left alone. The exception is a *resident*
//! buffer, whose home is the device: data clauses find it present.
//!
//! This folder may not touch the present table, except through [`Block`](crate::device::Block).

mod buffer;
mod call;
mod scope;
mod validity;

pub use call::Call;

use crate::{Error, Result, Site, section::overlaps};
use buffer::{Buffer, Lifetime};
use std::{cell::RefCell, ops::Range};

/// The managed memory of one thread.
pub(crate) struct Managed {
    /// The buffers of each scope in turn. Those of one scope are disjoint, and in order of address.
    buffers: Vec<Buffer>,
    frames: Vec<Frame>,
    /// Whether the next frame is that of a function whose caller announces its accesses too.
    is_announced: bool,
}

/// A function that is running, or a call from Rust.
#[derive(Clone, Copy)]
struct Frame {
    /// Where the buffers of its scope start.
    base: usize,
    starts_scope: bool,
    has_stack_buffers: bool,
    /// Whether the scope's call takes results as device arrays.
    keeps_results: bool,
}

thread_local!(static MANAGED: RefCell<Managed> = const {
    RefCell::new(Managed { buffers: Vec::new(), frames: Vec::new(), is_announced: false })
});

/// Lends `work` the calling thread's managed memory.
#[inline]
pub(crate) fn with<T>(work: impl FnOnce(&mut Managed) -> Result<T>) -> Result<T> {
    let ended =
        |_| Err(Error::invalid(Site::new("", ""), "offloaded code runs as its thread ends"));
    MANAGED.try_with(|managed| work(&mut managed.borrow_mut())).unwrap_or_else(ended)
}

/// The ranges that overlap `span` and may not be written: constants, and what the running calls
/// were lent as read-only.
pub(crate) fn read_only_within(span: &Range<usize>) -> Vec<Range<usize>> {
    if crate::loader::is_constant(span) {
        return vec![span.clone()];
    }
    with(|managed| Ok(managed.read_only_within(span).collect())).unwrap_or_default()
}

impl Managed {
    pub fn announce_call(&mut self) {
        self.is_announced = true;
    }

    pub fn begin_frame(&mut self) {
        let caller = self.frames.last().filter(|_| self.is_announced);
        self.frames.push(Frame {
            base: caller.map_or(self.buffers.len(), |caller| caller.base),
            starts_scope: caller.is_none(),
            has_stack_buffers: false,
            keeps_results: caller.is_some_and(|caller| caller.keeps_results),
        });
        self.is_announced = false;
    }

    pub fn end_frame(&mut self, site: Site) -> Result<()> {
        let Some(&frame) = self.frames.last() else { return Ok(()) };
        let depth = self.frames.len();
        if frame.has_stack_buffers {
            self.buffers.retain(|buffer| buffer.lifetime != Lifetime::Stack(depth));
        }
        if frame.starts_scope {
            self.scope()
                .iter_mut()
                .filter(|it| it.has_escaped)
                .try_for_each(|it| it.fetch_all(site))?;
            self.buffers.truncate(frame.base);
        }
        self.frames.pop();
        Ok(())
    }

    fn base(&self) -> usize {
        self.frames.last().map_or(self.buffers.len(), |frame| frame.base)
    }

    fn scope(&mut self) -> &mut [Buffer] {
        let base = self.base();
        &mut self.buffers[base..]
    }

    /// The places in `buffers` of the scope's buffers that overlap `range`.
    fn overlapping(&self, range: &Range<usize>) -> Range<usize> {
        let base = self.base();
        let start = base + self.buffers[base..].partition_point(|it| it.host.end <= range.start);
        let later = self.buffers[start..].iter();
        start..start + later.take_while(|it| it.host.start < range.end && !range.is_empty()).count()
    }

    fn read_only_within(&self, span: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let buffers = self.buffers.iter().filter(|it| it.is_read_only && overlaps(&it.host, span));
        buffers.map(|buffer| buffer.host.clone())
    }
}
