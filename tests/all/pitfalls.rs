//! The inputs in `tests/pitfalls`, on which stock LLVM 22 crashes, exits or builds wrong IR. The
//! first line of each says how.

use crate::support::*;
use std::fs;

/// The files that get an error, and words of it. All others must work.
const REFUSED: [(&str, &str); 12] = [
    ("fir_exit_alloc_component", "no `fir.type_info`"),
    ("fir_exit_box_none", "assumed-type"),
    ("fir_exit_char_dyn", "length is unknown"),
    ("fir_invalid_assumed_rank", "assumed-rank"),
    ("fir_invalid_assumed_size", "extents are unknown"),
    ("fir_invalid_heap_dyn", "extents are unknown"),
    ("fir_invalid_ref_unknown_rank", "assumed-rank"),
    ("implicit_uncategorized_fir_cls", "is uncategorized"),
    ("implicit_uncategorized_unranked", "is uncategorized"),
    ("memref_size_overflow", "overflows"),
    ("memref_static_affine", "cannot be written as strides"),
    ("memref_static_tiled", "cannot be written as strides"),
];

fn source_of(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/pitfalls/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Gives each marked variable a private and a firstprivate copy.
fn add_copies(acc: Acc, module: &Module) -> Result<()> {
    for variable in [marked(module, "test.var"), marked(module, "test.ptr")].concat() {
        let builder = acc.builder_before(ops_named(module, "func.return")[0])?;
        builder.serial().private(variable).build(|_| Ok(()))?;
        builder.serial().firstprivate(variable).build(|_| Ok(()))?;
    }
    Ok(())
}

#[test]
fn each_file_gives_code_that_compiles_or_a_located_error() {
    let context = Context::new();
    let acc = set_up(&context);
    let paths = entries_of(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pitfalls").as_ref());
    for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "mlir")) {
        let (name, source) =
            (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(path).unwrap());
        let is_fir = source.contains("fir.");
        if is_fir && !cfg!(feature = "flang") {
            continue;
        }
        // Flang compiles a call that returns a box only in the form that its front end writes.
        let source = source.replace("fir.call @mk()", "\"fir.undefined\"()");
        let mut module = acc.parse(&source).unwrap();
        let before = text(&module);
        let result = add_copies(acc, &module)
            .and_then(|()| acc.lower_to_host(&mut module, &HostOptions::new()));
        match (result, REFUSED.iter().find(|(file, _)| *file == name)) {
            (Err(error), Some((_, words))) => {
                assert!(error.message().contains(words) && error.location().is_some(), "{error}");
                assert_eq!(text(&module), before);
            }
            (Ok(()), None) if is_fir => {
                let arguments = "-fc1 -emit-llvm -x mlir - -o -".split(' ');
                assert!(llvm_tool("flang").args(arguments).pipe(text(&module)).contains("define"));
            }
            (Ok(()), None) => acc.lower_to_llvm(&mut module).unwrap(),
            (result, expected) => panic!("{name}: {result:?}, not {expected:?}"),
        }
    }
}

fn private_recipe_of(name: &str) -> String {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse(&source_of(name)).unwrap();
    let recipe = acc.recipes(&module).unwrap().private(marked(&module, "test.var")[0]).unwrap();
    recipe.op().to_string()
}

fn lowered(name: &str) -> String {
    acc_opt().arg("--acc-lower-to-host").pipe(source_of(name))
}

#[test]
fn memref_files_give_the_right_code() {
    file_check(&private_recipe_of("memref_huge.mlir"), "CHECK: memref.alloc()\nCHECK: dealloc");
    assert!(!lowered("implicit_memref_element.mlir").contains("alloca"));
    file_check(
        &lowered("recipe_name_wrong_type.mlir"),
        "CHECK: %[[COPY:.*]] = memref.alloca() : memref<f32>\nCHECK: memref.store {{.*}}, %[[COPY]][]",
    );
    // The stock pass binds the variable to the namesake, which is then caught.
    let output = acc_opt()
        .args(["--acc-implicit-data", "--acc-lower-to-host"])
        .feed(source_of("recipe_name_wrong_type.mlir"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("is for `memref<i32>`"));
}

#[cfg(feature = "flang")]
#[test]
fn fir_files_give_the_right_code() {
    file_check(&private_recipe_of("fir_huge.mlir"), "CHECK: fir.allocmem\nCHECK: fir.freemem");
    let outlined = |name| acc_opt().arg("--acc-outline").pipe(source_of(name));
    file_check(
        &outlined("livein_slice.mlir"),
        "CHECK: @acc_kernel_f_0(%{{.*}}: !fir.ref<!fir.array<?xf32>>, %{{.*}}: index)\nCHECK: fir.slice",
    );
    file_check(
        &outlined("livein_absent_dscope_convert.mlir"),
        "CHECK: @acc_kernel_f_0(%arg0: !fir.ref<i32>)\nCHECK-DAG: fir.absent\nCHECK-DAG: fir.convert
         CHECK: fir.declare %arg0 {uniq_name",
    );

    let context = Context::new();
    let acc = set_up(&context);
    let end_of = |module| acc.builder_before(ops_named(module, "func.return")[0]).unwrap();
    let module = acc.parse(&source_of("fir_free_stack.mlir")).unwrap();
    let (before, pointer) = (text(&module), marked(&module, "test.ptr")[0]);
    acc.pointer_like(pointer.r#type()).unwrap().free(&end_of(&module), pointer, pointer).unwrap();
    assert_eq!(text(&module), before);

    let module = acc.parse(&source_of("fir_hlfir_not_loaded_copy.mlir")).unwrap();
    let (from, to) = (marked(&module, "test.src_ptr")[0], marked(&module, "test.dest_ptr")[0]);
    acc.pointer_like(to.r#type()).unwrap().copy(&end_of(&module), from, to).unwrap();
    file_check(&acc_opt().pipe(text(&module)), "CHECK: fir.load\nCHECK: fir.store");

    let module = acc.parse(&source_of("fir_array_blockarg_bounds.mlir")).unwrap();
    let array = ops_named(&module, "acc.copyin")[0].operand(0).unwrap();
    let bounds = acc.mappable(array.r#type()).unwrap().bounds(&end_of(&module), array).unwrap();
    let extent = Op::defining(bounds[0]).unwrap().operand_group(2)[0];
    assert_eq!((bounds.len(), constant_integer(extent)), (1, Some(10)));
}

/// Each file holds `subroutine s(x, n)`. `flang_char` and `flang_assumed_rank` stop Flang itself.
#[cfg(feature = "flang")]
#[test]
fn fortran_files_run_right() {
    let (scalar, array) = ("real :: x = -5", "real :: x(100) = -5");
    let cases = [
        ("assumed_size_section", array, "x, n", -5),
        ("max_identity", scalar, "x, n", -1),
        ("optional_array_private", array, "n=n", -5),
        ("optional_array_private", array, "x, n", -5),
        ("optional_firstprivate", "integer :: x = -5", "n=n", -5),
        ("optional_private", "integer :: x = -5", "x, n", -5),
        ("optional_reduction", scalar, "n=n", -5),
        ("optional_reduction", scalar, "x, n", -4),
        ("section_firstprivate", array, "x, n", -5),
        ("section_private", array, "x, n", -5),
    ];
    let run = |source: String| {
        let input = flang_to_mlir(&source).stdout;
        run_fir(&acc_opt().arg("--acc-lower-to-host").pipe(input), "void u_(void) {}")
    };
    for (name, variable, arguments, largest) in cases {
        let subroutine = source_of(&format!("flang_{name}.f90"));
        let program = format!(
            "{variable}\ninteger :: n = 3\ncall s({arguments})\nprint '(i0)', int(maxval([x]))
             contains\n{subroutine} subroutine\nend"
        );
        let program = program.replace("end\n subroutine", "end subroutine");
        assert_eq!(run(program), format!("{largest}\n"), "{name}");
    }

    let subroutine =
        source_of("flang_default_init.f90").replace("private(x)", "private(x) copy(n)");
    let caller = "integer :: x = 1, n = 0\nexternal s\ncall s(x, n)\nprint '(i0)', n\nend";
    assert_eq!(run(format!("{subroutine}{caller}")), "7\n");
}
