//! Whether dividing loops that do not say `gang` could change a region's result.
//!
//! Gangs do not wait for each other, and each runs all the code outside the divided loops. Distinct
//! variables are taken not to overlap, as independent iterations already require.

use super::access::{is_local_to, is_synthetic, origins};
use crate::{
    Acc, Op, RecipeKind, Value,
    dialect::{self, Clause},
    ffi::{
        ValueExt,
        op_interface::{self, EffectKind},
    },
    recipe::Storage,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Action {
    Read,
    Write,
    Reduce,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory<'a> {
    /// Each gang has its own.
    Own(Storage<'a>),
    /// A gang's partial result of one of the construct's reductions.
    Partial(Storage<'a>),
    Shared(Storage<'a>),
    /// It is chosen at run time, or left to a callee.
    Unknown,
}

/// What is done to some memory, and in which of the gangs' common loops.
type Touch<'a> = (Action, Option<Op<'a>>);

/// All that a construct does to memory.
pub struct Hazards<'r, 'a> {
    touches: FxHashMap<Memory<'a>, FxHashSet<Touch<'a>>>,
    /// The common loops that do not say `gang`.
    implied: &'r FxHashSet<Op<'a>>,
}

impl<'r, 'a> Hazards<'r, 'a> {
    pub fn of(
        acc: Acc<'a>,
        construct: Op<'a>,
        common: &FxHashSet<Op<'a>>,
        implied: &'r FxHashSet<Op<'a>>,
    ) -> Self {
        let mut touches = FxHashMap::default();
        let mut known = FxHashMap::default();
        let mut current = None;
        construct.walk(|op, depth| {
            current = current
                .filter(|&(_, own)| depth > own)
                .or(common.contains(&op).then_some((op, depth)));
            // A loop's clauses come ahead of it.
            let clause_users =
                Clause::of(op).into_iter().flat_map(|clause| clause.private().uses());
            let place = current.map(|(r#loop, _)| r#loop).or_else(|| {
                clause_users.map(|r#use| r#use.user).find(|user| common.contains(user))
            });
            for (action, value) in actions_of(acc, op, place.is_some()) {
                let memory = value.map_or(Memory::Unknown, |value| {
                    *known.entry(value.key()).or_insert_with(|| memory_of(acc, construct, value))
                });
                let is_accumulating = matches!(memory, Memory::Partial(_)) && place.is_some();
                let action = if is_accumulating { Action::Reduce } else { action };
                let kept: &mut FxHashSet<Touch> = touches.entry(memory).or_default();
                // Two touches of a kind stand for all: one of them is apart from any given place.
                let kind_of = |(action, place): Touch<'a>| {
                    (action, place.map(|r#loop| implied.contains(&r#loop)))
                };
                let touch = (action, place);
                if kept.iter().filter(|&&other| kind_of(other) == kind_of(touch)).count() < 2 {
                    kept.insert(touch);
                }
            }
        });
        Self { touches, implied }
    }

    /// Whether other code reads what such a loop leaves in a gang's own memory, of which each gang
    /// would have computed only its share.
    pub fn splits_own_data(&self) -> bool {
        self.any_pair(
            |memory| !matches!(memory, Memory::Shared(_)),
            |(first, place), (second, _)| {
                self.is_implied(place) && first != Action::Read && second == Action::Read
            },
        )
    }

    /// Whether other code races with such a loop for shared memory.
    pub fn races(&self) -> bool {
        self.any_pair(
            |memory| matches!(memory, Memory::Shared(_) | Memory::Unknown),
            |(first, one_place), (second, other_place)| {
                (self.is_implied(one_place) || self.is_implied(other_place))
                    && first != Action::Read
                    && (first, second) != (Action::Reduce, Action::Reduce)
            },
        )
    }

    /// Whether code that every gang runs has an effect beyond that gang.
    pub fn repeats_an_effect(&self) -> bool {
        let mut outside =
            self.touches.iter().filter(|(memory, _)| !matches!(memory, Memory::Own(_)));
        outside.any(|(_, touches)| {
            touches.iter().any(|&(action, place)| place.is_none() && action != Action::Read)
        })
    }

    fn is_implied(&self, place: Option<Op<'a>>) -> bool {
        place.is_some_and(|r#loop| self.implied.contains(&r#loop))
    }

    /// Tries pairs of touches in different places whose memory may be the same. The first changes it.
    fn any_pair(
        &self,
        matters: impl Fn(Memory<'a>) -> bool,
        clash: impl Fn(Touch<'a>, Touch<'a>) -> bool,
    ) -> bool {
        let any_between = |firsts: &FxHashSet<Touch<'a>>, seconds: &FxHashSet<Touch<'a>>| {
            let mut changes = firsts.iter().filter(|(action, _)| *action != Action::Read);
            changes.any(|&first| {
                seconds.iter().any(|&second| first.1 != second.1 && clash(first, second))
            })
        };
        let unknown = self.touches.get(&Memory::Unknown);
        self.touches.iter().filter(|&(&memory, _)| matters(memory)).any(|(_, touches)| {
            any_between(touches, touches)
                || unknown.is_some_and(|unknown| {
                    any_between(touches, unknown) || any_between(unknown, touches)
                })
        })
    }
}

/// What `op` itself does, and to which variable if that is known. A call in a common loop is taken
/// to keep to its arguments.
fn actions_of<'a>(acc: Acc<'a>, op: Op<'a>, is_in_loop: bool) -> Vec<(Action, Option<Value<'a>>)> {
    let is_variable = |value: &Value| acc.is_variable_type(value.r#type());
    let on_operands =
        |action: Action| op.operands().filter(is_variable).map(move |value| (action, Some(value)));
    let anything = || on_operands(Action::Read).chain(on_operands(Action::Write));
    match Clause::of(op).map(|clause| clause.kind) {
        Some(RecipeKind::Firstprivate) => return on_operands(Action::Read).collect(),
        Some(RecipeKind::Reduction) => return on_operands(Action::Reduce).collect(),
        _ if dialect::is_atomic(op) => return anything().collect(),
        _ if dialect::is_ours(op) || op.regions().len() > 0 || acc.view(op).is_some() => {
            return Vec::new();
        }
        _ if is_synthetic(acc, op) => return Vec::new(),
        _ => {}
    }
    let Some(effects) = op_interface::effects(op) else {
        return anything().chain((!is_in_loop).then_some((Action::Write, None))).collect();
    };
    // Loading a descriptor only finds the data.
    let finds_data = op.results().any(|result| is_variable(&result));
    let action_of = |(kind, on): (EffectKind, Option<Value<'a>>)| match kind {
        EffectKind::Read => (!finds_data).then_some((Action::Read, on)),
        EffectKind::Write | EffectKind::Release => Some((Action::Write, on)),
        EffectKind::AllocateHeap | EffectKind::AllocateStack => None,
    };
    effects
        .into_iter()
        .filter_map(action_of)
        .filter(|(_, on)| on.as_ref().is_none_or(is_variable))
        .collect()
}

fn memory_of<'a>(acc: Acc<'a>, construct: Op<'a>, value: Value<'a>) -> Memory<'a> {
    let chain = origins(acc, value, true);
    let (storage, root) = (Storage::at_end_of(&chain), chain[chain.len() - 1]);
    let is_partial = !construct.defines_inside(root)
        && Op::defining(root)
            .and_then(Clause::of)
            .is_some_and(|clause| clause.kind == RecipeKind::Reduction);
    match storage {
        _ if is_partial => Memory::Partial(storage),
        _ if is_local_to(construct, root) => Memory::Own(storage),
        Storage::Value(_) if construct.defines_inside(root) => Memory::Unknown,
        _ => Memory::Shared(storage),
    }
}
