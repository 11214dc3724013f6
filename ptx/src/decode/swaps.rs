//! Finds the loads that only guess what a compare-and-swap will find.
//!
//! LLVM expands an atomic update into a plain load and a loop around `atom.cas`. The load races
//! with other threads' swaps, and does no harm, because a swap fails if the guess was stale.

use crate::syntax::{Operand, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

/// What LLVM puts between the load and the swap, to pick a part of a word.
const CARRIERS: [&str; 4] = ["mov", "and", "or", "cvt"];

/// The registers from which the expected value of some `atom.cas` is made.
pub fn guesses<'a>(body: &[Statement<'a>]) -> FxHashSet<&'a str> {
    let instructions = body.iter().filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    });
    let swaps =
        instructions.clone().filter(|one| one.name() == "atom" && one.opcode.contains(".cas."));
    let mut pending = Vec::from_iter(swaps.filter_map(|swap| swap.operands.get(2)).flat_map(names));
    let mut guesses = FxHashSet::default();
    if pending.is_empty() {
        return guesses;
    }
    let mut sources = FxHashMap::<_, Vec<_>>::default();
    for carrier in instructions.filter(|one| CARRIERS.contains(&one.name())) {
        for result in carrier.operands.iter().take(1).flat_map(names) {
            sources.entry(result).or_default().extend(carrier.operands[1..].iter().flat_map(names));
        }
    }
    while let Some(register) = pending.pop() {
        guesses.insert(register);
        pending.extend(sources.remove(register).unwrap_or_default());
    }
    guesses
}

pub fn names<'a>(operand: &Operand<'a>) -> Vec<&'a str> {
    match operand {
        Operand::Name(name) => vec![name],
        Operand::Vector(elements) => elements.iter().flat_map(names).collect(),
        _ => vec![],
    }
}
