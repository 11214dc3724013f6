//! The scope of a call from Rust, which lends its arguments and takes its results.

use super::{
    buffer::{Buffer, Lifetime, Memory},
    validity::Valid,
    with,
};
use crate::{Device, DeviceMemory, Error, Result, Site, section::covers, select};
use melior_acc_abi::Usage;
use std::{marker::PhantomData, mem, ops::Range, ptr::NonNull, slice};

/// One call of compiled code from Rust, for a JIT to make. Dropping it frees the device memory that
/// the call used, also after a failure, and gives the thread its device back.
pub struct Call<'m> {
    site: Site<'m>,
    device: Option<(&'m Device, select::Choice)>,
    /// How many frames there are, up to the call's own.
    depth: usize,
    on_thread: PhantomData<*const ()>,
}

impl<'m> Call<'m> {
    /// Starts a call on `device`, or else on the thread's own. With `keeps_results`, an array that the
    /// function returns is kept on the device if possible.
    ///
    /// # Safety
    /// The call is dropped, and before any that was started earlier on this thread.
    #[inline]
    pub unsafe fn begin(
        site: Site<'m>,
        device: Option<&'m Device>,
        keeps_results: bool,
    ) -> Result<Self> {
        if device.is_some() {
            crate::copies::require_first()?;
        }
        let depth = with(|managed| {
            managed.begin_frame();
            managed.frames.last_mut().into_iter().for_each(|it| it.keeps_results = keeps_results);
            Ok(managed.frames.len())
        })?;
        // SAFETY: dropping the call drops the choice, while the device is still borrowed.
        let device = device.map(|device| (device, unsafe { select::Choice::of(device) }));
        Ok(Self { site, device, depth, on_thread: PhantomData })
    }

    /// Lends an argument in the host's memory. Nothing is ever copied to one that is read-only.
    ///
    /// # Safety
    /// The range is valid for `'m`. Unless it is read-only, nothing else uses it meanwhile.
    #[inline]
    pub unsafe fn lend_host(&self, mut range: Range<usize>, is_read_only: bool) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        with(|managed| {
            // Only shared references can overlap.
            let places = managed.overlapping(&range);
            for other in &managed.buffers[places.clone()] {
                range = range.start.min(other.host.start)..range.end.max(other.host.end);
            }
            let mut buffer = Buffer::new(range, Lifetime::Lent, Valid::Host);
            buffer.is_read_only = is_read_only;
            managed.buffers.splice(places, [buffer]);
            Ok(())
        })
    }

    /// Lends an argument on the call's device.
    ///
    /// # Safety
    /// Unless it is read-only, nothing else uses the memory during the call.
    #[inline]
    pub unsafe fn lend(&self, memory: &'m DeviceMemory, is_read_only: bool) -> Result<()> {
        if memory.host.is_empty() || !memory.device().has_separate_memory() {
            return Ok(());
        }
        let mut buffer = Buffer::new(memory.host.clone(), Lifetime::Lent, Valid::Device);
        buffer.memory = Memory::Lent(NonNull::from(&memory.block));
        (buffer.is_read_only, buffer.is_resident) = (is_read_only, true);
        with(|managed| {
            let places = managed.overlapping(&buffer.host);
            if places.is_empty() {
                managed.buffers.insert(places.start, buffer);
            }
            Ok(())
        })
    }

    /// Comes last ahead of the function. Unless that announces its accesses, each array on the device
    /// is copied to the host for it.
    #[inline]
    pub fn enter(&self, announces: bool) -> Result<()> {
        with(|managed| {
            managed.is_announced = announces;
            let mut reached = managed.scope().iter_mut().filter(|_| !announces);
            reached.try_for_each(|buffer| buffer.yield_to_host(self.site))
        })
    }

    /// Brings a result's bytes to the host.
    pub fn fetch(&self, span: Range<usize>) -> Result<()> {
        with(|managed| managed.use_on_host(self.site, span, Usage::READ))
    }

    /// Takes the device's copy of a result that is exactly `span`, if the call has made one. Nothing
    /// may use the host's copy afterwards.
    pub fn adopt(&self, span: Range<usize>) -> Result<Option<DeviceMemory>> {
        let device = self.device()?;
        with(|managed| {
            let places = managed.overlapping(&span);
            let [buffer] = &mut managed.buffers[places.clone()] else { return Ok(None) };
            let is_own = matches!(&buffer.memory, Memory::Own(block) if block.device == *device);
            if !is_own || buffer.host != span || buffer.lifetime == Lifetime::Lent {
                return Ok(None);
            }
            buffer.send_all(self.site)?;
            buffer.withdraw();
            match mem::replace(&mut managed.buffers.remove(places.start).memory, Memory::None) {
                Memory::Own(block) => DeviceMemory::around(block, self.site, span.len()).map(Some),
                _ => Ok(None),
            }
        })
    }

    /// A copy on the device of a result's `runs`, in order, from whichever side has them.
    ///
    /// # Safety
    /// The runs are live memory within `span`, and add up to `bytes`.
    pub unsafe fn gather(
        &self,
        span: Range<usize>,
        bytes: usize,
        runs: impl Iterator<Item = Range<usize>>,
    ) -> Result<DeviceMemory> {
        let (site, device) = (self.site, self.device()?);
        let memory = DeviceMemory::new(device, site, bytes)?;
        let on_device = with(|managed| {
            let places = managed.overlapping(&span);
            let is_there = |it: &Buffer| it.block().is_some_and(|block| block.device == *device);
            match &managed.buffers[places] {
                [buffer] if covers(&buffer.host, &span) && is_there(buffer) => {
                    buffer.block().inspect(|block| block.settle());
                    managed.use_on_device(site, device, span.clone(), Usage::READ).map(Some)
                }
                _ => managed.use_on_host(site, span.clone(), Usage::READ).map(|()| None),
            }
        })?;
        let mut runs = runs.peekable();
        // SAFETY: the caller's promise, the device's copy of the span is as long as the host's, and
        // the new memory has room for all the runs.
        unsafe {
            if let Some(start) = on_device {
                let moved = |address: usize| start + (address - span.start);
                memory.block.gather(site, bytes, runs.map(|it| moved(it.start)..moved(it.end)))?;
            } else if let Some(only) = runs.next_if(|run| run.len() == bytes) {
                memory.block.send(site, 0, only)?;
            } else {
                let mut packed = Vec::<u8>::with_capacity(bytes);
                runs.for_each(|it| {
                    packed.extend(slice::from_raw_parts(it.start as *const u8, it.len()))
                });
                let start = packed.as_ptr() as usize;
                memory.block.send(site, 0, start..start + bytes)?;
            }
        }
        Ok(memory)
    }

    /// The device that the call was given.
    pub fn device(&self) -> Result<&'m Device> {
        let missing = || Error::invalid(self.site, "the call names no device");
        self.device.as_ref().map(|(device, _)| *device).ok_or_else(missing)
    }

    /// Ends a call that has succeeded: each argument and each global gets its values back.
    #[inline]
    pub fn finish(self) -> Result<()> {
        with(|managed| {
            managed.scope().iter_mut().try_for_each(|buffer| match buffer.memory {
                Memory::Lent(_) => buffer.send_all(self.site),
                _ if buffer.has_escaped || buffer.lifetime == Lifetime::Lent => {
                    buffer.fetch_all(self.site)
                }
                _ => Ok(()),
            })
        })
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        // A thread that is ending has nothing left to free.
        _ = with(|managed| {
            managed.frames.truncate(self.depth);
            managed.is_announced = false;
            let base = managed.base();
            managed.buffers.truncate(base);
            managed.frames.pop();
            Ok(())
        });
    }
}
