//! Every Rust block of the manual is a test that runs.

use crate::support::*;
use std::{fs, path::Path};

#[test]
fn rustdoc_runs_each_rust_block() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let included = [include_str!("../../src/manual.rs"), include_str!("../../src/lib.rs")].concat();
    for page in entries_of(&root.join("docs")).into_iter().chain([root.join("README.md")]) {
        let (name, text) =
            (page.file_name().unwrap().display(), fs::read_to_string(&page).unwrap());
        for fence in text.lines().map(str::trim).filter(|line| line.starts_with("```rust")) {
            assert_eq!(fence, "```rust", "{name} has a block that does not run");
            assert!(included.contains(&format!("{name}\"")), "src/manual.rs leaves out {name}");
        }
    }
}
