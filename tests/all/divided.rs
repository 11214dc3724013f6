//! Fortran loops that must really be divided. Each iteration notes its gang and lane, and a program
//! names the loops that had one of either, or a wrong result.

use crate::support::*;

fn runs_divided(source: &str) {
    let harness = include_str!("../divided/harness.F90");
    let project = Project::new(&[("harness.F90", harness), ("main.f90", source)]);
    for level in ["-O0", "-O2"] {
        project.build(&format!("{level} harness.F90 main.f90"));
        assert_eq!(project.run_on("host"), "done\n", "{level}");
    }
    project.build_for("opencl,nvidia", "-O2 -DON_GPU harness.F90 main.f90");
    assert_eq!(project.run_on("opencl"), "done\n");
}

#[test]
fn a_loop_is_divided_whatever_branches_its_body_has() {
    runs_divided(include_str!("../divided/branches.f90"));
}

#[test]
fn loops_of_kernels_may_branch_too() {
    runs_divided(include_str!("../divided/kernels.f90"));
}

#[test]
fn arguments_temporaries_and_calls_cost_no_gangs() {
    runs_divided(include_str!("../divided/caution.f90"));
}

/// The GPUs have none of these routines.
#[test]
fn a_function_of_flang_s_library_only_reads() {
    let source = "subroutine s(a, b, k)\nreal :: a(100), b(3)\ninteger :: k(3)\n!$acc parallel
                  y = norm2(b) + iany(k)\n!$acc loop\ndo i = 1, 100\na(i) = y\nend do
                  !$acc end parallel\nend";
    let input = flang_to_mlir(source).stdout;
    assert!(acc_opt().arg("--acc-lower-to-host=threads=true").pipe(input).contains("omp.parallel"));
}
