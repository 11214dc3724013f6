//! Cray pointers in and around constructs.
//!
//! Flang keeps a pointee in a pointer's descriptor, and has its library aim that anew ahead of each
//! use. Gangs would race for the descriptor, and a device would get the host's address as a number.

use super::{dialect::Fir, memory::flags_of, ops::DECLARE};
use crate::{
    Acc, Error, Op, Result, Rewriter, Value,
    dialect::{ComputeOp, DataClauseOp},
    lang::fortran::{Dialect, definitions},
    language::uses,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

const ASSOCIATE: &str = "_FortranAPointerAssociateScalar";

/// A call that aims a pointee, with the function's own declarations of the two variables.
#[derive(Clone, Copy)]
struct Association<'a> {
    call: Op<'a>,
    pointee: Op<'a>,
    pointer: Op<'a>,
}

pub fn repair<'a>(rewriter: &Rewriter<'a>, function: Op<'a>) -> Result<()> {
    let (acc, ops) = (rewriter.acc(), function.descendants());
    let associations = Vec::from_iter(ops.iter().filter_map(|&op| Association::of(acc, op)));
    let by_pointee = FxHashMap::from_iter(
        associations.iter().map(|&it| (Op::defining(memory_of(it.pointee)), it)),
    );
    for clause in ops.iter().copied().filter_map(DataClauseOp::of) {
        let Some(pointee) = declaration(acc, clause.variable(), "cray_pointee") else { continue };
        let unknown = || {
            let message = "Flang does not say which Cray pointer this pointee has, unless the \
                           procedure uses the pointee";
            Error::unsupported(message).at(clause.op().location())
        };
        let association = by_pointee.get(&Op::defining(memory_of(pointee)));
        association.ok_or_else(unknown)?.repeat_before(rewriter, clause.op())?;
    }
    let mut aimed = FxHashSet::default();
    for association in associations {
        match association.call.ancestors().filter_map(ComputeOp::of).last().map(ComputeOp::op) {
            // The pointee is then a pointer like any other, whose target the construct maps.
            Some(construct) if association.holds_host_address(construct) => {
                if aimed.insert((construct, association.pointee)) {
                    association.repeat_before(rewriter, construct)?;
                }
                rewriter.erase(association.call)?;
            }
            None if function.attribute("acc.routine_info").is_none() => {}
            _ => association.describe_in_place(rewriter)?,
        }
    }
    Ok(())
}

/// What a declaration declares. A construct that was outlined has other declarations of the same.
fn memory_of(declaration: Op<'_>) -> Value<'_> {
    declaration.operand(0).expect("it declares a variable")
}

/// The outermost declaration of `variable`, if that has the flag.
fn declaration<'a>(acc: Acc<'a>, variable: Value<'a>, flag: &str) -> Option<Op<'a>> {
    let declarations = definitions(acc, variable).filter(|op| op.name() == DECLARE);
    declarations.last().filter(|&op| flags_of(op, "fortran_attrs")(flag))
}

impl<'a> Association<'a> {
    fn of(acc: Acc<'a>, call: Op<'a>) -> Option<Self> {
        call.text("callee").filter(|name| name == ASSOCIATE)?;
        let pointee = declaration(acc, call.operand(0)?, "cray_pointee")?;
        let mut steps =
            iter::successors(Op::defining(call.operand(1)?), |op| Op::defining(op.operand(0)?));
        let load = steps.find(|op| op.name() == "fir.load")?;
        let declarations = definitions(acc, load.operand(0)?).filter(|op| op.name() == DECLARE);
        Some(Self { call, pointee, pointer: declarations.last()? })
    }

    /// Whether no clause names the pointer, and `construct` only reads it.
    fn holds_host_address(self, construct: Op<'a>) -> bool {
        let is_inside = |op: Op<'a>| op.ancestors().any(|it| it == construct);
        let is_load = |op: Op| op.name() == "fir.load";
        let only_reads = |op: Op<'a>| {
            is_load(op)
                || op.name() == "fir.convert"
                    && op.results().flat_map(uses).all(|it| is_load(it.user))
        };
        let is_clause_around = |op: Op<'a>| {
            let mut directives = op.results().flat_map(uses).map(|it| it.user);
            op.name().starts_with("acc.")
                && directives
                    .any(|it| it == construct || construct.ancestors().any(|outer| outer == it))
        };
        let mut users = self.pointer.results().flat_map(uses).map(|it| it.user);
        !is_inside(self.pointer)
            && users.all(|op| if is_inside(op) { only_reads(op) } else { !is_clause_around(op) })
    }

    fn repeat_before(self, rewriter: &Rewriter<'a>, next: Op<'a>) -> Result<()> {
        let builder = rewriter.acc().builder_before(next)?;
        let pointer = memory_of(self.pointer);
        let address = Fir::load(&builder, pointer, Fir::pointee(pointer))?;
        let arguments = [memory_of(self.pointee), address].into_iter().zip(self.call.operands());
        let arguments = arguments.map(|(value, like)| Fir::convert(&builder, value, like.r#type()));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        builder.op("fir.call").symbol("callee", ASSOCIATE).operands(&arguments).build().map(drop)
    }

    /// Builds the descriptor that is loaded after the call, as a value. Flang has stored one with
    /// the pointee's shape and a null address at the top of the function.
    fn describe_in_place(self, rewriter: &Rewriter<'a>) -> Result<()> {
        let stores =
            self.pointee.results().flat_map(uses).filter(|it| it.user.name() == "fir.store");
        let mut stored = stores.filter_map(|it| Op::defining(it.user.operand(0)?));
        let first = stored.find(|op| op.name() == "fir.embox");
        let load = self.call.next().filter(|op| op.name() == "fir.load");
        let (Some(first), Some(load), Some(address)) = (first, load, self.call.operand(1)) else {
            return Ok(());
        };
        let builder = rewriter.acc().builder_before(load)?;
        let null = first.operand(0).expect("it describes an address");
        let address = Fir::convert(&builder, address, null.r#type())?;
        let descriptor = rewriter.copy_with(&builder, first)?;
        rewriter.set_operand(descriptor, 0, address)?;
        rewriter.replace(load, &Vec::from_iter(descriptor.results()))?;
        rewriter.erase(self.call)
    }
}
