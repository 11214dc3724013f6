//! The interpreter of PTX notices a kernel that lacks a barrier or a fence, and no order of threads
//! changes a result.

use crate::support::*;

/// Sums 0..20,000 on more gangs than a gang has threads, so that each step of the fold has work.
fn reduction() -> Project {
    let program = Everywhere::main("-O2", |builder| {
        let (sum, all) = (builder.cell(0)?, builder.index(0)?..builder.index(20_000)?);
        let sizes = builder.parallel().num_gangs(builder.index(200)?);
        let construct = sizes.vector_length(builder.index(64)?);
        construct.reduction(sum, ReductionOperator::Add).build(|builder| {
            builder.loop_over([all]).gang().vector().build(|builder, i| {
                builder.increase(sum, builder.index_cast(i[0], builder.integer_type(64))?)
            })
        })?;
        builder.record(builder.get(sum)?)
    });
    program.0
}

#[test]
fn a_reduction_is_right_in_any_order_of_blocks_and_warps() {
    let project = reduction();
    for seed in ["0", "1", "2", "3", "4"] {
        let (output, log) = project.interpret(&[("PTX_SEED", seed)]);
        assert_eq!(output.stdout, b"199990000\n", "{output:?}");
        let [(_, counts)] = &log.launches[..] else { panic!("{log:?}") };
        assert_eq!((counts.blocks, counts.threads), (200, 64));
    }
}

#[test]
fn a_reduction_races_without_a_barrier_or_a_fence_that_orders_two_threads() {
    let project = reduction();
    let count = project.interpret(&[]).1.barriers_and_fences[0];
    let is_unnoticed = |skipped: &usize| {
        let (output, _) = project.interpret(&[("PTX_SKIP", &skipped.to_string())]);
        output.status.success() || !String::from_utf8_lossy(&output.stderr).contains("race")
    };
    let unnoticed = Vec::from_iter((0..count).filter(is_unnoticed));
    // Only a gang's first thread is on both sides of these three. Intel's OpenCL for CPUs gives a
    // wrong sum without them.
    assert_eq!((count, &unnoticed[..]), (10, &[2, 3, 9][..]));
}
