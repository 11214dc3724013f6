//! What `offload` takes, and what it says of the rest.

use super::*;

/// Each line that gets an entry ends with a part of what that says.
const SOURCE: &str = "
  func.func private @outside(i64)
  func.func private @clear(%a: !v, %x: i64) {
    linalg.fill ins(%x : i64) outs(%a : !v) // device code calls its function
    return
  }
  func.func @f(%a: !v, %t: tensor<4xi64>, %p: !llvm.ptr, %wide: memref<4xf128>, %n: index) -> tensor<4xi64> { START
    %u = linalg.add ins(%t, %t : tensor<4xi64>, tensor<4xi64>) outs(%t : tensor<4xi64>) -> tensor<4xi64> // one-shot-bufferize
    scf.for %s = %c0 to %n step %c1 { // is written at line
      affine.for %i = 0 to 4 { // `affine.for` is offloaded
        %x = affine.load %a[%i] : !v
        %y = arith.muli %x, %x : i64
        affine.store %y, %a[%i] : !v
      }
    }
    scf.parallel (%i) = (%c0) to (%n) step (%c1) { // `func.call` at line 17 needs the host
      func.call @outside(%one) : (i64) -> ()
      linalg.fill ins(%one : i64) outs(%a : !v) // inside `scf.parallel`
    }
    scf.forall (%i) in (%n) { // `llvm.store` at line 21
      llvm.store %one, %p : i64, !llvm.ptr
    }
    memref.copy %wide, %wide : memref<4xf128> to memref<4xf128> // a `memref<4xf128>` cannot
    scf.forall (%i) in (%n) { // `scf.forall` is offloaded
      %own = memref.alloca(%c2) : !v
      func.call @clear(%own, %one) : (!v, i64) -> ()
    }
    acc.kernels {
      linalg.fill ins(%one : i64) outs(%a : !v)
      acc.terminator
    }
    return %u : tensor<4xi64>
  }";

#[test]
fn the_report_says_what_was_offloaded_and_why_not() -> Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse_named(&expand(SOURCE), "test")?;
    let report = acc.offload(&mut module, &OffloadOptions::new())?;
    let comments = SOURCE
        .lines()
        .zip(1..)
        .filter_map(|(line, number)| Some((number, line.split_once("// ")?.1)));
    assert_eq!(report.len(), comments.clone().count(), "{report:#?}");
    for (entry, (line, words)) in report.iter().zip(comments) {
        let text = entry.to_string();
        assert!(text.starts_with(&format!("test:{line}:")) && text.contains(words), "{text}");
    }
    assert_eq!(report[1].placement, Placement::Host(HostReason::Tensors));
    assert_eq!(ops_named(&module, "acc.kernels").len(), 3);

    let again = acc.offload(&mut module, &OffloadOptions::new())?;
    assert!(again.iter().all(|entry| entry.placement != Placement::Device), "{again:#?}");
    let remarks = acc_opt().arg("--acc-offload=sequential-loops=false").pipe(expand(SOURCE));
    assert_eq!(remarks.matches("acc.kernels").count(), 2);
    Ok(())
}

#[test]
fn a_failure_leaves_the_module_as_it_was() -> Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let source = "func.func @f(%a: !v, %b: !v) { START
        linalg.fill ins(%one : i64) outs(%a : !v)
        affine.for %i = 0 to 4 { affine.store %one, %a[%i] : !v }
        acc.serial {
          memref.store %one, %b[%c0] : !v
          acc.yield
        } attributes {defaultAttr = #acc<defaultvalue none>}
        return }";
    let mut module = acc.parse(&expand(source))?;
    let before = text(&module);
    assert_fails(
        acc.offload(&mut module, &OffloadOptions::new()),
        ErrorKind::InvalidArgument,
        "default(none)",
    );
    assert_eq!(text(&module), before);

    let mut module = acc.parse("func.func @f() { acc.serial { acc.yield } return }")?;
    acc.lower_to_host(&mut module, &HostOptions::new())?;
    assert_fails(
        acc.offload(&mut module, &OffloadOptions::new()),
        ErrorKind::InvalidArgument,
        "lowered already",
    );
    Ok(())
}
