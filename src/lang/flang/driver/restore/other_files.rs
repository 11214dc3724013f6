//! Marks another file's variables and procedures with what is known of them.

use super::sources_of;
use crate::{
    Op, Result, Rewriter,
    dialect::{DeviceType, READ_ONLY_ARGUMENTS},
    lang::flang::{
        complete::NOT_DECLARED,
        driver::{
            facts::Facts,
            syntax::{
                Directive,
                tokens::{cut, split},
            },
        },
        ops::DECLARE,
    },
    language::attribute::new_bool_array,
};
use melior::ir::{Attribute, attribute::TypeAttribute, r#type::FunctionType};

/// Whether [`complete`] may have something to add to the symbol `op`.
pub fn is_known(facts: &Facts, op: Op<'_>) -> bool {
    let Some(name) = op.text("sym_name") else { return false };
    let is_declared_anywhere = || facts.variables.values().any(Option::is_some);
    facts.routines.contains_key(&*name)
        || is_external(op)
            && (facts.variables.contains_key(&*name) || facts.read_only.contains_key(&*name))
        || is_common(op) && is_declared_anywhere()
}

fn is_common(op: Op<'_>) -> bool {
    op.name() == "fir.global" && op.text("linkName").is_some_and(|linkage| linkage == "common")
}

fn is_external(op: Op<'_>) -> bool {
    op.region_count() == 1 && op.blocks_in(0).is_empty() && op.attribute("initVal").is_none()
}

pub fn complete<'a>(rewriter: &Rewriter<'a>, facts: &Facts, op: Op<'a>) -> Result<()> {
    let Some(name) = op.text("sym_name") else { return Ok(()) };
    if op.name() == "fir.global" {
        return match facts.variables.get(&*name).filter(|_| is_external(op)) {
            Some(Some(clause)) => declare(rewriter, op, clause),
            Some(None) => {
                rewriter.set_attribute(op, NOT_DECLARED, Attribute::unit(rewriter.context()))
            }
            None => Ok(()),
        };
    }
    if let Some(directive) = facts.routines.get(&*name)
        && op.attribute("acc.routine_info").is_none()
    {
        add_routine(rewriter, op, directive)?;
    }
    if let Some(read_only) = facts.read_only.get(&*name).filter(|_| is_external(op)) {
        mark_arguments(rewriter, op, read_only)?;
    }
    declare_common_blocks(rewriter, facts, op)
}

fn declare<'a>(rewriter: &Rewriter<'a>, global: Op<'a>, clause: &str) -> Result<()> {
    let attribute = match clause {
        "copyin" => "#acc.declare<dataClause = acc_copyin>",
        "link" => "#acc.declare<dataClause = acc_declare_link>",
        "device_resident" => "#acc.declare<dataClause = acc_declare_device_resident>",
        _ => "#acc.declare<dataClause = acc_create>",
    };
    let attribute = Attribute::parse(rewriter.context(), attribute).expect("the dialect is loaded");
    rewriter.set_attribute(global, "acc.declare", attribute)
}

/// A COMMON block has no module's name in its symbol, but each of its variables has.
fn declare_common_blocks<'a>(
    rewriter: &Rewriter<'a>,
    facts: &Facts,
    function: Op<'a>,
) -> Result<()> {
    const STORAGE: usize = 4;
    for op in function.descendants().into_iter().filter(|op| op.name() == DECLARE) {
        let Some(storage) = op.operand_group(STORAGE).pop() else { continue };
        let clause = op.text("uniq_name").and_then(|name| facts.variables.get(&*name)?.as_ref());
        let global = || op.lookup_symbol(&sources_of(storage).find_map(|op| op.text("symbol"))?);
        if let Some(clause) = clause
            && let Some(global) =
                global().filter(|global| global.attribute("acc.declare").is_none())
        {
            declare(rewriter, global, clause)?;
        }
    }
    Ok(())
}

/// A function that returns a string takes the place for it ahead of the dummy arguments.
fn mark_arguments<'a>(rewriter: &Rewriter<'a>, function: Op<'a>, read_only: &[bool]) -> Result<()> {
    let Some(signature) = function.attribute("function_type") else { return Ok(()) };
    let signature = FunctionType::try_from(TypeAttribute::try_from(signature)?.value())?;
    let hidden = signature.input_count().checked_sub(read_only.len());
    let Some(hidden) = hidden.filter(|_| read_only.contains(&true)) else { return Ok(()) };
    let marks = [&vec![false; hidden], read_only].concat();
    rewriter.set_attribute(
        function,
        READ_ONLY_ARGUMENTS,
        new_bool_array(rewriter.context(), &marks),
    )
}

fn add_routine<'a>(rewriter: &Rewriter<'a>, function: Op<'a>, directive: &Directive) -> Result<()> {
    let mut routine = rewriter.routine(function);
    for clause in &directive.clauses {
        let text = clause.text();
        routine = match &*clause.name {
            "gang" => match cut(text, ":").and_then(|(_, dimension)| dimension.parse().ok()) {
                Some(dimension) => routine.gang_dim(dimension),
                None => routine.gang(),
            },
            "worker" => routine.worker(),
            "vector" => routine.vector(),
            "seq" => routine.sequential(),
            "nohost" => routine.no_host(),
            "bind" if text.starts_with(['"', '\'']) => routine.bind(text.trim_matches(['"', '\''])),
            "bind" => routine.bind(&format!("_QP{text}")),
            _ => routine.device_type(split(text, ",").into_iter().map(device_type)),
        };
    }
    routine.build().map(drop)
}

/// Flang has checked the name.
fn device_type(name: &str) -> DeviceType {
    match name {
        "*" => DeviceType::Star,
        "host" => DeviceType::Host,
        "multicore" => DeviceType::Multicore,
        "nvidia" => DeviceType::Nvidia,
        "radeon" => DeviceType::Radeon,
        _ => DeviceType::Default,
    }
}
