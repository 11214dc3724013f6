//! Lists the optional languages for the tools and the passes, which name none of them.

use crate::{Acc, Error, Result, language::LoweringPass};
use melior::dialect::DialectRegistry;

/// The passes of the languages, for `passes::register`.
pub static PASSES: &[&LoweringPass] = &[
    #[cfg(feature = "firlike")]
    &super::firlike::TO_LLVM,
];

/// The functions that `passes` offers for those.
pub mod passes {
    /// `--firlike-to-llvm`: runs [`firlike::lower_to_llvm`](crate::firlike::lower_to_llvm).
    #[cfg(feature = "firlike")]
    pub fn firlike_to_llvm() -> melior::pass::Pass {
        crate::lang::firlike::TO_LLVM.create()
    }
}

/// The front end of `acc-build`.
#[cfg(feature = "tools")]
pub const FRONT_END: &dyn crate::tools::FrontEnd = cfg_select! {
    feature = "flang" => &super::flang::Flang,
    _ => &super::fortran_files::WithoutFlang,
};

/// A dialect whose language a tool adds only once its input names the dialect.
pub struct OnDemand {
    pub dialect: &'static str,
    /// Registers the dialect, if C++ defines it. Otherwise `load` defines it.
    pub register: Option<fn(&DialectRegistry)>,
    pub load: fn(Acc<'_>) -> Result<()>,
}

/// The dialects of the languages that this build has.
pub static DIALECTS: &[OnDemand] = &[
    #[cfg(feature = "firlike")]
    OnDemand { dialect: "firlike", register: None, load: super::firlike::load },
    #[cfg(feature = "flang")]
    OnDemand {
        dialect: "fir",
        register: Some(crate::language::shims::flang::register_dialects),
        load: super::flang::load,
    },
];

/// Stand-ins for the dialects that a default build lacks, which say what to build with.
pub static STAND_INS: &[OnDemand] = &[
    OnDemand { dialect: "fir", register: None, load: refuse_flang },
    OnDemand { dialect: "hlfir", register: None, load: refuse_flang },
];

/// Whether this build has all the dialects that there are stand-ins for.
pub const IS_COMPLETE: bool = cfg!(feature = "flang");

fn refuse_flang(_: Acc<'_>) -> Result<()> {
    let message = "this is Flang's IR, which needs acc-opt to be built with `--features flang`";
    Err(Error::unsupported(message))
}
