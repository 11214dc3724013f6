//! The static library, built as a compiler driver builds it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const SYSTEM_LIBRARIES: [&str; 3] = ["-lpthread", "-ldl", "-lm"];

pub static STATIC_LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libmelior_acc_runtime.a");
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    // Cargo links this executable again whenever the library's source changes.
    if modified(&library) <= modified(&env::current_exe().unwrap()) {
        output_of(
            Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
                .args(["--edition=2024", "--crate-type=staticlib", "-O", "src/lib.rs", "-o"])
                .arg(&library)
                .current_dir(ROOT),
        );
    }
    library
});

/// What a command prints. It must succeed, with no warning.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}
