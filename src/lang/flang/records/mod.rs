//! Derived types in device code.
//!
//! Flang leaves a record's allocatable components and its bindings to its library, which follows
//! tables in the host's memory. This folder writes out in FIR what the library would do for the
//! types that the file knows. What it cannot write out it leaves as it is, for a GPU to refuse.

mod bindings;
mod deep;
mod types;

pub use deep::null_descriptor;
pub use types::{family, has_type};

use super::{dialect::Fir, ops::is_variable};
use crate::{
    Builder, Lowering, Op, Result, Rewriter, Value,
    dialect::{ComputeOp, KernelOp},
    lang::fortran::{
        AddressKind, Data, Dialect, Layout, for_each_record, has_descriptors, owns_memory,
    },
};
use deep::Contents;
use melior::ir::{Attribute, Type, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// Expands what the program's own code does in constructs, in routines, and in what those call. The
/// host runs that code too, so only what is exact for any target is expanded.
pub fn expand_in_device_code<'a>(rewriter: &Rewriter<'a>, module: Op<'a>) -> Result<()> {
    let functions = module.operations_in(0).into_iter().filter(|op| op.name() == "func.func");
    let functions =
        FxHashMap::from_iter(functions.filter_map(|op| Some((op.text("sym_name")?, op))));
    let is_start =
        |op: &Op| ComputeOp::of(*op).is_some() || op.attribute("acc.routine_info").is_some();
    let (mut pending, mut seen) =
        (Vec::from_iter(module.descendants_where(is_start)), FxHashSet::default());
    while let Some(owner) = pending.pop() {
        if owner.ancestors().any(|it| seen.contains(&it)) || !seen.insert(owner) {
            continue;
        }
        for op in owner.descendants() {
            match op.name() {
                "fir.dispatch" => bindings::call_directly(rewriter, op)?,
                _ => expand(rewriter, op, Place::Anywhere)?,
            }
        }
        pending
            .extend(owner.descendants().iter().filter_map(|op| functions.get(&op.text("callee")?)));
    }
    Ok(())
}

/// Expands what the recipes of private copies have put in a device's kernels.
pub struct ExpandInKernels;

impl Lowering for ExpandInKernels {
    fn applies_to(&self, module: Op<'_>) -> bool {
        module.operations_in(0).into_iter().any(is_for_device) && super::holds_fir(module)
    }

    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        if is_for_device(op) {
            op.descendants().into_iter().try_for_each(|op| expand(rewriter, op, Place::Device))?;
        }
        Ok(None)
    }
}

fn is_for_device(function: Op<'_>) -> bool {
    KernelOp::of(function).is_some_and(|it| it.device().is_some())
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Anywhere,
    /// A kernel can reach no component of a type that its file does not know, so there it is enough
    /// to copy the bits of those.
    Device,
}

fn expand<'a>(rewriter: &Rewriter<'a>, op: Op<'a>, place: Place) -> Result<()> {
    let callee = op.text("callee").unwrap_or_default();
    let (action, variables) = match callee.strip_prefix("_FortranA") {
        Some(name @ ("Initialize" | "Destroy" | "DestroyWithoutFinalization")) => {
            (name, typed(op, &[0]))
        }
        Some(name @ "InitializeClone") => (name, typed(op, &[0, 1])),
        _ if op.name() != "hlfir.assign" || op.attribute("realloc").is_some() => return Ok(()),
        _ if op.attribute("temporary_lhs").is_some() => ("Clone", typed(op, &[1, 0])),
        _ => ("Assign", typed(op, &[1, 0])),
    };
    let layouts = variables.iter().map(|it| Layout::of_any::<Fir>(it.r#type()));
    let Ok(layouts) = layouts.collect::<Result<Vec<_>>>() else { return Ok(()) };
    let Some(&Layout { element, is_polymorphic, .. }) = layouts.first() else { return Ok(()) };
    let is_wanted = match action {
        _ if layouts.iter().any(Layout::has_unknown_extents) => false,
        _ if is_polymorphic => place == Place::Device && !matches!(action, "Assign" | "Destroy"),
        "Initialize" => has_descriptors::<Fir>(element),
        _ => owns_memory::<Fir>(element),
    };
    let is_possible = || match action {
        "Initialize" => true,
        "DestroyWithoutFinalization" if place == Place::Device => true,
        _ if !deep::is_static(element) => false,
        "Assign" => {
            types::has_no_final(op, element) && types::has_no_defined_assignment(op, element)
        }
        "Destroy" => types::has_no_final(op, element),
        _ => true,
    };
    if !is_wanted || !is_possible() {
        return Ok(());
    }
    let builder = rewriter.acc().builder_before(op)?;
    match (action, &variables[..]) {
        ("Initialize", &[variable]) => initialize(&builder, variable)?,
        ("InitializeClone", &[to, from]) => clone(&builder, [to, from], Contents::Shapes)?,
        ("Clone", &[to, from]) => {
            if is_polymorphic {
                copy_bits(&builder, [to, from])?;
            }
            clone(&builder, [to, from], Contents::Values)?;
        }
        (_, &[to, from]) => assign(&builder, [to, from], &layouts[1])?,
        _ => release(&builder, variables[0])?,
    }
    rewriter.erase(op)
}

/// These operands of `op`, as they were ahead of any cast for the library. There are none unless
/// all are variables.
fn typed<'a>(op: Op<'a>, positions: &[usize]) -> Vec<Value<'a>> {
    let original = |&position: &usize| {
        let operand = op.operand(position).filter(|&it| is_variable(it))?;
        let cast = Op::defining(operand).filter(|it| it.name() == "fir.convert");
        cast.filter(|_| op.attribute("callee").is_some()).map_or(Some(operand), |it| it.operand(0))
    };
    positions.iter().map(original).collect::<Option<_>>().unwrap_or_default()
}

/// The library's call stays for the default values, which a GPU's back end then reads off the type.
fn initialize<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<()> {
    for_each_record::<Fir, 1>(builder, [variable], &[], &mut |builder, [record], r#type| {
        deep::nullify(builder, record, r#type)?;
        match Fir::needs_initializing(builder, r#type)? {
            true => Fir::initialize(builder, record),
            false => Ok(()),
        }
    })
}

fn release<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<()> {
    for_each_record::<Fir, 1>(builder, [variable], &[], &mut |builder, [record], r#type| {
        deep::release(builder, record, r#type)
    })
}

fn clone<'a>(builder: &Builder<'a>, variables: [Value<'a>; 2], contents: Contents) -> Result<()> {
    for_each_record::<Fir, 2>(builder, variables, &[], &mut |builder, records, r#type| {
        match deep::is_static(r#type) {
            _ if !owns_memory::<Fir>(r#type) => Ok(()),
            true => deep::clone(builder, records, r#type, contents),
            // Only an extension of the declared type gets here, and only at run time is it an error.
            false => builder.op("llvm.intr.trap").build().map(drop),
        }
    })
}

/// Copies each element of a polymorphic variable, whatever its dynamic type is.
fn copy_bits<'a>(builder: &Builder<'a>, variables: [Value<'a>; 2]) -> Result<()> {
    let bytes = Fir::element_size(builder, variables[0], Type::none(builder.context()))?;
    let bytes =
        builder.index_cast(bytes.expect("it has a descriptor"), builder.integer_type(64))?;
    let pointer = melior::dialect::llvm::r#type::pointer(builder.context(), 0);
    for_each_record::<Fir, 2>(builder, variables, &[], &mut |builder, [to, from], _| {
        let operands =
            [Fir::convert(builder, to, pointer)?, Fir::convert(builder, from, pointer)?, bytes];
        let no = Attribute::parse(builder.context(), "false").expect("it is a constant");
        builder
            .op("llvm.intr.memcpy")
            .operands(&operands)
            .attribute("isVolatile", no)
            .build()
            .map(drop)
    })
}

/// An array may overlap the one that it is assigned to, so it goes through a temporary.
fn assign<'a>(
    builder: &Builder<'a>,
    [to, from]: [Value<'a>; 2],
    source: &Layout<'a>,
) -> Result<()> {
    let assign = |from| for_each_record::<Fir, 2>(builder, [to, from], &[], &mut deep::assign);
    if source.extents.is_empty() {
        return assign(from);
    }
    let extents = Data::of::<Fir>(builder, from, source, &[])?.extents;
    let r#type = Fir::array_type(source.element, extents.len())?;
    let memory = Fir::allocate(builder, AddressKind::Heap, r#type, &extents, None, None)?;
    let temporary = Fir::declare_temporary(builder, memory, r#type, &extents)?;
    clone(builder, [temporary, from], Contents::Values)?;
    assign(temporary)?;
    release(builder, temporary)?;
    Fir::free(builder, memory)
}
