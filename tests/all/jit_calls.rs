//! Calls with Rust's values, and the libraries that the JIT loads.

use crate::support::*;
use melior_acc::jit::{Argument, Program};
use std::path::PathBuf;

const FUNCTIONS: &str = "
  func.func @mix(%a: i8, %b: f64, %c: i1, %d: f32, %e: index, %f: i16)
      -> (i8, f64, i1, f32, i16, index) EXPORT {
    return %a, %b, %c, %d, %f, %e : i8, f64, i1, f32, i16, index
  }
  func.func @move(%from: memref<?x?xi32>, %i: index, %j: index, %to: memref<i32>) -> index EXPORT {
    %element = memref.load %from[%i, %j] : memref<?x?xi32>
    memref.store %element, %to[] : memref<i32>
    %one = arith.constant 1 : index
    %columns = memref.dim %from, %one : memref<?x?xi32>
    return %columns : index
  }
  func.func @copy(%from: memref<?xf32, strided<[?], offset: ?>>, %to: memref<3xf32>) EXPORT {
    memref.copy %from, %to : memref<?xf32, strided<[?], offset: ?>> to memref<3xf32>
    return
  }
  func.func @peek(%pointer: !llvm.ptr) -> i64 EXPORT {
    %0 = llvm.load %pointer : !llvm.ptr -> i64
    return %0 : i64
  }
  func.func @every_other(%a: memref<2xf32, strided<[2]>>) EXPORT { return }
  func.func @shifted(%a: memref<2xf32, strided<[1], offset: 1>>) EXPORT { return }
  func.func @same(%a: !llvm.ptr) -> !llvm.ptr EXPORT { return %a : !llvm.ptr }
  func.func @wide(%a: i128) EXPORT { return }
  func.func @hidden() { return }";

fn compile(source: &str, options: &JitOptions) -> Result<Program> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let source = source.replace("EXPORT", "attributes {llvm.emit_c_interface}");
    acc.compile(&mut acc.parse(&source)?, options)
}

#[test]
fn numbers_and_slices_are_passed() -> Result<()> {
    for level in [0, 2] {
        let program = compile(FUNCTIONS, &JitOptions::new().optimization_level(level))?;
        // SAFETY: each subscript is in range, and only the last argument is written.
        unsafe {
            let mixed: (i8, f64, bool, f32, u16, usize) =
                program.call("mix", (-3_i8, 2.5, true, 0.5_f32, usize::MAX, 65_000_u16))?;
            assert_eq!(mixed, (-3, 2.5, true, 0.5, 65_000, usize::MAX));

            let (rows, flat, mut element) = ([[1, 2, 3], [4, 5, 6]], vec![1, 2, 3, 4, 5, 6], 0);
            let columns: usize = program.call("move", (&rows, 1_usize, 0_usize, &mut element))?;
            assert_eq!((columns, element), (3, 4));
            let table = Argument::from(&flat).shape(&[3, 2]);
            let list = vec![table, 1_usize.into(), 0_usize.into(), (&mut element).into()];
            assert_eq!((program.call("move", list)?, element), (2_usize, 3));

            let (from, mut to) = ([1.0_f32, 2.0, 3.0, 4.0], vec![0.0_f32; 3]);
            program.call::<()>("copy", (&from[1..], &mut to))?;
            assert_eq!(to, from[1..]);
            let number = -7_i64;
            assert_eq!(program.call::<i64>("peek", (&raw const number,))?, number);
        }
    }
    Ok(())
}

#[test]
fn a_call_that_does_not_fit_is_refused() {
    let program = compile(FUNCTIONS, &JitOptions::new()).unwrap();
    let (three, two, mut to) = ([1.0_f32; 3], [1.0_f32; 2], [0.0_f32; 3]);
    let shaped = |shape| Argument::from(&three).shape(shape);
    // SAFETY: no call is made.
    let invalid: [(Result<()>, _); _] = unsafe {
        [
            (program.call("hidden", ()), "exports no function \"hidden\""),
            (program.call("nowhere", ()), "exports no function"),
            (program.call("copy", (&three,)), "takes 2 arguments, not 1"),
            (program.call("copy", (&[1.0_f64; 3], &mut to)), "argument 0 must be a `memref<?x"),
            (program.call("copy", (&[1_i32; 3], &mut to)), "array of `i32`"),
            (program.call("copy", (&three, &mut to[1..])), "with the shape [2]"),
            (program.call("copy", (&[three], &mut to)), "with the shape [1, 3]"),
            (program.call("copy", (1.0_f32, &mut to)), "and is `f32`"),
            (program.call("copy", (three.as_ptr(), &mut to)), "a raw pointer"),
            (program.call("copy", (shaped(&[4]), &mut to)), "the shape [4] for its [3]"),
            (program.call("copy", (shaped(&[usize::MAX, 3]), &mut to)), "for its [3]"),
            (program.call("every_other", (&two,)), "contiguous"),
            (program.call("shifted", (&two,)), "contiguous"),
            (program.call("peek", (&0_i64,)), "does not return `()`"),
            (program.call::<f64>("peek", (&0_i64,)).map(drop), "does not return `(f64)`"),
            (program.call::<i64>("peek", (0_usize,)).map(drop), "and is `usize`"),
            (program.call::<f32>("copy", (&three, &mut to)).map(drop), "does not return"),
        ]
    };
    for (result, words) in invalid {
        assert_fails(result, ErrorKind::InvalidArgument, words);
    }
    assert_eq!(to, [0.0; 3]);
    // SAFETY: no call is made.
    let unsupported =
        unsafe { [program.call("same", (two.as_ptr(),)), program.call("wide", (1_i64,))] };
    for result in unsupported {
        assert_fails::<()>(result, ErrorKind::Unsupported, "no Rust value");
    }
}

#[test]
fn a_library_serves_only_the_module_that_names_it() {
    extern "C" fn three() -> i64 {
        3
    }
    let source = "func.func private @ask_library() -> i64
      func.func @ask() -> i64 EXPORT {
        %0 = call @ask_library() : () -> i64
        return %0 : i64
      }";
    let project = Project::new(&[]);
    let library = |name: &str, answer: &str| -> PathBuf {
        let code = format!("long lacking(void); long ask_library(void) {{ return {answer}; }}");
        let mut clang = llvm_tool("clang");
        clang.args(["-shared", "-fPIC", "-xc", "-", "-o"]).arg(project.path(name)).pipe(code);
        project.path(name)
    };
    let (one, two) = (library("one.so", "1"), library("two.so", "2"));
    // SAFETY: the function only returns a number.
    let ask = |options| unsafe { compile(source, &options)?.call::<i64>("ask", ()) };
    let with = |path: &PathBuf| JitOptions::new().library(path);

    assert_eq!(ask(with(&one).library(&two)).unwrap(), 1);
    assert_eq!(ask(with(&two).library(&one)).unwrap(), 2);
    assert_eq!(ask(with(&one).symbol("ask_library", three as *mut ())).unwrap(), 3);
    assert_fails(ask(JitOptions::new()), ErrorKind::Unsupported, "ask_library");
    assert_fails(ask(with(&project.path("none.so"))), ErrorKind::Io, "No such file");
    assert_fails(ask(with(&library("broken.so", "lacking()"))), ErrorKind::Io, "lacking");
}
