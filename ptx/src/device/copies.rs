//! Copies and fills. All of the host's memory is taken to be pageable.
//!
//! The driver stages the source of an upload before it returns, and so does this. A download "might
//! be synchronous", which a program cannot rely on, so here it waits in its stream.

use super::{Device, Stream, Work};
use crate::{
    Result, Status,
    memory::{Memory, transfer},
};
use std::{ptr, slice};

pub enum Transfer {
    /// The bytes are in the form that device memory keeps.
    Upload {
        to: u64,
        bytes: Vec<u8>,
    },
    /// `to` is the exposed address of a buffer of the host.
    Download {
        to: usize,
        from: u64,
        bytes: usize,
    },
    Within {
        to: u64,
        from: u64,
        bytes: usize,
    },
    Fill {
        to: u64,
        pattern: Vec<u8>,
        bytes: usize,
    },
}

impl Transfer {
    pub(super) fn perform(self, memory: &mut Memory) -> Result {
        match self {
            Self::Upload { to, bytes } => memory.at(to, bytes.len())?.copy_from_slice(&bytes),
            Self::Download { to, from, bytes } => {
                // SAFETY: the caller of `download` keeps the buffer for us until this is done.
                let to = unsafe {
                    slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(to), bytes)
                };
                transfer(to, memory.at(from, bytes)?);
            }
            Self::Within { to, from, bytes } => {
                let source = memory.at(from, bytes)?.to_vec();
                memory.at(to, bytes)?.copy_from_slice(&source);
            }
            Self::Fill { to, pattern, bytes } => {
                memory
                    .at(to, bytes)?
                    .chunks_mut(pattern.len())
                    .for_each(|element| transfer(element, &pattern));
            }
        }
        Ok(())
    }
}

impl Device {
    /// Queues a copy to the device of what `from` holds now.
    pub fn upload(&mut self, stream: Stream, to: u64, from: &[u8]) -> Result {
        self.check_range(to, from.len())?;
        let mut bytes = vec![0; from.len()];
        transfer(&mut bytes, from);
        self.enqueue(stream, Work::Transfer(Transfer::Upload { to, bytes }))
    }

    /// Queues a copy to the host.
    ///
    /// # Safety
    /// `to` has room for `bytes`, and stays valid and unused until the copy has been waited for.
    pub unsafe fn download(
        &mut self,
        stream: Stream,
        to: *mut u8,
        from: u64,
        bytes: usize,
    ) -> Result {
        self.check_range(from, bytes)?;
        self.enqueue(
            stream,
            Work::Transfer(Transfer::Download { to: to.expose_provenance(), from, bytes }),
        )
    }

    /// Waits for a stream, and returns what some memory then holds.
    pub fn read(&mut self, stream: Stream, from: u64, bytes: usize) -> Result<Vec<u8>> {
        self.check_range(from, bytes)?;
        self.enqueue(stream, Work::Nothing)?;
        self.synchronize(stream)?;
        let mut copy = vec![0; bytes];
        transfer(&mut copy, self.memory.at(from, bytes)?);
        Ok(copy)
    }

    /// Queues a copy within the device.
    pub fn copy(&mut self, stream: Stream, to: u64, from: u64, bytes: usize) -> Result {
        self.check_range(to, bytes)?;
        self.check_range(from, bytes)?;
        self.enqueue(stream, Work::Transfer(Transfer::Within { to, from, bytes }))
    }

    /// Queues a fill with `count` copies of an element.
    pub fn fill(&mut self, stream: Stream, to: u64, element: &[u8], count: usize) -> Result {
        let bytes = count.saturating_mul(element.len());
        self.check_range(to, bytes)?;
        if !to.is_multiple_of(element.len() as u64) {
            return Err(Status::InvalidValue.because(format!("{to:#x} is misaligned")));
        }
        self.enqueue(stream, Work::Transfer(Transfer::Fill { to, pattern: element.into(), bytes }))
    }

    /// Does the downloads to a buffer that is about to be staged, so that an upload which follows a
    /// download sends the new values.
    pub(crate) fn finish_downloads_to(&mut self, start: usize, length: usize) -> Result {
        self.reach(self.streams.marks_of(|work| match *work {
            Work::Transfer(Transfer::Download { to, bytes, .. }) => {
                to < start + length && start < to + bytes
            }
            _ => false,
        }))
    }

    pub(crate) fn check_range(&mut self, address: u64, bytes: usize) -> Result {
        let found = self.memory.find(address, bytes).map(drop);
        found.map_err(|failure| {
            Status::InvalidValue.because(failure.text).at(format!("{bytes} bytes at {address:#x}"))
        })
    }
}
