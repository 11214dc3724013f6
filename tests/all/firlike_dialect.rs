//! The `firlike` dialect's types, verifier and fold.

use crate::support::*;
use firlike::{FirType, Ops};

#[test]
fn types_are_built_printed_and_read_back() {
    let context = Context::new();
    let acc = set_up(&context);
    let real = Type::float32(&context);
    let types = [
        (FirType::Ref(real), "ref<f32>"),
        (FirType::Heap(real), "heap<f32>"),
        (FirType::Pointer(real), "ptr<f32>"),
        (FirType::Box(real), "box<f32>"),
        (FirType::Array(real, vec![Some(10), None]), "array<f32, [10, -1]>"),
        (
            FirType::Record("a \"b\"".into(), vec![("größe".into(), real)]),
            r#"record<"a \22b\22", ["gr\C3\B6\C3\9Fe"], [f32]>"#,
        ),
        (FirType::Character(10), "char<10>"),
        (FirType::Logical(4), "logical<4>"),
        (FirType::Shape(2), "shape<2>"),
        (FirType::ShapeShift(2), "shape_shift<2>"),
        (FirType::Shift(2), "shift<2>"),
        (FirType::Field, "field"),
    ];
    for (parts, source) in types {
        let built = parts.build(acc).unwrap();
        assert_eq!(built, ty(acc, &format!("!firlike.{source}")));
        assert_eq!(FirType::of(built), Some(parts));
    }

    let (reference, open) = (ty(acc, "!firlike.ref<f32>"), ty(acc, "!firlike.array<f32, [-1]>"));
    for malformed in [
        FirType::Array(reference, vec![Some(2)]),
        FirType::Array(real, vec![Some(-2)]),
        FirType::Array(real, vec![]),
        FirType::Box(reference),
        FirType::Logical(3),
        FirType::Record("t".into(), vec![("a".into(), real), ("a".into(), real)]),
        FirType::Record("t".into(), vec![("a".into(), open)]),
    ] {
        assert_fails(malformed.build(acc), ErrorKind::InvalidArgument, "malformed");
    }
}

#[test]
fn an_operation_that_does_not_verify_is_not_inserted() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let (acc, ops, one) = (builder.acc(), Ops::new(builder), builder.index(1)?);
        let matrix = ty(acc, "!firlike.array<i64, [-1, -1]>");
        let (array, scalar) = (ops.alloca(matrix, &[one, one])?, ops.alloca(ty(acc, "i64"), &[])?);
        let (line, boxed) = (ops.shape(&[one])?, FirType::Box(matrix).build(acc)?);
        let before = builder.parent().unwrap().descendants();
        for (result, words) in [
            (ops.alloca(matrix, &[one]).map(drop), "one operand for each dynamic extent"),
            (ops.freemem(scalar), "only a `heap` address"),
            (ops.store(one, scalar), "the type that the address points to"),
            (ops.load(array).map(drop), "static size"),
            (ops.declare(array, "a", Some(line)).map(drop), "the array's rank"),
            (ops.convert(scalar, ty(acc, "f32")).map(drop), "no conversion"),
            (ops.element(array, None, &[one]).map(drop), "one subscript for each"),
            (ops.element(array, None, &[one, one]).map(drop), "needs a shape"),
            (ops.embox(array, None, &[], boxed).map(drop), "needs a shape"),
            (ops.box_dims(array, 0).map(drop), "a box that has this dimension"),
            (ops.is_present(one).map(drop), "no well-formed address"),
        ] {
            assert_fails(result, ErrorKind::InvalidIr, words);
        }
        assert_eq!(builder.parent().unwrap().descendants(), before);
        Ok(())
    });
    assert_eq!(text(&acc.parse(&text(&module)).unwrap()), text(&module));
}

/// Canonicalizes `box_addr(embox(source))` in `acc-opt`.
fn fold(source: &str, on_alloca: &str, on_box_addr: &str, strides: &str) -> String {
    let (count, types) = if strides.is_empty() { (0, "") } else { (1, ", index") };
    acc_opt().arg("--canonicalize").pipe(format!(
        r#"!ref = !firlike.ref<!firlike.array<i32, [4]>>
        !box = !firlike.box<!firlike.array<i32, [4]>>
        func.func @f(%argument: !ref, %n: index) -> !ref {{
          %local = "firlike.alloca"() {{{on_alloca}}} : () -> !ref
          %shape = "firlike.shape"(%n) : (index) -> !firlike.shape<1>
          %box = "firlike.embox"({source}, %shape{strides}) {{operandSegmentSizes = array<i32: 1, 1, {count}>}}
            : (!ref, !firlike.shape<1>{types}) -> !box
          %address = "firlike.box_addr"(%box) {{{on_box_addr}}} : (!box) -> !ref
          return %address : !ref
        }}"#
    ))
}

#[test]
fn box_addr_of_embox_folds_unless_an_attribute_would_be_lost() {
    let (first, second) =
        (r#"acc.var_name = #acc.var_name<"first">"#, r#"acc.var_name = #acc.var_name<"second">"#);
    for on_alloca in ["", first] {
        let folded = fold("%local", on_alloca, &format!("{first}, accumulate = 1"), "");
        assert!(folded.contains(&format!("\"firlike.alloca\"() {{{first}}}")), "{folded}");
        assert!(!folded.contains("box"), "{folded}");
    }
    assert!(!fold("%argument", "", "accumulate = 1", "").contains("box"));

    for kept in [
        fold("%argument", "", second, ""),
        fold("%local", first, second, ""),
        fold("%local", "", second, ", %n"),
    ] {
        file_check(&kept, &format!("CHECK-NOT: second\nCHECK: firlike.box_addr{{{{.*}}}}{second}"));
    }
}

#[test]
fn synthetic_values_are_rebuilt_in_a_kernel_that_runs() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = program(acc, |builder| {
        let (acc, ops) = (builder.acc(), Ops::new(builder));
        let row = ty(acc, r#"!firlike.array<!firlike.record<"t", ["a", "b"], [i8, i64]>, [3]>"#);
        let (array, three, five) = (ops.alloca(row, &[])?, builder.index(3)?, builder.index(5)?);
        let (shape, shifted) = (ops.shape(&[three])?, ops.shape_shift(&[(three, three)])?);
        let boxed = ops.embox(array, Some(shape), &[], FirType::Box(row).build(acc)?)?;
        let (shift, b) = (ops.shift(&[five])?, ops.field_index("b")?);
        let absent = ops.absent(array.r#type())?;
        builder.serial().build(|builder| {
            let ops = Ops::new(builder);
            let last = |array, shape, subscript| {
                ops.field(ops.element(array, Some(shape), &[builder.index(subscript)?])?, b)
            };
            ops.store(builder.i64(42)?, last(array, shape, 3)?)?;
            builder.record(ops.load(last(array, shifted, 5)?)?)?;
            builder.record(ops.load(last(boxed, shift, 7)?)?)?;
            builder.record(ops.is_present(absent)?)
        })?;
        Ok(())
    });
    let kernel = acc.outline(&mut module, &OutlineOptions::new()).unwrap().remove(0);
    let mut rebuilt: Vec<_> =
        kernel.rebuilt.iter().filter_map(|op| op.name.strip_prefix("firlike.")).collect();
    rebuilt.sort();
    assert_eq!(rebuilt, ["absent", "field_index", "shape", "shape_shift", "shift"]);
    assert_eq!(kernel.arguments.len(), 2);

    let lowered = acc_opt().args(["--acc-lower-to-host", "--firlike-to-llvm"]).pipe(text(&module));
    assert!(!lowered.contains("firlike"));
    assert_eq!(run_lowered(acc, acc.parse(&lowered).unwrap()).values, [42, 42, 0]);
}

#[test]
fn a_wide_record_is_not_taken_for_one_of_an_earlier_context() {
    for last in ["last", "f0", "last", "f0"] {
        let context = Context::new();
        let acc = set_up(&context);
        let names = (0..99).map(|index| format!("f{index}")).chain([last.into()]);
        let fields = names.map(|name| (name, Type::index(&context))).collect();
        let record = firlike::FirType::Record("wide".into(), fields);
        for _ in 0..2 {
            assert_eq!(record.build(acc).is_ok(), last == "last");
        }
    }
}
