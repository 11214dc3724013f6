//! Single instructions, at the edges of their definitions in the manual.

use crate::run;

/// Checks each case, whose result is in `%d0`, `%r0`, `%h0` or `%p0`.
#[track_caller]
fn check(cases: &[(&str, u64)]) {
    for &(code, expected) in cases {
        let last = code.rsplit(';').next().unwrap();
        let result =
            ["%d0", "%r0", "%h0", "%p0"].into_iter().find(|register| last.contains(register));
        let store = match result.expect(code) {
            "%d0" => "st.u64 [%data], %d0;",
            "%r0" => "st.u32 [%data], %r0;",
            "%h0" => "st.u16 [%data], %h0;",
            _ => "@%p0 st.u32 [%data], 1;",
        };
        let words = run(1, 1, "", &format!("{code}; {store}")).unwrap();
        let actual = u64::from(words[1]) << 32 | u64::from(words[0]);
        assert_eq!(actual, expected, "{code}: {actual:#x} is not {expected:#x}");
    }
}

#[test]
fn integers() {
    check(&[
        ("add.sat.s32 %r0, 0x7fffffff, 1", 0x7fff_ffff),
        ("mul.hi.u64 %d0, -1, -1", u64::MAX - 1),
        ("mul.hi.s32 %r0, -2, 3", 0xffff_ffff),
        ("mul.wide.s32 %d0, -2, 3", -6i64 as u64),
        ("mul.wide.u16 %r0, -1, 2", 0x1_fffe),
        ("div.s32 %r0, -7, 2", -3i32 as u32 as u64),
        ("rem.s16 %h0, -7, 2", 0xffff),
        ("div.s64 %d0, 0x8000000000000000, -1", 1 << 63),
        ("min.s32 %r0, -1, 1", 0xffff_ffff),
        ("min.u32 %r0, -1, 1", 1),
        ("abs.s16 %h0, -5", 5),
        ("add.u32 %r1, -1, 2; cvt.u64.u32 %d0, %r1", 1),
        ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 4, 0", 5),
        ("sub.cc.u64 %d1, 0, 1; subc.cc.u64 %d1, 0, 0; subc.u64 %d0, 9, 1", 7),
        ("mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xffff_ffff),
    ]);
}

#[test]
fn bits() {
    check(&[
        ("shl.b32 %r0, 1, 32", 0),
        ("shr.s32 %r0, -8, 100", 0xffff_ffff),
        ("shr.u16 %h0, -1, 4", 0x0fff),
        ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3),
        ("shf.r.clamp.b32 %r0, 1, 7, 99", 7),
        ("clz.b32 %r0, 0", 32),
        ("popc.b32 %r0, -1", 32),
        ("brev.b32 %r0, 6", 0x6000_0000),
        ("bfind.s32 %r0, -9", 3),
        ("bfe.s32 %r0, 0xf0, 4, 4", 0xffff_ffff),
        ("bfe.u32 %r0, -1, 28, 8", 0xf),
        ("bfi.b32 %r0, 0x15, 0xffff, 4, 4", 0xff5f),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x8741", 0xff77_4411),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1e", 0x1e),
        ("mov.b64 %d0, {-1, 2}", 0x2_ffff_ffff),
        ("mov.b32 %r1, 0x12345678; mov.b32 {_, %h0}, %r1", 0x1234),
    ]);
}

#[test]
fn each_rounding() {
    let third = 0x3fd5_5555_5555_5555;
    check(&[
        ("add.rn.f32 %r0, 1.0, 0f33800000", 0x3f80_0000),
        ("add.rp.f32 %r0, 1.0, 0f00000001", 0x3f80_0001),
        ("sub.rz.f32 %r0, 1.0, 0f00000001", 0x3f7f_ffff),
        ("sub.rm.f32 %r0, 1.0, 1.0", 0x8000_0000),
        ("mul.rz.f32 %r0, 0f7f7fffff, 2.0", 0x7f7f_ffff),
        ("fma.rn.f32 %r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x2880_0000),
        ("div.rn.f64 %d0, 1.0, 3.0", third),
        ("div.rp.f64 %d0, 1.0, 3.0", third + 1),
        ("rcp.rp.f64 %d0, 3.0", third + 1),
        ("sqrt.rn.f64 %d0, 2.0", 0x3ff6_a09e_667f_3bcd),
        ("sqrt.rz.f64 %d0, 2.0", 0x3ff6_a09e_667f_3bcc),
        ("sqrt.rp.f32 %r0, 2.0", 0x3fb5_04f4),
        ("sqrt.rp.f32 %r0, 4.0", 0x4000_0000),
    ]);
}

#[test]
fn special_floats() {
    check(&[
        ("mul.f32 %r0, 0f00000001, 2.0", 2),
        ("mul.ftz.f32 %r0, 0f80000001, 2.0", 0x8000_0000),
        ("add.sat.f32 %r0, 1.0, 1.0", 0x3f80_0000),
        ("div.rn.f32 %r0, 0.0, 0.0", 0x7fff_ffff),
        ("max.f32 %r0, 0f7fc00000, 1.0", 0x3f80_0000),
        ("max.NaN.f32 %r0, 0f7fc00000, 1.0", 0x7fff_ffff),
        ("min.f64 %d0, 0.0, -0.0", 1 << 63),
        ("copysign.f32 %r0, -2.0, 1.0", 0xbf80_0000),
        ("ex2.approx.f32 %r0, 3.0", 0x4100_0000),
        ("rsqrt.approx.f64 %d0, 4.0", 0.5f64.to_bits()),
        ("rcp.approx.ftz.f64 %d0, 3.0", 0x3fd5_5555_0000_0000),
        ("setp.ne.f32 %p0, 0f7fc00000, 1.0", 0),
        ("setp.neu.f32 %p0, 0f7fc00000, 1.0", 1),
        ("setp.lt.s16 %p1|%p0, 1, -1", 1),
        ("set.lt.f32.u32 %r0, 1, -1", 0x3f80_0000),
        ("testp.subnormal.f32 %p0, 0f00000001", 1),
    ]);
}

#[test]
fn conversions_and_short_floats() {
    check(&[
        ("cvt.s32.s8 %r0, 0x180", 0xffff_ff80),
        ("cvt.sat.u8.s32 %r0, 300", 255),
        ("cvt.rni.s32.f32 %r0, 2.5", 2),
        ("cvt.rmi.s32.f64 %r0, -0.5", 0xffff_ffff),
        ("cvt.rzi.u32.f32 %r0, -5.0", 0),
        ("cvt.rzi.s64.f64 %d0, 1.0e+30", i64::MAX as u64),
        ("cvt.rpi.f64.f64 %d0, 1.25", 2f64.to_bits()),
        ("cvt.rz.f32.u64 %r0, -1", 0x5f7f_ffff),
        ("cvt.rn.f32.u64 %r0, -1", 0x5f80_0000),
        ("cvt.rm.f32.f64 %r0, 0.1", 0x3dcc_cccc),
        ("cvt.rn.f16.f32 %h0, 65520.0", 0x7c00),
        ("cvt.rn.bf16.f32 %h0, 0f3f818000", 0x3f82),
        ("cvt.rn.f16x2.f32 %r0, 1.0, 2.0", 0x3c00_4000),
        ("mov.b16 %h1, 1; cvt.f32.f16 %r0, %h1", 0x3380_0000),
        ("mov.b16 %h1, 0x4040; fma.rn.bf16 %h0, %h1, %h1, %h1", 0x4140),
        ("mov.b32 %r1, 0x3c004200; mul.f16x2 %r0, %r1, %r1", 0x3c00_4880),
    ]);
}

#[test]
fn atomics() {
    let after = |update: &str| format!("st.u32 [%data], 5; {update}; ld.u32 %r0, [%data]");
    check(&[
        (&after("red.min.s32 [%data], -1"), 0xffff_ffff),
        (&after("red.min.u32 [%data], -1"), 5),
        (&after("red.inc.u32 [%data], 5"), 0),
        (&after("red.dec.u32 [%data], 3"), 3),
        (&after("atom.cas.b32 %r1, [%data], 4, 9"), 5),
        (&after("red.add.f32 [%data], 1.5"), 0x3fc0_0000),
        (&after("mov.b16 %h1, 0x3c00; red.add.noftz.f16 [%data+2], %h1"), 0x3c00_0005),
    ]);
}

#[test]
fn a_register_that_some_lanes_write_keeps_its_value_in_the_others() {
    let body = "mov.u32 %r0, 7; setp.lt.u32 %p0, %t, 2; @%p0 mov.u32 %r0, 8;
        add.u32 %r0, %r0, %b; st.u32 [%own], %r0;";
    assert_eq!(run(1, 4, "", body).unwrap()[..4], [8, 8, 7, 7]);
}
