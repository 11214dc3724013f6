//! What nests cost on a GPU, in the interpreter's counts.

use crate::support::*;

#[test]
fn a_nest_spreads_over_the_device_and_loads_its_descriptors_ahead() {
    const SIDE: u64 = 64;
    let source = "type grid; real(8), allocatable :: u(:, :, :), v(:, :, :); end type
        type(grid) :: g
        allocate (g%u(0:65, 0:65, 0:65), g%v(64, 64, 64)); g%u = 1
        call sweep(g, 64)
        print '(i0)', nint(sum(g%v))
        contains
        subroutine sweep(g, n)
        type(grid) :: g
        !$acc parallel loop copyin(g, g%u) copyout(g%v)
        do k = 1, n; do j = 1, n; do i = 1, n
        g%v(i, j, k) = g%u(i - 1, j, k) + g%u(i + 1, j, k) + g%u(i, j - 1, k) + g%u(i, j, k + 1)
        end do; end do; end do
        end
        end";
    let project = Project::new(&[("main.f90", source)]);
    project.build_for("nvidia", "-O2 main.f90");
    let (output, log) = project.interpret(&[("PTX_RACES", "0")]);
    assert_eq!(String::from_utf8_lossy(&output.stdout), format!("{}\n", 4 * SIDE.pow(3)));
    let [(_, counts)] = &log.launches[..] else { panic!("{log:?}") };
    let warps_of_points = SIDE.pow(3) / 32;
    assert!(counts.blocks > 2 * SIDE && counts.barriers == 0, "{counts:?}");
    // Each point makes five requests, and eight points share the twelve of the descriptors.
    assert!(counts.global_requests <= 7 * warps_of_points, "{counts:?}");
    assert!(counts.instructions <= 64 * warps_of_points, "{counts:?}");
    let ptx = project.read("kept/main.ptx");
    assert!(!ptx.contains("\tld.b") && !ptx.contains("\tst.b"), "an access is generic: {ptx}");
}
