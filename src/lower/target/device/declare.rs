//! Lowers `declare` for globals, and for allocatables and pointers, whose data comes and goes.

use super::{
    clauses::{self, Action, Clause},
    descriptors::create_if_absent,
    library::{self, Library, bits},
    parts::Prelude,
};
use crate::{
    Builder, Error, Op, Result, Value, Variable,
    abi::{Flags, Runtime},
    dialect::{DataEntry, DeclareActions},
    ir::exits_of,
};
use melior::{
    dialect::llvm::r#type::{function, void},
    ir::{
        ValueLike,
        attribute::{ArrayAttribute, FlatSymbolRefAttribute},
    },
};

/// Turns an `acc.global_ctor` into a constructor that registers its globals, and a destructor that
/// takes that back.
pub fn register_globals<'a>(library: &mut Library<'a>, constructor: Op<'a>) -> Result<()> {
    let register = define(library, constructor, |builder, clause| {
        let ([start, bytes], flags) = global_part(builder, clause)?;
        let arguments = [clause.range.site, start, bytes, bits(builder, flags)?];
        builder.call_runtime(Runtime::RegisterGlobal, &arguments).map(drop)
    })?;
    let unregister = define(library, constructor, |builder, clause| {
        let ([start, _], _) = global_part(builder, clause)?;
        builder.call_runtime(Runtime::UnregisterGlobal, &[start]).map(drop)
    })?;
    let builder = library.acc.before(constructor);
    for (list, key, name) in [
        ("llvm.mlir.global_ctors", "ctors", register),
        ("llvm.mlir.global_dtors", "dtors", unregister),
    ] {
        let symbol = FlatSymbolRefAttribute::new(builder.context(), &name).into();
        builder
            .op(list)
            .attribute(key, ArrayAttribute::new(builder.context(), &[symbol]))
            .own_attribute("priorities", "[102 : i32]")
            .own_attribute("data", "[#llvm.zero]")
            .build()?;
    }
    Ok(())
}

/// The address and the bytes to register for a global, and the flags. For an allocatable or a
/// pointer that is the descriptor, since only it lasts as long as the program.
fn global_part<'a>(builder: &Builder<'a>, clause: &Clause<'a>) -> Result<([Value<'a>; 2], Flags)> {
    Ok(match clause.range.storage.holder {
        Some((address, bytes)) => {
            ([address, builder.integer(builder.integer_type(64), bytes as i64)?], Flags::COPY_IN)
        }
        None => (clause.range.span(builder)?, clause.flags),
    })
}

/// Copies the constructor's code into a function, with `act` for each clause. Returns the name of
/// an `llvm.func` that calls it, since a language lowers its operations only in a `func.func`.
fn define<'a>(
    library: &mut Library<'a>,
    constructor: Op<'a>,
    act: impl Fn(&Builder<'a>, &Clause<'a>) -> Result<()>,
) -> Result<String> {
    const INTERNAL: &str = "#llvm.linkage<internal>";
    let acc = library.acc;
    let (inner, end) = library.new_symbol(&acc.before(constructor), "globals")?;
    let header = end.function_header(&inner, &[], &[]).text("sym_visibility", "private");
    let body = header.own_attribute("llvm.linkage", INTERNAL).build()?;
    constructor.region(0).with_copy(|copy| body.region(0).take_body(copy));
    for exit in exits_of(body.region(0)) {
        acc.before(exit).op("func.return").build()?;
        exit.erase();
    }
    for entry in body.descendants().into_iter().filter_map(DataEntry::of) {
        let builder = acc.before(entry.op);
        let clause = Clause::read(library, &builder, entry, &Prelude::default(), None)?;
        if clause.action == Action::Map {
            act(&builder, &clause)?;
        }
    }
    let (outer, end) = library.new_symbol(&end, "globals")?;
    let signature = function(void(acc.context()), &[], false);
    let header =
        end.op("llvm.func").text("sym_name", &outer).type_attribute("function_type", signature);
    let wrapper = header.own_attribute("linkage", INTERNAL).regions(1).build()?;
    end.open_block(wrapper, &[], "llvm.return")?
        .0
        .op("func.call")
        .symbol("callee", &inner)
        .build()?;
    Ok(outer)
}

/// Maps or unmaps a `declare`d variable's data around `op`, which allocates or frees it on the
/// host. The functions that the `acc.declare_action` attribute names are not called, since a front
/// end may leave some undefined and other files cannot reach any.
pub fn follow_allocation<'a>(
    library: &mut Library<'a>,
    op: Op<'a>,
    actions: DeclareActions,
) -> Result<()> {
    let (before, after) = (library.acc.before(op), library.acc.after(op));
    let (variable, queue) = (holder_in(&before, op)?, library::queue(&before, None)?);
    if actions.before_release {
        let clause =
            Clause::new(library, &before, &variable, Flags::DYNAMIC | Flags::FINALIZE, None)?;
        clauses::exit(&before, &[clause], queue)?;
    }
    if actions.after_allocation {
        let clause = Clause::new(library, &after, &variable, Flags::DYNAMIC, None)?;
        create_if_absent(&after, &clause, queue)?;
        clause.attach(&after, queue)?;
    } else if actions.after_release {
        Clause::new(library, &after, &variable, Flags::NONE, None)?.attach(&after, queue)?;
    }
    Ok(())
}

/// The first allocatable or pointer that `op` takes, or takes the contents of.
fn holder_in<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Variable<'a>> {
    let source =
        |value: Value<'a>| Op::defining(value).filter(|op| op.operands().len() == 1)?.operand(0);
    for candidate in op.operands().chain(op.operands().filter_map(source)) {
        if let Some(holder) = holder_behind(builder, candidate)? {
            return Ok(holder.into());
        }
    }
    Err(Error::unsupported(
        "this has a `declare` action, but takes no allocatable or pointer variable",
    ))
}

/// The allocatable or pointer that `operand` is. A routine of a language's library takes one cast
/// to a type that says nothing of its data, so casts are passed over.
pub fn holder_behind<'a>(builder: &Builder<'a>, operand: Value<'a>) -> Result<Option<Value<'a>>> {
    let acc = builder.acc();
    for value in acc.aliases(operand).into_iter().filter(|it| acc.is_variable_type(it.r#type())) {
        let is_cast = Op::defining(value).is_some_and(|op| {
            acc.view(op).is_some_and(|view| view.is_whole && view.base.r#type() != value.r#type())
        });
        if is_cast {
            continue;
        }
        let previous = builder.position().previous();
        let storage = acc.any_mappable(value.r#type())?.storage(builder, &value.into());
        builder.position().ops_after(previous).into_iter().rev().for_each(Op::erase);
        if storage.is_ok_and(|storage| storage.holder.is_some()) {
            return Ok(Some(value));
        }
    }
    Ok(None)
}
