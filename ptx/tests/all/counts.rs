//! The counts of a launch, against values that are worked out in the comments.

use crate::Fixture;
use ptx_interpreter::{Counts, Log, Settings, Shape};
use tempfile::NamedTempFile;

fn counts(blocks: u32, threads: u32, body: &str) -> Counts {
    let file = NamedTempFile::new().unwrap();
    let settings = Settings { log: Some(file.path().into()), ..Settings::default() };
    Fixture::new(settings, "", body).run(Shape::new(blocks, threads)).unwrap();
    let [(kernel, counts)] = &Log::read(&file).unwrap().launches[..] else {
        panic!("not one launch")
    };
    assert_eq!(kernel, "k");
    *counts
}

#[test]
fn each_kind_of_work_is_counted() {
    let body = "
        .shared .u32 s; .local .u32 l;
        ld.u32 %r0, [%own]; st.local.u32 [l], %r0; bar.sync 0; membar.gl;
        red.shared.add.u32 [s], 1;";
    // Three blocks have a warp of 32 threads and one of 8. Each runs 5 + 5 + 1 instructions.
    let expected = Counts {
        blocks: 3,
        threads: 40,
        instructions: 6 * 11,
        thread_instructions: 120 * 11,
        global_requests: 6,
        sectors: 3 * (4 + 1),
        global_bytes: 120 * 4,
        shared_requests: 6,
        local_requests: 6,
        atomics: 120,
        barriers: 3,
        fences: 6,
    };
    assert_eq!(counts(3, 40, body), expected);
}

#[test]
fn sectors_follow_the_stride_and_the_offset() {
    for (stride, offset, sectors) in [(0, 0, 1), (4, 0, 4), (4, 4, 5), (8, 0, 8), (64, 0, 32)] {
        let body =
            format!("mad.wide.u32 %d0, %t, {stride}, %data; ld.global.u32 %r0, [%d0+{offset}];");
        let counts = counts(1, 32, &body);
        assert_eq!(
            (counts.global_requests, counts.global_bytes, counts.sectors),
            (1, 128, sectors)
        );
    }
}

#[test]
fn lanes_meet_again_wherever_the_code_of_an_arm_lies() {
    // The odd lanes' arm lies after the join. The warp issues 5 + 3, then 2 for the arm, and 2.
    let arm_last = "
        and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 1; @%p0 bra odd;
        join: ld.u32 %r0, [%own]; ret;
        odd: mov.u32 %r1, 1; bra join;";
    let branch = counts(1, 32, arm_last);
    assert_eq!((branch.instructions, branch.global_requests), (12, 1));
    assert_eq!(branch.thread_instructions, 10 * 32 + 2 * 16);

    // Lanes repeat the loop from two places, and still load together in each of 10 rounds.
    let two_latches = "
        mov.u32 %r0, 0; and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 1;
        again: add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, 10; @%p0 bra done;
        ld.u32 %r2, [%own]; @%p1 bra again;
        mov.u32 %r3, 1; bra again;
        done: st.u32 [%own], 1;";
    assert_eq!(counts(1, 32, two_latches).global_requests, 10 + 1);
}
