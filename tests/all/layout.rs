//! Each source folder uses only those above it.

use std::{
    fs,
    path::{Path, PathBuf},
};

const FOLDERS: [&str; 13] = [
    "ffi",
    "ir",
    "dialect",
    "model",
    "recipe",
    "directive",
    "outline",
    "analysis",
    "lower",
    "offload",
    "codegen",
    "tools",
    "lang",
];

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_in(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn code_of(path: &Path) -> String {
    let source = fs::read_to_string(path).unwrap();
    source.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The first name of each path in `tree`: `a` and `b` for `{a::{c, d}, b}`.
fn first_names(tree: &str) -> Vec<&str> {
    fn name(text: &str) -> &str {
        let mut words = text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_');
        words.next().unwrap()
    }
    if !tree.starts_with('{') {
        return vec![name(tree)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (index, character) in tree.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name(&tree[index + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn each_folder_imports_only_from_those_above_it() {
    let rank = |name: &str| FOLDERS.iter().position(|&folder| folder == name);
    let lib = code_of(&source_root().join("lib.rs"));
    let mut exports = Vec::new();
    for (folder, tree) in lib.split("pub use ").skip(1).filter_map(|it| it.split_once("::")) {
        exports.extend(first_names(tree).into_iter().map(|name| (name, rank(folder))));
    }
    let exported = |name: &str| exports.iter().find(|export| export.0 == name)?.1;
    assert_eq!(exported("HostOptions"), rank("lower"));

    let mut faults = Vec::new();
    for entry in fs::read_dir(source_root()).unwrap().map(Result::unwrap) {
        let folder = entry.file_name().into_string().unwrap();
        if folder == "bin" || folder.ends_with(".rs") {
            continue;
        }
        let own = rank(&folder).unwrap_or_else(|| panic!("{folder} has no place in the order"));
        for path in files_in(entry.path()) {
            // The tools start from the list of languages, whose front ends they define the trait for.
            let code = code_of(&path).replace("lang::bundled", "");
            for name in code.split("crate::").skip(1).flat_map(first_names) {
                if rank(name).or_else(|| exported(name)) > Some(own) {
                    faults.push(format!("{} uses {name}", path.display()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
