//! NVIDIA's driver. It uses the device's primary context, as CUDA's own libraries do.

use super::driver::{Driver, Function, Identity, Module, Outcome, Stream};
use cudarc::driver::sys::{self, CUjit_option, CUresult};
use std::{
    ffi::{CStr, CString, c_void},
    ptr,
};

/// The markers in `cuLaunchKernel`'s `extra`, which `cuda.h` has as macros.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

/// CUDA 11.0, which reads the version of PTX that kernels are in.
const OLDEST_DRIVER: i32 = 11000;

pub struct Cuda {
    context: usize,
    identity: Identity,
}

fn check(result: CUresult) -> Outcome {
    if result == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let (mut name, mut text) = (ptr::null(), ptr::null());
    // SAFETY: the driver is loaded, since it gave the result. Each string is static, or null.
    let [name, text] = unsafe {
        sys::cuGetErrorName(result, &mut name);
        sys::cuGetErrorString(result, &mut text);
        [name, text].map(|text| if text.is_null() { c"unknown" } else { CStr::from_ptr(text) })
    };
    Err(format!("{} ({})", text.to_string_lossy(), name.to_string_lossy()))
}

fn until_nul(bytes: &[u8]) -> &CStr {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default()
}

pub fn open() -> Outcome<Cuda> {
    let (mut version, mut device, mut memory) = (0, 0, 0);
    let (mut context, mut name) = (ptr::null_mut(), [0u8; 256]);
    // SAFETY: `libcuda` is the driver, each pointer is to a local, and the name's length is given.
    unsafe {
        if !sys::is_culib_present() {
            return Err("NVIDIA's driver, libcuda.so.1, cannot be loaded".into());
        }
        check(sys::cuInit(0))?;
        check(sys::cuDriverGetVersion(&mut version))?;
        if version < OLDEST_DRIVER {
            return Err("NVIDIA's driver is older than CUDA 11".into());
        }
        check(sys::cuDeviceGet(&mut device, 0))?;
        check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        check(sys::cuDeviceTotalMem_v2(&mut memory, device))?;
        check(sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
    }
    let driver = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
    let identity = Identity {
        name: until_nul(&name).into(),
        vendor: c"NVIDIA".into(),
        driver: CString::new(driver).unwrap_or_default(),
        memory,
        is_gpu: true,
    };
    Ok(Cuda { context: context as usize, identity })
}

impl Cuda {
    /// Calls the driver with the device's context current. Each thread has its own current context,
    /// and the program may have set another.
    fn call(&self, call: impl FnOnce() -> CUresult) -> Outcome {
        // SAFETY: the context is retained for good.
        check(unsafe { sys::cuCtxSetCurrent(self.context as _) })?;
        check(call())
    }
}

impl Driver for Cuda {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn free_memory(&self) -> usize {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        self.call(|| unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }).map_or(0, |()| free)
    }

    fn allocate(&self, bytes: usize) -> Option<usize> {
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        self.call(|| unsafe { sys::cuMemAlloc_v2(&mut address, bytes) }).ok()?;
        Some(address as usize)
    }

    unsafe fn free(&self, address: usize) {
        // It fails only after a fault, which is reported where it happened, or during exit.
        // SAFETY: the caller's promise.
        let _ = self.call(|| unsafe { sys::cuMemFree_v2(address as u64) });
    }

    fn create_stream(&self) -> Outcome<Stream> {
        let mut stream = ptr::null_mut();
        // A stream with no flags keeps order with the default stream, on which libraries work.
        // SAFETY: the pointer is to a local.
        self.call(|| unsafe { sys::cuStreamCreate(&mut stream, 0) })?;
        Ok(Stream(stream as usize))
    }

    fn synchronize(&self, stream: Stream) -> Outcome {
        // SAFETY: the stream is ours.
        self.call(|| unsafe { sys::cuStreamSynchronize(stream.0 as _) })
    }

    unsafe fn copy(&self, stream: Stream, to: usize, from: usize, bytes: usize) -> Outcome {
        // SAFETY: the caller's promise. Addresses are unified, so they tell the direction.
        self.call(|| unsafe { sys::cuMemcpyAsync(to as u64, from as u64, bytes, stream.0 as _) })
    }

    unsafe fn zero(&self, stream: Stream, address: usize, bytes: usize) -> Outcome {
        // SAFETY: the caller's promise.
        self.call(|| unsafe { sys::cuMemsetD8Async(address as u64, 0, bytes, stream.0 as _) })
    }

    fn load(&self, code: &[u8]) -> Outcome<Module> {
        let code = CString::new(code).map_err(|_| "it is not PTX")?;
        let (mut module, mut log) = (ptr::null_mut(), [0u8; 1024]);
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the text ends in a NUL, there are two options, and the log is as long as said.
        let loaded = self.call(|| unsafe {
            sys::cuModuleLoadDataEx(&mut module, code.as_ptr().cast(), 2, options, values)
        });
        let log = until_nul(&log).to_string_lossy();
        let explain = |reason| log.lines().fold(reason, |text, line| format!("{text}; {line}"));
        loaded.map(|()| Module(module as usize)).map_err(explain)
    }

    fn function(&self, module: Module, name: &CStr) -> Outcome<Function> {
        let (mut function, mut most) = (ptr::null_mut(), 0);
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        // SAFETY: the module is ours, and the pointers are to locals.
        unsafe {
            self.call(|| sys::cuModuleGetFunction(&mut function, module.0 as _, name.as_ptr()))?;
            self.call(|| sys::cuFuncGetAttribute(&mut most, limit, function))?;
        }
        Ok(Function { handle: function as usize, most_threads: most as u32 })
    }

    unsafe fn unload(&self, module: Module, _: &[&Function]) {
        // It fails only after a fault, as `free` does.
        // SAFETY: the caller's promise.
        let _ = self.call(|| unsafe { sys::cuModuleUnload(module.0 as _) });
    }

    unsafe fn launch(
        &self,
        stream: Stream,
        function: &Function,
        gangs: u32,
        threads: u32,
        words: &[u64],
    ) -> Outcome {
        let bytes = size_of_val(words);
        let mut extra =
            [BUFFER_POINTER, words.as_ptr() as usize, BUFFER_SIZE, &raw const bytes as usize, END];
        let (function, stream, extra) =
            (function.handle as _, stream.0 as _, extra.as_mut_ptr().cast());
        let no_list = ptr::null_mut();
        // SAFETY: the caller's promise. The driver copies the buffer before it returns.
        self.call(|| unsafe {
            sys::cuLaunchKernel(function, gangs, 1, 1, threads, 1, 1, 0, stream, no_list, extra)
        })
    }
}
