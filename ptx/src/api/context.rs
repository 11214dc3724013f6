//! The driver, its one device, and that device's primary context.

use super::{IS_INITIALIZED, Out, after_init, at_any_time, give, give_text, in_context};
use crate::{
    Device, Result, Status,
    device::{LARGEST_BLOCK, LARGEST_GRID},
    failure::lacking,
    program::{MOST_SHARED_BYTES, MOST_THREADS},
    registers::LANES,
};
use std::{
    cell::Cell,
    ffi::{CStr, c_char},
    sync::atomic::{AtomicUsize, Ordering},
};

/// The handle of the primary context.
const PRIMARY: u64 = 0xc0de;
static RETAINS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// There is one context, so a thread's stack of them is its depth.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

export! {
    fn cuInit(flags: u32) = at_any_time(|_| {
        if flags != 0 {
            return Err(Status::InvalidValue.because("the flags must be 0"));
        }
        IS_INITIALIZED.store(true, Ordering::Relaxed);
        Ok(())
    });
    fn cuDriverGetVersion(version: Out<i32>) = at_any_time(|device| {
        give(version, device.settings.driver_version)
    });

    fn cuDeviceGetCount(count: Out<i32>) = after_init(|_| give(count, 1));
    fn cuDeviceGet(handle: Out<i32>, number: i32) = after_init(|_| {
        check_device(number)?;
        give(handle, number)
    });
    fn cuDeviceGetName(name: *mut c_char, capacity: i32, number: i32) = after_init(|_| {
        check_device(number)?;
        // SAFETY: the caller gives the capacity of its buffer.
        unsafe { give_text(name, capacity.max(0) as usize, "PTX interpreter") };
        Ok(())
    });
    fn cuDeviceTotalMem_v2(bytes: Out<usize>, number: i32) = after_init(|device| {
        check_device(number)?;
        give(bytes, device.settings.memory)
    });
    fn cuDeviceGetAttribute(value: Out<u32>, which: u32, number: i32) = after_init(|_| {
        check_device(number)?;
        give(value, attribute(which)?)
    });

    fn cuDevicePrimaryCtxRetain(context: Out<u64>, number: i32) = after_init(|_| {
        check_device(number)?;
        RETAINS.fetch_add(1, Ordering::Relaxed);
        give(context, PRIMARY)
    });
    fn cuDevicePrimaryCtxRelease_v2(number: i32) = after_init(|device| {
        check_device(number)?;
        check_context(PRIMARY)?;
        if RETAINS.fetch_sub(1, Ordering::Relaxed) == 1 { reset(device) } else { Ok(()) }
    });
    fn cuDevicePrimaryCtxReset_v2(number: i32) = after_init(|device| {
        check_device(number)?;
        reset(device)
    });

    fn cuCtxGetCurrent(context: Out<u64>) = after_init(|_| {
        give(context, if DEPTH.get() == 0 { 0 } else { PRIMARY })
    });
    fn cuCtxSetCurrent(context: u64) = after_init(|_| {
        let below = DEPTH.get().saturating_sub(1);
        if context != 0 {
            check_context(context)?;
        }
        DEPTH.set(below + usize::from(context != 0));
        Ok(())
    });
    fn cuCtxPushCurrent_v2(context: u64) = after_init(|_| {
        check_context(context).map(|()| DEPTH.set(DEPTH.get() + 1))
    });
    fn cuCtxPopCurrent_v2(context: Out<u64>) = after_init(|_| {
        check_current()?;
        DEPTH.set(DEPTH.get() - 1);
        if context.is_some() { give(context, PRIMARY) } else { Ok(()) }
    });
    fn cuCtxGetDevice(number: Out<i32>) = in_context(|_| give(number, 0));
    fn cuCtxSynchronize() = in_context(|device| device.synchronize_all());
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: u32, name: Out<*const c_char>) -> Status {
    describe(name, Status::describe(code).map(|(name, _)| name))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: u32, text: Out<*const c_char>) -> Status {
    describe(text, Status::describe(code).map(|(_, text)| text))
}

fn describe(out: Out<*const c_char>, text: Option<&'static CStr>) -> Status {
    let given = give(out, text.map_or(std::ptr::null(), CStr::as_ptr));
    if given.is_ok() && text.is_some() { Status::Success } else { Status::InvalidValue }
}

pub fn check_current() -> Result {
    if DEPTH.get() == 0 {
        return Err(Status::InvalidContext.because("this thread has no current context"));
    }
    check_context(PRIMARY)
}

fn check_context(context: u64) -> Result {
    if context != PRIMARY || RETAINS.load(Ordering::Relaxed) == 0 {
        return Err(Status::InvalidContext.because("the context is not a retained primary one"));
    }
    Ok(())
}

fn check_device(number: i32) -> Result {
    if number == 0 { Ok(()) } else { Err(Status::InvalidDevice.into()) }
}

fn reset(device: &mut Device) -> Result {
    *device = Device::new(device.settings.clone())?;
    Ok(())
}

/// The value of a `CUdevice_attribute`. The device has the limits of sm_70.
fn attribute(which: u32) -> Result<u32> {
    const MAX_THREADS_PER_BLOCK: u32 = 1;
    const MAX_BLOCK_DIM_X: u32 = 2;
    const MAX_GRID_DIM_X: u32 = 5;
    const MAX_SHARED_MEMORY_PER_BLOCK: u32 = 8;
    const WARP_SIZE: u32 = 10;
    const MULTIPROCESSOR_COUNT: u32 = 16;
    const MAX_THREADS_PER_MULTIPROCESSOR: u32 = 39;
    const UNIFIED_ADDRESSING: u32 = 41;
    const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    const COMPUTE_CAPABILITY_MINOR: u32 = 76;
    const MEMORY_POOLS_SUPPORTED: u32 = 115;
    Ok(match which {
        MAX_THREADS_PER_BLOCK => MOST_THREADS,
        MAX_BLOCK_DIM_X..MAX_GRID_DIM_X => LARGEST_BLOCK[(which - MAX_BLOCK_DIM_X) as usize],
        MAX_GRID_DIM_X..MAX_SHARED_MEMORY_PER_BLOCK => {
            LARGEST_GRID[(which - MAX_GRID_DIM_X) as usize]
        }
        MAX_SHARED_MEMORY_PER_BLOCK => MOST_SHARED_BYTES as u32,
        WARP_SIZE => LANES as u32,
        MULTIPROCESSOR_COUNT => 4,
        MAX_THREADS_PER_MULTIPROCESSOR => 2048,
        UNIFIED_ADDRESSING => 1,
        COMPUTE_CAPABILITY_MAJOR => 7,
        COMPUTE_CAPABILITY_MINOR | MEMORY_POOLS_SUPPORTED => 0,
        _ => return Err(lacking(format!("the device's attribute {which}"))),
    })
}
