//! Runs a module's `main` under the JIT, and watches its heap.

use super::*;
use std::{collections::BTreeMap, ffi::c_void, sync::PoisonError};

#[derive(Default, Debug)]
pub struct Run {
    /// What the program passed to `record`.
    pub values: Vec<i64>,
    /// The size of each heap allocation.
    pub allocations: Vec<usize>,
    live: BTreeMap<usize, usize>,
    faults: Vec<&'static str>,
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

extern "C" fn watched_malloc(size: usize) -> *mut u8 {
    let block = malloc(size + 2 * GUARD);
    // SAFETY: the block has that size.
    unsafe { block.write_bytes(JUNK, size + 2 * GUARD) };
    let memory = block.wrapping_add(GUARD);
    with_run(|run| {
        run.allocations.push(size);
        run.live.insert(memory as usize, size);
    });
    memory
}

extern "C" fn watched_free(memory: *mut c_void) {
    with_run(|run| {
        let Some(size) = run.live.remove(&(memory as usize)) else {
            return run.faults.push("freed what was not allocated");
        };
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

/// Fails unless the program frees exactly what it allocates.
#[track_caller]
pub fn run_lowered(acc: Acc, mut module: Module) -> Run {
    let source = text(&module);
    assert!(!source.contains("acc.") || source.contains("acc.var_name"), "{source}");
    #[cfg(feature = "flang")]
    if source.contains("!fir.") {
        return Run { values: run_with_flang(&source), ..Run::default() };
    }
    #[cfg(feature = "firlike")]
    firlike::lower_to_llvm(acc, &mut module).unwrap();
    let engine = acc.jit(&mut module, 0).unwrap();

    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the functions have the signatures that the module declares, and `main` takes and
    // returns nothing.
    let run = unsafe {
        engine.register_symbol("record", record as *mut ());
        engine.register_symbol("malloc", watched_malloc as *mut ());
        engine.register_symbol("free", watched_free as *mut ());
        let main = engine.lookup("main");
        assert!(!main.is_null());
        *CURRENT.lock().unwrap() = Some(Run::default());
        std::mem::transmute::<*mut (), extern "C" fn()>(main)();
        CURRENT.lock().unwrap().take().unwrap()
    };
    assert!(run.live.is_empty() && run.faults.is_empty(), "{run:?}\n{source}");
    run
}
