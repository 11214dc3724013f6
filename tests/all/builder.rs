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
        assert_fails(builder.float_cast(one, one.r#type()), ErrorKind::InvalidIr, "arith.fptosi");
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
