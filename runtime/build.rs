//! Tells a dependent's build script where the source is, so that it can build the static library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::metadata=root={}",
        std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it")
    );
}
