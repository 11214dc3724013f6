//! The builder's arithmetic and memory operations, and the JIT.

use crate::support::*;
use Comparison::*;

#[test]
fn arithmetic_follows_the_operands_type() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut expected = Vec::new();
    let module = program(acc, |builder| {
        let real = Type::float64(builder.context());
        let operations = [Builder::add, Builder::subtract, Builder::multiply, Builder::divide];
        for (left, right) in [(-7.0, 2.0), (2.0, 2.0), (3.0, 2.0), (f64::NAN, 2.0)] {
            let floats = [builder.float(real, left)?, builder.float(real, right)?];
            let integers = [builder.i64(left as i64)?, builder.i64(right as i64)?];
            for [a, b] in [floats, integers].into_iter().take(if left.is_nan() { 1 } else { 2 }) {
                for comparison in [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual] {
                    builder.record(builder.compare(a, comparison, b)?)?;
                }
                let truths = [
                    left == right,
                    left != right,
                    left < right,
                    left <= right,
                    left > right,
                    left >= right,
                ];
                expected.extend(truths.map(i64::from));
            }
            let results = [left + right, left - right, left * right, left / right];
            for (operation, result) in operations.iter().zip(results).filter(|_| !left.is_nan()) {
                let float = operation(builder, floats[0], floats[1])?;
                let whole = builder.float_cast(float, builder.index_type())?;
                builder.record(float)?;
                builder.record(builder.float_cast(whole, real)?)?;
                builder.record(operation(builder, integers[0], integers[1])?)?;
                expected.extend([
                    result.to_bits() as i64,
                    result.trunc().to_bits() as i64,
                    result as i64,
                ]);
            }
        }
        Ok(())
    });
    assert_eq!(run(acc, module, HostOptions::new()).values, expected);
}

#[test]
fn memory_operations_are_checked_and_run() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let (r#type, one, seven) =
            (ty(builder.acc(), "memref<?x2xi64>"), builder.index(1)?, builder.i64(7)?);
        let array = builder.alloc(r#type, &[builder.index(3)?])?;
        assert_fails(builder.alloca(r#type, &[]), ErrorKind::InvalidArgument, "each dynamic size");
        assert_fails(builder.load(array, &[one]), ErrorKind::InvalidIr, "indices");
        assert_fails(builder.load(one, &[]), ErrorKind::InvalidArgument, "no ranked memref");
        assert_fails(
            builder.store(one, array, &[one; 2]),
            ErrorKind::InvalidArgument,
            "cannot hold",
        );
        assert_fails(
            builder.float_cast(one, one.r#type()),
            ErrorKind::InvalidArgument,
            "float cast",
        );
        builder.store(seven, array, &[one; 2])?;
        builder.record(builder.load(array, &[one; 2])?)?;
        builder.dealloc(array)
    });
    let run = run(acc, module, HostOptions::new());
    assert_eq!((run.values, run.allocations), (vec![7], vec![3 * 2 * 8]));
}

#[test]
fn what_the_jit_cannot_compile_is_an_error() {
    let context = Context::new();
    let acc = set_up(&context);
    for (body, kind, words) in [
        ("acc.serial { acc.yield }", ErrorKind::Unsupported, "lower it first"),
        (
            "llvm.call_intrinsic \"llvm.nothing\"() : () -> ()",
            ErrorKind::InvalidIr,
            "cannot compile",
        ),
    ] {
        let mut module = acc.parse(&format!("func.func @f() {{ {body}\nreturn }}")).unwrap();
        let before = text(&module);
        assert_fails(acc.jit(&mut module, 2), kind, words);
        assert_eq!(text(&module), before);
    }
}

#[test]
fn casts_remainders_and_while_compute_as_rust_does() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let named = |name| ty(builder.acc(), name);
        let minus_two = builder.integer(named("i8"), -2)?;
        let unsigned = builder.integer_cast(minus_two, named("ui8"))?;
        let yes = builder.integer(named("i1"), 1)?;
        for (value, to) in [
            (minus_two, "i32"),
            (unsigned, "i64"),
            (unsigned, "index"),
            (yes, "i16"),
            (yes, "index"),
            (builder.index(300)?, "i8"),
            (builder.i64(300)?, "i8"),
        ] {
            builder.record(builder.integer_cast(value, named(to))?)?;
        }
        let mut real = builder.float_cast(unsigned, named("f32"))?;
        for to in ["f64", "f64", "f32", "ui8", "f64", "index"] {
            real = builder.float_cast(real, named(to))?;
        }
        builder.record(real)?;
        builder.record(builder.remainder(builder.i64(-7)?, builder.i64(3)?)?)?;
        let [left, right] = [7.5, 2.0].map(|value| builder.float(named("f64"), value).unwrap());
        builder.record(builder.remainder(left, right)?)?;
        assert_fails(
            builder.float_cast(yes, named("i8")),
            ErrorKind::InvalidArgument,
            "`i1` into `i8`",
        );
        assert_fails(
            builder.integer_cast(left, named("i8")),
            ErrorKind::InvalidArgument,
            "`f64` into `i8`",
        );

        let power = builder.cell(1)?;
        let double = |builder: &Builder<'_>| builder.increase(power, builder.get(power)?);
        assert_fails(
            builder.while_loop(|builder| builder.get(power), double),
            ErrorKind::InvalidArgument,
            "i1",
        );
        builder.while_loop(
            |builder| builder.compare(builder.get(power)?, Comparison::Less, builder.i64(100)?),
            double,
        )?;
        builder.record(builder.get(power)?)
    });
    let expected = [-2, 254, 254, 1, 1, 44, 44, 254, -1, 1.5_f64.to_bits() as i64, 128];
    assert_eq!(run(acc, module, HostOptions::new()).values, expected);
}

#[test]
fn an_atomic_takes_an_element_on_every_target() {
    let program = Everywhere::main("-O2", |builder| {
        let [zero, one, three] = [0, 1, 3].map(|value| builder.index(value).unwrap());
        let bins = builder.alloca(ty(builder.acc(), "memref<2x?xi64>"), &[three])?;
        assert_fails(builder.dim(bins, 2), ErrorKind::InvalidArgument, "no dimension 2");
        assert_fails(builder.element(bins, &[one]), ErrorKind::InvalidArgument, "needs 2");
        let width = builder.dim(bins, 1)?;
        builder
            .for_range(zero, width, |builder, i| builder.store(builder.i64(0)?, bins, &[one, i]))?;
        builder.parallel().build(|builder| {
            builder.loop_over([zero..builder.index(30_001)?]).gang().vector().build(|builder, i| {
                let bin = builder.element(bins, &[one, builder.remainder(i[0], width)?])?;
                builder.atomic_update(bin, |builder, old| builder.add(old, builder.i64(1)?))
            })
        })?;
        builder.for_range(zero, width, |builder, i| builder.record(builder.load(bins, &[one, i])?))
    });
    program.expect(&[10_001, 10_000, 10_000], &[10_001, 10_000, 10_000]);
}

#[test]
fn a_function_takes_attributes_that_verify() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse("func.func private @declared(i64)").unwrap();
    let builder = acc.module_builder(&module, Location::unknown(&context)).unwrap();
    let define = |function, name, value| {
        let attributes = [(name, melior::ir::Attribute::parse(&context, value).unwrap())];
        builder.function_with(function, &[builder.integer_type(64)], &attributes, |_, _| Ok(vec![]))
    };
    let before = text(&module);
    for function in ["new", "declared"] {
        for (name, value) in [
            ("sym_name", "\"x\""),
            ("sym_visibility", "\"x\""),
            ("sym_visibility", "1"),
            ("arg_attrs", "[{}, {}]"),
        ] {
            assert!(define(function, name, value).is_err(), "{name} = {value}");
            assert_eq!(text(&module), before);
        }
    }
    define("declared", "sym_visibility", "\"private\"").unwrap();
    define("new", "arg_attrs", "[{llvm.noundef}]").unwrap();
    file_check(
        &text(&module),
        "CHECK: private @declared(%arg0: i64) {\nCHECK: @new(%arg0: i64 {llvm.noundef})",
    );
}

#[test]
fn parsed_text_has_the_name_of_its_file() {
    let context = Context::new();
    let acc = set_up(&context);
    let error = acc.parse_named("\n  func.func @f() { nonsense }", "a \"b.mlir").unwrap_err();
    assert_eq!(error.location().unwrap().to_string(), "a \"b.mlir:2:20");
    assert_eq!(error.diagnostics()[0].location.as_ref(), error.location());
    let module = acc
        .parse_named("func.func @f(%a: i1) -> i1 { return %a : i1 loc(\"own\":7:8) }", "a.mlir")
        .unwrap();
    let exit = ops_named(&module, "func.return")[0];
    assert_eq!(exit.location(), Location::new(&context, "own", 7, 8));
    assert_eq!(exit.operand(0).unwrap().location(), Location::new(&context, "a.mlir", 1, 14));
}

#[test]
fn structs_are_measured_as_llvm_lays_them_out() {
    let context = Context::new();
    let acc = set_up(&context);
    for (name, size, alignment) in [
        ("struct<(f32, i64)>", 16, 8),
        ("struct<(i64, i32)>", 16, 8),
        ("struct<(i8, i8, i128)>", 32, 16),
        ("struct<packed (i8, i64)>", 9, 1),
        ("struct<\"named\", (i32, array<3 x struct<(i64, i8)>>, i8)>", 64, 8),
        ("array<2 x i64>", 16, 8),
        ("struct<()>", 0, 1),
    ] {
        let (layout, r#type) = (DataLayout::at(None), ty(acc, &format!("!llvm.{name}")));
        assert_eq!(
            layout.size_of(r#type).zip(layout.alignment_of(r#type)),
            Some((size, alignment)),
            "{name}"
        );
    }
}
