//! An OpenCL device that takes SPIR-V and has shared virtual memory.

use super::driver::{Driver, Function, Identity, Module, Outcome, Stream};
use crate::{backend::ALIGNMENT, lock};
use opencl3::{
    command_queue::{self, CommandQueue},
    context::Context,
    device::{CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device},
    error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED},
    event,
    kernel::{self, CL_KERNEL_EXEC_INFO_SVM_PTRS, Kernel},
    memory::{self, CL_MEM_READ_WRITE},
    platform,
    program::{self, Program},
    types::{CL_NON_BLOCKING, cl_event, cl_int},
};
use std::{
    collections::BTreeMap,
    ffi::{CStr, CString},
    mem::ManuallyDrop,
    ptr,
    sync::Mutex,
};

pub struct OpenCl {
    device: Device,
    context: Context,
    identity: Identity,
    most_threads: usize,
    /// The allocations. The lock is also held for a whole launch, since a kernel's arguments are
    /// set in an object that threads share.
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// The size of each allocation.
    sizes: BTreeMap<usize, usize>,
    bytes: usize,
    /// The kernels that have been told of exactly these allocations.
    informed: Vec<usize>,
}

fn reason(error: impl Into<ClError>) -> String {
    error.into().to_string()
}

fn will_do(device: &Device) -> bool {
    device.il_version().is_ok_and(|languages| languages.contains("SPIR-V"))
        && device.svm_mem_capability() & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0
        && device.address_bits().is_ok_and(|bits| bits == 64)
}

fn is_gpu(device: &Device) -> bool {
    device.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_GPU != 0)
}

/// Takes the first GPU that will do, or else the first other device.
pub fn open() -> Outcome<OpenCl> {
    let platforms = platform::get_platforms().map_err(|error| match error.0 {
        DLOPEN_RUNTIME_LOAD_FAILED => "OpenCL's loader, libOpenCL.so.1, cannot be loaded".into(),
        _ => format!("OpenCL has no platform ({error})"),
    })?;
    let all = platforms.iter().flat_map(|one| one.get_devices(CL_DEVICE_TYPE_ALL).ok()).flatten();
    let device = all.map(Device::new).filter(will_do).min_by_key(|device| !is_gpu(device));
    let device = device.ok_or("no OpenCL device takes SPIR-V and has shared virtual memory")?;
    let text = |text: opencl3::Result<String>| {
        text.map(|text| CString::new(text.trim()).unwrap_or_default()).map_err(reason)
    };
    let identity = Identity {
        name: text(device.name())?,
        vendor: text(device.vendor())?,
        driver: text(device.driver_version())?,
        memory: device.global_mem_size().map_err(reason)? as usize,
        is_gpu: is_gpu(&device),
    };
    let most_threads = device.max_work_item_sizes().map_err(reason)?.first().copied().unwrap_or(1);
    let context = Context::from_device(&device).map_err(reason)?;
    Ok(OpenCl { device, context, identity, most_threads, memory: Mutex::default() })
}

/// Releases a command's event. Queues are in order, so nothing waits for one.
fn enqueued(result: Result<cl_event, cl_int>) -> Outcome {
    // SAFETY: the event is new, and this is its one reference.
    result.and_then(|event| unsafe { event::release_event(event) }).map_err(reason)
}

impl Driver for OpenCl {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    /// OpenCL does not tell what other programs use.
    fn free_memory(&self) -> usize {
        self.identity.memory.saturating_sub(lock(&self.memory).bytes)
    }

    fn allocate(&self, bytes: usize) -> Option<usize> {
        if bytes > self.free_memory() {
            return None;
        }
        // SAFETY: the context is live.
        let address = unsafe {
            memory::svm_alloc(self.context.get(), CL_MEM_READ_WRITE, bytes, ALIGNMENT as u32)
        };
        let (address, mut memory) = (address.ok()? as usize, lock(&self.memory));
        memory.sizes.insert(address, bytes);
        memory.bytes += bytes;
        memory.informed.clear();
        Some(address)
    }

    unsafe fn free(&self, address: usize) {
        let mut memory = lock(&self.memory);
        memory.bytes -= memory.sizes.remove(&address).unwrap_or(0);
        memory.informed.clear();
        // It fails only if the loader is missing.
        // SAFETY: the caller's promise.
        let _ = unsafe { memory::svm_free(self.context.get(), address as _) };
    }

    fn create_stream(&self) -> Outcome<Stream> {
        let queue = CommandQueue::create_default_with_properties(&self.context, 0, 0);
        Ok(Stream(ManuallyDrop::new(queue.map_err(reason)?).get() as usize))
    }

    fn synchronize(&self, stream: Stream) -> Outcome {
        command_queue::finish(stream.0 as _).map_err(reason)
    }

    unsafe fn copy(&self, stream: Stream, to: usize, from: usize, bytes: usize) -> Outcome {
        let (queue, to, from, none) = (stream.0 as _, to as _, from as _, ptr::null());
        // SAFETY: the caller's promise.
        enqueued(unsafe {
            command_queue::enqueue_svm_mem_cpy(queue, CL_NON_BLOCKING, to, from, bytes, 0, none)
        })
    }

    unsafe fn zero(&self, stream: Stream, address: usize, bytes: usize) -> Outcome {
        let (queue, zero, none) = (stream.0 as _, c"".as_ptr().cast(), ptr::null());
        // SAFETY: the caller's promise, and the pattern is the string's one byte.
        enqueued(unsafe {
            command_queue::enqueue_svm_mem_fill(queue, address as _, zero, 1, bytes, 0, none)
        })
    }

    fn load(&self, code: &[u8]) -> Outcome<Module> {
        let mut program = Program::create_from_il(&self.context, code).map_err(reason)?;
        program.build(&[self.device.id()], "-cl-std=CL3.0").map_err(|error| {
            let log = program.get_build_log(self.device.id()).unwrap_or_default();
            log.lines().fold(reason(error), |text, line| format!("{text}; {line}"))
        })?;
        Ok(Module(ManuallyDrop::new(program).get() as usize))
    }

    fn function(&self, module: Module, name: &CStr) -> Outcome<Function> {
        let kernel = Kernel::new(kernel::create_kernel(module.0 as _, name).map_err(reason)?);
        let most = kernel.get_work_group_size(self.device.id()).map_err(reason)?;
        let handle = ManuallyDrop::new(kernel).get() as usize;
        Ok(Function { handle, most_threads: most.min(self.most_threads) as u32 })
    }

    unsafe fn unload(&self, module: Module, functions: &[&Function]) {
        // A later kernel may get the handle of one of these.
        lock(&self.memory).informed.clear();
        // SAFETY: the caller's promise, and each handle has this one reference.
        unsafe {
            functions.iter().for_each(|function| _ = kernel::release_kernel(function.handle as _));
            let _ = program::release_program(module.0 as _);
        }
    }

    unsafe fn launch(
        &self,
        stream: Stream,
        function: &Function,
        gangs: u32,
        threads: u32,
        words: &[u64],
    ) -> Outcome {
        let (queue, kernel) = (stream.0 as _, function.handle as _);
        let mut memory = lock(&self.memory);
        // Addresses travel as integers, since a section's base may lie outside its allocation, and
        // memory holds more of them. So a kernel is told that it may use any allocation.
        if !memory.sizes.is_empty() && !memory.informed.contains(&function.handle) {
            let all = Vec::from_iter(memory.sizes.keys().copied());
            let (bytes, all) = (size_of_val(&*all), all.as_ptr().cast());
            // SAFETY: the kernel is ours, and the list holds live allocations.
            unsafe {
                kernel::set_kernel_exec_info(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, bytes, all)
            }
            .map_err(reason)?;
            memory.informed.push(function.handle);
        }
        for (index, word) in (0..).zip(words) {
            // SAFETY: the kernel is ours, and the word is as long as said.
            unsafe { kernel::set_kernel_arg(kernel, index, 8, ptr::from_ref(word).cast()) }
                .map_err(reason)?;
        }
        let (all, group) = (gangs as usize * threads as usize, threads as usize);
        let (offsets, none) = (ptr::null(), ptr::null());
        // SAFETY: the caller's promise, and there is one size of each kind for one dimension.
        enqueued(unsafe {
            command_queue::enqueue_nd_range_kernel(queue, kernel, 1, offsets, &all, &group, 0, none)
        })
    }
}
