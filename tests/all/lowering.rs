//! Host lowering, with one gang.

use crate::support::*;

fn run_text(body: &str) -> Vec<i64> {
    let context = Context::new();
    let acc = set_up(&context);
    let source = format!("func.func private @record(i64)\nfunc.func @main() {{\n{body}\nreturn }}");
    let [one, many] = [false, true].map(|threads| {
        run(acc, acc.parse(&source).unwrap(), HostOptions::new().threads(threads)).values
    });
    assert_eq!(one, many);
    one
}

#[test]
fn loops_count_right_at_the_ends_of_their_type() {
    let context = Context::new();
    let acc = set_up(&context);
    let rows: [(&str, i64, i64, i64, &[i64]); 6] = [
        ("i8", 125, 127, 1, &[125, 126, 127]),
        ("i8", -126, -128, -1, &[-126, -127, -128]),
        ("i8", -128, 127, 100, &[-128, -28, 72]),
        ("i64", i64::MAX - 1, i64::MAX, 1, &[i64::MAX - 1, i64::MAX]),
        ("index", i64::MIN, i64::MAX, i64::MAX, &[i64::MIN, -1, i64::MAX - 1]),
        ("i32", 1, 0, 1, &[]),
    ];
    for (r#type, start, end, step, expected) in rows {
        let module = program(acc, |builder| {
            let [start, end, step] = [start, end, step]
                .map(|value| builder.integer(ty(builder.acc(), r#type), value).unwrap());
            // The second step is not known until run time.
            for step in [step, builder.binary("arith.ori", step, step)?] {
                builder.serial().build(|builder| {
                    builder
                        .loop_over([LoopRange::from(start..=end).step(step)])
                        .build(|builder, at| builder.record(at[0]))
                        .map(drop)
                })?;
            }
            Ok(())
        });
        assert_eq!(run(acc, module, HostOptions::new()).values, expected.repeat(2));
    }
}

#[test]
fn unstructured_loops_and_data_regions_run() {
    let values = run_text(
        "%zero = arith.constant 0 : i64
         %one = arith.constant 1 : i64
         %three = arith.constant 3 : i64
         acc.data {
           cf.br ^next
         ^next:
           acc.serial {
             acc.loop control(%i : i64) = (%zero : i64) to (%three : i64) step (%one : i64) {
               %skips = arith.cmpi eq, %i, %one : i64
               cf.cond_br %skips, ^end, ^work
             ^work:
               func.call @record(%i) : (i64) -> ()
               cf.br ^end
             ^end:
               acc.yield
             } attributes {seq = [#acc.device_type<none>]}
             acc.loop {
               cf.br ^test(%three : i64)
             ^test(%left: i64):
               func.call @record(%left) : (i64) -> ()
               %less = arith.subi %left, %one : i64
               %goes_on = arith.cmpi sgt, %less, %one : i64
               cf.cond_br %goes_on, ^test(%less : i64), ^end
             ^end:
               acc.yield
             } attributes {seq = [#acc.device_type<none>], unstructured}
             acc.yield
           }
           acc.terminator
         } attributes {defaultAttr = #acc<defaultvalue present>}",
    );
    assert_eq!(values, [0, 2, 3, 2]);
}

#[test]
fn private_copies_do_not_grow_the_stack() {
    let context = Context::new();
    let acc = set_up(&context);
    // Each of these would take more than a gigabyte if it grew.
    let module = program(acc, |builder| {
        let (scratch, total) = (
            Array::new(builder, Storage::Static, builder.integer_type(64), &[8000])?,
            builder.cell(0)?,
        );
        let (zero, many) = (builder.index(0)?, builder.index(20_000)?);
        let step = |builder: &Builder<'_>| builder.index(0).map(drop);
        builder.for_range(zero, many, |builder, _| {
            builder.parallel().private(scratch.value).build(step).map(drop)
        })?;
        builder.parallel().reduction(total, ReductionOperator::Add).build(|builder| {
            builder.for_range(zero, many, |builder, _| {
                builder
                    .loop_over([zero..builder.index(1)?])
                    .private(scratch.value)
                    .build(|builder, _| step(builder))
                    .map(drop)
            })?;
            let body = |builder: &Builder<'_>, _: &[Value]| {
                Array::new(builder, Storage::Dynamic, builder.integer_type(64), &[8000]).map(drop)
            };
            builder
                .loop_over([zero..many])
                .build(|builder, at| {
                    body(builder, at).and_then(|()| builder.increase(total, builder.i64(1)?))
                })
                .map(drop)
        })?;
        builder.record(builder.get(total)?)
    });
    assert_eq!(run(acc, module, HostOptions::new()).values, [20_000]);
}

#[test]
fn a_scalar_is_firstprivate_unless_a_clause_or_kernels_shares_it() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let scalar = builder.cell(0)?;
        let adding = |amount| {
            move |builder: &_| {
                Shorthand::increase(builder, scalar, Shorthand::i64(builder, amount)?)
            }
        };
        let no = builder.integer(builder.integer_type(1), 0)?;
        builder.parallel().build(adding(1))?;
        builder.serial().condition(no).build(adding(2))?;
        builder.kernels().build(adding(10))?;
        builder.parallel().data(DataClause::Copy, scalar).condition(no).build(adding(100))?;
        builder
            .data_region()
            .data(DataClause::Copy, scalar)
            .build(|builder| builder.serial().build(adding(1000)).map(drop))?;
        builder.record(builder.get(scalar)?)
    });
    assert_eq!(run(acc, module, HostOptions::new()).values, [1110]);
}

#[test]
fn a_global_and_a_cast_reach_the_private_copy() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "
        func.func private @record(i64)
        memref.global @counter : memref<i64> = dense<1>
        func.func @main() {
          %zero = arith.constant 0 : index
          %two = arith.constant 2 : i64
          %array = memref.alloca() : memref<1xi64>
          %cast = memref.cast %array : memref<1xi64> to memref<?xi64>
          memref.store %two, %array[%zero] : memref<1xi64>
          %private = acc.private varPtr(%array : memref<1xi64>) -> memref<1xi64>
          acc.serial private(%private : memref<1xi64>) {
            %inside = memref.get_global @counter : memref<i64>
            %old = memref.load %inside[] : memref<i64>
            memref.store %two, %inside[] : memref<i64>
            memref.store %old, %cast[%zero] : memref<?xi64>
            %seen = memref.load %private[%zero] : memref<1xi64>
            func.call @record(%seen) : (i64) -> ()
            acc.yield
          }
          %outside = memref.get_global @counter : memref<i64>
          %global = memref.load %outside[] : memref<i64>
          %element = memref.load %array[%zero] : memref<1xi64>
          func.call @record(%global) : (i64) -> ()
          func.call @record(%element) : (i64) -> ()
          return
        }";
    assert_eq!(run(acc, acc.parse(source).unwrap(), HostOptions::new()).values, [1, 1, 2]);
}

#[test]
fn the_steps_are_passes_for_any_pass_manager() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = program(acc, |builder| {
        let scalar = builder.cell(1)?;
        builder
            .parallel()
            .reduction(scalar, ReductionOperator::Add)
            .build(|builder| builder.increase(scalar, builder.i64(2)?))?;
        builder.record(builder.get(scalar)?)
    });
    let manager = melior::pass::PassManager::new(&context);
    for pass in [
        passes::create_recipes(&RecipeOptions::new().rebuild(true)),
        passes::outline(),
        passes::lower_to_host(&HostOptions::new().stack_limit(0)),
    ] {
        manager.add_pass(pass);
    }
    manager.run(&mut module).unwrap();
    assert_eq!(run_lowered(acc, module).values, [3]);
}
