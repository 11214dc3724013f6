//! Calls, branches, and the order in which threads run.

use crate::{Fixture, run, seeded};
use ptx_interpreter::{Settings, Shape};

#[test]
fn lanes_recurse_to_different_depths() {
    let factorial = ".func (.param .u32 result) factorial(.param .u32 n) {
        .reg .pred p; .reg .u32 x, y;
        ld.param.u32 x, [n]; mov.u32 y, 1; setp.lt.u32 p, x, 2; @p bra done;
        { .param .u32 a, r; sub.u32 y, x, 1; st.param.u32 [a], y; call (r), factorial, (a);
        ld.param.u32 y, [r]; }
        mul.lo.u32 y, y, x;
        done: st.param.u32 [result], y; ret; }";
    let body = ".param .u32 a, r; st.param.u32 [a], %t; call (r), factorial, (a);
        ld.param.u32 %r0, [r]; st.u32 [%own], %r0;";
    assert_eq!(run(1, 7, factorial, body).unwrap()[..7], [1, 1, 2, 6, 24, 120, 720]);
}

#[test]
fn an_indirect_call_passes_a_record_by_value() {
    let function = |name, operation| {
        format!(
            ".func (.param .u32 r) {name}(.param .align 4 .b8 pair[8]) {{
                .reg .u32 x, y; .reg .u64 a; mov.u64 a, pair; cvta.local.u64 a, a;
                ld.u32 x, [a]; ld.param.u32 y, [pair+4]; st.u32 [a], 0;
                {operation}.u32 x, x, y; st.param.u32 [r], x; ret; }}"
        )
    };
    let declarations = function("sum", "add")
        + &function("product", "mul.lo")
        + ".global .u64 table[2] = {sum, product};";
    let body = "
        and.b32 %r0, %t, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r0, 8, %d0;
        ld.global.u64 %d1, [%d0];
        .param .align 4 .b8 pair[8]; .param .u32 r; st.param.u32 [pair], %t;
        st.param.u32 [pair+4], 10;
        p: .callprototype (.param .u32 _) _ (.param .align 4 .b8 _[8]);
        call (r), %d1, (pair), p; ld.param.u32 %r1, [r]; st.u32 [%own], %r1;";
    assert_eq!(run(1, 4, &declarations, body).unwrap()[..4], [10, 10, 12, 30]);
}

#[test]
fn a_switch_sends_each_lane_to_its_label() {
    let body = "
        list: .branchtargets a, b, a; brx.idx %t, list;
        a: st.u32 [%own], 5; ret;
        b: st.u32 [%own], 6;";
    assert_eq!(run(1, 3, "", body).unwrap()[..3], [5, 6, 5]);
}

#[test]
fn a_restored_stack_is_used_again() {
    // Without `stackrestore`, a hundred rounds would need more than a thread may have.
    let body = "
        mov.u32 %r0, 0; mov.u32 %r1, 0; mad.wide.u32 %d1, %t, 8, 10000;
        again: stacksave.u64 %d0; alloca.u64 %d2, %d1, 16;
        st.local.u32 [%d2+9996], %t; ld.local.u32 %r2, [%d2+9996]; add.u32 %r1, %r1, %r2;
        stackrestore.u64 %d0; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 100; @%p0 bra again;
        st.u32 [%own], %r1;";
    assert_eq!(run(1, 3, "", body).unwrap()[..3], [0, 100, 200]);
}

#[test]
fn grids_and_blocks_have_three_dimensions() {
    let mut body = String::from("mov.u32 %r0, 0;");
    for index in ["ctaid.z", "ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"] {
        body += &format!(
            "mov.u32 %r1, %n{index}; mov.u32 %r2, %{index}; mad.lo.u32 %r0, %r0, %r1, %r2;"
        );
    }
    // Each thread stores its lane, plus one, at its place in the grid.
    body += "mad.wide.u32 %d0, %r0, 4, %data; mov.u32 %r1, %laneid; add.u32 %r1, %r1, 1;
        red.add.u32 [%d0], %r1;";
    let shape = Shape { grid: [2, 3, 4], block: [5, 4, 2], shared_bytes: 0 };
    let words = Fixture::new(Settings::default(), "", &body).run(shape).unwrap();
    assert_eq!(words[..960], Vec::from_iter((0..960).map(|index| index % 40 % 32 + 1)));
}

#[test]
fn the_seed_chooses_the_order_of_blocks_warps_and_lanes() {
    let tickets = "
        atom.add.u32 %r0, [%data], 1; mov.u32 %r1, %ntid.x; mad.lo.u32 %r1, %b, %r1, %t;
        mad.wide.u32 %d0, %r0, 4, %data; st.u32 [%d0+4], %r1;";
    for (blocks, threads, unit) in [(32, 1, 1), (1, 512, 32), (1, 32, 1)] {
        let order = |seed| {
            let words =
                Fixture::new(seeded(seed), "", tickets).run(Shape::new(blocks, threads)).unwrap();
            assert_eq!(words[0], blocks * threads);
            Vec::from_iter(words[1..=words[0] as usize].iter().map(|thread| thread / unit))
        };
        assert_eq!(order(1), order(1));
        assert_ne!(order(1), order(2));
        assert!(!order(Settings::default().seed).is_sorted());
    }
}

#[test]
fn blocks_that_wait_for_each_other_all_end() {
    let body = "
        red.add.u32 [%data], 1;
        again: ld.volatile.u32 %r0, [%data]; setp.lt.u32 %p0, %r0, 400; @%p0 bra again;
        red.add.u32 [%data+4], 1;";
    assert_eq!(run(10, 40, "", body).unwrap()[..2], [400, 400]);
}

#[test]
fn dynamic_shared_memory_has_the_size_that_the_launch_gives() {
    let body = "
        mov.u32 %r0, dynamic; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %t; bar.sync 0;
        mov.u32 %r2, %dynamic_smem_size; add.u32 %r0, %r0, %r2; ld.shared.u32 %r3, [%r0+-4];
        st.u32 [%own], %r3;";
    let mut fixture =
        Fixture::new(Settings::default(), ".extern .shared .align 4 .b8 dynamic[];", body);
    assert_eq!(
        fixture.run(Shape { shared_bytes: 200, ..Shape::new(1, 50) }).unwrap()[..50],
        [49; 50]
    );
}
