//! The `acc-opt` tool.

use crate::{
    Acc, Result,
    dialect::module::InputIsVerified,
    ffi::{context::DialectHook, pass},
    lang::bundled::{self, OnDemand},
    model::guard,
    passes,
};
use melior::{
    dialect::DialectRegistry,
    ir::Location,
    utility::{register_all_dialects, register_all_passes},
};
use std::{
    env,
    ffi::CString,
    process::ExitCode,
    sync::{Once, atomic::Ordering},
};

/// The `main` of `acc-opt`: `mlir-opt`, with this crate's models, dialects and passes.
/// Like `mlir-opt`, it exits the process on `--help` or an unknown flag.
#[doc(hidden)]
pub fn acc_opt_main() -> anyhow::Result<ExitCode> {
    let arguments: Vec<CString> = env::args_os()
        .map(|argument| CString::new(argument.into_encoded_bytes()))
        .collect::<Result<_, _>>()?;
    Ok(run(arguments, bundled::IS_COMPLETE))
}

/// `acc-opt` as a default build has it, so that a build with more languages can test that too.
#[doc(hidden)]
pub fn acc_opt_of_default_build(arguments: Vec<CString>) -> ExitCode {
    run(arguments, false)
}

fn run(arguments: Vec<CString>, has_all_languages: bool) -> ExitCode {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    hook("acc", trust_input).run_after_load(&registry);
    let stand_ins = if has_all_languages { &[] } else { bundled::STAND_INS };
    let is_kept = |own: &&OnDemand| stand_ins.iter().all(|other| other.dialect != own.dialect);
    for language in bundled::DIALECTS.iter().filter(is_kept).chain(stand_ins) {
        let hook = hook(language.dialect, language.load);
        match language.register {
            Some(register) => {
                register(&registry);
                hook.run_after_load(&registry);
            }
            None => hook.run_to_load(&registry),
        }
    }
    register_all_passes();
    passes::register();
    let succeeded = pass::opt_main(arguments, "OpenACC optimizer driver\n", &registry);
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The tool's parser and pass manager verify whatever a step is given.
fn trust_input(acc: Acc<'_>) -> Result<()> {
    acc.state::<InputIsVerified>().0.store(true, Ordering::Relaxed);
    Ok(())
}

/// A hook that runs `load`. The parser asks for a missing dialect at each mention of it, so only the
/// first failure is reported.
fn hook(dialect: &'static str, load: fn(Acc<'_>) -> Result<()>) -> &'static DialectHook {
    static REPORT: Once = Once::new();
    DialectHook::leak(dialect, move |context| {
        if let Err(error) = guard::catch(|| load(Acc::new(context)?)) {
            REPORT.call_once(|| error.emit(context, Location::unknown(context)));
        }
    })
}
