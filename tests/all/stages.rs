//! Each stage runs alone, and leaves its decisions in the IR.

use crate::support::*;

const STAGES: [&str; 5] =
    ["acc-prepare", "acc-resolve", "acc-schedule", "acc-lower-data", "acc-lower-compute"];

const SOURCE: &str = r#"
func.func @scale(%a: memref<8xf32>, %factor: memref<f32>, %gangs: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  acc.parallel num_gangs({%gangs : i32} [#acc.device_type<nvidia>]) {
    acc.loop gang control(%i : index) = (%c0 : index) to (%c8 : index) step (%c1 : index) {
      acc.loop control(%j : index) = (%c0 : index) to (%c8 : index) step (%c1 : index) {
        %x = memref.load %factor[] : memref<f32>
        memref.store %x, %a[%i] : memref<8xf32>
        acc.yield
      } attributes {seq = [#acc.device_type<none>]}
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.serial {
    acc.yield
  }
  return
}"#;

/// Runs the first stages, each in a process of its own.
fn through(count: usize, options: &str, source: &str) -> String {
    let run = |input: String, stage| acc_opt().arg(format!("--{stage}={options}")).pipe(input);
    STAGES[..count].iter().fold(source.to_owned(), run)
}

#[test]
fn prepare_writes_out_implicit_clauses() {
    let checks = r#"
        CHECK: acc.stage = "acc-prepare"
        CHECK: func.func @scale(%[[A:.*]]: memref<8xf32>, %[[FACTOR:.*]]: memref<f32>,
        CHECK-DAG: %[[OWN:.*]] = acc.firstprivate varPtr(%[[FACTOR]] {{.*}}implicit = true
        CHECK-DAG: %[[MAPPED:.*]] = acc.copyin varPtr(%[[A]] {{.*}}implicit = true
        CHECK: acc.parallel dataOperands(%[[MAPPED]] {{.*}} firstprivate(%[[OWN]] {{.*}}nvidia
        CHECK: memref.load %[[OWN]][]
        CHECK: memref.store %{{.*}}, %[[MAPPED]][
        CHECK: acc.copyout accPtr(%[[MAPPED]] {{.*}}implicit = true"#;
    file_check(&through(1, "threads=true", SOURCE), checks);
}

#[test]
fn resolve_chooses_a_device_and_fills_recipes_under_its_limit() {
    let checks = r#"
        CHECK: acc.stage = "acc-resolve"
        CHECK: acc.firstprivate.recipe @[[RECIPE:[a-z0-9_]*]]
        CHECK: memref.ALLOCATION()
        CHECK: acc.firstprivate varPtr{{.*}} recipe(@[[RECIPE]])
        CHECK-NOT: num_gangs"#;
    file_check(&through(2, "threads=true", SOURCE), &checks.replace("ALLOCATION", "alloca"));
    file_check(&through(2, "stack-limit=0", SOURCE), &checks.replace("ALLOCATION", "alloc"));
}

#[test]
fn schedule_decides_on_each_construct_and_loop() {
    let checks = r#"
        CHECK: acc.stage = "acc-schedule"
        CHECK: acc.schedule = ["sequential", "seq"]
        CHECK: acc.schedule = "gangs"
        CHECK: acc.gangs = "many"
        CHECK: acc.gangs = ["one", "serial"]"#;
    file_check(&through(3, "threads=true", SOURCE), checks);
    let checks = r#"
        CHECK-NOT: acc.schedule = "gangs"
        CHECK: acc.schedule = ["sequential", "target_has_one_gang"]
        CHECK: acc.gangs = ["one", "target_has_one_gang"]"#;
    file_check(&through(3, "threads=false", SOURCE), checks);
}

#[test]
fn the_data_stage_erases_data_clauses_alone() {
    let checks = r#"
        CHECK: acc.stage = "acc-lower-data"
        CHECK: func.func @scale(%[[A:.*]]: memref<8xf32>,
        CHECK-NOT: acc.copyin
        CHECK: acc.parallel firstprivate
        CHECK: memref.store %{{.*}}, %[[A]][
        CHECK: acc.schedule = "gangs"
        CHECK-NOT: acc.copyout"#;
    file_check(&through(4, "threads=true", SOURCE), checks);
}

#[test]
fn the_compute_stage_leaves_kernels_and_no_openacc() {
    let lowered = through(5, "threads=true", SOURCE);
    let checks = "
        CHECK: func.func private @acc_kernel_scale_0
        CHECK: memref.alloca() {{.*}}: memref<f32>
        CHECK-COUNT-2: scf.for
        CHECK: func.func @scale
        CHECK: omp.parallel
        CHECK: call @acc_kernel_scale_0
        CHECK: omp.terminator
        CHECK: call @acc_kernel_scale_1";
    file_check(&lowered, checks);
    assert!(!lowered.contains("acc."), "{lowered}");
}

#[test]
fn a_stage_out_of_turn_is_refused_and_lowering_goes_on_from_any() {
    let prepared = through(1, "threads=true", SOURCE);
    let output = acc_opt().arg("--acc-schedule=threads=true").feed(&prepared);
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && errors.contains("next stage is `acc-resolve`"), "{errors}");
    let lowered = acc_opt().arg("--acc-lower-to-host=threads=true").pipe(prepared);
    assert_eq!(lowered, through(5, "threads=true", SOURCE));
}

#[test]
fn memref_programs_give_the_same_result_stage_by_stage() {
    for (path, source) in mlir_programs() {
        let converted = stock_to_llvm(&through(5, "threads=true", &source));
        assert_eq!(run_with_stock_runner(&converted, 2), expected_output(&source), "{path:?}");
    }
}

#[cfg(feature = "flang")]
#[test]
fn fortran_programs_give_the_same_result_stage_by_stage() {
    for source in [
        include_str!("../programs/private/allocatables.f90"),
        include_str!("../programs/constructs/directives.f90"),
        include_str!("../programs/private/optional-arrays.f90"),
        include_str!("../programs/aliasing/aliased-arguments.f90"),
        include_str!("../programs/constructs/everyday-regions.f90"),
        include_str!("../programs/private/moved-copies.f90"),
    ] {
        let input = String::from_utf8(flang_to_mlir(source).stdout).unwrap();
        let whole = acc_opt().arg("--acc-lower-to-host=threads=true").pipe(&input);
        let staged = through(5, "threads=true", &input);
        assert_eq!(staged.matches("omp.parallel").count(), whole.matches("omp.parallel").count());
        assert_eq!(run_fir_at(&staged, 2), expected_output(source), "{source}");
    }
}

#[test]
fn the_stack_limit_moves_the_copies_of_builders_to_the_heap() {
    let context = Context::new();
    let acc = set_up(&context);
    for (limit, on_heap) in [
        (None, &[][..]),
        (Some(248), &[]),
        (Some(247), &[160]),
        (Some(87), &[80, 160]),
        (Some(0), &[8, 80, 160]),
    ] {
        let module = program(acc, |builder| {
            let array = |r#type| builder.alloca(ty(acc, r#type), &[]);
            let (small, large) = (array("memref<10xi64>")?, array("memref<20xi64>")?);
            let (sum, at) = (builder.cell(1)?, [builder.index(3)?]);
            builder.store(builder.i64(41)?, small, &at)?;
            let construct = builder.serial().private(large).firstprivate(small);
            construct.reduction(sum, ReductionOperator::Add).build(|builder| {
                builder.store(builder.load(small, &at)?, large, &at)?;
                builder.increase(sum, builder.load(large, &at)?)
            })?;
            builder.record(builder.get(sum)?)
        });
        let options = HostOptions::new();
        let mut run = run(acc, module, limit.map_or(options, |bytes| options.stack_limit(bytes)));
        run.allocations.sort_unstable();
        assert_eq!((&run.values[..], &run.allocations[..]), (&[42][..], on_heap), "{limit:?}");
    }
}

#[test]
fn a_kernel_argument_takes_its_name_from_the_clause_of_a_loop() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = program(acc, |builder| {
        let (sum, one) = (builder.cell(0)?, builder.i64(1)?);
        builder
            .parallel()
            .build(|builder| {
                builder
                    .loop_over([one..one])
                    .reduction(Variable::new(sum).name("total"), ReductionOperator::Add)
                    .build(|builder, _| builder.increase(sum, one))
                    .map(drop)
            })
            .map(drop)
    });
    let kernels = acc.outline(&mut module, &OutlineOptions::new()).unwrap();
    let names =
        Vec::from_iter(kernels[0].arguments.iter().map(|argument| argument.name.as_deref()));
    assert_eq!(names, [Some("total")]);
}
