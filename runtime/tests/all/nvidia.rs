//! The calls of NVIDIA's driver, against a stand-in for it.

use crate::{library::output_of, programs::Program};

#[test]
fn the_driver_is_called_as_its_manual_says_and_its_failures_are_explained() {
    let program = Program::build("nvidia.c");
    let flags = ["-std=gnu23", "-shared", "-fPIC", "-o", "libcuda.so"];
    output_of(program.tool("clang").args(flags).arg(Program::source("libcuda.c")));
    let directory = ("LD_LIBRARY_PATH", program.directory().to_str().unwrap());

    let output = program.run("run", &[directory], false);
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "allocate\nload\nfree\nallocate\nfree\n");
    assert!(program.run("host", &[directory, ("FAIL", "cuInit")], false).status.success());

    let fault = "k.f90:9: the kernel `count` failed on `nvidia`: it went wrong (CUDA_ERROR_ILLEGAL";
    for (argument, call, message) in [
        ("launch", "cuInit", "there is no `nvidia` device: no device"),
        ("launch", "cuDriverGetVersion", "older than CUDA 11"),
        ("launch", "cuModuleLoadDataEx", "(CUDA_ERROR_OTHER); line 1; is bad"),
        ("launch", "cuLaunchKernel", "k.f90:9: the kernel `count` failed"),
        ("copy", "cuMemcpyAsync", "k.f90:8: a transfer of `total` failed"),
        ("launch", "", fault),
        ("queued", "", fault),
    ] {
        let variables = [directory, ("FAIL", call), ("ACC_DEVICE_TYPE", "nvidia")];
        let output = program.run(argument, &variables, false);
        let errors = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), errors.lines().count()), (Some(1), 1), "{errors}");
        assert!(errors.contains(message), "{errors}");
    }
}
