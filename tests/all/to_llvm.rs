//! Other dialects on their way to LLVM, and the symbols that the JIT needs.

use crate::support::*;

/// Runs `body` at levels 0 and 2. Each line `SHOW %value type` in it records a number as an `f64`.
#[track_caller]
fn assert_shows(declarations: &str, body: &str, expected: &[f64]) {
    let show = |(number, line): (usize, &str)| {
        let Some((value, r#type)) =
            line.trim().strip_prefix("SHOW ").and_then(|rest| rest.split_once(' '))
        else {
            return format!("{line}\n");
        };
        let cast = match r#type {
            "f64" => "arith.bitcast",
            "f80" => "arith.truncf",
            "i1" => "arith.uitofp",
            _ if r#type.starts_with('i') => "arith.sitofp",
            _ => "arith.extf",
        };
        format!(
            "%wide{number} = {cast} {value} : {type} to f64
             %bits{number} = arith.bitcast %wide{number} : f64 to i64
             func.call @record(%bits{number}) : (i64) -> ()\n"
        )
    };
    let body: String = body.lines().enumerate().map(show).collect();
    // LLVM cannot fold what comes from these globals, so the code itself runs.
    let source = format!(
        "{declarations}
         func.func private @record(i64)
         memref.global @half : memref<f64> = dense<0.5>
         memref.global @table : memref<3x4xf64> = dense<[[1.,2.,3.,4.],[5.,6.,7.,8.],[9.,10.,11.,12.]]>
         func.func @main() {{
           %at_half = memref.get_global @half : memref<f64>
           %half = memref.load %at_half[] : memref<f64>
           %table = memref.get_global @table : memref<3x4xf64>
           %real_one = arith.addf %half, %half : f64
           %one = arith.fptosi %real_one : f64 to i64
           %c0 = arith.constant 0 : index
           %c1 = arith.index_cast %one : i64 to index
           %c2 = arith.addi %c1, %c1 : index
           {body}
           return
         }}"
    );
    for level in [0, 2] {
        let context = Context::new();
        let acc = set_up(&context);
        let shown = run_at(acc, acc.parse(&source).unwrap(), level).values;
        let shown = Vec::from_iter(shown.into_iter().map(|bits| f64::from_bits(bits as u64)));
        let is_close = |(shown, expected): (&f64, &f64)| (shown - expected).abs() < 1e-6;
        assert!(
            shown.len() == expected.len() && shown.iter().zip(expected).all(is_close),
            "at level {level}: {shown:?}, not {expected:?}"
        );
    }
}

/// Lines that show each element of a vector.
fn show_all(value: &str, shape: &str, element: &str) -> String {
    let count: usize = shape.split('x').map(|size| size.parse::<usize>().unwrap()).product();
    let lines: String =
        (0..count).map(|index| format!("SHOW {value}_all#{index} {element}\n")).collect();
    format!("{value}_all:{count} = vector.to_elements {value} : vector<{shape}x{element}>\n{lines}")
}

#[test]
fn the_functions_of_math_run() {
    const ERF: f64 = 0.520_499_877_813_046_5;
    let x = 0.5_f64;
    let unary = [
        ("absf", x),
        ("acos", x.acos()),
        ("asin", x.asin()),
        ("asinh", x.asinh()),
        ("atan", x.atan()),
        ("atanh", x.atanh()),
        ("cbrt", x.cbrt()),
        ("ceil", 1.0),
        ("cos", x.cos()),
        ("cosh", x.cosh()),
        ("erf", ERF),
        ("erfc", 1.0 - ERF),
        ("exp", x.exp()),
        ("exp2", x.exp2()),
        ("expm1", x.exp_m1()),
        ("floor", 0.0),
        ("log", x.ln()),
        ("log10", x.log10()),
        ("log1p", x.ln_1p()),
        ("log2", -1.0),
        ("round", 1.0),
        ("roundeven", 0.0),
        ("rsqrt", 1.0 / x.sqrt()),
        ("sin", x.sin()),
        ("sinh", x.sinh()),
        ("sqrt", x.sqrt()),
        ("tan", x.tan()),
        ("tanh", x.tanh()),
        ("trunc", 0.0),
    ];
    for (r#type, cast) in [("f64", "bitcast"), ("f32", "truncf"), ("f80", "extf")] {
        let line = |(name, _)| format!("%{name} = math.{name} %x : {type}\nSHOW %{name} {type}\n");
        let body = format!("%x = arith.{cast} %half : f64 to {type}\n{}", unary.map(line).concat());
        assert_shows("", &body, &unary.map(|(_, value)| value));
    }
    assert_shows(
        "",
        "%three = arith.constant 3 : i64
         %four = arith.addi %three, %one : i64
         %power = math.ipowi %three, %four : i64
         SHOW %power i64
         %of_index = math.ipowi %c2, %c2 : index
         %as_integer = arith.index_cast %of_index : index to i64
         SHOW %as_integer i64
         %small = math.fpowi %half, %four : f64, i64
         SHOW %small f64
         %acosh = math.acosh %real_one : f64
         SHOW %acosh f64
         %clamped = math.clampf %real_one to [%small, %half] : f64
         SHOW %clamped f64",
        &[81.0, 4.0, 0.0625, 0.0, 0.5],
    );
}

#[test]
fn math_runs_on_vectors_of_two_dimensions() {
    let mut body = "%special = arith.constant dense<[[0x7FF0000000000000, 0x7FF8000000000000], [0.0, 2.0]]> : vector<2x2xf64>
        %ones = vector.broadcast %real_one : f64 to vector<2x2xf64>
        %x = arith.mulf %special, %ones : vector<2x2xf64>
        %rows = vector.load %table[%c0, %c0] : memref<3x4xf64>, vector<2x2xf64>
        %roots = math.cbrt %rows : vector<2x2xf64>
        %sin, %cos = math.sincos %rows : vector<2x2xf64>
        %whole = arith.fptosi %rows : vector<2x2xf64> to vector<2x2xi32>
        %zeroes = math.cttz %whole : vector<2x2xi32>\n".to_owned();
    for name in ["isinf", "isnan", "isfinite", "isnormal"] {
        body += &format!("%{name} = math.{name} %x : vector<2x2xf64>\n");
        body += &show_all(&format!("%{name}"), "2x2", "i1");
    }
    body += &[("%roots", "f64"), ("%cos", "f64"), ("%zeroes", "i32")]
        .map(|(value, element)| show_all(value, "2x2", element))
        .concat();
    let rows = [1.0, 2.0, 5.0, 6.0];
    let expected = [
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 1.0],
        [0.0, 0.0, 0.0, 1.0],
        rows.map(f64::cbrt),
        rows.map(f64::cos),
        [0.0, 1.0, 0.0, 1.0],
    ];
    assert_shows("", &body, expected.as_flattened());
}

#[test]
fn the_operations_of_complex_run() {
    let (re, im) = (0.5_f64, 1.0_f64);
    let rows = [
        ("neg %z", [-re, -im]),
        ("conj %z", [re, -im]),
        ("exp %z", [re.exp() * im.cos(), re.exp() * im.sin()]),
        ("log %z", [re.hypot(im).ln(), im.atan2(re)]),
        ("sin %z", [re.sin() * im.cosh(), re.cos() * im.sinh()]),
        ("sign %z", [re / re.hypot(im), im / re.hypot(im)]),
        ("pow %z, %two", [re * re - im * im, 2.0 * re * im]),
        ("div %z, %two", [re / 2.0, im / 2.0]),
    ];
    let mut body = "%z = complex.create %half, %real_one : complex<f64>
        %two = complex.constant [2.0, 0.0] : complex<f64>
        %same = complex.eq %z, %z : complex<f64>
        SHOW %same i1
        %bits = complex.bitcast %z : complex<f64> to i128
        %low = arith.trunci %bits : i128 to i64
        %first = arith.bitcast %low : i64 to f64
        SHOW %first f64
        %back = complex.bitcast %bits : i128 to complex<f64>
        %second = complex.im %back : complex<f64>
        SHOW %second f64\n"
        .to_owned();
    for (number, (operation, _)) in rows.iter().enumerate() {
        body += &format!("%z{number} = complex.{operation} : complex<f64>\n");
        for part in ["re", "im"] {
            body += &format!(
                "%{part}{number} = complex.{part} %z{number} : complex<f64>\nSHOW %{part}{number} f64\n"
            );
        }
    }
    assert_shows(
        "",
        &body,
        &[&[1.0, re, im], rows.map(|(_, value)| value).as_flattened()].concat(),
    );
}

#[test]
fn the_operations_of_vector_run() {
    const START: &str = "%v = vector.load %table[%c1, %c1] : memref<3x4xf64>, vector<2x2xf64>
        %row = vector.extract %v[0] : vector<2xf64> from vector<2x2xf64>
        %mask = vector.create_mask %c2, %c1 : vector<2x2xi1>\n";
    const RELOAD: &str =
        "%r = vector.transfer_read %table[%c0, %c0], %half : memref<3x4xf64>, vector<2x2xf64>";
    let scan = |results: &str, options: &str| {
        format!(
            "{results} = vector.scan <add>, %v, %row {{{options} : i64}} : vector<2x2xf64>, vector<2xf64>"
        )
    };
    let rows: [(String, &str, &[f64]); 12] = [
        ("%r = vector.transpose %v, [1, 0] : vector<2x2xf64> to vector<2x2xf64>".into(), "2x2", &[6., 10., 7., 11.]),
        ("%r = vector.multi_reduction <add>, %v, %row [1] : vector<2x2xf64> to vector<2xf64>".into(), "2", &[19., 28.]),
        ("%r = vector.outerproduct %row, %row : vector<2xf64>, vector<2xf64>".into(), "2x2", &[36., 42., 42., 49.]),
        ("%r = vector.extract %v[%c1] : vector<2xf64> from vector<2x2xf64>".into(), "2", &[10., 11.]),
        ("%r = vector.insert %half, %v[%c1, 0] : f64 into vector<2x2xf64>".into(), "2x2", &[6., 7., 0.5, 11.]),
        (scan("%r, %last", "inclusive = true, reduction_dim = 1"), "2x2", &[6., 13., 10., 21.]),
        (scan("%r, %last", "inclusive = false, reduction_dim = 0"), "2x2", &[6., 7., 12., 14.]),
        (scan("%all, %r", "inclusive = true, reduction_dim = 0"), "2", &[16., 18.]),
        ("%r = vector.maskedload %table[%c0, %c0], %mask, %v : memref<3x4xf64>, vector<2x2xi1>, vector<2x2xf64> into vector<2x2xf64>".into(), "2x2", &[1., 7., 5., 11.]),
        (format!("vector.store %v, %table[%c0, %c1] : memref<3x4xf64>, vector<2x2xf64>\n{RELOAD}"), "2x2", &[1., 6., 5., 10.]),
        (format!("vector.maskedstore %table[%c0, %c0], %mask, %v : memref<3x4xf64>, vector<2x2xi1>, vector<2x2xf64>\n{RELOAD}"), "2x2", &[6., 2., 10., 6.]),
        (format!("%to = arith.constant dense<[[1, 2], [0, 3]]> : vector<2x2xi32>
            vector.scatter %table[%c0, %c0][%to], %mask, %v : memref<3x4xf64>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xf64>\n{RELOAD}"), "2x2", &[10., 6., 5., 6.]),
    ];
    for (operation, shape, expected) in rows {
        assert_shows(
            "",
            &format!("{START}{operation}\n{}", show_all("%r", shape, "f64")),
            expected,
        );
    }
}

#[test]
fn linalg_runs_on_memrefs() {
    assert_shows(
        "",
        "%right = memref.alloca() : memref<4x2xf64>
         %product = memref.alloca() : memref<3x2xf64>
         linalg.fill ins(%half : f64) outs(%right : memref<4x2xf64>)
         linalg.fill ins(%real_one : f64) outs(%product : memref<3x2xf64>)
         linalg.matmul ins(%table, %right : memref<3x4xf64>, memref<4x2xf64>) outs(%product : memref<3x2xf64>)
         %sum = memref.load %product[%c2, %c1] : memref<3x2xf64>
         SHOW %sum f64
         linalg.softmax dimension(0) ins(%table : memref<3x4xf64>) outs(%table : memref<3x4xf64>)
         %share = memref.load %table[%c1, %c2] : memref<3x4xf64>
         SHOW %share f64",
        &[22.0, 1.0 / ((-4.0_f64).exp() + 1.0 + 4.0_f64.exp())],
    );
}

#[test]
fn a_strided_or_unranked_copy_runs() {
    const COLUMNS: &str = "memref<3x2xf64, strided<[4, 2], offset: 1>>";
    let unranked = format!(
        "%from = memref.cast %odd : {COLUMNS} to memref<*xf64>
         %to = memref.cast %copy : memref<3x2xf64> to memref<*xf64>
         memref.copy %from, %to : memref<*xf64> to memref<*xf64>"
    );
    for copy in [format!("memref.copy %odd, %copy : {COLUMNS} to memref<3x2xf64>"), unranked] {
        let body = format!(
            "%odd = memref.subview %table[0, 1][3, 2][1, 2] : memref<3x4xf64> to {COLUMNS}
             %copy = memref.alloca() : memref<3x2xf64>
             {copy}
             %r = vector.load %copy[%c0, %c0] : memref<3x2xf64>, vector<3x2xf64>\n"
        );
        assert_shows("", &(body + &show_all("%r", "3x2", "f64")), &[2., 4., 6., 8., 10., 12.]);
    }
}

#[test]
fn a_module_may_declare_malloc_and_free_itself() {
    assert_shows(
        "func.func private @malloc(i64) -> !llvm.ptr\nfunc.func private @free(!llvm.ptr)",
        "%size = arith.constant 8 : i64
         %raw = func.call @malloc(%size) : (i64) -> !llvm.ptr
         %cell = memref.alloc() : memref<f64>
         llvm.store %half, %raw : f64, !llvm.ptr
         %stored = llvm.load %raw : !llvm.ptr -> f64
         memref.store %stored, %cell[] : memref<f64>
         %loaded = memref.load %cell[] : memref<f64>
         SHOW %loaded f64
         memref.dealloc %cell : memref<f64>
         func.call @free(%raw) : (!llvm.ptr) -> ()",
        &[0.5],
    );
    assert_shows(
        "func.func private @malloc(index) -> i64\nfunc.func private @free(i64)",
        "%raw = func.call @malloc(%c2) : (index) -> i64
         %cell = memref.alloc() : memref<f64>
         memref.store %half, %cell[] : memref<f64>
         %loaded = memref.load %cell[] : memref<f64>
         SHOW %loaded f64
         memref.dealloc %cell : memref<f64>
         func.call @free(%raw) : (i64) -> ()",
        &[0.5],
    );
}

#[test]
fn what_the_code_generator_calls_is_found() {
    let body = "%short = arith.truncf %half : f64 to bf16
        %sum = arith.addf %short, %short : bf16
        SHOW %sum bf16";
    assert_shows("", body, &[1.0]);
}

#[test]
fn the_operation_without_a_conversion_is_blamed() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%a: memref<4xf32>) {
      %t = bufferization.to_tensor %a : memref<4xf32> to tensor<4xf32>
      func.call @g(%t) : (tensor<4xf32>) -> ()
      return
    }
    func.func private @g(tensor<4xf32>)";
    let mut module = acc.parse(source).unwrap();
    let before = text(&module);
    let error = assert_fails(
        acc.lower_to_llvm(&mut module),
        ErrorKind::Unsupported,
        "`bufferization.to_tensor`",
    );
    assert_eq!((error.location().unwrap().line, text(&module)), (2, before));
}

#[test]
fn a_missing_symbol_is_an_error_that_names_it() {
    extern "C" fn seven() -> i64 {
        7
    }
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f() -> i64 attributes {llvm.emit_c_interface} {
      %0 = func.call @nowhere() : () -> i64
      return %0 : i64
    }
    func.func private @nowhere() -> i64
    func.func private @unused()";
    for level in [0, 2] {
        let (mut module, options) =
            (acc.parse(source).unwrap(), JitOptions::new().optimization_level(level));
        let before = text(&module);
        let error =
            assert_fails(acc.jit_with(&mut module, &options), ErrorKind::Unsupported, "nowhere");
        assert!(!error.message().contains("unused") && error.location().unwrap().line == 5);
        assert_eq!(text(&module), before);

        let options = options.symbol("nowhere", seven as *mut ()).symbol("f", seven as *mut ());
        let (engine, mut result) = (acc.jit_with(&mut module, &options).unwrap(), 0_i64);
        // SAFETY: `f` takes nothing and returns an `i64`, as `seven` does.
        unsafe { engine.invoke_packed("f", &mut [(&raw mut result).cast()]) }.unwrap();
        assert_eq!(result, 7);
    }
    // The module does not declare this one, so its author would not know to register it.
    let call = "func.func @f() { llvm.inline_asm has_side_effects \".long elsewhere - .\", \"\" : () -> ()\nreturn }";
    assert_fails(acc.jit(&mut acc.parse(call).unwrap(), 0), ErrorKind::Unsupported, "elsewhere");
}

#[test]
fn a_function_is_defined_after_its_first_call() {
    let context = Context::new();
    let acc = set_up(&context);
    for level in [0, 2] {
        let module = program(acc, |builder| {
            let call =
                builder.call_external("twice", &[builder.i64(21)?], &[builder.integer_type(64)])?;
            builder.record(call.result(0).unwrap())
        });
        let top = acc.module_builder(&module, Location::unknown(&context)).unwrap();
        let (before, number) = (text(&module), [top.integer_type(64)]);
        let wrong = top.function("twice", &number, |_, _| Ok(vec![]));
        assert_fails(wrong, ErrorKind::InvalidArgument, "is declared as `(i64) -> i64`");
        assert_eq!(text(&module), before);
        let define =
            || top.function("twice", &number, |inside, x| Ok(vec![inside.add(x[0], x[0])?]));
        define().unwrap();
        assert_fails(define(), ErrorKind::InvalidArgument, "already defined");
        assert_eq!(run_at(acc, module, level).values, [42]);
    }
}
