//! What the analysis of memory makes of users' own operations, and of `firlike`'s fields.

use crate::support::*;

const MINE: &str = "
irdl.dialect @mine {
  irdl.type @pair
  irdl.operation @pack { %0 = irdl.any  %1 = irdl.any  irdl.operands(first: %0, second: %0)  irdl.results(pair: %1) }
  irdl.operation @second { %0 = irdl.any  %1 = irdl.any  irdl.operands(pair: %0)  irdl.results(second: %1) }
  irdl.operation @fill { %0 = irdl.any  irdl.operands(pair: %0) }
  irdl.operation @find { %0 = irdl.any  irdl.results(found: %0) }
}";

/// Whether two loops run with no wait between, of which the first does `write` and the second reads `@g`.
fn needs_no_wait(describe: impl Fn(Acc) -> Result<()>, ahead: &str, write: &str) -> bool {
    let context = Context::new();
    let acc = set_up(&context);
    acc.load_irdl(MINE).unwrap();
    describe(acc).unwrap();
    let r#loop = |body: &str| {
        format!(
            "acc.loop control(%i : index) = (%c0 : index) to (%c8 : index) step (%c1 : index) {{
               {body}
               acc.yield
             }} attributes {{independent = [#acc.device_type<none>]}}"
        )
    };
    let (first, second) = (r#loop(write), r#loop("%x = memref.load %g[%c0] : !a"));
    let source = format!(
        "!a = memref<8xindex>
         memref.global @g : !a = uninitialized
         func.func @f() {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %c8 = arith.constant 8 : index
           %g = memref.get_global @g : !a
           %a = memref.alloca() : !a
           %b = memref.alloca() : !a
           {ahead}
           acc.parallel {{ {first} {second} acc.yield }}
           return
         }}"
    );
    let mut module = acc.parse(&source).unwrap();
    acc.lower_to_host(&mut module, &HostOptions::new().threads(true)).unwrap();
    ops_named(&module, "omp.parallel").len() == 1
}

fn describe_all(acc: Acc) -> Result<()> {
    for name in ["mine.pack", "mine.second", "mine.find"] {
        acc.describe_op(name, OpModel::new().effects(&[]))?;
    }
    acc.describe_op("mine.fill", OpModel::new().effects(&[Effect::Write(0)]))
}

#[test]
fn a_value_that_packs_variables_leads_to_each_of_them() {
    let as_view = |acc: Acc| {
        acc.describe_op("mine.pack", OpModel::new().effects(&[]).part_of(0))?;
        acc.describe_op("mine.second", OpModel::new().effects(&[]).part_of(0))?;
        acc.describe_op("mine.fill", OpModel::new().effects(&[Effect::Write(0)]))
    };
    let pack = |second| format!(r#"%p = "mine.pack"(%a, {second}) : (!a, !a) -> !mine.pair"#);
    for write in [
        r#""mine.fill"(%p) : (!mine.pair) -> ()"#,
        r#"%s = "mine.second"(%p) : (!mine.pair) -> !a  memref.store %i, %s[%i] : !a"#,
    ] {
        assert!(needs_no_wait(describe_all, &pack("%b"), write));
        assert!(needs_no_wait(as_view, &pack("%b"), write));
        assert!(!needs_no_wait(describe_all, &pack("%g"), write));
        assert!(!needs_no_wait(as_view, &pack("%g"), write));
        assert!(!needs_no_wait(|_| Ok(()), &pack("%b"), write));
    }
}

#[test]
fn an_address_that_is_made_of_nothing_may_be_any() {
    let write = "memref.store %i, %found[%i] : !a";
    assert!(!needs_no_wait(describe_all, r#"%found = "mine.find"() : () -> !a"#, write));
    assert!(needs_no_wait(describe_all, "%found = memref.alloc() : !a", write));
}

#[cfg(feature = "flang")]
#[test]
fn a_routine_in_another_file_costs_a_wait_only_where_it_could_interfere() {
    let declarations = "module m
        type link
          real, pointer :: p(:)
        end type
        real, allocatable :: u(:)
        real, pointer :: q(:)
        complex, pointer :: z(:)
        integer, pointer :: k(:)
        real :: total
        interface
          subroutine change(x)
          end
          pure subroutine follow(l, i)
            import
            type(link), intent(inout) :: l
            integer, intent(in) :: i
          end
        end interface
      end
      subroutine s(a, l, n)
        use m
        real :: a(n)
        type(link) :: l";
    let two = |clause: &str, first: &str, more: &str, second: &str| {
        format!(
            "!$acc parallel\n!$acc loop {clause}\ndo i = 1, n\n{first}\nend do
             !$acc loop {clause} {more}\ndo i = 1, n\n{second}\nend do\n!$acc end parallel"
        )
    };
    for (region, expected) in [
        ("!$acc parallel loop\ndo i = 1, size(u)\ncall change(u(i))\nend do".into(), true),
        (two("gang", "call change(a(i))", "reduction(+:total)", "total = total + 1"), true),
        (two("", "block\nreal :: w(n)\nw = 1\na(i) = sum(w)\nend block", "", "u(i) = 1"), true),
        (two("", "z(i) = 1", "", "k(i) = 1"), true),
        (two("", "z(i) = 1", "", "q(i) = 1"), false),
        (two("", "call change(a(i))", "", "u(i) = 1"), false),
        (two("", "call follow(l, i)", "", "a(i) = q(1)"), false),
    ] {
        let input = flang_to_mlir(&format!("{declarations}\n{region}\nend")).stdout;
        let lowered = acc_opt().arg("--acc-lower-to-host=threads=true").pipe(input);
        assert!(lowered.contains("acc_kernel__QPs"), "{region}");
        assert_eq!(lowered.matches("omp.parallel").count() == 1, expected, "{region}");
    }
}

#[test]
fn a_record_that_would_reach_a_private_field_whole_is_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = include_str!("../programs/private/llvm-fields.mlir").replace(
        "llvm.store %seven, %other : i32, !llvm.ptr",
        "func.call @show(%g) : (!llvm.ptr) -> ()",
    );
    let mut module = acc.parse(&source).unwrap();
    let before = text(&module);
    let result = acc.lower_to_host(&mut module, &HostOptions::new());
    assert_fails(result, ErrorKind::Unsupported, "name the whole record");
    assert_eq!(text(&module), before);
}

#[cfg(feature = "firlike")]
#[test]
fn a_clause_on_a_record_or_its_field_covers_each_selection_of_the_field() {
    let context = Context::new();
    let acc = set_up(&context);
    let select = |name: &str| {
        format!(
            r#"%{name}_index = "firlike.field_index"() {{name = "x"}} : () -> !firlike.field
               %{name} = "firlike.field"(%r, %{name}_index) : (!r, !firlike.field) -> !x"#
        )
    };
    let (ahead, again) = (select("ahead"), select("again"));
    for (variable, r#type) in [("%r", "!r"), ("%ahead", "!x")] {
        for (written, read) in [("%ahead", "%again"), ("%again", "%ahead")] {
            let source = format!(
                r#"!r = !firlike.ref<!firlike.record<"t", ["w", "x"], [i64, i64]>>
                   !x = !firlike.ref<i64>
                   func.func private @record(i64)
                   func.func @main() {{
                     %one = arith.constant 1 : i64
                     %seven = arith.constant 7 : i64
                     %r = "firlike.alloca"() : () -> !r
                     {ahead}
                     "firlike.store"(%one, %ahead) : (i64, !x) -> ()
                     %p = acc.private var({variable} : {type}) -> {type}
                     acc.serial private(%p : {type}) {{
                       {again}
                       "firlike.store"(%seven, {written}) : (i64, !x) -> ()
                       %inside = "firlike.load"({read}) : (!x) -> i64
                       func.call @record(%inside) : (i64) -> ()
                       acc.yield
                     }}
                     %after = "firlike.load"(%ahead) : (!x) -> i64
                     func.call @record(%after) : (i64) -> ()
                     return
                   }}"#
            );
            let values = run(acc, acc.parse(&source).unwrap(), HostOptions::new()).values;
            assert_eq!(values, [7, 1], "{source}");
        }
    }
}

#[cfg(feature = "firlike")]
#[test]
fn a_reduction_over_a_wide_record_combines_each_field() {
    use firlike::{FirType, Ops};
    let context = Context::new();
    let acc = set_up(&context);
    let types = [ty(acc, "i64"), ty(acc, "i16")];
    let fields = Vec::from_iter((0..40).map(|number| (format!("f{number}"), types[number % 2])));
    let wide = FirType::Record("wide".into(), fields.clone()).build(acc).unwrap().to_string();
    let module = program(acc, |builder| {
        let record = Ops::new(builder).alloca(ty(builder.acc(), &wide), &[])?;
        let mut addresses = Vec::new();
        for (number, (name, _)) in fields.iter().enumerate() {
            let address = Ops::new(builder).field(record, Ops::new(builder).field_index(name)?)?;
            let value =
                builder.integer(builder.integer_type([64, 16][number % 2]), number as i64)?;
            builder.set(address, value)?;
            addresses.push((address, value));
        }
        builder.serial().reduction(record, ReductionOperator::Add).build(|builder| {
            addresses.iter().try_for_each(|&(address, value)| builder.set(address, value))
        })?;
        addresses.iter().try_for_each(|&(address, _)| builder.record(builder.get(address)?))
    });
    let mistyped = text(&module).replace(r#"name = "f1"}"#, r#"name = "f2"}"#);
    assert!(acc.parse(&mistyped).unwrap_err().to_string().contains("the field's type"));
    let doubled = Vec::from_iter((0..40).map(|number| 2 * number));
    assert_eq!(run(acc, module, HostOptions::new()).values, doubled);
}
