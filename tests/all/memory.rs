//! Contexts give back all that their models took.

use crate::support::*;
use std::{env, process::Command};

/// glibc's `mallinfo2`.
#[repr(C)]
struct HeapInfo {
    before: [usize; 4],
    mapped_bytes: usize,
    between: [usize; 2],
    used_bytes: usize,
    after: [usize; 2],
}

unsafe extern "C" {
    safe fn mallinfo2() -> HeapInfo;
}

fn heap_after(contexts: usize) -> usize {
    for _ in 0..contexts {
        let context = Context::new();
        context.enable_multi_threading(false);
        let acc = set_up(&context);
        let module = module_with(acc, "memref<?xf32>");
        acc.recipes(&module).unwrap().firstprivate(marked(&module, "v")[0]).unwrap();
    }
    let heap = mallinfo2();
    heap.used_bytes + heap.mapped_bytes
}

#[test]
fn a_thousand_contexts_do_not_grow_the_heap() {
    // Other tests allocate too, so this one runs again in a process of its own.
    if env::var_os("MELIOR_ACC_TEST_ALONE").is_none() {
        let mut alone = Command::new(env::current_exe().unwrap());
        // What glibc caches for a thread would count as used.
        alone.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        let report = alone.arg("a_thousand_contexts").env("MELIOR_ACC_TEST_ALONE", "1").pipe("");
        return assert!(report.contains("1 passed"), "{report}");
    }
    let (warm, after) = (heap_after(20), heap_after(1000));
    // The smallest leak would take 32 bytes for each context.
    assert!(after < warm + 16_000, "the heap grew from {warm} to {after} bytes");
}
