//! Loading a compiled kernel, and starting it.

use super::{
    Gpu, Outcome,
    driver::{Function, Module},
};
use crate::{Queue, backend::Backend, c::exports::assert_layout, lock};
use melior_acc_abi::gpu::{
    self, Failure, HAS_HEAP, HAS_STATUS, MOST_GANGS, MOST_THREADS, ONE_THREAD, TAKES_A_BUFFER,
    TAKES_LOCKS,
};
use std::{
    env,
    ffi::{CStr, c_char},
    slice,
    sync::{
        LazyLock, Mutex,
        atomic::{AtomicPtr, AtomicUsize, Ordering},
    },
};

/// The most threads that a kernel with a heap is launched with. Each thread keeps what it has
/// allocated until the kernel ends, so with fewer threads each gets more.
const MOST_THREADS_ON_A_HEAP: u32 = 16 << 10;

const HEAP_VARIABLE: &str = "MELIOR_ACC_DEVICE_HEAP";
static HEAP_BYTES: LazyLock<Outcome<usize>> = LazyLock::new(|| {
    let Some(value) = env::var_os(HEAP_VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(256 << 20);
    };
    let size = value.to_str().and_then(crate::backend::parse_size);
    size.ok_or_else(|| format!("{HEAP_VARIABLE} is not a size such as 4096, 64K, 16M or 2G"))
});

/// `macc_gpu_module`.
#[repr(C)]
pub struct Code {
    loaded: AtomicUsize,
    start: *const u8,
    bytes: usize,
}
assert_layout!(Code = GpuModule { loaded, start, bytes });

/// `macc_gpu_global`.
#[repr(C)]
pub struct Global {
    pub name: *const c_char,
    pub host: usize,
    pub bytes: usize,
    pub is_constant: usize,
}
assert_layout!(Global = GpuGlobal { name, host, bytes, is_constant });

/// `macc_gpu_kernel`. Only C makes one, and promises that its pointers are valid.
#[repr(C)]
pub struct Kernel {
    loaded: AtomicPtr<Loaded>,
    code: *const Code,
    name: *const c_char,
    globals: *const *const Global,
    global_count: usize,
    pub device_type: i32,
    flags: u32,
}
assert_layout!(
    Kernel = GpuKernel { loaded, code, name, globals, global_count, device_type, flags }
);

/// A kernel that the driver has loaded. It outlives the [`Kernel`], which a JIT may unload while a
/// launch is queued.
pub struct Loaded {
    pub name: String,
    function: Function,
    flags: u32,
}

/// `macc_gpu_status`.
#[derive(Default)]
#[repr(C)]
struct Status {
    failure: u64,
    used: u64,
    capacity: u64,
}
assert_layout!(Status = GpuStatus { failure, used, capacity });

impl Kernel {
    pub fn globals(&self) -> impl Iterator<Item = &Global> {
        // SAFETY: the header's promise.
        (0..self.global_count).map(|index| unsafe { &**self.globals.add(index) })
    }

    pub fn name(&self) -> &CStr {
        // SAFETY: the header's promise.
        unsafe { CStr::from_ptr(self.name) }
    }

    fn loaded(&self) -> Option<&'static Loaded> {
        // SAFETY: it is null, or `load` leaked what it points to.
        unsafe { self.loaded.load(Ordering::Acquire).as_ref() }
    }
}

impl Loaded {
    /// Whether [`Gpu::start`] returns without waiting for the kernel.
    pub fn only_starts(&self) -> bool {
        self.flags & (HAS_STATUS | TAKES_A_BUFFER | TAKES_LOCKS) == 0
    }

    /// The gangs and the threads in each, which are at most those that were asked for.
    fn size(&self, gangs: i64, threads: i64) -> (u32, u32) {
        let (asked, most) = (threads.max(1) as u64, self.function.most_threads);
        let most = if self.flags & ONE_THREAD == 0 { most.clamp(1, MOST_THREADS) } else { 1 };
        let most = if asked.is_power_of_two() { 1 << most.ilog2() } else { most };
        let threads = asked.min(most.into()) as u32;
        let total = if self.flags & HAS_HEAP == 0 { MOST_GANGS } else { MOST_THREADS_ON_A_HEAP };
        (gangs.clamp(1, (total / threads).into()) as u32, threads)
    }
}

impl Gpu {
    /// Loads the kernel's module when one of its kernels is first launched.
    pub fn load(&self, kernel: &Kernel) -> Outcome<&'static Loaded> {
        static LOADING: Mutex<()> = Mutex::new(());
        if let Some(loaded) = kernel.loaded() {
            return Ok(loaded);
        }
        let _one_thread = lock(&LOADING);
        if let Some(loaded) = kernel.loaded() {
            return Ok(loaded);
        }
        // SAFETY: the header's promise.
        let (driver, code) = (&self.connection.driver, unsafe { &*kernel.code });
        if code.loaded.load(Ordering::Relaxed) == 0 {
            // SAFETY: the header's promise.
            let module = driver.load(unsafe { slice::from_raw_parts(code.start, code.bytes) })?;
            code.loaded.store(module.0, Ordering::Relaxed);
        }
        let module = Module(code.loaded.load(Ordering::Relaxed));
        let function = driver.function(module, kernel.name())?;
        let name = kernel.name().to_string_lossy().into();
        let loaded = Box::leak(Box::new(Loaded { name, function, flags: kernel.flags }));
        kernel.loaded.store(loaded, Ordering::Release);
        Ok(loaded)
    }

    /// Starts a kernel. `words` are the queue, the gangs, the threads, the other arguments and the
    /// globals.
    ///
    /// # Safety
    /// The words suit the kernel, and what they point to is valid until `queue` is finished.
    pub unsafe fn start(&self, queue: Queue, kernel: &Loaded, words: &mut Vec<u64>) -> Outcome {
        let (gangs, threads) = kernel.size(words[1] as i64, words[2] as i64);
        (words[1], words[2]) = (gangs.into(), threads.into());
        let (driver, stream) = (&self.connection.driver, self.connection.stream(queue)?);
        // SAFETY: the caller's promise, with the words that the flags ask for.
        let launch = |words: &[u64]| unsafe {
            driver.launch(stream, &kernel.function, gangs, threads, words)
        };
        if kernel.only_starts() {
            return launch(words);
        }

        let capacity = if kernel.flags & HAS_HEAP == 0 { 0 } else { HEAP_BYTES.clone()? };
        let words_offset = (gpu::HEAP_OFFSET as usize).saturating_add(capacity);
        let bytes = words_offset.saturating_add(size_of_val(&**words) + 16);
        let scratch = lock(&self.pool).allocate(bytes, 0).ok_or_else(|| {
            format!("there is no room for its heap of {capacity} bytes; lower {HEAP_VARIABLE}")
        })?;
        let buffer = scratch + words_offset.next_multiple_of(8);
        words.extend((kernel.flags & HAS_STATUS != 0).then_some(scratch as u64));
        let mut status = Status { capacity: capacity as u64, ..Status::default() };
        let on_host = &raw mut status as usize;
        // SAFETY: the scratch memory holds the status and the words, and all three outlive the
        // wait for the queue below.
        let run = || unsafe {
            self.copy(queue, scratch, on_host, size_of::<Status>())?;
            if kernel.flags & TAKES_A_BUFFER == 0 {
                launch(words)?;
            } else {
                self.copy(queue, buffer, words.as_ptr() as usize, size_of_val(&**words))?;
                launch(&[buffer as u64])?;
            }
            self.copy(queue, on_host, scratch, size_of::<Status>())
        };
        // Each image has locks of its own, so the kernels that take any run one at a time.
        static LOCKING: Mutex<()> = Mutex::new(());
        let _alone = (kernel.flags & TAKES_LOCKS != 0).then(|| lock(&LOCKING));
        let outcome = run().and(self.finish(queue));
        lock(&self.pool).free(scratch);
        outcome.and(status.outcome())
    }
}

impl Status {
    fn outcome(&self) -> Outcome {
        if self.failure == 0 {
            return Ok(());
        }
        Err(match Failure::from_code(self.failure) {
            Some(Failure::HeapIsFull) => format!(
                "its temporaries need more than the heap's {} bytes; raise {HEAP_VARIABLE}",
                self.capacity
            ),
            Some(Failure::Stopped) => "it executed a STOP".into(),
            Some(Failure::Reallocation) => {
                "an assignment in it would allocate its variable anew; do that on the host".into()
            }
            Some(Failure::CheckFailed) | None => "a check in it failed".into(),
        })
    }
}
