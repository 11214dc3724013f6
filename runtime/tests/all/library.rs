//! The static library, built as its manual says.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const SYSTEM_LIBRARIES: [&str; 3] = ["-lpthread", "-ldl", "-lm"];

pub static STATIC_LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("static-runtime");
    output_of(
        Command::new(env!("CARGO"))
            .args(["rustc", "--quiet", "--offline", "--release", "--crate-type=staticlib"])
            .env("CARGO_TARGET_DIR", &directory)
            .env("CARGO_BUILD_BUILD_DIR", &directory)
            .current_dir(ROOT),
    );
    directory.join("release/libmelior_acc_runtime.a")
});

/// What a command prints. It must succeed, with no warning.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}
