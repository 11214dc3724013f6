//! Kernels keep valid debug info and line tables.

use crate::support::*;

const LOWERINGS: [&[&str]; 3] = [
    &["--acc-lower-to-host"],
    &["--acc-lower-to-host=threads=true"],
    &["--acc-outline", "--acc-lower-to-host=threads=true"],
];

#[test]
fn each_function_has_a_subprogram_of_its_own() {
    for lowering in LOWERINGS {
        let source = include_str!("../debug/shared-subprogram.mlir");
        let lowered = acc_opt().args(lowering).arg("--mlir-print-debuginfo").pipe(source);
        let ir = llvm_tool("mlir-translate").arg("--mlir-to-llvmir").pipe(stock_to_llvm(&lowered));
        // LLVM drops debug info that does not verify.
        let verified = llvm_tool("opt").args(["-passes=verify", "-S"]).pipe(ir);
        for name in ["f", "g", "acc_kernel_f_", "acc_kernel_g_"] {
            assert!(verified.contains(&format!("!DISubprogram(name: \"{name}")), "{verified}");
        }
        assert!(verified.contains("!DILocalVariable(name: \"i\""), "{verified}");
    }
}

#[test]
fn a_front_ends_debug_info_suits_every_device() {
    let project = Project::new(&[("a.mlir", include_str!("../debug/routine.mlir"))]);
    for level in ["-O0", "-O2 -g"] {
        project.build_for("check,opencl,nvidia", &format!("{level} a.mlir -lmlir_c_runner_utils"));
        for device in DEVICES {
            assert_eq!(project.run_on(device), "990", "{level} on {device}");
        }
    }
}

#[cfg(feature = "flang")]
#[test]
fn a_kernel_has_the_lines_of_its_loop() {
    let source = include_str!("../programs/constructs/debug-kernels-nest-has-no-lines.f90");
    let source = format!("{source}! FLANG: -mmlir -mlir-print-debuginfo\n");
    let (input, directory) = (flang_to_mlir(&source).stdout, tempfile::tempdir().unwrap());
    let line_of = |text| source.lines().position(|line| line.contains(text)).unwrap() + 1;
    for lowering in LOWERINGS {
        let run = |mut tool: std::process::Command, arguments: &str, input: &[u8]| {
            tool.current_dir(&directory).args(arguments.split(' ')).pipe(input)
        };
        run(acc_opt(), &format!("{} --mlir-print-debuginfo -o a.mlir", lowering.join(" ")), &input);
        run(llvm_tool("flang"), "-fc1 -fopenmp -debug-info-kind=standalone -emit-obj a.mlir", b"");
        run(llvm_tool("llvm-dwarfdump"), "--verify a.o", b"");
        let table = run(llvm_tool("llvm-dwarfdump"), "--debug-line a.o", b"");
        let rows = table.lines().filter(|row| row.starts_with("0x"));
        let lines: Vec<usize> =
            rows.filter_map(|row| row.split_whitespace().nth(1)?.parse().ok()).collect();
        assert!(lines.contains(&line_of("!$acc loop")), "{lowering:?}: {lines:?}");
        assert!(lines.contains(&line_of("a(i) = i")), "{lowering:?}: {lines:?}");
    }
}
