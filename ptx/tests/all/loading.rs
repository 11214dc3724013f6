//! A module that is invalid, or that needs what the interpreter lacks, is refused with its line.

use crate::{HEADER, assert_fails, module, run};
use ptx_interpreter::{Device, Module, Result, Settings, Status};

fn load(text: &str) -> Result<Module> {
    let mut device = Device::new(Settings::default()).unwrap();
    let available = device.available_memory();
    device.load(text).inspect_err(|_| assert_eq!(device.available_memory(), available))
}

#[test]
fn what_the_interpreter_lacks_is_named() {
    let declarations = ".extern .func (.param .b64 r) malloc(.param .b64 bytes); .global .u32 g;";
    for (body, text) in [
        (
            "dp4a.u32.u32 %r0, %r1, %r2, %r3;",
            "`dp4a.u32.u32 %r0, %r1, %r2, %r3` at line 9: the interpreter lacks this",
        ),
        ("cp.async.wait_all;", "`cp.async.wait_all`"),
        ("fma.rn.relu.f16 %h0, %h1, %h2, %h3;", "lacks `.relu` on `fma`"),
        ("bar.sync 1, 64;", "barriers for a part of a block"),
        ("mov.u64 %d0, %clock64;", "lacks `%clock64`"),
        (".param .b64 a, r; call (r), malloc, (a);", "lacks `malloc`"),
    ] {
        assert_fails(load(&module(declarations, body)), Status::NotSupported, text);
    }
}

#[test]
fn what_the_driver_refuses_is_refused() {
    let declarations = ".extern .func absent(); .func f() {} .const .u32 c;";
    for (body, text) in [
        (".local .u32 l; atom.local.cas.b32 %r0, [l], 0, 1;", "an atomic cannot be in `.local`"),
        ("st.const.u32 [c], 1;", "`.const` memory cannot be written"),
        ("st.param.u64 [data], 1;", "`.param` memory cannot be written"),
        ("add.u32 %r8, %r0, 1;", "`%r8` is not declared"),
        ("add.u32 %r0, %r0;", "it takes 3 operands"),
        ("bra nowhere;", "`nowhere` is not declared"),
        (".param .u32 x; call f, (x);", "no function with these arguments"),
        ("st.u32 [8], 1;", "only a local address may be a number"),
        ("// é", "line 9: PTX must be ASCII"),
        ("call absent;", "`absent` is not defined"),
        (".shared .b8 s[49153]; st.shared.u8 [s], 0;", "over 48 KiB"),
        ("add.u32 %r0, %r0 1;", "line 9: `1` is where `;` should be"),
    ] {
        assert_fails(load(&module(declarations, body)), Status::InvalidPtx, text);
    }
    let old = module("", "alloca.u64 %d0, 8;").replace("7.8", "7.0");
    assert_fails(load(&old), Status::InvalidPtx, "version 7.3");
}

#[test]
fn text_that_is_cut_anywhere_is_refused_or_has_no_kernel() {
    let text = module(".global .u8 g[2] = {1, 0xFF(generic(g)+1)}; /* note */", "a: @!%p0 bra a;");
    load(&text).unwrap();
    let kernel = text.find(".entry").unwrap();
    for (end, _) in text.char_indices() {
        let outcome = load(&text[..end]);
        assert!(outcome.is_err() || (HEADER.len() - 1..=kernel).contains(&end), "{end}");
    }
}

#[test]
fn variables_have_their_initializers() {
    let declarations = "
        .file 1 \"a.f90\"
        .const .f32 half = 0.5;
        .global .align 4 .s16 table[4] = {1, -2, 3};
        .global .u64 pointer = generic(table)+4;
        .global .align 8 .u8 packed[8] = {0xFF(generic(table)), 0xFF00(generic(table)),
            0xFF0000(generic(table)), 0xFF000000(generic(table)), 0xFF00000000(generic(table)),
            0xFF0000000000(generic(table)), 0xFF000000000000(generic(table)),
            0xFF00000000000000(generic(table))};";
    let body = "
        .loc 1 2 3
        ld.const.f32 %r0, [half]; ld.global.s16 %r1, [table+2];
        ld.global.u64 %d0, [pointer]; ld.u32 %r2, [%d0];
        ld.global.u64 %d1, [packed]; ld.u16 %r3, [%d1];
        st.v4.u32 [%data], {%r0, %r1, %r2, %r3};";
    assert_eq!(run(1, 1, declarations, body).unwrap()[..4], [0.5f32.to_bits(), -2i32 as u32, 3, 1]);
}
