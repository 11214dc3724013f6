//! A front end on the `llvm` dialect: sections behind its pointers, its blocks and its functions.

use crate::support::*;
use melior::{dialect::arith, ir::BlockLike};
use std::collections::HashSet;

fn array<'a>(builder: &Builder<'a>, count: i64) -> Result<Value<'a>> {
    let alloca = builder.op("llvm.alloca").operands(&[builder.i64(count)?]);
    alloca
        .type_attribute("elem_type", builder.integer_type(64))
        .value(ty(builder.acc(), "!llvm.ptr"))
}

fn address<'a>(builder: &Builder<'a>, array: Value<'a>, i: Value<'a>) -> Result<Value<'a>> {
    builder.offset_address(array, builder.multiply(i, builder.index(8)?)?)
}

fn get<'a>(builder: &Builder<'a>, array: Value<'a>, i: Value<'a>) -> Result<Value<'a>> {
    builder.op("llvm.load").operands(&[address(builder, array, i)?]).value(builder.integer_type(64))
}

fn set<'a>(builder: &Builder<'a>, array: Value<'a>, i: Value<'a>, value: Value<'a>) -> Result<()> {
    builder.op("llvm.store").operands(&[value, address(builder, array, i)?]).build().map(drop)
}

fn section<'a>(
    builder: &Builder<'a>,
    array: Value<'a>,
    first: Value<'a>,
    count: Value<'a>,
) -> Result<Variable<'a>> {
    let bounds = builder.bounds(directive::Bounds::counted(first, count))?;
    Ok(Variable::new(array).pointee(builder.integer_type(64)).bounds(&[bounds]))
}

/// Over 1,000 iterations, adds `weights[k]` to `bins[k]` for `k = first + i % count`, by way of a
/// work array. Each of the three is a section from `first` on.
fn histogram<'a>(
    at: &Builder<'a>,
    [bins, weights, work, first, count]: [Value<'a>; 5],
) -> Result<()> {
    let [own_bins, own_weights, own_work] =
        [bins, weights, work].map(|it| section(at, it, first, count));
    let construct =
        at.parallel().reduction(own_bins?, ReductionOperator::Add).firstprivate(own_weights?);
    let (own_work, all) = (own_work?, at.index(0)?..at.index(1000)?);
    construct.num_gangs(at.index(4)?).build(|at| {
        at.loop_over([all]).gang().private(own_work).build(|at, i| {
            let k = at.add(first, at.remainder(i[0], count)?)?;
            at.for_range(first, at.add(first, count)?, |at, j| {
                set(at, work, j, get(at, weights, j)?)
            })?;
            set(at, bins, k, at.add(get(at, bins, k)?, get(at, work, k)?)?)
        })
    })?;
    Ok(())
}

#[test]
fn a_private_section_has_room_for_its_elements() {
    let sections = [(0, 10), (37, 50), (99, 1)];
    let mut bins = [1; 100];
    for (first, count) in sections.into_iter().flat_map(|it| [it; 2]) {
        (0..1000).map(|i| first + i % count).for_each(|k| bins[k as usize] += k);
    }
    for level in ["-O0", "-O2"] {
        let program = Everywhere::module(level, |top| {
            let (pointer, index) = (ty(top.acc(), "!llvm.ptr"), top.index_type());
            top.function("dynamic", &[pointer, pointer, pointer, index, index], |at, given| {
                histogram(at, given.try_into().unwrap()).map(|()| vec![])
            })?;
            define_main(top, |at| {
                let [bins, weights, work] = [array(at, 100)?, array(at, 100)?, array(at, 100)?];
                let (zero, end) = (at.index(0)?, at.index(100)?);
                at.for_range(zero, end, |at, i| {
                    set(at, bins, i, at.i64(1)?)?;
                    set(at, weights, i, at.index_cast(i, at.integer_type(64))?)
                })?;
                for (first, count) in sections {
                    let given = [bins, weights, work, at.index(first)?, at.index(count)?];
                    histogram(at, given)?;
                    at.call_external("dynamic", &given, &[])?;
                }
                at.for_range(zero, end, |at, i| at.record(get(at, bins, i)?))
            })
        });
        program.expect(&bins, &bins);
    }
}

#[test]
fn a_recipe_for_another_pointee_is_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    program(acc, |at| {
        let a = array(at, 8)?;
        let recipe = at.recipes()?.private(Variable::new(a).pointee(at.integer_type(64)))?;
        let part = section(at, a, at.index(0)?, at.index(4)?)?;
        for variable in [a.into(), Variable::new(a).pointee(ty(acc, "f64")), part] {
            let refused = at.serial().with_recipe(variable, recipe).build(|_| Ok(()));
            assert_fails(refused, ErrorKind::InvalidArgument, "is for a `i64`");
        }
        Ok(())
    });
    let written = "
        acc.private.recipe @one : !llvm.ptr init {
        ^bb0(%original: !llvm.ptr):
          %1 = arith.constant 1 : i64
          %copy = llvm.alloca %1 x i64 : (i64) -> !llvm.ptr
          acc.yield %copy : !llvm.ptr
        }
        func.func @f(%a: !llvm.ptr, %n: index) {
          %all = acc.bounds extent(%n : index)
          %copy = acc.private varPtr(%a : !llvm.ptr) CLAUSE recipe(@one) -> !llvm.ptr
          acc.serial private(%copy : !llvm.ptr) { acc.yield }
          return
        }";
    for clause in ["varType(f64)", "varType(!llvm.array<2 x i64>)", "varType(i64) bounds(%all)"] {
        let mut module = acc.parse(&written.replace("CLAUSE", clause)).unwrap();
        let lowered = acc.lower_to_host(&mut module, &HostOptions::new());
        assert_fails(lowered, ErrorKind::InvalidArgument, "is for 1 of `i64`");
    }
    let aliased = format!("!p = !llvm.ptr {}", written.replace("%a : !llvm.ptr", "%a : !p"));
    for source in [written, &aliased] {
        let error =
            assert_fails(acc.parse(&source.replace("CLAUSE", "")), ErrorKind::InvalidIr, "varType");
        assert_eq!(error.location().unwrap().line, 10);
    }
}

/// Sums the numbers below `end` with blocks, and appends the addition with melior.
fn triangle<'a>(entry: &Builder<'a>, end: Value<'a>) -> Result<(Builder<'a>, Value<'a>)> {
    let (test, carried) = entry.new_block(&[end.r#type(); 2])?;
    let ((body, _), (done, _)) = (entry.new_block(&[])?, entry.new_block(&[])?);
    entry.branch(&test, &[entry.i64(0)?; 2])?;
    test.branch_if(test.compare(carried[0], Comparison::Less, end)?, (&body, &[]), (&done, &[]))?;
    let next = body.add(carried[0], body.i64(1)?)?;
    body.branch(&test, &[next, appended_sum(&body, carried[1], carried[0])])?;
    Ok((done, carried[1]))
}

fn appended_sum<'a>(at: &Builder<'a>, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    Op::from(at.block().append_operation(arith::addi(left, right, at.location())))
        .result(0)
        .unwrap()
}

/// Stores `triangle(10) + 10` to `a[slot]`.
fn fill<'a>(at: &Builder<'a>, a: Value<'a>, slot: Value<'a>) -> Result<()> {
    let ten = appended_sum(at, at.i64(4)?, at.i64(6)?);
    let (done, sum) = triangle(at, ten)?;
    set(&done, a, slot, appended_sum(&done, sum, ten))
}

#[test]
fn any_body_may_have_blocks_and_take_what_melior_appends() {
    let program = Everywhere::main("-O0", |at| {
        let (a, yes) = (array(at, 9)?, at.integer(at.integer_type(1), 1)?);
        let slots = (0..=9).map(|slot| at.index(slot)).collect::<Result<Vec<_>>>()?;
        at.for_range(slots[0], slots[1], |at, i| fill(at, a, i))?;
        at.if_then(yes, |at| fill(at, a, slots[1]))?;
        let chosen = at.if_else(
            yes,
            at.integer_type(64),
            |at| Ok(triangle(at, at.i64(11)?)?.1),
            |at| at.i64(0),
        )?;
        set(at, a, slots[2], chosen)?;
        set(at, a, slots[3], at.i64(0)?)?;
        at.while_loop(
            |at| {
                let (done, sum) = triangle(at, at.i64(5)?)?;
                done.compare(get(&done, a, slots[3])?, Comparison::Less, sum)
            },
            |at| fill(at, a, slots[3]),
        )?;
        at.data_region().data(DataClause::Copy, a).build(|at| {
            let (done, _) = triangle(at, at.i64(3)?)?;
            done.serial().build(|at| fill(at, a, slots[4]))?;
            done.kernels().build(|at| fill(at, a, slots[5]))?;
            done.parallel().build(|at| {
                at.loop_over([slots[6]..slots[9]]).gang().build(|at, i| fill(at, a, i[0]))
            })
        })?;
        let (done, _) = triangle(at, at.i64(3)?)?;
        done.for_range(slots[0], slots[9], |at, i| at.record(get(at, a, i)?))
    });
    program.expect(&[55; 9], &[55; 9]);
}

#[test]
fn a_branch_stays_in_its_body() {
    let context = Context::new();
    let acc = set_up(&context);
    program(acc, |entry| {
        let refused = |result, words| assert_fails(result, ErrorKind::InvalidArgument, words);
        let (next, _) = entry.new_block(&[])?;
        entry.serial().build(|inside| Ok(refused(inside.branch(&next, &[]), "leave its body")))?;
        refused(next.branch(entry, &[]), "first block");
        refused(entry.branch(&next, &[entry.i64(1)?]), "other arguments");
        entry.branch(&next, &[])?;
        refused(entry.branch(&next, &[]), "ended already");
        Ok(())
    });
}

/// `mark` gives each element of `to` the number of its thread, plus an element of `from`.
const FUNCTIONS: &str = "
  !slice = !llvm.struct<(ptr, i64)>
  llvm.func @omp_get_thread_num() -> i32
  llvm.func @mark(%to: !llvm.ptr, %from: !llvm.ptr, %n: i64) {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %gangs = arith.constant 4 : i32
    acc.kernels num_gangs({%gangs : i32}) {
      llvm.br ^test(%c0 : i64)
    ^test(%i: i64):
      %more = llvm.icmp \"slt\" %i, %n : i64
      llvm.cond_br %more, ^body, ^done
    ^body:
      %p = llvm.getelementptr %from[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %q = llvm.getelementptr %to[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %x = llvm.load %p : !llvm.ptr -> i32
      %thread = llvm.call @omp_get_thread_num() : () -> i32
      %y = llvm.add %x, %thread : i32
      llvm.store %y, %q : i32, !llvm.ptr
      %next = llvm.add %i, %c1 : i64
      llvm.br ^test(%next : i64)
    ^done:
      acc.terminator
    }
    llvm.return
  }
  llvm.func @at(%s: !slice, %i: i64) -> !llvm.struct<(i8, f64)> {
    %data = llvm.extractvalue %s[0] : !slice
    %n = llvm.extractvalue %s[1] : !slice
    %fits = llvm.icmp \"ult\" %i, %n : i64
    cf.assert %fits, \"out of range\"
    %p = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %p : !llvm.ptr -> f64
    %count = llvm.trunc %n : i64 to i8
    %none = llvm.mlir.undef : !llvm.struct<(i8, f64)>
    %half = llvm.insertvalue %count, %none[0] : !llvm.struct<(i8, f64)>
    %both = llvm.insertvalue %x, %half[1] : !llvm.struct<(i8, f64)>
    llvm.return %both : !llvm.struct<(i8, f64)>
  }
  llvm.func internal @hidden() { llvm.return }
  func.func @get(%a: memref<?x?xf32>, %i: index) -> (f32, index) attributes {llvm.emit_c_interface} {
    %x = memref.load %a[%i, %i] : memref<?x?xf32>
    return %x, %i : f32, index
  }";

#[test]
fn llvm_functions_and_lowered_modules_are_called() -> Result<()> {
    let context = Context::new();
    let acc = set_up(&context);
    for route in ["compile", "lower_to_llvm", "stock"] {
        let mut module = acc.parse(FUNCTIONS)?;
        acc.lower_to_host(&mut module, &HostOptions::new().threads(true))?;
        let stock = "convert-scf-to-cf, convert-to-llvm, convert-openmp-to-llvm, reconcile-unrealized-casts";
        match route {
            "lower_to_llvm" => acc.lower_to_llvm(&mut module)?,
            "stock" => run_passes(&context, &mut module, stock).unwrap(),
            _ => {}
        }
        let program = acc.compile(&mut module, &JitOptions::new().optimization_level(2))?;
        let mut numbers = [0_i32; 201];
        // SAFETY: each range is within `numbers`, and each subscript is in range or checked.
        unsafe {
            let start = numbers.as_mut_ptr();
            program.call::<()>("mark", (start.add(1), start, 100_usize))?;
            assert_eq!(numbers, [0; 201], "ranges that overlap run in order");
            let start = numbers.as_mut_ptr();
            program.call::<()>("mark", (start.add(100), start, 100_i64))?;
            assert!(HashSet::<&i32>::from_iter(&numbers[100..200]).len() > 1, "{route}");

            assert_eq!(program.call::<(u8, f64)>("at", (&[1.5, 2.5], 1_usize))?, (2, 2.5));
            let square = [[1.0_f32, 2.0], [3.0, 4.0]];
            assert_eq!(program.call::<(f32, usize)>("get", (&square, 1_usize))?, (4.0, 1));
            assert_fails(
                program.call::<()>("hidden", ()),
                ErrorKind::InvalidArgument,
                "exports no",
            );
            if route != "stock" {
                assert_fails(
                    program.call::<(u8, f64)>("at", (&[1.5], 1_usize)),
                    ErrorKind::Assertion,
                    "out of range",
                );
                let mistyped = program.call::<(f32, usize)>("get", (&[[1.0_f64]], 0_usize));
                assert_fails(mistyped, ErrorKind::InvalidArgument, "memref<?x?xf32>");
            }
        }
    }
    Ok(())
}
