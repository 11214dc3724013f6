//! The functions that C, Fortran and generated code call. They translate arguments for a [`Device`],
//! and may not touch a device's table, queues or driver. They return their errors to [`exports`],
//! so that no frame here is skipped when one ends a call.
//!
//! The headers and the Fortran module state what callers promise, which is why each call from here
//! into an `unsafe` function is sound. Only [`exports`] defines symbols.

mod data_routines;
mod device_code;
mod device_routines;
pub(crate) mod exports;
mod findings;
mod fortran;
mod generated;
mod holding;
mod managed;
mod variables;

use crate::{Device, Error, Queue, Result, Site, ledger::Ledger, select};
use melior_acc_abi::queue;
use std::cell::Cell;

const INITIAL_DEFAULT_QUEUE: Queue = Queue::Async(0);

thread_local!(static DEFAULT_QUEUE: Cell<Queue> = const { Cell::new(INITIAL_DEFAULT_QUEUE) });

#[inline]
fn queue_from(site: Site, argument: i64) -> Result<Queue> {
    match argument {
        queue::SYNC => Ok(Queue::Sync),
        queue::NO_VALUE => Ok(DEFAULT_QUEUE.get()),
        queue::INITIAL_DEFAULT => Ok(INITIAL_DEFAULT_QUEUE),
        0.. => Ok(Queue::Async(argument as u64)),
        _ => Err(Error::invalid(site, format!("{argument} is not a valid async argument"))),
    }
}

/// Does `work` on the current device. It fails too if the device, or a kernel of this call, has.
#[inline]
fn on_device<T>(work: impl FnOnce(&'static Device) -> Result<T>) -> Result<T> {
    let device = select::current()?;
    let result = work(device);
    device.health()?;
    Ledger::of_call().map_or(Ok(()), |ledger| ledger.health()).and(result)
}

#[inline]
fn on_queue<T>(
    site: Site,
    argument: impl Into<i64>,
    work: impl FnOnce(&'static Device, Queue) -> Result<T>,
) -> Result<T> {
    let (device, queue) = (select::current()?, queue_from(site, argument.into())?);
    let result = on_device(|device| work(device, queue));
    device.keep_in_step(queue);
    result
}

/// The site for one of OpenACC's routines, which has no source location, so that its messages carry
/// its name.
const fn routine(name: &'static str) -> Site<'static> {
    Site::new(name, "")
}

fn set_default_queue(site: Site, argument: i64) -> Result<()> {
    queue_from(site, argument).map(|queue| DEFAULT_QUEUE.set(queue))
}

fn set_device(site: Site, code: i32, number: i32) -> Result<()> {
    select::usable(site, select::resolve(site, code)?, number).map(select::choose)
}

fn init(site: Site, code: i32, number: i32) -> Result<()> {
    set_device(site, code, number)?;
    on_device(|_| Ok(()))
}

fn shutdown(site: Site, code: i32, number: i32) -> Result<()> {
    select::usable(site, select::resolve(site, code)?, number)?.shutdown(site)
}
