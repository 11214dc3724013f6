//! Checks and undo for changes to a whole module.

use crate::{
    Acc, Error, ErrorKind, Op, Result,
    ffi::{Block, Region, validity},
};
use std::sync::atomic::{AtomicBool, Ordering};

/// Set in `acc-opt`, whose parser and pass manager verify whatever a step is given.
#[derive(Default)]
pub struct InputIsVerified(pub AtomicBool);

/// The deepest nesting of regions that is accepted. MLIR copies, prints and frees IR recursively.
const NESTING_LIMIT: usize = 1000;

/// Refuses an operation that is not ours, is nested too deeply or does not verify.
pub fn check<'a>(acc: Acc<'a>, root: Op<'a>) -> Result<()> {
    check_and_visit(acc, root, |_, _| {})
}

/// Like [`check`], but spares the caller a walk: `visit` gets each operation and its depth.
pub fn check_and_visit<'a>(
    acc: Acc<'a>,
    root: Op<'a>,
    visit: impl FnMut(Op<'a>, usize),
) -> Result<()> {
    acc.check_op(root)?;
    check_nesting(root, visit)?;
    if acc.state::<InputIsVerified>().0.load(Ordering::Relaxed) {
        return Ok(());
    }
    verify(acc, root, "the input does not verify")
}

/// A collapsed loop counts as the nest that it stands for.
pub fn check_nesting<'a>(root: Op<'a>, mut visit: impl FnMut(Op<'a>, usize)) -> Result<()> {
    let mut levels = vec![0];
    let mut too_deep = None;
    root.walk(|op, depth| {
        visit(op, depth);
        let Some(body) = op.regions().find_map(Region::entry) else { return };
        levels.truncate(depth);
        let level =
            levels[depth - 1] + if super::is_loop(op) { body.arguments().len().max(1) } else { 1 };
        levels.push(level);
        if level > NESTING_LIMIT {
            too_deep.get_or_insert(op);
        }
    });
    too_deep.map_or(Ok(()), |op| {
        let message =
            format!("regions and collapsed loops are nested more than {NESTING_LIMIT} deep");
        Err(Error::new(ErrorKind::LimitExceeded, message).at(op.location()))
    })
}

pub fn verify<'a>(acc: Acc<'a>, op: Op<'a>, what: &str) -> Result<()> {
    Error::capture(acc.context(), what, || op.verify().then_some(()))
}

/// Runs `change` on a module that has passed [`check`] and verifies the result. If either fails,
/// the module gets back its attributes and a copy of its body.
pub fn change_or_restore<'a, T>(
    acc: Acc<'a>,
    module: Op<'a>,
    change: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let attributes = module.discardable_attributes();
    module.region(0).with_copy(|snapshot| {
        let changed = validity::assuming_verified(true, change).and_then(|result| {
            verify(acc, module, "the result does not verify")?;
            Ok(result)
        });
        changed.inspect(|_| cut_deep_nests(snapshot)).inspect_err(|_| {
            module.region(0).take_body(snapshot);
            module
                .discardable_attributes()
                .iter()
                .for_each(|(name, _)| module.remove_attribute(name));
            attributes.iter().for_each(|(name, value)| module.set_attribute(name, *value));
        })
    })
}

/// MLIR frees a nest in time that is quadratic in its depth, so this frees it in short pieces.
fn cut_deep_nests(region: Region<'_>) {
    const PIECE: usize = 16;
    let mut cuts = Vec::new();
    for op in region.blocks().flat_map(Block::ops) {
        op.walk(|op, depth| {
            if depth % PIECE == 0 {
                cuts.extend(op.regions());
            }
        });
    }
    cuts.into_iter().rev().for_each(Region::clear);
}
