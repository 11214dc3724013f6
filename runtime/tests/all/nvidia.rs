//! The calls of NVIDIA's driver, against the PTX interpreter.

use crate::programs::Program;
use ptx_interpreter::Log;
use std::process::Output;

fn run(program: &Program, argument: &str, variables: &[(&str, &str)]) -> Output {
    let directory = ("LD_LIBRARY_PATH", ptx_interpreter::directory().to_str().unwrap());
    program.run(argument, &[&[directory], variables].concat(), false)
}

#[test]
fn the_driver_is_called_as_its_manual_says_and_its_slow_calls_are_few() {
    let program = Program::build("nvidia.c");
    let log = program.directory().join("log");
    let memory = (64 << 20).to_string();
    let output =
        run(&program, "run", &[("PTX_MEMORY", &memory), ("PTX_LOG", log.to_str().unwrap())]);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");

    let (allocate, load, free) = ("cuMemAlloc_v2", "cuModuleLoadDataEx", "cuMemFree_v2");
    let log = Log::read(log).unwrap();
    // The program asks how much memory is free once all of its launches are over.
    let while_launching = log.calls.iter().take_while(|call| *call != "cuMemGetInfo_v2");
    let slow = while_launching.filter(|call| [allocate, load, free].contains(&call.as_str()));
    assert_eq!(Vec::from_iter(slow), [allocate, load]);
    assert_eq!(log.calls_of(free), 2, "the pool's block and the whole device are freed");
    assert_eq!(log.launches.len(), log.calls_of("cuLaunchKernel"));
}

#[test]
fn each_failure_of_the_driver_is_explained() {
    let program = Program::build("nvidia.c");
    assert!(run(&program, "host", &[("PTX_FAIL", "cuInit")]).status.success());

    let fail = |call| ("PTX_FAIL", call);
    let fault = "k.f90:9: the kernel `count` failed on `nvidia`: a kernel used an illegal address \
                 (CUDA_ERROR_ILLEGAL_ADDRESS)";
    for (argument, variable, message) in [
        ("launch", fail("cuInit"), "there is no `nvidia` device: no device"),
        ("launch", ("PTX_DRIVER_VERSION", "10020"), "older than CUDA 11"),
        ("invalid", fail(""), "(CUDA_ERROR_INVALID_PTX); line 22: `and` is where"),
        ("launch", fail("cuLaunchKernel"), "k.f90:9: the kernel `count` failed"),
        ("copy", fail("cuMemcpyAsync"), "k.f90:8: a transfer of `total` failed"),
        ("launch", fail(""), fault),
        ("queued", fail(""), fault),
    ] {
        let output = run(&program, argument, &[variable, ("ACC_DEVICE_TYPE", "nvidia")]);
        let errors = String::from_utf8(output.stderr).unwrap();
        let ours =
            Vec::from_iter(errors.lines().filter(|line| !line.starts_with("ptx-interpreter: ")));
        assert_eq!((output.status.code(), ours.len()), (Some(1), 1), "{errors}");
        assert!(ours[0].contains(message), "{errors}");
    }
}
