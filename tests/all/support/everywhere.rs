//! Runs what the builders make on every target.

use super::*;

/// Defines what [`Shorthand::record`] calls.
const RECORD: &str = r#"
    llvm.func @printf(!llvm.ptr, ...) -> i32
    llvm.mlir.global private constant @format("%lld\0A\00")
    func.func private @record(%value: i64) {
      %format = llvm.mlir.addressof @format : !llvm.ptr
      llvm.call @printf(%format, %value) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32
      return
    }"#;

/// An executable with code for every device.
pub struct Everywhere(pub Project);

impl Everywhere {
    /// `fill` is given a builder for the module, and defines `main`.
    #[track_caller]
    pub fn module(level: &str, fill: impl for<'a> FnOnce(&Builder<'a>) -> Result<()>) -> Self {
        let context = Context::new();
        let acc = set_up(&context);
        let module = acc.parse(RECORD).unwrap();
        fill(&acc.module_builder(&module, Location::new(&context, "test", 1, 1)).unwrap()).unwrap();
        // MLIR cannot parse some clauses after `device_type` in the form that it prints.
        let flags =
            melior::ir::operation::OperationPrintingFlags::new().print_generic_operation_form();
        let source = melior::ir::operation::OperationLike::to_string_with_flags(
            &module.as_operation(),
            flags,
        );
        Self::build(level, &source.unwrap())
    }

    /// `source` defines `main`, and may call `@record` with an `i64`.
    #[track_caller]
    pub fn source(level: &str, source: &str) -> Self {
        Self::build(level, &format!("{source}\n{RECORD}"))
    }

    #[track_caller]
    fn build(level: &str, source: &str) -> Self {
        let project = Project::new(&[("main.mlir", source)]);
        project.build_for("check,opencl,nvidia", &format!("{level} main.mlir"));
        Self(project)
    }

    #[track_caller]
    pub fn main(level: &str, body: impl for<'a> FnOnce(&Builder<'a>) -> Result<()>) -> Self {
        Self::module(level, |top| define_main(top, body))
    }

    /// What it records on a device.
    #[track_caller]
    pub fn on(&self, device: &str) -> Vec<i64> {
        self.0.run_on(device).lines().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn expect(&self, on_host: &[i64], on_devices: &[i64]) {
        for device in DEVICES {
            assert_eq!(
                self.on(device),
                if device == "host" { on_host } else { on_devices },
                "{device}"
            );
        }
    }
}

pub fn define_main<'a>(
    top: &Builder<'a>,
    body: impl FnOnce(&Builder<'a>) -> Result<()>,
) -> Result<()> {
    top.function("main", &[], |builder, _| body(builder).map(|()| vec![])).map(drop)
}
