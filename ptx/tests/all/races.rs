//! A race fails the launch in any order of threads, and its ordered twin does not.

use crate::{Fixture, assert_fails, run, seeded};
use ptx_interpreter::{Settings, Shape, Status};

/// Runs a body in several orders, and says whether it races. The answers must agree.
#[track_caller]
fn races(blocks: u32, threads: u32, body: &str) -> bool {
    let answers = [0, 1, 2, 3, 4, 5].map(|seed| {
        let outcome = Fixture::new(seeded(seed), "", body).run(Shape::new(blocks, threads));
        outcome
            .inspect_err(|failure| assert!(failure.text.contains("race in"), "{failure}"))
            .is_err()
    });
    assert_eq!(answers, [answers[0]; 6]);
    answers[0]
}

/// Each thread stores to its own word, and after `between` reads that of thread `t ^ partner`.
fn exchange(between: &str, partner: u32) -> String {
    format!(
        "add.u32 %r0, %t, 1; st.u32 [%own], %r0; {between}
        xor.b64 %d0, %own, {}; ld.u32 %r1, [%d0];",
        4 * partner
    )
}

#[test]
fn a_barrier_orders_a_block_and_a_warps_barrier_orders_its_members() {
    assert!(races(1, 64, &exchange("", 32)));
    assert!(races(1, 64, &exchange("", 1)), "the lanes of a warp need not run in step");
    assert!(races(1, 64, &exchange("fence.sc.gpu;", 1)));
    assert!(!races(1, 64, &exchange("bar.sync 0;", 32)));
    assert!(!races(1, 64, &exchange("bar.warp.sync -1;", 1)));
    assert!(races(1, 64, &exchange("bar.warp.sync -1;", 32)));
    assert!(races(1, 64, &exchange("shfl.sync.idx.b32 %r2, %t, 0, 31, -1;", 1)));
    let halves =
        "setp.lt.u32 %p0, %t, 16; selp.b32 %r2, 0xffff, 0xffff0000, %p0; bar.warp.sync %r2;";
    assert!(!races(1, 32, &exchange(halves, 8)));
    assert!(races(1, 32, &exchange(halves, 16)));
}

#[test]
fn a_write_must_wait_for_earlier_reads() {
    let overwrite = |between| exchange("bar.sync 0;", 32) + between + "st.u32 [%own], 0;";
    assert!(races(1, 64, &overwrite("")));
    assert!(!races(1, 64, &overwrite("bar.sync 0;")));
}

#[test]
fn a_barrier_does_not_order_blocks_and_each_has_its_own_shared_memory() {
    assert!(races(2, 1, "bar.sync 0; add.u32 %r0, %b, 1; st.u32 [%data], %r0; bar.sync 0;"));
    assert!(!races(2, 1, ".shared .u32 s; st.shared.u32 [s], %b;"));
    assert!(races(1, 2, ".shared .u32 s; st.shared.u32 [s], %t;"));
}

#[test]
fn a_race_names_both_threads_and_can_be_let_through() {
    let body = "setp.eq.u32 %p0, %t, 0;\n@%p0 st.u32 [%data], 1;\n@!%p0 ld.u32 %r0, [%data];";
    assert_fails(
        run(1, 2, "", body),
        Status::LaunchFailed,
        "thread 1 of block 0, in `@!%p0 ld.u32",
    );
    assert_fails(
        run(1, 2, "", body),
        Status::LaunchFailed,
        "race in global memory with thread 0 of block 0, in `@%p0 st.u32 [%data], 1` at line 10",
    );
    let settings = Settings { finds_races: false, ..Settings::default() };
    assert_eq!(Fixture::new(settings, "", body).run(Shape::new(1, 2)).unwrap()[0], 1);
}

#[test]
fn threads_may_store_one_value_and_neighbouring_bytes() {
    assert!(!races(3, 64, "st.u32 [%data], 7; ld.u32 %r0, [%data];"));
    assert!(races(3, 64, "st.u32 [%data], 7; st.u32 [%data], 8;"));
    let bytes = "cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %data; st.u8 [%d0], 1;";
    assert!(!races(1, 64, &format!("ld.u64 %d1, [%data]; bar.sync 0; {bytes}")));
    assert!(races(1, 64, &format!("ld.u64 %d1, [%data]; {bytes}")));
}

#[test]
fn atomics_race_only_with_plain_accesses_or_outside_their_scope() {
    assert!(!races(3, 64, "red.add.u32 [%data], 1; ld.volatile.u32 %r0, [%data];"));
    assert!(races(3, 64, "red.add.u32 [%data], 1; ld.u32 %r0, [%data];"));
    assert!(races(
        1,
        64,
        "setp.eq.u32 %p0, %t, 0; @%p0 st.u32 [%data], 5; red.add.u32 [%data], 1;"
    ));
    assert!(!races(1, 64, "red.cta.add.u32 [%data], 1;"));
    assert!(races(2, 1, "red.cta.add.u32 [%data], 1;"));
}

#[test]
fn the_load_before_a_loop_of_compare_and_swap_is_no_race() {
    let body = "
        ld.u32 %r0, [%data];
        again: add.u32 %r1, %r0, 3; atom.cas.b32 %r2, [%data], %r0, %r1;
        setp.ne.u32 %p0, %r2, %r0; mov.b32 %r0, %r2; @%p0 bra again;";
    assert_eq!(run(3, 64, "", body).unwrap()[0], 3 * 3 * 64);
}

#[test]
fn a_read_only_load_may_not_follow_a_store_of_its_launch() {
    let body = "st.u32 [%data], 1; bar.sync 0; ld.global.nc.u32 %r0, [%data];";
    assert_fails(run(1, 1, "", body), Status::LaunchFailed, "a read-only load");
}

/// Thread 33 of each block leaves a result, and that of the block which counts last sums them all.
const REDUCTION: &str = "
    .shared .u32 earlier;
    setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, 33;
    mul.wide.u32 %d0, %b, 4; add.u64 %d0, %d0, %data; add.u32 %r0, %b, 1;
    @%p1 st.u32 [%d0+8], %r0;
    bar.sync 0;
    @!%p0 bra counted;
    fence.acq_rel.gpu;
    atom.add.u32 %r1, [%data], 1;
    fence.acq_rel.gpu;
    st.shared.u32 [earlier], %r1;
    counted:
    bar.sync 0;
    ld.shared.u32 %r1, [earlier]; setp.ne.or.u32 %p2, %r1, 3, !%p1; @%p2 ret;
    ld.v2.u32 {%r2, %r3}, [%data+8]; ld.v2.u32 {%r4, %r5}, [%data+16];
    add.u32 %r2, %r2, %r3; add.u32 %r4, %r4, %r5; add.u32 %r2, %r2, %r4; st.u32 [%data+4], %r2;";

#[test]
fn a_reduction_needs_each_of_its_barriers_and_fences() {
    for seed in 0..6 {
        let run = |skipped| {
            Fixture::new(Settings { skipped, ..seeded(seed) }, "", REDUCTION).run(Shape::new(4, 64))
        };
        assert_eq!(run(None).unwrap()[1], 1 + 2 + 3 + 4);
        for skipped in 0..4 {
            assert_fails(run(Some(skipped)), Status::LaunchFailed, "race in");
        }
    }
    assert!(races(4, 64, &REDUCTION.replace(".gpu", ".cta")));
    let one_atomic =
        REDUCTION.replace("fence.acq_rel.gpu;", "").replace("atom.", "atom.acq_rel.gpu.");
    assert!(!races(4, 64, &one_atomic));
}

/// All threads add one to a plain counter, under a lock that the lanes of one warp contend for.
const LOCKED: &str = "
    again: atom.exch.b32 %r0, [%data], 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra again;
    membar.gl;
    ld.u32 %r1, [%data+4]; add.u32 %r1, %r1, 1; st.u32 [%data+4], %r1;
    membar.gl;
    st.volatile.u32 [%data], 0;";

#[test]
fn a_lock_needs_both_of_its_fences() {
    let run = |skipped| {
        Fixture::new(Settings { skipped, ..seeded(1) }, "", LOCKED).run(Shape::new(3, 70))
    };
    assert_eq!(run(None).unwrap()[1], 210);
    assert_fails(run(Some(0)), Status::LaunchFailed, "race in");
    assert_fails(run(Some(1)), Status::LaunchFailed, "race in");
    assert!(!races(1, 70, &LOCKED.replace(".gl", ".cta")));
}
