//! Runs every kind of recipe, and compares with values that Rust computes.

use crate::support::*;
use ReductionOperator::*;

/// A number of any type, as the bits that `record` gives for it.
fn constant<'a>(builder: &Builder<'a>, r#type: Type<'a>, bits: &[i64]) -> Result<Value<'a>> {
    if r#type.is_complex() {
        let parts = [0, 1]
            .map(|part| constant(builder, element_of(r#type).unwrap(), &bits[part..]).unwrap());
        builder.op("complex.create").operands(&parts).value(r#type)
    } else if r#type.is_float() {
        builder.float(r#type, f64::from_bits(bits[0] as u64))
    } else {
        builder.index_cast(builder.index(bits[0])?, r#type)
    }
}

/// Extents, and the ranges of a section.
type Shape = (&'static [i64], Option<&'static [(i64, i64)]>);

struct Case {
    element: &'static str,
    reduction: Reduction,
    identity: Vec<i64>,
    original: Vec<i64>,
    contribution: Vec<i64>,
    result: Vec<i64>,
}

/// Reduces a scalar, a whole array and a section. The region reports how its copy starts.
fn check_reductions(cases: &[Case]) {
    let context = Context::new();
    let acc = set_up(&context);
    let shapes: [Shape; 3] = [(&[], None), (&[2], None), (&[3], Some(&[(1, 1)]))];
    for case in cases {
        let mut expected: Vec<i64> = Vec::new();
        let module = program(acc, |builder| {
            let element = ty(builder.acc(), case.element);
            for (extents, section) in shapes {
                let array = Array::new(builder, Storage::Static, element, extents)?;
                let (all, chosen) =
                    (elements(&whole(extents)), elements(section.unwrap_or(&whole(extents))));
                all.iter().try_for_each(|at| {
                    array.store(builder, at, constant(builder, element, &case.original)?)
                })?;
                builder
                    .parallel()
                    .reduction(array.variable(builder, section)?, case.reduction)
                    .build(|builder| {
                        chosen.iter().try_for_each(|at| {
                            builder.record(array.load(builder, at)?)?;
                            array.store(
                                builder,
                                at,
                                constant(builder, element, &case.contribution)?,
                            )
                        })
                    })?;
                array.finish(builder)?;
                expected.extend(chosen.iter().flat_map(|_| &case.identity));
                expected.extend(all.iter().flat_map(|at| {
                    if chosen.contains(at) { &case.result } else { &case.original }
                }));
            }
            Ok(())
        });
        assert_eq!(
            run(acc, module, HostOptions::new()).values,
            expected,
            "{:?} on {}",
            case.reduction,
            case.element
        );
    }
}

#[cfg(feature = "firlike")]
#[test]
fn types_that_are_spelled_alike_get_names_of_their_own() {
    let context = Context::new();
    let acc = set_up(&context);
    let long = "a_long_name".repeat(9);
    for names in [[format!("{long}1"), format!("{long}2")], ["a.b".into(), "a-b".into()]] {
        let [first, second] = names.map(|name| {
            let module = module_with(
                acc,
                &format!("!firlike.ref<!firlike.record<{name:?}, [\"x\"], [i64]>>"),
            );
            acc.recipes(&module)
                .unwrap()
                .private(marked(&module, "v")[0])
                .unwrap()
                .name()
                .into_owned()
        });
        assert_ne!(first, second);
    }
}

#[test]
fn reductions_of_integers() {
    let mut cases = Vec::new();
    let types = [
        ("i8", -128, 127),
        ("i32", i32::MIN.into(), i32::MAX.into()),
        ("si16", -32768, 32767),
        ("ui16", 0, 65535),
        ("index", i64::MIN, i64::MAX),
    ];
    for (element, least, most) in types {
        for &operator in ReductionOperator::ALL {
            let (original, contribution) = if least == 0 { (6, 11) } else { (6, -11) };
            let identity = match operator {
                Max => least,
                Min => most,
                BitAnd => least | most,
                Mul | LogicalAnd | Equivalent => 1,
                _ => 0,
            };
            let result = vec![apply(operator, original, contribution)];
            cases.push(Case {
                element,
                reduction: operator.into(),
                identity: vec![identity],
                original: vec![original],
                contribution: vec![contribution],
                result,
            });
        }
    }
    for (operator, identity, result) in [(Max, 0, -11), (Min, -1, 6)] {
        let reduction = Reduction::unsigned(operator);
        cases.push(Case {
            element: "i64",
            reduction,
            identity: vec![identity],
            original: vec![6],
            contribution: vec![-11],
            result: vec![result],
        });
    }
    check_reductions(&cases);
}

#[test]
fn reductions_of_truth_values() {
    let mut cases = Vec::new();
    for operator in [BitAnd, BitOr, BitXor, Equivalent, NotEquivalent, LogicalAnd, LogicalOr] {
        for (original, contribution) in [(0, 0), (1, 0), (1, 1)] {
            let identity = vec![matches!(operator, BitAnd | Equivalent | LogicalAnd).into()];
            let result = vec![apply(operator, original, contribution)];
            cases.push(Case {
                element: "i1",
                reduction: operator.into(),
                identity,
                original: vec![original],
                contribution: vec![contribution],
                result,
            });
        }
    }
    check_reductions(&cases);
}

fn float_case(element: &'static str, operator: ReductionOperator, numbers: [&[f64]; 4]) -> Case {
    let [identity, original, contribution, result] =
        numbers.map(|parts| parts.iter().map(|part| part.to_bits() as i64).collect());
    Case { element, reduction: operator.into(), identity, original, contribution, result }
}

#[test]
fn reductions_of_floats() {
    let (left, right) = (-1.5_f64, -4.0);
    let rows = [
        (Add, 0.0, right, left + right),
        (Mul, 1.0, right, left * right),
        (Max, f64::NEG_INFINITY, right, left.max(right)),
        (Min, f64::INFINITY, right, left.min(right)),
        (Max, f64::NEG_INFINITY, f64::NAN, left),
        (Min, f64::INFINITY, f64::NAN, left),
        (LogicalAnd, 1.0, 0.0, 0.0),
        (LogicalOr, 0.0, 0.0, 1.0),
    ];
    let cases = ["f32", "f64"].map(|element| {
        rows.map(|(operator, identity, right, result)| {
            float_case(element, operator, [&[identity], &[left], &[right], &[result]])
        })
    });
    check_reductions(cases.as_flattened());
}

#[test]
fn reductions_of_complex_numbers() {
    let ([a, b], [c, d]) = ([1.0, 2.0], [3.0, -5.0]);
    check_reductions(&[
        float_case("complex<f32>", Add, [&[0.0, 0.0], &[a, b], &[c, d], &[a + c, b + d]]),
        float_case(
            "complex<f64>",
            Mul,
            [&[1.0, 0.0], &[a, b], &[c, d], &[a * c - b * d, a * d + b * c]],
        ),
    ]);
}

#[test]
fn an_operator_that_makes_no_sense_is_an_error() {
    let context = Context::new();
    let acc = set_up(&context);
    for (r#type, operator) in [
        ("memref<f32>", BitAnd),
        ("memref<4xcomplex<f32>>", Max),
        ("memref<i1>", Add),
        ("memref<vector<2xf32>>", Add),
    ] {
        let module = module_with(acc, r#type);
        let before = text(&module);
        let error = assert_fails(
            acc.recipes(&module).unwrap().reduction(marked(&module, "v")[0], operator),
            ErrorKind::Unsupported,
            "makes no sense",
        );
        assert_eq!((error.location().unwrap().line, text(&module)), (3, before));
    }
}

/// Builds each kind of copy of `storage`, whole and in sections, and returns what must be recorded.
pub fn build_copies(builder: &Builder, storage: Storage) -> Result<Vec<i64>> {
    let shapes: [Shape; 6] = [
        (&[], None),
        (&[0], None),
        (&[4], Some(&[(2, 3)])),
        (&[4], Some(&[(2, 1)])),
        (&[3, 2], None),
        (&[4, 3], Some(&[(1, 2), (1, 2)])),
    ];
    let start = |at: &Vec<i64>| at.iter().fold(1, |number, index| 10 * number + index);
    let mut expected = Vec::new();
    for (extents, section) in shapes {
        for kind in [RecipeKind::Private, RecipeKind::Firstprivate, RecipeKind::Reduction] {
            let array = Array::new(builder, storage, builder.integer_type(64), extents)?;
            let (all, chosen) =
                (elements(&whole(extents)), elements(section.unwrap_or(&whole(extents))));
            all.iter().try_for_each(|at| array.store(builder, at, builder.i64(start(at))?))?;
            let variable = array.variable(builder, section)?;
            let (construct, first): (_, Vec<i64>) = match kind {
                RecipeKind::Private => (builder.serial().private(variable), vec![]),
                RecipeKind::Firstprivate => {
                    (builder.serial().firstprivate(variable), chosen.iter().map(start).collect())
                }
                _ => (builder.serial().reduction(variable, Mul), vec![1; chosen.len()]),
            };
            construct.build(|builder| {
                chosen
                    .iter()
                    .take(first.len())
                    .try_for_each(|at| builder.record(array.load(builder, at)?))?;
                chosen
                    .iter()
                    .try_for_each(|at| array.store(builder, at, builder.i64(-start(at))?))?;
                chosen.iter().try_for_each(|at| builder.record(array.load(builder, at)?))
            })?;
            array.finish(builder)?;
            expected.extend(first.iter().copied().chain(chosen.iter().map(|at| -start(at))));
            expected.extend(all.iter().map(|at| {
                if kind == RecipeKind::Reduction && chosen.contains(at) {
                    -start(at) * start(at)
                } else {
                    start(at)
                }
            }));
        }
    }
    Ok(expected)
}

#[test]
fn copies_of_every_storage_are_right() {
    let context = Context::new();
    let acc = set_up(&context);
    for storage in Storage::all() {
        let mut expected = Vec::new();
        let module =
            program(acc, |builder| build_copies(builder, storage).map(|values| expected = values));
        assert_eq!(run(acc, module, HostOptions::new()).values, expected, "{storage:?}");
    }
}

#[test]
fn a_section_allocates_only_its_span_where_the_type_can_shift() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut storages = vec![(Storage::DynamicallyStrided, 10), (Storage::Dynamic, 1000)];
    storages.extend(
        Storage::all_of("firlike")[1..3]
            .iter()
            .filter(|_| cfg!(feature = "firlike"))
            .map(|&storage| (storage, 10)),
    );
    for (storage, count) in storages {
        let module = program(acc, |builder| {
            let array = Array::new(builder, storage, builder.integer_type(64), &[1000])?;
            array.store(builder, &[509], builder.i64(7)?)?;
            let section = array.variable(builder, Some(&[(500, 509)]))?;
            builder
                .serial()
                .firstprivate(section)
                .build(|builder| builder.record(array.load(builder, &[509])?))
                .map(drop)
        });
        let run = run(acc, module, HostOptions::new());
        assert_eq!((run.values, run.allocations), (vec![7], vec![8 * count]), "{storage:?}");
    }
}

#[test]
fn a_destroy_region_exists_exactly_above_the_stack_limit() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "memref<16xf32>");
    for (limit, is_on_heap) in [(64, false), (63, true)] {
        let recipe = acc
            .recipes(&module)
            .unwrap()
            .stack_limit(limit)
            .private(marked(&module, "v")[0])
            .unwrap()
            .op()
            .to_string();
        assert_eq!(
            [
                recipe.contains("memref.alloc("),
                recipe.contains("destroy"),
                recipe.contains("memref.dealloc")
            ],
            [is_on_heap; 3]
        );
    }
}

#[test]
fn equal_requests_share_a_recipe_and_others_do_not() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc
        .parse(
            "func.func @f(%n: index) {
              %a = memref.alloca() {v} : memref<4xi32>
              %b = memref.alloca() {v} : memref<4xi32>
              %bounds = acc.bounds extent(%n : index) {v}
              return
            }",
        )
        .unwrap();
    let [a, b, bounds] = marked(&module, "v")[..] else { panic!() };
    let mut recipes = acc.recipes(&module).unwrap();
    let max = recipes.reduction(a, Max).unwrap();
    assert_eq!(recipes.reduction(Variable::new(b).name("b"), Max).unwrap(), max);
    assert_eq!(acc.recipes(&module).unwrap().reduction(b, Max).unwrap(), max);
    let others = [
        recipes.reduction(a, Min),
        recipes.reduction(a, Reduction::unsigned(Max)),
        recipes.reduction(Variable::new(a).bounds(&[bounds]), Max),
    ];
    assert!(others.into_iter().all(|other| other.unwrap() != max));
    assert_eq!(ops_named(&module, "acc.reduction.recipe").len(), 4);
    llvm_tool("mlir-opt").pipe(text(&module));
}

#[test]
fn private_from_firstprivate_runs() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = Module::new(Location::unknown(&context));
    let builder = acc.module_builder(&module, Location::unknown(&context)).unwrap();
    builder
        .function("main", &[], |builder, _| {
            let array = Array::new(builder, Storage::Dynamic, builder.integer_type(64), &[1])?;
            array.store(builder, &[0], builder.i64(1)?)?;
            let mut recipes = acc.recipes(&module)?;
            let firstprivate = recipes.firstprivate(array.value)?;
            let private = recipes.private_from_firstprivate(firstprivate)?;
            assert_eq!(
                (private.kind(), private),
                (RecipeKind::Private, recipes.private(array.value)?)
            );
            assert_fails(
                recipes.private_from_firstprivate(private),
                ErrorKind::InvalidArgument,
                "no firstprivate recipe",
            );
            builder
                .serial()
                .with_recipe(array.value, private)
                .build(|builder| array.store(builder, &[0], builder.i64(2)?))?;
            array.finish(builder).map(|()| vec![])
        })
        .unwrap();
    let run = run(acc, module, HostOptions::new());
    assert_eq!((run.values, run.allocations), (vec![1], vec![8]));
}

fn build_scalar_copies<'a>(builder: &Builder<'a>, variable: Variable<'a>) -> Result<()> {
    let pointer =
        builder.acc().pointer_like(variable.value.r#type())?.with_pointee(variable.pointee)?;
    let (value, five) = (variable.value, builder.i64(5)?);
    pointer.store(builder, builder.i64(3)?, value)?;
    let body = |builder: &Builder<'a>| {
        builder
            .record(pointer.load(builder, value)?)
            .and_then(|()| pointer.store(builder, five, value))
    };
    builder
        .serial()
        .private(variable.clone())
        .build(|builder| pointer.store(builder, five, value))?;
    builder.serial().firstprivate(variable.clone()).build(body)?;
    builder.serial().reduction(variable, Mul).build(body)?;
    builder.record(pointer.load(builder, value)?)
}

#[test]
fn recipes_work_through_upstream_s_cpp_model() {
    let context = Context::new();
    let acc = Acc::with_upstream_models(&context).unwrap();
    let module = program(acc, |builder| build_scalar_copies(builder, builder.cell(0)?.into()));
    assert_eq!(run(acc, module, HostOptions::new()).values, [3, 1, 15]);
}

#[test]
fn recipes_work_for_an_llvm_pointer() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let alloca = builder
            .op("llvm.alloca")
            .operands(&[builder.i64(1)?])
            .type_attribute("elem_type", builder.integer_type(64));
        build_scalar_copies(
            builder,
            Variable::new(alloca.value(ty(builder.acc(), "!llvm.ptr"))?)
                .pointee(builder.integer_type(64)),
        )
    });
    assert_eq!(run(acc, module, HostOptions::new()).values, [3, 1, 15]);
}

#[test]
fn a_recipe_that_the_caller_wrote_is_used_as_written() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "
        func.func private @record(i64)
        acc.firstprivate.recipe @doubling : memref<i64> init {
        ^bb0(%original: memref<i64>):
          %copy = memref.alloca() : memref<i64>
          acc.yield %copy : memref<i64>
        } copy {
        ^bb0(%from: memref<i64>, %to: memref<i64>):
          %value = memref.load %from[] : memref<i64>
          %twice = arith.addi %value, %value : i64
          memref.store %twice, %to[] : memref<i64>
          acc.terminator
        }
        func.func @main() {
          %x = memref.alloca() : memref<i64>
          %c = arith.constant 21 : i64
          memref.store %c, %x[] : memref<i64>
          %p = acc.firstprivate varPtr(%x : memref<i64>) recipe(@doubling) -> memref<i64>
          acc.serial firstprivate(%p : memref<i64>) {
            %v = memref.load %p[] : memref<i64>
            func.call @record(%v) : (i64) -> ()
            acc.yield
          }
          return
        }";
    for (rebuild, expected) in [(false, 42), (true, 21)] {
        let mut module = acc.parse(source).unwrap();
        acc.create_recipes(&mut module, &RecipeOptions::new().rebuild(rebuild)).unwrap();
        assert_eq!(run(acc, module, HostOptions::new()).values, [expected]);
    }
}
