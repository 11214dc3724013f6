//! Gives the run-time library to a JIT.

use melior::ExecutionEngine;

/// Registers those of its functions that are wanted.
pub fn register_symbols(engine: &ExecutionEngine, is_wanted: impl Fn(&str) -> bool) {
    for (name, address) in melior_acc_runtime::symbols() {
        if is_wanted(name) {
            // SAFETY: each address is that of the library's function of this name, which is static.
            unsafe { engine.register_symbol(name, address.cast_mut()) }
        }
    }
}
