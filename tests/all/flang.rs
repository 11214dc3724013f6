//! Real FIR, against `firlike` and against Flang's own models.

use crate::{recipes::build_copies, support::*};

/// One variable in both dialects, its category, and its size.
#[cfg(feature = "firlike")]
const TYPES: [(&str, &str, TypeCategory, Option<u64>); 12] = [
    ("ref<i32>", "ref<i32>", TypeCategory::SCALAR, Some(4)),
    ("ref<complex<f64>>", "ref<complex<f64>>", TypeCategory::SCALAR, Some(16)),
    ("ref<!fir.logical<2>>", "ref<!firlike.logical<2>>", TypeCategory::SCALAR, Some(2)),
    ("heap<f32>", "heap<f32>", TypeCategory::SCALAR, Some(4)),
    ("ref<!fir.char<1,7>>", "ref<!firlike.char<7>>", TypeCategory::NONSCALAR, Some(7)),
    (
        "ref<!fir.array<3x5xf64>>",
        "ref<!firlike.array<f64, [3, 5]>>",
        TypeCategory::ARRAY,
        Some(120),
    ),
    ("ref<!fir.array<?xf32>>", "ref<!firlike.array<f32, [-1]>>", TypeCategory::ARRAY, None),
    ("box<!fir.array<?xf32>>", "box<!firlike.array<f32, [-1]>>", TypeCategory::ARRAY, None),
    (
        "ref<!fir.type<t{a:i8,b:f64}>>",
        r#"ref<!firlike.record<"t", ["a", "b"], [i8, f64]>>"#,
        TypeCategory::COMPOSITE,
        Some(16),
    ),
    (
        "ref<!fir.box<!fir.heap<f32>>>",
        "ref<!firlike.box<!firlike.heap<f32>>>",
        TypeCategory::NONSCALAR,
        Some(4),
    ),
    (
        "ref<!fir.box<!fir.ptr<i64>>>",
        "ref<!firlike.box<!firlike.ptr<i64>>>",
        TypeCategory::NONSCALAR,
        Some(8),
    ),
    (
        "ref<!fir.box<!fir.heap<!fir.array<?x?xf32>>>>",
        "ref<!firlike.box<!firlike.heap<!firlike.array<f32, [-1, -1]>>>>",
        TypeCategory::ARRAY,
        None,
    ),
];

#[cfg(feature = "firlike")]
#[test]
fn both_dialects_and_flang_s_model_agree_on_categories_and_sizes() {
    let context = Context::new();
    let acc = set_up(&context);
    for (fir, firlike, category, size) in TYPES {
        for r#type in [format!("!fir.{fir}"), format!("!firlike.{firlike}")] {
            let module = module_with(acc, &r#type);
            let variable = marked(&module, "v")[0];
            let model = acc.mappable(variable.r#type()).unwrap();
            let found = (model.category(variable).unwrap(), model.size_in_bytes(variable).unwrap());
            assert_eq!(found, (category, size), "{type}");
            let upstream = model.native().map(|model| model.category(variable).unwrap());
            assert_eq!(upstream, r#type.starts_with("!fir.").then_some(category), "{type}");
        }
    }
}

/// `recipes::copies_of_every_storage_are_right` holds `firlike` to the same values.
#[test]
fn copies_of_every_storage_are_right() {
    let context = Context::new();
    let acc = set_up(&context);
    for storage in Storage::all_of("fir") {
        let mut expected = Vec::new();
        let module =
            program(acc, |builder| build_copies(builder, storage).map(|values| expected = values));
        assert_eq!(run(acc, module, HostOptions::new()).values, expected, "{storage:?}");
    }
}

#[test]
fn rebuilding_replaces_flang_s_recipes() {
    let source = "subroutine s(x)\nreal, optional :: x\n!$acc parallel reduction(max:x)
                  x = max(x, -1.0)\n!$acc end parallel\nend";
    let input = flang_to_mlir(source).stdout;
    assert!(acc_opt().arg("--acc-create-recipes").pipe(&input).contains("-1.401300e-45"));
    file_check(
        &acc_opt().arg("--acc-create-recipes=rebuild=true").pipe(&input),
        "CHECK: acc.reduction.recipe @acc_max_fir_ref_f32\nCHECK: fir.is_present
         CHECK: arith.constant 0xFF800000\nCHECK: fir.absent\nCHECK: combiner
         CHECK: fir.is_present\nCHECK: arith.maxnumf\nCHECK-NOT: acc.reduction.recipe",
    );
}

/// Flang's front end stops on `firstprivate` of these variables, so the clause starts as `copyin`.
#[test]
fn characters_and_allocatable_components_get_copies_of_their_own() {
    let source = "
        type t
          integer, allocatable :: a(:)
        end type
        type(t) :: x
        character(5) :: fixed = 'fixed'
        character(:), allocatable :: deferred
        x%a = [1, 2, 3]
        deferred = 'deferred'
        !$acc serial copyin(x, fixed, deferred)
        x%a(2) = 9
        fixed(1:1) = 'm'
        deferred(1:1) = 'r'
        print '(3i0,2(1x,a))', x%a, fixed, deferred
        !$acc end serial
        print '(3i0,2(1x,a))', x%a, fixed, deferred
        deallocate(x%a, deferred)
        end";
    let input = String::from_utf8(flang_to_mlir(source).stdout).unwrap();
    let input: Vec<String> = input
        .lines()
        .filter(|line| !line.contains("acc.delete"))
        .map(|line| line.replace("acc.copyin", "acc.firstprivate"))
        .map(|line| line.replace("dataOperands", "firstprivate"))
        .collect();
    assert_eq!(
        run_fir(&acc_opt().arg("--acc-lower-to-host").pipe(input.join("\n")), ""),
        "193 mixed referred\n123 fixed deferred\n"
    );
}

#[test]
fn what_flang_drops_from_other_files_is_not_guessed() {
    let lower = |input: &[u8]| acc_opt().arg("--acc-lower-to-host=threads=true").feed(input);
    let caller = "external outside\n!$acc routine(outside) gang\n!$acc parallel num_gangs(4)
                  call outside()\n!$acc end parallel\nend";
    let lowered = String::from_utf8(lower(&flang_to_mlir(caller).stdout).stdout).unwrap();
    assert!(lowered.contains("@acc_kernel_") && !lowered.contains("omp.parallel"), "{lowered}");

    let user_of_module = |access: &str| {
        format!(
            "fir.global @_QMmEh : i32
             func.func @f(%v: i32) {{
               %h = fir.address_of(@_QMmEh) : !fir.ref<i32>
               acc.serial {{ {access} %h : !fir.ref<i32>  acc.yield }}
               return
             }}"
        )
    };
    assert!(lower(user_of_module("%x = fir.load").as_bytes()).status.success());
    let refusal = lower(user_of_module("fir.store %v to").as_bytes()).stderr;
    assert!(String::from_utf8_lossy(&refusal).contains("names it in `declare` is unknown"));
}

#[test]
fn common_forms_of_loops_run_on_threads() {
    for directive in ["parallel loop", "parallel loop vector", "kernels loop independent"] {
        let source = format!(
            "subroutine s(a, b, total)\nreal, allocatable :: a(:)\nreal :: b(:, :), total, t
             !$acc {directive} reduction(+:total) private(t)\ndo i = 1, size(a) - size(b, 2)
             t = 0\ndo j = 1, size(b, 1)\nt = t + sin(b(j, i))\nend do
             a(i) = t\ntotal = total + t\nend do\nend"
        );
        let lowered =
            acc_opt().arg("--acc-lower-to-host=threads=true").pipe(flang_to_mlir(&source).stdout);
        // A construct that keeps to one gang has no need to ask for the number of threads.
        assert!(
            lowered.contains("omp.parallel") && lowered.contains("call @omp_get_num_threads"),
            "{directive}"
        );
    }
}

#[test]
fn acc_opt_refuses_what_only_the_source_could_mend() {
    let hidden = "k = 1\n!$acc serial\nblock\ninteger k\nk = 2\nend block\n!$acc end serial\nend\n";
    let branches = "real a(4)\n!$acc parallel\ndo concurrent (i = 1:4)\ndo while (a(i) > 0)\n\
        a(i) = a(i) - 1\nend do\nend do\n!$acc end parallel\nend\n";
    for (source, words) in [(hidden, "the BLOCK's `k`"), (branches, "whose body branches")] {
        let source = format!("! FLANG: -mllvm -openacc-do-loop-to-acc-loop=false\n{source}");
        let output = acc_opt().arg("--acc-lower-to-host").feed(flang_to_mlir(&source).stdout);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.starts_with("<stdin>:") && message.contains(words), "{message}");
    }
}
