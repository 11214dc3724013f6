//! Runs a module's `main` under the JIT, and watches its heap.

use super::*;
use std::{
    collections::{BTreeMap, HashSet},
    ffi::c_void,
    mem,
    sync::PoisonError,
    thread::{self, ThreadId},
};

#[derive(Default, Debug)]
pub struct Run {
    /// What the program passed to `record`.
    pub values: Vec<i64>,
    /// The size of each heap allocation.
    pub allocations: Vec<usize>,
    live: BTreeMap<usize, usize>,
    faults: Vec<&'static str>,
    threads: HashSet<ThreadId>,
}

impl Run {
    fn allocated(&mut self, address: usize, size: usize) {
        self.allocations.push(size);
        self.live.insert(address, size);
    }

    /// Returns the size, if the memory was allocated.
    fn freed(&mut self, address: usize) -> Option<usize> {
        let size = self.live.remove(&address);
        self.faults.extend(size.is_none().then_some("freed what was not allocated"));
        size
    }
}

/// The program that is running. Its threads are libomp's, so this cannot be thread-local.
static CURRENT: Mutex<Option<Run>> = Mutex::new(None);
static TURN: Mutex<()> = Mutex::new(());

/// Fills new memory, and guards both of its ends.
const JUNK: u8 = 0xA5;
const GUARD: usize = 64;

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut u8;
    fn free(memory: *mut u8);
}

fn with_run(action: impl FnOnce(&mut Run)) {
    action(CURRENT.lock().unwrap().as_mut().unwrap());
}

extern "C" fn record(value: i64) {
    with_run(|run| run.values.push(value));
}

extern "C" fn note_thread() {
    with_run(|run| run.threads.extend([thread::current().id()]));
}

/// Records how many threads have called `note_thread` since the last time.
extern "C" fn record_threads() {
    with_run(|run| run.values.push(mem::take(&mut run.threads).len() as i64));
}

extern "C" fn watched_malloc(size: usize) -> *mut u8 {
    let block = malloc(size + 2 * GUARD);
    // SAFETY: the block has that size.
    unsafe { block.write_bytes(JUNK, size + 2 * GUARD) };
    let memory = block.wrapping_add(GUARD);
    with_run(|run| run.allocated(memory as usize, size));
    memory
}

extern "C" fn watched_free(memory: *mut c_void) {
    with_run(|run| {
        let Some(size) = run.freed(memory as usize) else { return };
        let block = memory.cast::<u8>().wrapping_sub(GUARD);
        // SAFETY: `watched_malloc` made this block, and it was still live.
        unsafe {
            if (0..GUARD)
                .any(|index| *block.add(index) != JUNK || *block.add(GUARD + size + index) != JUNK)
            {
                run.faults.push("wrote outside an allocation");
            }
            free(block);
        }
    });
}

/// Lowers OpenACC and runs the result.
#[track_caller]
pub fn run(acc: Acc, mut module: Module, options: HostOptions) -> Run {
    acc.lower_to_host(&mut module, &options)
        .unwrap_or_else(|error| panic!("{error}\n{}", text(&module)));
    run_lowered(acc, module)
}

#[track_caller]
pub fn run_lowered(acc: Acc, module: Module) -> Run {
    run_at(acc, module, 0)
}

/// Fails unless the program frees exactly what it allocates.
#[track_caller]
pub fn run_at(acc: Acc, module: Module, optimization_level: u8) -> Run {
    let source = text(&module);
    // The names of the compiler's own symbols start with `macc.`.
    assert!(
        !source.replace("macc.", "").contains("acc.") || source.contains("acc.var_name"),
        "{source}"
    );
    let run = match () {
        #[cfg(feature = "flang")]
        () if source.contains("!fir.") => run_with_flang(&source),
        () => run_with_jit(acc, module, optimization_level),
    };
    assert!(run.live.is_empty() && run.faults.is_empty(), "{run:?}\n{source}");
    run
}

#[track_caller]
fn run_with_jit(acc: Acc, mut module: Module, optimization_level: u8) -> Run {
    #[cfg(feature = "firlike")]
    firlike::lower_to_llvm(acc, &mut module).unwrap();
    let engine = acc.jit(&mut module, optimization_level).unwrap();

    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the functions have the signatures that the module declares, and `main` takes and
    // returns nothing.
    unsafe {
        engine.register_symbol("record", record as *mut ());
        engine.register_symbol("note_thread", note_thread as *mut ());
        engine.register_symbol("record_threads", record_threads as *mut ());
        engine.register_symbol("malloc", watched_malloc as *mut ());
        engine.register_symbol("free", watched_free as *mut ());
        let main = engine.lookup("main");
        assert!(!main.is_null());
        *CURRENT.lock().unwrap() = Some(Run::default());
        mem::transmute::<*mut (), extern "C" fn()>(main)();
        CURRENT.lock().unwrap().take().unwrap()
    }
}

/// Builds FIR into a program that prints each of its records, allocations and frees.
#[cfg(feature = "flang")]
#[track_caller]
fn run_with_flang(lowered: &str) -> Run {
    let support = r#"int printf(const char *, ...);
        void test_main(void), *__real_malloc(unsigned long), __real_free(void *);
        void record(long long value) { printf("record %lld\n", value); }
        void *__wrap_malloc(unsigned long size) {
          void *memory = __real_malloc(size);
          printf("malloc %ld %lu\n", (long)memory, size);
          return memory;
        }
        void __wrap_free(void *memory) {
          if (memory) printf("free %ld\n", (long)memory);
          __real_free(memory);
        }
        int main(void) { test_main(); }"#;
    let program = lowered.replace("@main(", "@test_main(");
    let mut run = Run::default();
    for line in link_and_run_fir(&program, support, " -Wl,--wrap=malloc,--wrap=free").lines() {
        match Vec::from_iter(line.split(' '))[..] {
            ["record", value] => run.values.push(value.parse().unwrap()),
            ["malloc", address, size] => {
                run.allocated(address.parse().unwrap(), size.parse().unwrap())
            }
            ["free", address] => drop(run.freed(address.parse().unwrap())),
            _ => panic!("the program printed {line:?}"),
        }
    }
    run
}

#[cfg(feature = "flang")]
#[test]
#[should_panic(expected = "allocations: [4], live: {")]
fn a_leak_in_fir_is_noticed() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func private @record(i64)
      func.func @main() {
        %0 = fir.allocmem i32
        %1 = fir.convert %0 : (!fir.heap<i32>) -> i64
        fir.call @record(%1) : (i64) -> ()
        return
      }";
    run_lowered(acc, acc.parse(source).unwrap());
}
