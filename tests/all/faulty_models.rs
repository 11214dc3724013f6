//! A model's faults become errors, and harm neither the module nor the context.

use crate::{
    own_types::{Cell, functions, in_parallel, load_toy},
    support::*,
};
use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

const FAULTS: [(ErrorKind, &str); 6] = [
    (ErrorKind::Model, "it panicked: out of ideas"),
    (ErrorKind::Unsupported, "not today"),
    (ErrorKind::Model, "it gave a `index` where"),
    (ErrorKind::Model, "'arith.addi' op"),
    (ErrorKind::Model, "ends the block early"),
    (ErrorKind::InvalidArgument, "inside a model"),
];

/// Commits the fault with the given number, or none.
struct Faulty(Cell, Arc<AtomicUsize>);

impl PointerLikeModel for Faulty {
    fn element_type<'a>(&self, cell: Type<'a>) -> Option<Type<'a>> {
        self.0.element_type(cell)
    }

    fn category<'a>(&self, _: Acc<'a>, _: Value<'a>, _: Option<Type<'a>>) -> Result<TypeCategory> {
        Ok(TypeCategory::SCALAR)
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        let cell = self.0.allocate(builder, request)?;
        match self.1.load(Ordering::Relaxed) {
            // This skips the panic hook, which would fill the test's output.
            0 => std::panic::resume_unwind(Box::new("out of ideas")),
            1 => Err(Error::unsupported("not today")),
            2 => builder.index(0).map(Allocation::stack),
            3 => builder.binary("arith.addi", cell.value, cell.value).map(|_| cell),
            4 => builder.op("acc.yield").build().map(|_| cell),
            5 => builder.acc().describe_op("toy.new", OpModel::new()).map(|()| cell),
            _ => Ok(cell),
        }
    }

    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        cell: Value<'a>,
        content: Type<'a>,
    ) -> Result<Value<'a>> {
        self.0.load(builder, cell, content)
    }

    fn store<'a>(&self, builder: &Builder<'a>, content: Value<'a>, cell: Value<'a>) -> Result<()> {
        self.0.store(builder, content, cell)
    }
}

fn set_up_faulty(context: &Context) -> (Acc<'_>, Arc<AtomicUsize>) {
    let ((acc, cell), fault) = (load_toy(context), Arc::new(AtomicUsize::new(usize::MAX)));
    acc.attach_pointer_like(cell, Faulty(Cell::default(), fault.clone())).unwrap();
    (acc, fault)
}

#[test]
fn a_fault_names_the_method_and_the_variable() {
    let context = Context::new();
    let (acc, fault) = set_up_faulty(&context);
    let mut module = acc.parse(&functions(2)).unwrap();
    let before = text(&module);
    for (number, (kind, words)) in FAULTS.into_iter().enumerate() {
        fault.store(number, Ordering::Relaxed);
        let direct = acc
            .recipes(&module)
            .unwrap()
            .firstprivate(ops_named(&module, "toy.new")[0].result(0).unwrap())
            .map(drop);
        for result in [direct, acc.lower_to_host(&mut module, &HostOptions::new())] {
            let error = assert_fails(result, kind, words);
            assert!(
                error.message().contains("PointerLikeModel::allocate")
                    && error.message().contains("variable \"x\"")
                    && error.location().is_some(),
                "{error}"
            );
            assert_eq!(text(&module), before);
        }
    }
    fault.store(usize::MAX, Ordering::Relaxed);
    acc.lower_to_host(&mut module, &HostOptions::new()).unwrap();
}

#[test]
fn a_fault_on_a_worker_thread_is_a_diagnostic() {
    let context = Context::new();
    let (acc, fault) = set_up_faulty(&context);
    for (number, (_, words)) in FAULTS.into_iter().enumerate() {
        fault.store(number, Ordering::Relaxed);
        for pass in ["acc-lower-to-host", "acc-implicit-data"] {
            let mut module = in_parallel(acc);
            let before = text(&module);
            let messages =
                run_passes(&context, &mut module, &format!("builtin.module({pass})")).unwrap_err();
            assert!(
                messages.contains(words)
                    && messages.contains("`PointerLikeModel::allocate` failed"),
                "{messages}"
            );
            // A stock pass gives a model no name, and what it does once one has declined is up to it.
            if pass == "acc-lower-to-host" {
                assert!(messages.contains("variable \"x\"") && text(&module) == before);
            }
        }
    }
    fault.store(usize::MAX, Ordering::Relaxed);
    run_passes(
        &context,
        &mut in_parallel(acc),
        "builtin.module(acc-implicit-data, acc-lower-to-host)",
    )
    .unwrap();
}

#[test]
fn faulty_hooks_of_an_operation_are_diagnostics() {
    let context = Context::new();
    let (acc, _) = load_toy(&context);
    acc.describe_op(
        "toy.same",
        OpModel::new().fold(|_, _| std::panic::resume_unwind(Box::new("no fold"))),
    )
    .unwrap();
    acc.describe_op("toy.part", OpModel::new().fold(|_, op| Ok(op.operand(0)))).unwrap();
    let source = r#"func.func @f(%x: i32) -> i64 {
      %same = "toy.same"(%x) : (i32) -> i32
      %part = "toy.part"(%same) : (i32) -> i64
      return %part : i64
    }"#;
    let mut module = acc.parse(source).unwrap();
    let before = text(&module);
    let messages = run_passes(&context, &mut module, "canonicalize").unwrap_err();
    assert!(
        messages.contains("`toy.same`: it panicked: no fold")
            && messages.contains("`toy.part`: it gave a `i32`"),
        "{messages}"
    );
    assert_eq!(text(&module), before);
}
