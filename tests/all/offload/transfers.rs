//! Counts what an offloaded module moves, with its arguments on the host.

use super::*;
use melior_acc::jit::Argument;

const N: usize = 100;

const KERNELS: &str = "
  func.func @chain(%a: !v, %out: !v) EXPORT {
    %n = memref.dim %a, %c0 : !v
    %t = memref.alloc(%n) : !v
    %u = memref.alloca(%n) : !v
    %leaked = memref.alloc(%n) : !v
    linalg.mul ins(%a, %a : !v, !v) outs(%t : !v)
    memref.copy %t, %u : !v to !v
    linalg.copy ins(%u : !v) outs(%leaked : !v)
    linalg.add ins(%leaked, %a : !v, !v) outs(%out : !v)
    memref.dealloc %t : !v
    return
  }
  func.func @middle(%out: !v, %from: index, %to: index) EXPORT {
    scf.parallel (%i) = (%from) to (%to) step (%c1) {
      memref.store %one, %out[%i] : !v
    }
    return
  }
  func.func @evens(%out: !v) EXPORT {
    %n = memref.dim %out, %c0 : !v
    scf.forall (%i) = (0) to (%n) step (2) {
      memref.store %one, %out[%i] : !v
    }
    return
  }
  func.func @table(%out: !m, %columns: index) EXPORT {
    %rows = memref.dim %out, %c0 : !m
    affine.for %i = 0 to %rows {
      affine.for %j = 0 to %columns {
        affine.store %one, %out[%i, %j] : !m
      }
    }
    return
  }
  func.func @sum(%a: !v) -> i64 EXPORT {
    %n = memref.dim %a, %c0 : !v
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %one) -> i64 {
      %x = memref.load %a[%i] : !v
      %next = arith.addi %s, %x : i64
      scf.yield %next : i64
    }
    return %sum : i64
  }
  func.func @meddle(%a: !v) -> i64 EXPORT {
    linalg.add ins(%a, %a : !v, !v) outs(%a : !v)
    %x = memref.load %a[%c2] : !v
    memref.store %x, %a[%c0] : !v
    linalg.add ins(%a, %a : !v, !v) outs(%a : !v)
    return %x : i64
  }
  func.func @both(%a: !v, %b: !v, %out: !v) EXPORT {
    linalg.add ins(%a, %b : !v, !v) outs(%out : !v)
    return
  }";

#[test]
fn only_what_is_needed_moves() -> Result<()> {
    let (program, a) = (compile(KERNELS, true, &JitOptions::new())?, counting(N));
    let ones_where = |holds: &dyn Fn(i64) -> bool| {
        Vec::from_iter(a.iter().map(|&i| if holds(i) { 1 } else { i }))
    };
    for device in &devices() {
        // SAFETY: each function stays within its arguments, and writes only to the mutable ones.
        let call = |name, arguments: Vec<Argument>| unsafe {
            program.call_on::<()>(device, name, arguments)
        };
        let mut out = counting(N);
        moving(device, &[N], &[N], || call("chain", vec![(&a).into(), (&mut out).into()]));
        assert_eq!(out, Vec::from_iter(a.iter().map(|x| x * x + x)));
        moving(device, &[], &[], || call("chain", vec![a[..0].into(), (&mut out[..0]).into()]));

        for (from, to, fetched) in [(10_usize, 30_usize, &[20][..]), (0, N, &[N]), (7, 3, &[])] {
            let mut out = counting(N);
            moving(device, &[], fetched, || {
                call("middle", vec![(&mut out).into(), from.into(), to.into()])
            });
            assert_eq!(out, ones_where(&|i| (from..to).contains(&(i as usize))));
        }
        let mut out = counting(N);
        moving(device, &[N], &[N], || call("evens", vec![(&mut out).into()]));
        assert_eq!(out, ones_where(&|i| i % 2 == 0));
        for (columns, sent, fetched) in [(10_usize, &[][..], N), (4, &[94], 94)] {
            let mut out = counting(N);
            let table = Argument::from(&mut out).shape(&[10, 10]);
            moving(device, sent, &[fetched], || call("table", vec![table, columns.into()]));
            assert_eq!(out, ones_where(&|i| i % 10 < columns as i64));
        }

        moving(device, &[N], &[N], || {
            call("both", vec![(&a).into(), (&a).into(), (&mut out).into()])
        });
        assert_eq!(out[7], 14);
        moving(device, &[10, 60], &[60], || {
            call("both", vec![a[..60].into(), a[10..70].into(), (&mut out[..60]).into()])
        });
        assert_eq!((out[7], out[60]), (24, 120));

        // SAFETY: as above.
        let ask = |name, array: Argument| unsafe { program.call_on::<i64>(device, name, (array,)) };
        assert_eq!(moving(device, &[N], &[1], || ask("sum", (&a).into())), 4951);
        let mut out = counting(N);
        assert_eq!(moving(device, &[1, N], &[1, N], || ask("meddle", (&mut out).into())), 4);
        assert_eq!(out[..4], [8, 4, 8, 12]);
    }
    Ok(())
}

const STENCILS: &str = "
  func.func private @step(%from: !v, %to: !v) { START
    %n = memref.dim %from, %c0 : !v
    %last = arith.subi %n, %c1 : index
    scf.parallel (%i) = (%c1) to (%last) step (%c1) {
      %l = arith.subi %i, %c1 : index
      %r = arith.addi %i, %c1 : index
      %x = memref.load %from[%l] : !v
      %y = memref.load %from[%r] : !v
      %max = arith.maxsi %x, %y : i64
      memref.store %max, %to[%i] : !v
    }
    return
  }
  func.func @copying(%a: !v, %steps: index) EXPORT {
    %n = memref.dim %a, %c0 : !v
    scf.for %t = %c0 to %steps step %c1 {
      %b = memref.alloc(%n) : !v
      memref.copy %a, %b : !v to !v
      func.call @step(%b, %a) : (!v, !v) -> ()
      memref.dealloc %b : !v
    }
    return
  }
  func.func @swapping(%a: !v, %steps: index) EXPORT {
    %n = memref.dim %a, %c0 : !v
    %b = memref.alloc(%n) : !v
    memref.copy %a, %b : !v to !v
    %last:2 = scf.for %t = %c0 to %steps step %c1 iter_args(%from = %a, %to = %b) -> (!v, !v) {
      func.call @step(%from, %to) : (!v, !v) -> ()
      scf.yield %to, %from : !v, !v
    }
    memref.dealloc %b : !v
    return
  }
  func.func @converging(%a: !v, %steps: index) EXPORT {
    %n = memref.dim %a, %c0 : !v
    %b = memref.alloc(%n) : !v
    %change = memref.alloca() : memref<i64>
    %zero = arith.constant 0 : i64
    memref.copy %a, %b : !v to !v
    cf.br ^again(%c1, %a, %b : index, !v, !v)
  ^again(%t: index, %from: !v, %to: !v):
    func.call @step(%from, %to) : (!v, !v) -> ()
    linalg.fill ins(%zero : i64) outs(%change : memref<i64>)
    linalg.reduce ins(%to : !v) outs(%change : memref<i64>) dimensions = [0] (%x: i64, %s: i64) {
      %sum = arith.addi %x, %s : i64
      linalg.yield %sum : i64
    }
    %total = memref.load %change[] : memref<i64>
    %is_large = arith.cmpi sgt, %total, %zero : i64
    %has_more = arith.cmpi slt, %t, %steps : index
    %goes_on = arith.andi %is_large, %has_more : i1
    %next = arith.addi %t, %c1 : index
    cf.cond_br %goes_on, ^again(%next, %to, %from : index, !v, !v), ^done
  ^done:
    memref.dealloc %b : !v
    return
  }";

#[test]
fn a_stencils_array_crosses_once_each_way() -> Result<()> {
    const LENGTH: usize = 150;
    let program = compile(STENCILS, true, &JitOptions::new())?;
    let mut expected = counting(LENGTH);
    for _ in 0..100 {
        let old = expected.clone();
        (1..LENGTH - 1).for_each(|i| expected[i] = old[i - 1].max(old[i + 1]));
    }
    let with_tests = [vec![1; 100], vec![LENGTH - 2]].concat();
    for device in &devices() {
        let free = device.free_memory();
        for (name, fetched) in [
            ("copying", &[LENGTH - 2][..]),
            ("swapping", &[LENGTH - 2]),
            ("converging", &with_tests),
        ] {
            let mut a = counting(LENGTH);
            // SAFETY: each function stays within its argument.
            moving(device, &[LENGTH], fetched, || unsafe {
                program.call_on::<()>(device, name, (&mut a, 100_usize))
            });
            assert_eq!(a, expected, "{name} on {device:?}");
        }
        assert!(device.device_type() != DeviceType::Check || device.free_memory() == free);
    }
    Ok(())
}

#[test]
fn an_executable_keeps_its_data_on_the_device() {
    let main = "
      memref.global @g : memref<150xi64> = uninitialized
      func.func @main() { START
        %g = memref.get_global @g : memref<150xi64>
        %a = memref.cast %g : memref<150xi64> to !v
        affine.for %i = 0 to 150 {
          %x = arith.index_cast %i : index to i64
          affine.store %x, %g[%i] : memref<150xi64>
        }
        %steps = arith.constant 100 : index
        call @swapping(%a, %steps) : (!v, index) -> ()
        %x = memref.load %a[%c2] : !v
        vector.print %x : i64
        return
      }";
    let project = Project::new(&[("main.mlir", &expand(&format!("{STENCILS}{main}")))]);
    project.build_for("check,opencl,nvidia", &format!("--acc-offload main.mlir {RUNNER_LIBRARY}"));
    for device in DEVICES {
        let output = project.program(device).env("MELIOR_ACC_TRACE", "1").feed("");
        let trace = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.stdout, b"102\n", "{trace}");
        assert!(device == "host" || trace.matches("launch").count() >= 102, "{trace}");
        assert!(
            !trace.contains("copy to device") && trace.matches("copy to host").count() <= 3,
            "{trace}"
        );
    }
}
