//! A small dialect in the image of Flang's FIR, defined and modelled with the public API alone.
//!
//! [`FirType`] builds and reads its types, and [`Ops`] builds its operations. In text, the
//! operations take MLIR's generic form.
//!
//! ```
//! use melior_acc::{Acc, TypeCategory, firlike::{self, FirType, Ops}};
//! use melior_acc::melior::{Context, ir::{Location, Module, Type}};
//!
//! let context = Context::new();
//! let acc = Acc::new(&context)?;
//! firlike::load(acc)?;
//!
//! let module = Module::new(Location::unknown(&context));
//! let builder = acc.module_builder(&module, Location::unknown(&context))?;
//! builder.function("main", &[], |builder, _| {
//!     let row = FirType::Array(Type::float32(&context), vec![Some(10)]).build(acc)?;
//!     let array = Ops::new(builder).alloca(row, &[])?;
//!     let third = Ops::new(builder).element(array, None, &[builder.index(3)?])?;
//!     assert_eq!(acc.category(third)?, TypeCategory::ARRAY);
//!     Ok(vec![])
//! })?;
//! # Ok::<(), melior_acc::Error>(())
//! ```

mod dialect;
mod ops;
mod representation;
mod to_llvm;
mod types;
mod verify;
mod wide_records;

pub use ops::Ops;
pub use types::FirType;

use crate::{
    Acc, Effect, KernelPassing, Language, Lowering, Meaning, MemoryModel, Op, OpModel, Provenance,
    Result, Value, View, lang::fortran, language::LoweringPass,
};
use melior::ir::{Module, Type, ValueLike};
use to_llvm::ToLlvm;

/// The language of the dialect, whose variables are Fortran's.
#[derive(Clone, Copy, Debug)]
pub struct Firlike;

/// Adds [`Firlike`] to the context: the dialect, with its models. A second call does nothing.
pub fn load(acc: Acc<'_>) -> Result<()> {
    acc.add_language(Firlike)
}

impl Language for Firlike {
    fn name(&self) -> &'static str {
        "firlike"
    }

    fn load(&self, acc: Acc<'_>) -> Result<()> {
        wide_records::forget_all();
        acc.load_irdl(include_str!("firlike.irdl.mlir"))?;
        describe_ops(acc)?;
        acc.add_memory_model(MemoryRules);
        attach_types(acc)
    }

    fn field_separator(&self, record: Type<'_>) -> Option<&'static str> {
        FirType::of(record).map(|_| "%")
    }

    fn to_llvm(&self) -> Option<&dyn Lowering> {
        Some(&ToLlvm::IfUsed)
    }
}

fn attach_types(acc: Acc<'_>) -> Result<()> {
    let element = Type::index(acc.context());
    let [reference, heap, pointer, descriptor] =
        [FirType::Ref, FirType::Heap, FirType::Pointer, FirType::Box]
            .map(|wrap| wrap(element).build(acc));
    fortran::attach::<dialect::FirLike>(acc, &[reference?, heap?, pointer?], &[descriptor?])?;
    let synthetic = [FirType::Shape(1), FirType::ShapeShift(1), FirType::Shift(1), FirType::Field];
    synthetic
        .iter()
        .try_for_each(|r#type| acc.set_kernel_passing(r#type.build(acc)?, KernelPassing::Rebuilt))
}

/// Replaces the dialect's operations and types by those of `llvm` and `arith`, or leaves the
/// module as it was. Lower OpenACC first. [`Acc::lower_to_llvm`] does this too.
pub fn lower_to_llvm(acc: Acc<'_>, module: &mut Module<'_>) -> Result<()> {
    acc.apply_lowering(module, &ToLlvm::Always)
}

fn describe_ops(acc: Acc<'_>) -> Result<()> {
    let with = |effects: &[Effect]| OpModel::new().effects(effects);
    let pure = || with(&[]);
    let models = [
        ("alloca", with(&[Effect::AllocateStack(0)])),
        ("allocmem", with(&[Effect::AllocateHeap(0)])),
        ("freemem", with(&[Effect::Free(0)])),
        ("load", with(&[Effect::Read(0)])),
        ("store", with(&[Effect::Write(1)])),
        ("declare", pure().view_of(0)),
        ("convert", pure().view_with(converted)),
        ("element", pure().part_of(0)),
        ("field", pure().part_of(0)),
        ("embox", pure().view_with(boxed)),
        ("box_addr", pure().view_of(0).fold(fold_box_addr)),
        ("box_dims", pure()),
        ("shape", pure().rematerialize()),
        ("shape_shift", pure().rematerialize()),
        ("shift", pure().rematerialize()),
        ("field_index", pure().rematerialize()),
        ("absent", pure().rematerialize()),
        ("is_present", pure()),
    ];
    models.into_iter().try_for_each(|(name, model)| {
        acc.describe_op(&format!("firlike.{name}"), model.verify(verify::op))
    })
}

/// Tells the analysis that the fields of a record lie apart, and that an absent variable is nowhere.
struct MemoryRules;

impl MemoryModel for MemoryRules {
    fn meaning<'a>(&self, op: Op<'a>) -> Option<Meaning<'a>> {
        (op.name() == "firlike.absent").then_some(Meaning::Placeholder)
    }

    fn provenance<'a>(&self, op: Op<'a>) -> Option<Provenance<'a>> {
        let record = op.operand(0).filter(|_| op.name() == "firlike.field")?;
        let name = Op::defining(op.operand(1)?)?.text("name")?;
        Some(Provenance::Field { record: types::pointee_of(record.r#type()).ok()?, name })
    }
}

fn converted(convert: Op<'_>) -> Option<View<'_>> {
    let is_variable =
        |value: &Value| FirType::of(value.r#type()).is_some_and(|r#type| r#type.is_variable());
    convert
        .result(0)
        .filter(is_variable)
        .and(convert.operand(0).filter(is_variable))
        .map(View::whole)
}

fn boxed(embox: Op<'_>) -> Option<View<'_>> {
    embox.operand(0).map(if embox.operand_group(ops::STRIDES).is_empty() {
        View::whole
    } else {
        View::part
    })
}

fn fold_box_addr<'a>(acc: Acc<'a>, op: Op<'a>) -> Result<Option<Value<'a>>> {
    let embox = op.operand(0).and_then(Op::defining).filter(|op| op.name() == "firlike.embox");
    match (embox.and_then(boxed), op.result(0)) {
        (Some(View { base, is_whole: true, .. }), Some(result))
            if base.r#type() == result.r#type() =>
        {
            Ok(acc.carry_attributes(op, base)?.then_some(base))
        }
        _ => Ok(None),
    }
}

/// `--firlike-to-llvm`
pub(super) static TO_LLVM: LoweringPass =
    LoweringPass::new::<ToLlvm>("firlike-to-llvm", "Lower the firlike dialect to the LLVM dialect");
