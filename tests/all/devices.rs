//! Lowers programs for the `check` device, and runs them there.

use crate::support::*;
use melior_acc::{DeviceOptions, DeviceTarget, ErrorKind, melior::Context};

#[cfg(feature = "flang")]
#[test]
fn directives_and_routines_agree_with_no_device() {
    let source =
        "use openacc\n!$acc set default_async(3)\nprint '(i0)', acc_get_default_async()\nend";
    let project = Project::new(&[("main.f90", source)]);
    project.build("main.f90");
    assert_eq!(project.program("host").pipe(""), "3\n");
}

#[test]
fn stages_run_alone_give_what_the_whole_lowering_does() {
    let source = include_str!("../programs/data/memref-section.mlir");
    let stages = ["prepare", "resolve", "schedule", "lower-data", "lower-compute"];
    let staged = stages.iter().fold(source.to_owned(), |text, stage| {
        acc_opt().arg(format!("--acc-{stage}=check=true")).pipe(text)
    });
    let project = Project::new(&[("main.mlir", &staged)]);
    project.build(concat!(
        "--acc-targets=check main.mlir -lmlir_c_runner_utils -Wl,-rpath,",
        env!("MELIOR_ACC_LLVM_PREFIX"),
        "/lib"
    ));
    assert_eq!(project.program("check").pipe(""), expected_output(source));
    assert!(
        acc_opt()
            .arg("--acc-lower-to-device=nvidia=true")
            .pipe(source)
            .contains("@acc_nvidia_kernel_main")
    );
}

#[test]
fn a_clause_of_unknown_size_is_refused_and_changes_nothing() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%p: !llvm.ptr) {
        %d = acc.copyin varPtr(%p : !llvm.ptr) varType(none) -> !llvm.ptr
        acc.enter_data dataOperands(%d : !llvm.ptr)
        return }";
    let mut module = acc.parse(source).unwrap();
    let before = text(&module);
    let result =
        acc.lower_to_device(&mut module, &DeviceOptions::new().device(DeviceTarget::Check));
    let error = assert_fails(result, ErrorKind::Unsupported, "is unknown");
    assert_eq!((error.location().unwrap().line, text(&module)), (2, before));
}

#[cfg(feature = "firlike")]
#[test]
fn a_firlike_box_reaches_the_devices_copy() {
    use melior_acc::{
        directive::DataClause,
        firlike::{self, FirType, Ops},
    };
    use melior_acc_runtime::{Device, DeviceType};

    let context = Context::new();
    let acc = set_up(&context);
    let mut module = program(acc, |_| Ok(()));
    let location = melior_acc::melior::ir::Location::unknown(&context);
    let top = acc.module_builder(&module, location).unwrap();
    let function = top.function("digits", &[], |builder, _| {
        let (ops, word) = (Ops::new(builder), builder.integer_type(64));
        let row = FirType::Array(word, vec![None]).build(builder.acc())?;
        let [two, three] = [builder.index(2)?, builder.index(3)?];
        let shape = ops.shape_shift(&[(two, two)])?;
        let array = ops.embox(
            ops.alloca(row, &[two])?,
            Some(shape),
            &[],
            FirType::Box(row).build(builder.acc())?,
        )?;
        let last = ops.element(array, None, &[three])?;
        ops.store(builder.integer(word, 1)?, last)?;
        let mut digits = builder.integer(word, 0)?;
        for clause in [DataClause::CopyIn, DataClause::Copy] {
            builder.serial().data(clause, array).build(|builder| {
                let ops = Ops::new(builder);
                let element = ops.element(array, None, &[three])?;
                ops.store(builder.add(ops.load(element)?, builder.integer(word, 4)?)?, element)
            })?;
            digits = builder
                .add(builder.multiply(digits, builder.integer(word, 10)?)?, ops.load(last)?)?;
        }
        Ok(vec![digits])
    });
    top.export(function.unwrap()).unwrap();
    acc.lower_to_device(&mut module, &DeviceOptions::new().device(DeviceTarget::Check)).unwrap();
    firlike::lower_to_llvm(acc, &mut module).unwrap();
    let engine = acc.jit(&mut module, 2).unwrap();
    Device::select(DeviceType::Check).unwrap();
    let mut digits = 0_i64;
    // SAFETY: the function takes nothing and returns an `i64`.
    unsafe { engine.invoke_packed("digits", &mut [(&raw mut digits).cast()]) }.unwrap();
    assert_eq!(digits, 15);
}
