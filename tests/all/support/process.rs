//! Tests that measure or disturb the whole process.

use super::Piped;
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

pub fn heap_in_use() -> usize {
    let heap = mallinfo2();
    heap.used_bytes + heap.mapped_bytes
}

/// Whether this process runs only the test whose name holds `test`. If not, this runs that again in
/// a process of its own.
#[track_caller]
pub fn is_alone(test: &str) -> bool {
    if env::var_os("MELIOR_ACC_TEST_ALONE").is_some() {
        return true;
    }
    let mut alone = Command::new(env::current_exe().unwrap());
    // What glibc caches for a thread would count as used.
    alone.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    let report = alone.args([test, "--nocapture"]).env("MELIOR_ACC_TEST_ALONE", "1").pipe("");
    assert!(report.contains("1 passed"), "{report}");
    print!("{report}");
    false
}
