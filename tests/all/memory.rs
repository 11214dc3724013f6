//! Contexts give back all that their models took.

use crate::support::*;

fn heap_after(contexts: usize) -> usize {
    for _ in 0..contexts {
        let context = Context::new();
        context.enable_multi_threading(false);
        let acc = set_up(&context);
        let module = module_with(acc, "memref<?xf32>");
        acc.recipes(&module).unwrap().firstprivate(marked(&module, "v")[0]).unwrap();
    }
    heap_in_use()
}

#[test]
fn a_thousand_contexts_do_not_grow_the_heap() {
    if !is_alone("a_thousand_contexts") {
        return;
    }
    let (warm, after) = (heap_after(20), heap_after(1000));
    // The smallest leak would take 32 bytes for each context.
    assert!(after < warm + 16_000, "the heap grew from {warm} to {after} bytes");
}
