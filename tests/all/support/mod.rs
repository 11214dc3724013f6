//! What the tests share.

mod arrays;
#[path = "../../commands/mod.rs"]
mod commands;
mod everywhere;
mod jit;
mod process;

pub use arrays::{Array, Storage};
pub use commands::*;
pub use everywhere::{Everywhere, define_main};
pub use jit::{run, run_at, run_lowered};
pub use melior_acc::{
    directive::{Bounds, Capture, DataClause, LoopRange},
    melior::{
        Context,
        ir::{Location, Module, Type, TypeLike, ValueLike},
    },
    *,
};
pub use process::{heap_in_use, is_alone};

use melior::{
    pass::PassManager,
    utility::{parse_pass_pipeline, register_all_passes},
};
use std::sync::{Arc, Mutex};

/// Loads every dialect that the enabled features have.
pub fn set_up(context: &Context) -> Acc<'_> {
    let acc = Acc::new(context).unwrap();
    #[cfg(feature = "firlike")]
    firlike::load(acc).unwrap();
    #[cfg(feature = "flang")]
    flang::load(acc).unwrap();
    acc
}

pub fn ty<'a>(acc: Acc<'a>, source: &str) -> Type<'a> {
    Type::parse(acc.context(), source).unwrap_or_else(|| panic!("no type {source}"))
}

pub fn text(module: &Module) -> String {
    Op::from(module).to_string()
}

pub fn ops_named<'a>(module: &'a Module, name: &str) -> Vec<Op<'a>> {
    Op::from(module).descendants().into_iter().filter(|op| op.name() == name).collect()
}

/// The first results of the operations that carry `attribute`.
pub fn marked<'a>(module: &'a Module, attribute: &str) -> Vec<Value<'a>> {
    Op::from(module)
        .descendants()
        .into_iter()
        .filter(|op| op.attribute(attribute).is_some())
        .filter_map(|op| op.result(0))
        .collect()
}

/// A module whose only variable, of the given type, is marked `v`.
pub fn module_with<'a>(acc: Acc<'a>, r#type: &str) -> Module<'a> {
    acc.parse(&format!("func.func private @get() -> {type}\nfunc.func @f() {{\n%0 = call @get() {{v}} : () -> ({type})\nreturn }}")).unwrap()
}

/// A module whose `main` is what `body` builds.
pub fn program<'c>(
    acc: Acc<'c>,
    body: impl for<'a> FnOnce(&Builder<'a>) -> Result<()>,
) -> Module<'c> {
    let location = Location::new(acc.context(), "test", 1, 1);
    let module = Module::new(location);
    let builder = acc.module_builder(&module, location).unwrap();
    builder.function("main", &[], |builder, _| body(builder).map(|()| vec![])).unwrap();
    module
}

/// Runs stock and our passes by name. Fails with the diagnostics.
pub fn run_passes(context: &Context, module: &mut Module, pipeline: &str) -> Result<(), String> {
    register_all_passes();
    passes::register();
    let manager = PassManager::new(context);
    parse_pass_pipeline(
        manager.as_operation_pass_manager(),
        &format!("builtin.module({pipeline})"),
    )
    .unwrap();
    let messages = Arc::new(Mutex::new(String::new()));
    let sink = messages.clone();
    let handler = context.attach_diagnostic_handler(move |diagnostic| {
        sink.lock().unwrap().push_str(&format!("{diagnostic}\n"));
        true
    });
    let result = manager.run(module);
    context.detach_diagnostic_handler(handler);
    let messages = messages.lock().unwrap().clone();
    if result.is_ok() && messages.is_empty() { Ok(()) } else { Err(messages) }
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert!(error.kind() == kind && error.message().contains(words), "{:?}: {error}", error.kind());
    error
}

pub trait Shorthand<'a> {
    fn i64(&self, value: i64) -> Result<Value<'a>>;
    /// Hands the test an integer, or the bits of a float as an `f64`, or both parts of a complex.
    fn record(&self, value: Value<'a>) -> Result<()>;
    /// A `memref<i64>` that holds `value`.
    fn cell(&self, value: i64) -> Result<Value<'a>>;
    fn get(&self, cell: Value<'a>) -> Result<Value<'a>>;
    fn set(&self, cell: Value<'a>, value: Value<'a>) -> Result<()>;
    fn increase(&self, cell: Value<'a>, by: Value<'a>) -> Result<()>;
    fn between(&self, first: i64, last: i64) -> Result<Value<'a>>;
}

impl<'a> Shorthand<'a> for Builder<'a> {
    fn i64(&self, value: i64) -> Result<Value<'a>> {
        self.integer(self.integer_type(64), value)
    }

    fn record(&self, value: Value<'a>) -> Result<()> {
        let (r#type, i64_type, f64_type) =
            (value.r#type(), self.integer_type(64), Type::float64(self.context()));
        let cast = |name, value, to| self.op(name).operands(&[value]).value(to);
        match r#type.to_string().as_str() {
            "i64" => self.call_external("record", &[value], &[]).map(drop),
            "index" => self.record(self.index_cast(value, i64_type)?),
            "f64" => self.record(cast("arith.bitcast", value, i64_type)?),
            "f32" => self.record(cast("arith.extf", value, f64_type)?),
            "i1" => self.record(cast("arith.extui", value, i64_type)?),
            _ if r#type.is_complex() => ["complex.re", "complex.im"]
                .into_iter()
                .try_for_each(|part| self.record(cast(part, value, element_of(r#type).unwrap())?)),
            name if name.starts_with('i') => self.record(cast("arith.extsi", value, i64_type)?),
            _ => self.record(self.index_cast(value, self.index_type())?),
        }
    }

    fn cell(&self, value: i64) -> Result<Value<'a>> {
        let cell = self.alloca(ty(self.acc(), "memref<i64>"), &[])?;
        self.set(cell, self.i64(value)?).map(|()| cell)
    }

    fn get(&self, cell: Value<'a>) -> Result<Value<'a>> {
        self.acc().pointer_like(cell.r#type())?.load(self, cell)
    }

    fn set(&self, cell: Value<'a>, value: Value<'a>) -> Result<()> {
        self.acc().pointer_like(cell.r#type())?.store(self, value, cell)
    }

    fn increase(&self, cell: Value<'a>, by: Value<'a>) -> Result<()> {
        self.set(cell, self.add(self.get(cell)?, by)?)
    }

    fn between(&self, first: i64, last: i64) -> Result<Value<'a>> {
        self.bounds(Bounds::inclusive(self.index(first)?, self.index(last)?))
    }
}

/// The indices of the elements in inclusive ranges, innermost dimension first and fastest.
pub fn elements(ranges: &[(i64, i64)]) -> Vec<Vec<i64>> {
    ranges.iter().fold(vec![vec![]], |inner, &(first, last)| {
        (first..=last)
            .flat_map(|index| {
                inner.iter().map(move |prefix| [prefix.as_slice(), &[index]].concat())
            })
            .collect()
    })
}

pub fn whole(extents: &[i64]) -> Vec<(i64, i64)> {
    extents.iter().map(|extent| (0, extent - 1)).collect()
}

/// What a reduction makes of two signed integers.
pub fn apply(operator: ReductionOperator, left: i64, right: i64) -> i64 {
    use ReductionOperator::*;
    match operator {
        Add => left.wrapping_add(right),
        Mul => left.wrapping_mul(right),
        Max => left.max(right),
        Min => left.min(right),
        BitAnd => left & right,
        BitOr => left | right,
        BitXor => left ^ right,
        Equivalent => ((left != 0) == (right != 0)).into(),
        NotEquivalent => ((left != 0) != (right != 0)).into(),
        LogicalAnd => (left != 0 && right != 0).into(),
        LogicalOr => (left != 0 || right != 0).into(),
        _ => unreachable!(),
    }
}
