//! The `Language` trait, and the proof that the bundled languages need only the public API.

use crate::{lang, support::*};
use melior_acc::language::SourceName;
use std::{fs, path::Path};

/// A context with the copies of the languages that were compiled outside the crate, and none of the
/// crate's own.
fn with_outside_copies(context: &Context) -> Acc<'_> {
    let acc = Acc::with_upstream_models(context).unwrap();
    acc.add_language(lang::memref::MemRefs).unwrap();
    acc.add_language(lang::llvm::Llvm).unwrap();
    #[cfg(feature = "firlike")]
    acc.add_language(lang::firlike::Firlike).unwrap();
    #[cfg(feature = "flang")]
    acc.add_language(lang::flang::Flang).unwrap();
    acc
}

/// Lowers `source` for threads with both sets of languages, which must leave the same module.
#[track_caller]
fn assert_copies_agree(name: &str, source: &str) -> String {
    let [inside, outside] = [set_up, with_outside_copies].map(|set_up| {
        let context = Context::new();
        let acc = set_up(&context);
        let mut module = acc.parse(source).unwrap();
        let lowered = acc.lower_to_host(&mut module, &HostOptions::new().threads(true));
        lowered.unwrap_or_else(|error| panic!("{name}: {error}"));
        text(&module)
    });
    assert_eq!(inside, outside, "{name}");
    outside
}

#[test]
fn outside_copies_of_memref_and_llvm_lower_the_programs_alike() {
    let programs = mlir_programs();
    assert!(programs.iter().any(|(_, source)| source.contains("!llvm.ptr")));
    assert!(programs.iter().any(|(_, source)| source.contains("memref<")));
    programs.iter().for_each(|(name, source)| drop(assert_copies_agree(name, source)));
}

/// These programs take the repairs of loops, of DO CONCURRENT and of array syntax.
#[cfg(feature = "flang")]
#[test]
fn an_outside_copy_of_flang_repairs_and_lowers_the_programs_alike() {
    for name in ["loops/control-flow", "dependences/statements", "dependences/fusion"] {
        let source = fs::read_to_string(programs_folder().join(format!("{name}.f90"))).unwrap();
        let source = format!("! FLANG: -mllvm -openacc-do-loop-to-acc-loop=false\n{source}");
        let lowered =
            assert_copies_agree(name, &String::from_utf8(flang_to_mlir(&source).stdout).unwrap());
        assert!(lowered.contains("omp.parallel"), "{name}");
    }
}

/// The host's MODULO here gives 9, so a result of 2 can come only from the language's library.
#[cfg(feature = "flang")]
#[test]
fn an_outside_copy_of_flang_brings_its_library_to_a_gpu() {
    let source = "
      llvm.func @_FortranAModuloReal8(%x: f64, %p: f64, %file: !llvm.ptr, %line: i32) -> f64 {
        %nine = llvm.mlir.constant(9.0 : f64) : f64
        llvm.return %nine : f64
      }
      func.func @main() -> i32 {
        %a = memref.alloca() : memref<1xf64>
        %first = arith.constant 0 : index
        acc.serial {
          %x = arith.constant -7.0 : f64
          %p = arith.constant 3.0 : f64
          %file = llvm.mlir.zero : !llvm.ptr
          %line = arith.constant 0 : i32
          %m = llvm.call @_FortranAModuloReal8(%x, %p, %file, %line) : (f64, f64, !llvm.ptr, i32) -> f64
          memref.store %m, %a[%first] : memref<1xf64>
          acc.yield
        }
        %result = memref.load %a[%first] : memref<1xf64>
        %status = arith.fptosi %result : f64 to i32
        return %status : i32
      }";
    let (context, project) = (Context::new(), Project::new(&[]));
    let (acc, options) =
        (with_outside_copies(&context), DeviceOptions::new().device(DeviceTarget::Nvidia));
    let mut module = acc.parse(source).unwrap();
    acc.lower_to_device(&mut module, &options).unwrap();
    acc.write_object(&module, project.path("main.o"), &ObjectOptions::new()).unwrap();
    let libraries = link_arguments(project.path("lib"), &options).unwrap();
    project.command("cc").arg("main.o").args(libraries).pipe("");
    let statuses = ["host", "nvidia"].map(|device| project.program(device).feed("").status.code());
    assert_eq!(statuses, [Some(9), Some(2)]);
}

#[cfg(feature = "firlike")]
#[test]
fn an_outside_copy_of_firlike_takes_a_program_to_the_jit() {
    use lang::firlike::Ops;
    let context = Context::new();
    let acc = with_outside_copies(&context);
    let location = Location::unknown(&context);
    let mut module = Module::new(location);
    let top = acc.module_builder(&module, location).unwrap();
    let function = top.function("twice", &[top.integer_type(64)], |builder, arguments| {
        let ops = Ops::new(builder);
        let variable = ops.alloca(arguments[0].r#type(), &[])?;
        builder.set(variable, arguments[0])?;
        builder
            .serial()
            .reduction(variable, ReductionOperator::Add)
            .build(|builder| builder.increase(variable, arguments[0]))?;
        Ok(vec![builder.get(variable)?])
    });
    top.export(function.unwrap()).unwrap();
    acc.lower_to_host(&mut module, &HostOptions::new()).unwrap();
    assert!(text(&module).contains("firlike.alloca"));
    let program = acc.compile(&mut module, &JitOptions::new()).unwrap();
    // SAFETY: the function uses no memory but its own.
    assert_eq!(unsafe { program.call::<i64>("twice", (21_i64,)) }.unwrap(), 42);
}

#[cfg(feature = "firlike")]
#[test]
fn a_language_s_types_in_a_signature_alone_reach_llvm() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = acc.parse("func.func private @f(!firlike.ref<f32>)").unwrap();
    acc.lower_to_llvm(&mut module).unwrap();
    assert!(text(&module).contains("llvm.func @f(!llvm.ptr)"), "{}", text(&module));
}

/// Whether a line names a bundled language, or spells one of Flang's names.
fn names_a_language(line: &str) -> bool {
    let lowercase = line.to_lowercase();
    let mut words = lowercase.split(|letter: char| !letter.is_ascii_alphabetic());
    ["flang", "fortran", "hlfir", "firlike", "bindc"].iter().any(|name| lowercase.contains(name))
        || words.any(|word| word == "fir" || word == "firtype")
        || line.contains("\"_Q")
}

#[test]
fn no_source_outside_lang_and_its_shims_names_a_language() {
    assert!(names_a_language("// as FIR does") && !names_a_language("the first"));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let exempt = [root.join("lang"), root.join("ffi/lang")];
    let (mut pending, mut files, mut found) = (vec![root], 0, Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(entries_of(&path).into_iter().filter(|entry| !exempt.contains(entry)));
            continue;
        }
        files += 1;
        let source = fs::read_to_string(&path).unwrap();
        let lines = source.lines().zip(1..).filter(|(line, _)| names_a_language(line));
        found.extend(lines.map(|(line, number)| format!("{}:{number}: {line}", path.display())));
    }
    assert!(files > 100 && found.is_empty(), "{}", found.join("\n"));
}

/// Names its variables `toy$x` in the attribute `toy.name`, and has a repair for each stage.
struct Toy;

/// Appends a letter to each function's `trace`, and notes whether any OpenACC is left.
struct Trace(&'static str);

impl Lowering for Trace {
    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        if op.text("sym_name").is_some_and(|name| name == "f") {
            let is_lowered = op.descendants_where(|op| op.name() == "acc.serial").len() == 0;
            let so_far = op.text("trace").unwrap_or_default();
            let trace = format!("{so_far}{}{}", self.0, if is_lowered { "'" } else { "" });
            let trace = melior::ir::attribute::StringAttribute::new(rewriter.context(), &trace);
            rewriter.set_attribute(op, "trace", trace)?;
        }
        Ok(None)
    }
}

impl Language for Toy {
    fn name(&self) -> &'static str {
        "toy"
    }

    fn load(&self, acc: Acc<'_>) -> Result<()> {
        acc.load_irdl("irdl.dialect @toy { irdl.operation @nothing {} }")
    }

    fn repairs(&self, stage: HostStage) -> Vec<Box<dyn Lowering>> {
        match stage {
            HostStage::Before => vec![Box::new(Trace("a")), Box::new(Trace("b"))],
            _ => vec![Box::new(Trace("d"))],
        }
    }

    fn name_attributes(&self) -> &[&'static str] {
        &["toy.name"]
    }

    fn source_name<'s>(&self, symbol: &'s str) -> Option<SourceName<'s>> {
        match symbol.strip_prefix("toy$")? {
            "" => Some(SourceName::Generated),
            "panic" => panic!("no such name"),
            name => Some(SourceName::Named(name)),
        }
    }
}

#[test]
fn repairs_run_once_each_in_the_order_of_adding() {
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    acc.add_language(Toy).unwrap();
    acc.add_host_lowering(HostStage::Before, Trace("c"));
    acc.add_language(Toy).unwrap();
    let mut module = acc.parse("func.func @f() { acc.serial { acc.yield } return }").unwrap();
    acc.lower_to_host(&mut module, &HostOptions::new()).unwrap();
    assert_eq!(Op::from(&module).lookup_symbol("f").unwrap().text("trace").unwrap(), "abcd'");
}

#[test]
fn remarks_call_variables_what_their_language_does() {
    let source = r#"func.func @f(%i: index, %x: f32) {
      %a = memref.alloc() {toy.name = "toy$speed"} : memref<8xf32>
      acc.parallel { memref.store %x, %a[%i] : memref<8xf32>  acc.yield }
      return
    }"#;
    let remarks = |has_toy: bool| {
        let context = Context::new();
        let acc = Acc::new(&context).unwrap();
        if has_toy {
            acc.add_language(Toy).unwrap();
        }
        let module = acc.parse(source).unwrap();
        let remarks = acc.report(&module, &DeviceOptions::new()).unwrap();
        remarks.iter().map(ToString::to_string).collect::<String>()
    };
    assert!(remarks(true).contains("`copy(speed)`"), "{}", remarks(true));
    assert!(!remarks(false).contains("speed"));
}

#[test]
fn a_symbol_is_its_own_name_unless_a_language_knows_better() {
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    acc.add_language(Toy).unwrap();
    let names = ["toy$x", "toy$", "toy$panic", "_QMmEg"].map(|symbol| acc.source_name(symbol));
    assert_eq!(names, [Some("x"), None, Some("toy$panic"), Some("_QMmEg")]);
}

#[test]
fn a_language_that_clashes_or_fails_is_not_added() {
    struct Other(&'static str);
    impl Language for Other {
        fn name(&self) -> &'static str {
            self.0
        }
        fn load(&self, _: Acc<'_>) -> Result<()> {
            panic!("half way")
        }
        fn source_name<'s>(&self, _: &'s str) -> Option<SourceName<'s>> {
            Some(SourceName::Generated)
        }
    }
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    assert_fails(acc.add_language(Other("memref")), ErrorKind::AlreadyAttached, "\"memref\"");
    assert_fails(acc.add_language(Other("other")), ErrorKind::Model, "\"other\": it panicked");
    assert_eq!(acc.source_name("x"), Some("x"));
}

#[cfg(feature = "flang")]
#[test]
fn flang_s_shims_refuse_a_context_without_its_dialect() {
    use melior_acc::language::shims::flang::{Kind, describe, wrap};
    let context = Context::new();
    let real = Type::float32(&context);
    assert!(wrap(Kind::Ref, real, &[]).is_none());
    assert!(describe(real).kind == Kind::Other);
    let acc = set_up(&context);
    assert_eq!(wrap(Kind::Array, real, &[None]), Some(ty(acc, "!fir.array<?xf32>")));
    assert!(wrap(Kind::Array, real, &[Some(-2)]).is_none());
}
