//! MLIR's solver for linear constraints on integers.

use super::sys;

/// Whether no integers make each of `zero` sum to zero and each of `nonnegative` to zero or more. A
/// row holds a factor for each of the `variables`, and then a constant.
pub fn is_empty(variables: usize, zero: &[Vec<i64>], nonnegative: &[Vec<i64>]) -> bool {
    assert!(zero.iter().chain(nonnegative).all(|row| row.len() == variables + 1));
    let rows: Vec<i64> = zero.iter().chain(nonnegative).flatten().copied().collect();
    // SAFETY: `rows` holds that many rows of that length, and outlives the call.
    unsafe {
        sys::maccIntegerSystemIsEmpty(variables, rows.as_ptr(), zero.len(), nonnegative.len())
    }
}
