//! Shuffles, votes, and barriers that give a result.

use crate::run;

/// Checks what each of so many threads leaves in `%r0`.
#[track_caller]
fn check(threads: u32, body: &str, expected: impl Fn(u32) -> u32) {
    let words = run(1, threads, "", &format!("{body}; st.u32 [%own], %r0;")).unwrap();
    assert_eq!(words[..threads as usize], Vec::from_iter((0..threads).map(expected)), "{body}");
}

#[test]
fn shuffles_keep_to_their_segments() {
    check(64, "shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", |t| t ^ 5);
    check(64, "shfl.sync.idx.b32 %r0, %t, 3, 31, -1", |t| t / 32 * 32 + 3);
    check(32, "shfl.sync.down.b32 %r0, %t, 2, 31, -1", |t| if t < 30 { t + 2 } else { t });
    check(32, "shfl.sync.up.b32 %r0, %t, 2, 0, -1", |t| if t >= 2 { t - 2 } else { t });
    check(32, "shfl.sync.idx.b32 %r0, %t, 3, 0x181f, -1", |t| t / 8 * 8 + 3);
    let in_range = "shfl.sync.down.b32 %r1|%p0, %t, 2, 0x181f, -1; selp.u32 %r0, 1, 0, %p0";
    check(32, in_range, |t| (t % 8 < 6).into());
    check(3, "shfl.sync.down.b32 %r0, %t, 1, 31, -1", |t| [1, 2, 0xfbfb_fbfb][t as usize]);
}

#[test]
fn lanes_in_different_arms_shuffle_with_each_other() {
    let body = "
        setp.lt.u32 %p0, %t, 16; @%p0 bra low;
        shfl.sync.bfly.b32 %r0, 7, 16, 31, -1; bra done;
        low: shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;
        done: mov.u32 %r1, 0";
    check(32, body, |t| if t < 16 { 7 } else { t - 16 });
}

#[test]
fn votes_and_matches_see_the_live_lanes_of_their_mask() {
    let low = "setp.lt.u32 %p0, %t, 36;";
    check(
        40,
        &format!("{low} vote.sync.ballot.b32 %r0, !%p0, -1"),
        |t| if t < 32 { 0 } else { 0xf0 },
    );
    for (mode, answers) in [("all", [1, 0]), ("any", [1, 1]), ("uni", [1, 0])] {
        let body = format!("{low} vote.sync.{mode}.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1");
        check(40, &body, |t| answers[t as usize / 32]);
    }
    check(32, "shr.u32 %r1, %t, 3; match.any.sync.b32 %r0, %r1, -1", |t| 0xff << (t / 8 * 8));
    check(8, "mov.u32 %r0, 0; setp.gt.u32 %p0, %t, 3; @%p0 activemask.b32 %r0", |t| {
        if t > 3 { 0xf0 } else { 0 }
    });
}

#[test]
fn a_barrier_can_count_a_predicate() {
    check(70, "setp.lt.u32 %p0, %t, 45; bar.red.popc.u32 %r0, 0, %p0", |_| 45);
    check(
        70,
        "setp.lt.u32 %p0, %t, 45; bar.red.and.pred %p1, 0, %p0; selp.u32 %r0, 1, 0, %p1",
        |_| 0,
    );
}
