//! The `acc-opt` tool.

use crate::{
    Acc, Result,
    dialect::module::InputIsVerified,
    ffi::{context::DialectHook, pass},
    model::guard,
    passes,
};
use melior::{
    Context,
    dialect::DialectRegistry,
    ir::Location,
    utility::{register_all_dialects, register_all_passes},
};
use std::{env, ffi::CString, process::ExitCode, sync::atomic::Ordering};

/// The `main` of `acc-opt`: `mlir-opt`, with this crate's models, dialects and passes.
/// Like `mlir-opt`, it exits the process on `--help` or an unknown flag.
#[doc(hidden)]
pub fn acc_opt_main() -> anyhow::Result<ExitCode> {
    let arguments: Vec<CString> = env::args_os()
        .map(|argument| CString::new(argument.into_encoded_bytes()))
        .collect::<Result<_, _>>()?;
    Ok(run(arguments, register_flang))
}

/// `acc-opt` as it is without the `flang` feature, so that a build with it can test that too.
#[doc(hidden)]
pub fn acc_opt_without_flang(arguments: Vec<CString>) -> ExitCode {
    run(arguments, refuse_flang)
}

fn run(arguments: Vec<CString>, register_flang: fn(&DialectRegistry)) -> ExitCode {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    ACC.run_after_load(&registry);
    #[cfg(feature = "firlike")]
    FIRLIKE.run_to_load(&registry);
    register_flang(&registry);
    register_all_passes();
    passes::register();
    let succeeded = pass::opt_main(arguments, "OpenACC optimizer driver\n", &registry);
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn set_up(context: &Context, load: impl FnOnce(Acc<'_>) -> Result<()>) {
    if let Err(error) = guard::catch(|| load(Acc::new(context)?)) {
        error.emit(context, Location::unknown(context));
    }
}

static ACC: DialectHook = DialectHook {
    dialect: "acc",
    run: |context| {
        set_up(context, |acc| {
            acc.state::<InputIsVerified>().0.store(true, Ordering::Relaxed);
            Ok(())
        })
    },
};

#[cfg(feature = "firlike")]
static FIRLIKE: DialectHook =
    DialectHook { dialect: "firlike", run: |context| set_up(context, crate::firlike::load) };

#[cfg(feature = "flang")]
fn register_flang(registry: &DialectRegistry) {
    static FIR: DialectHook =
        DialectHook { dialect: "fir", run: |context| set_up(context, crate::flang::load) };
    crate::ffi::flang::register_dialects(registry);
    FIR.run_after_load(registry);
}

#[cfg(not(feature = "flang"))]
use refuse_flang as register_flang;

fn refuse_flang(registry: &DialectRegistry) {
    fn explain(context: &Context) {
        // The parser asks for the dialect at each mention of it.
        static ONCE: std::sync::Once = std::sync::Once::new();
        let error = crate::Error::unsupported(
            "this is Flang's IR, which needs acc-opt to be built with `--features flang`",
        );
        ONCE.call_once(|| error.emit(context, Location::unknown(context)));
    }
    static FIR: DialectHook = DialectHook { dialect: "fir", run: explain };
    static HLFIR: DialectHook = DialectHook { dialect: "hlfir", run: explain };
    FIR.run_to_load(registry);
    HLFIR.run_to_load(registry);
}
