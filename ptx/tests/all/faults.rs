//! What a GPU forbids fails the launch, and the message says where.

use crate::{Fixture, assert_fails, run};
use ptx_interpreter::{Settings, Shape, Status, Stream};

#[test]
fn a_fault_names_its_kernel_thread_instruction_and_address_and_is_sticky() {
    let body = "setp.eq.u32 %p0, %t, 37; setp.eq.and.u32 %p0, %b, 2, %p0;\n\
                mov.u64 %d0, 8; @%p0 st.u32 [%d0], 1;";
    let mut fixture = Fixture::new(Settings::default(), "", body);
    let message = "kernel `k`: thread 37 of block 2, in `@%p0 st.u32 [%d0], 1` at line 10: \
                   address 0x8: a null pointer";
    assert_fails(fixture.run(Shape::new(4, 64)), Status::IllegalAddress, message);
    assert_fails(fixture.device.allocate(1), Status::IllegalAddress, "");
    assert_fails(fixture.device.synchronize(Stream::DEFAULT), Status::IllegalAddress, "");
}

#[test]
fn a_host_address_and_freed_memory_fault() {
    let mut on_stack = 0u32;
    for is_on_host in [true, false] {
        let Fixture { mut device, kernel, data } =
            Fixture::new(Settings::default(), "", "st.u32 [%data], 1;");
        device.free(data).unwrap();
        assert_ne!(device.allocate(4096).unwrap(), data);
        let (address, text) = if is_on_host {
            (&raw mut on_stack as u64, "a host address")
        } else {
            (data, "freed memory")
        };
        device.launch(Stream::DEFAULT, kernel, Shape::new(1, 1), &address.to_le_bytes()).unwrap();
        assert_fails(device.synchronize_all(), Status::IllegalAddress, text);
    }
    assert_eq!(on_stack, 0);
}

#[test]
fn each_space_has_bounds() {
    let declarations =
        ".shared .align 4 .b8 s[16]; .shared .align 4 .b8 next[16]; .extern .shared .b8 dynamic[];";
    for (body, text) in [
        ("ld.u32 %r0, [%data+4096];", "past the end of the 4096 bytes"),
        ("ld.global.u32 %r0, [%data+-4];", "before the 4096 bytes"),
        ("st.shared.u32 [next], 0; st.shared.u32 [s+16], 0;", "outside the block's shared"),
        ("st.shared.u8 [dynamic], 0;", "outside the block's shared"),
        (".local .u32 l[2]; st.local.u32 [l+8], 0;", "outside the thread's 8 bytes"),
        (".local .u32 l[2]; ld.local.u32 %r0, [l+-4];", "outside the thread's 8 bytes"),
        ("ld.param.u64 %d0, [data+8];", "past the kernel's parameters"),
        ("ld.shared.u64 %d0, [s]; ld.u32 %r0, [%d0];", "a pointer that was never written"),
    ] {
        assert_fails(run(1, 1, declarations, body), Status::IllegalAddress, text);
    }
}

#[test]
fn local_and_shared_memory_are_private_to_their_owners() {
    let local = "
        .local .u32 l; cvta.local.u64 %d0, l; setp.eq.u32 %p0, %t, 0; @%p0 st.u64 [%data], %d0;
        bar.sync 0; ld.u64 %d1, [%data]; st.u32 [%d1], 1;";
    run(1, 1, "", local).unwrap();
    assert_fails(run(1, 2, "", local), Status::IllegalAddress, "another thread's local memory");

    let shared = "
        .shared .u32 s; cvta.shared.u64 %d0, s; atom.cas.b64 %d1, [%data], 0, %d0;
        setp.ne.u64 %p0, %d1, 0; @%p0 st.u32 [%d1], 1;";
    assert_fails(run(2, 1, "", shared), Status::IllegalAddress, "another block's shared memory");

    let escape = ".func (.param .u64 out) f() {
        .local .u32 l; .reg .u64 a; cvta.local.u64 a, l; st.param.u64 [out], a; ret; }";
    let dangling = ".param .u64 out; call (out), f; ld.param.u64 %d0, [out]; st.u32 [%d0], 1;";
    assert_fails(run(1, 1, escape, dangling), Status::IllegalAddress, "outside the thread's");
}

#[test]
fn an_instruction_must_suit_the_space_of_its_address() {
    let declarations = ".const .u32 c = 1; .shared .u32 s;";
    for (body, text) in [
        (".local .u32 l; cvta.local.u64 %d0, l; atom.add.u32 %r0, [%d0], 1;", "an atomic on local"),
        ("cvta.const.u64 %d0, c; st.u32 [%d0], 1;", "a store to constant memory"),
        ("cvta.param.u64 %d0, data; st.u32 [%d0], 1;", "a store to a kernel's parameter"),
        ("cvta.shared.u64 %d0, s; ld.global.u32 %r0, [%d0];", "shared memory, used as a global"),
        ("ld.shared.u32 %r0, [%data];", "global memory, used as a shared"),
        ("ld.const.u32 %r0, [%data];", "global memory, used as constant"),
    ] {
        assert_fails(run(1, 1, declarations, body), Status::InvalidAddressSpace, text);
    }
}

#[test]
fn an_access_must_be_aligned_to_its_whole_size() {
    for body in
        ["ld.u32 %r0, [%data+2];", "st.v2.u32 [%data+4], {1, 2};", "red.add.u64 [%data+4], 1;"]
    {
        assert_fails(run(1, 1, "", body), Status::MisalignedAddress, "misaligned");
    }
}

#[test]
fn all_threads_must_come_to_one_barrier() {
    let arms = |first, second| {
        format!("setp.lt.u32 %p0, %t, 40; @%p0 bra other; {first}; ret; other: {second};")
    };
    let divergent = run(1, 64, "", &arms("bar.sync 0", "bar.sync 0"));
    assert_fails(divergent, Status::IllegalInstruction, "divergent barrier");
    assert_fails(
        run(1, 64, "", &arms("barrier.sync 0", "barrier.sync 1")),
        Status::Timeout,
        "deadlock",
    );
    assert_fails(
        run(1, 64, "", &arms("bar.warp.sync -1", "bar.sync 0")),
        Status::Timeout,
        "deadlock",
    );
    // The manual allows these: a barrier that is not aligned, and threads that have ended.
    run(1, 64, "", &arms("barrier.sync 0", "barrier.sync 0")).unwrap();
    run(1, 64, "", &arms("bar.sync 0", "exit")).unwrap();
}

#[test]
fn control_that_goes_nowhere_fails() {
    let recursive = ".func f() { call f; }";
    let (indirect, switch) =
        ("p: .callprototype _ (); call %data, p;", "l: .branchtargets a; brx.idx 1, l; a:");
    let mismatched = "
        .param .u32 x; mov.u64 %d0, f; p: .callprototype _ (.param .u32 _); call %d0, (x), p;";
    let spin = "again: ld.volatile.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra again;";
    for (body, status, text) in [
        ("trap;", Status::LaunchFailed, "trap"),
        (indirect, Status::InvalidPc, "is no function"),
        (switch, Status::InvalidPc, "no target 1"),
        ("call f;", Status::StackError, "1024 deep"),
        ("alloca.u64 %d0, 1000000;", Status::StackError, "512 KiB"),
        (mismatched, Status::IllegalInstruction, "arguments"),
        ("bar.warp.sync 2;", Status::IllegalInstruction, "not in its own mask"),
        (spin, Status::Timeout, "waits for a store"),
    ] {
        assert_fails(run(1, 1, recursive, body), status, text);
    }
}

#[test]
fn memory_that_was_never_written_is_poison() {
    let body = "
        .shared .u32 s; .local .u32 l; mul.wide.u32 %d0, %b, 8; add.u64 %d0, %d0, %data;
        ld.shared.u32 %r0, [s]; ld.local.u32 %r1, [l]; st.v2.u32 [%d0], {%r0, %r1};
        st.shared.u32 [s], 1; st.local.u32 [l], 1;";
    let mut fixture = Fixture::new(Settings::default(), "", body);
    assert_eq!(fixture.run(Shape::new(2, 1)).unwrap()[..4], [0xfbfb_fbfb; 4]);
    let fresh = fixture.device.allocate(3).unwrap();
    assert_eq!(fixture.device.read(Stream::DEFAULT, fresh, 3).unwrap(), [0xfb; 3]);
}
