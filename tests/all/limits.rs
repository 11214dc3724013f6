//! Deep and long inputs, on a thread with Rust's default stack of 2 MiB.

use crate::support::*;

fn on_small_stack(test: impl FnOnce(Acc) + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(|| test(set_up(&Context::new()))).unwrap().join().unwrap();
}

/// Counts to one inside `depth` loops of one iteration.
fn nest(acc: Acc<'_>, depth: usize) -> Module<'_> {
    program(acc, |builder| {
        let (count, zero, one) = (builder.cell(0)?, builder.index(0)?, builder.index(1)?);
        let construct = builder.parallel().reduction(count, ReductionOperator::Add);
        construct.build(|&(mut inside)| {
            for _ in 0..depth {
                let op = inside.loop_over([zero..one]).build(|_, _| Ok(()))?;
                inside = builder.acc().builder_before(op.descendants()[0])?;
            }
            inside.increase(count, inside.i64(1)?)
        })?;
        builder.record(builder.get(count)?)
    })
}

#[test]
fn nesting_up_to_the_limit_runs() {
    on_small_stack(|acc| {
        for threads in [false, true] {
            let mut module = nest(acc, 990);
            acc.outline(&mut module, &OutlineOptions::new()).unwrap();
            assert_eq!(run(acc, module, HostOptions::new().threads(threads)).values, [1]);
        }
    });
}

#[test]
fn nesting_past_the_limit_is_refused() {
    on_small_stack(|acc| {
        let collapsed = program(acc, |builder| {
            let range = builder.index(0)?..builder.index(1)?;
            builder.loop_over(vec![range; 1001]).build(|_, _| Ok(())).map(drop)
        });
        for mut module in [nest(acc, 1000), collapsed] {
            let outlined = acc.outline(&mut module, &OutlineOptions::new());
            assert_fails(outlined, ErrorKind::LimitExceeded, "1000 deep");
            let lowered = acc.lower_to_host(&mut module, &HostOptions::new());
            assert_fails(lowered, ErrorKind::LimitExceeded, "1000 deep");
        }
    });
}

#[test]
fn long_chains_of_views_and_of_rebuilt_operations_are_followed() {
    const LENGTH: usize = 20_000;
    on_small_stack(|acc| {
        acc.describe_op("arith.addi", OpModel::new().rematerialize()).unwrap();
        let mut module = program(acc, |builder| {
            let (cell, one) = (builder.cell(7)?, builder.i64(1)?);
            let (mut view, mut sum) = (cell, one);
            for _ in 0..LENGTH {
                view = builder.op("memref.cast").operands(&[view]).value(view.r#type())?;
                sum = builder.add(sum, one)?;
            }
            assert_eq!(builder.acc().category(view)?, TypeCategory::SCALAR);
            builder.serial().firstprivate(cell).build(|builder| {
                builder.increase(view, sum)?;
                builder.record(builder.get(cell)?)
            })?;
            builder.record(builder.get(cell)?)
        });
        let kernel = acc.outline(&mut module, &OutlineOptions::new()).unwrap().remove(0);
        assert_eq!((kernel.arguments.len(), kernel.rebuilt.len()), (1, LENGTH + 1));
        assert_eq!(run(acc, module, HostOptions::new()).values, [7 + 1 + LENGTH as i64, 7]);
    });
}

#[cfg(feature = "firlike")]
#[test]
fn a_type_that_is_nested_too_deeply_is_refused() {
    on_small_stack(|acc| {
        let wrap =
            |inner, _| firlike::FirType::Record("t".into(), vec![("a".into(), inner)]).build(acc);
        assert!((0..30).try_fold(ty(acc, "i32"), wrap).is_ok());
        assert_fails((0..100_000).try_fold(ty(acc, "i32"), wrap), ErrorKind::LimitExceeded, "deep");
    });
}
