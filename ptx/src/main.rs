//! Prints the directory to put on `LD_LIBRARY_PATH` so that a program runs on the interpreter.

fn main() {
    println!("{}", ptx_interpreter::directory().display());
}
