//! How a region uses each variable.

use crate::{
    Acc, Op, RecipeKind, Value,
    dialect::{Clause, is_atomic},
    ffi::{
        ValueExt,
        op_interface::{self, EffectKind},
    },
    recipe::Storage,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

/// The uses of one variable, through any view of it or of a part.
pub struct Access<'a> {
    /// The first value through which it is used.
    pub value: Value<'a>,
    /// Where its memory comes from.
    pub root: Value<'a>,
    /// The number of uses but for reduction clauses.
    pub uses: usize,
    /// Whether one of them may write, and is not atomic.
    pub is_written: bool,
    /// Whether one of them certainly writes.
    pub is_stored: bool,
    pub reductions: Vec<Clause<'a>>,
}

pub type Accesses<'a> = FxHashMap<Storage<'a>, Access<'a>>;

pub fn storage_of<'a>(acc: Acc<'a>, value: Value<'a>) -> Storage<'a> {
    Storage::at_end_of(&acc.bases(value))
}

/// Like [`Acc::bases`], but goes on from an address to the one that it is computed from, as for a
/// variable in a COMMON block, and with `through_loads` to the variable that held it.
pub fn origins<'a>(acc: Acc<'a>, value: Value<'a>, through_loads: bool) -> Vec<Value<'a>> {
    let is_followed = |&(kind, _): &(EffectKind, _)| through_loads && kind == EffectKind::Read;
    let source_of = |op: Op<'a>| {
        let mut variables = op.operands().filter(|operand| acc.is_variable_type(operand.r#type()));
        let source =
            variables.next().filter(|_| variables.next().is_none() && Clause::of(op).is_none())?;
        op_interface::effects(op)?.iter().all(is_followed).then_some(source)
    };
    let (mut chain, mut seen) = (acc.bases(value), FxHashSet::default());
    while let Some(source) =
        Op::defining(chain[chain.len() - 1]).filter(|&op| seen.insert(op)).and_then(source_of)
    {
        chain.extend(acc.bases(source));
    }
    chain
}

/// Covers the regions of `owner`.
pub fn accesses_in<'a>(acc: Acc<'a>, owner: Op<'a>) -> Accesses<'a> {
    let mut accesses = Accesses::default();
    let mut known = FxHashMap::default();
    owner.walk(|user, _| {
        let clause = Clause::of(user);
        // A loop's operands are its clauses' results, and making a private copy reads no element.
        let is_no_access = || match clause {
            Some(clause) => clause.kind == RecipeKind::Private,
            None => user.name() == "acc.loop" || acc.view(user).is_some(),
        };
        for (index, value) in user.operands().enumerate() {
            if !acc.is_variable_type(value.r#type()) || is_no_access() {
                continue;
            }
            let storage = *known.entry(value.key()).or_insert_with(|| {
                let bases = acc.bases(value);
                let (storage, root) = (Storage::at_end_of(&bases), bases[bases.len() - 1]);
                accesses.entry(storage).or_insert(Access {
                    value,
                    root,
                    uses: 0,
                    is_written: false,
                    is_stored: false,
                    reductions: Vec::new(),
                });
                storage
            });
            let access = accesses.get_mut(&storage).expect("it was entered above");
            match clause {
                Some(clause) if clause.kind == RecipeKind::Reduction => {
                    access.reductions.push(clause)
                }
                _ => {
                    access.uses += 1;
                    access.is_written |= clause.is_none() && may_write(user, index, value);
                    access.is_stored |= clause.is_none() && stores(user, value);
                }
            }
        }
    });
    accesses
}

fn stores<'a>(user: Op<'a>, value: Value<'a>) -> bool {
    matches!(user.name(), "acc.atomic.write" | "acc.atomic.update")
        || op_interface::effects(user)
            .is_some_and(|effects| effects.contains(&(EffectKind::Write, Some(value))))
}

fn may_write<'a>(user: Op<'a>, index: usize, value: Value<'a>) -> bool {
    if is_atomic(user) {
        return index > 0;
    }
    let writes = |&(kind, on): &(EffectKind, Option<Value>)| {
        kind != EffectKind::Read && on.is_none_or(|on| on == value)
    };
    // An address that is stored, or turned into something else, may be written through later.
    op_interface::effects(user).is_none_or(|effects| {
        effects.iter().any(writes) || !effects.iter().any(|&(_, on)| on == Some(value))
    })
}

/// Whether `root` is memory that the code in `owner` allocates or has a private copy of.
pub fn is_local_to<'a>(owner: Op<'a>, root: Value<'a>) -> bool {
    let Some(definition) = Op::defining(root) else {
        return false;
    };
    if Clause::of(definition).is_some() {
        return owner.defines_inside(root) || owner.operands().any(|operand| operand == root);
    }
    let allocates = |&(kind, on): &(EffectKind, Option<Value>)| {
        matches!(kind, EffectKind::AllocateStack | EffectKind::AllocateHeap) && on == Some(root)
    };
    owner.defines_inside(root)
        && op_interface::effects(definition).is_some_and(|effects| effects.iter().any(allocates))
}

/// Whether `op` gives what exists only at compile time. It touches no memory, though Flang's
/// scopes claim to, to keep their place.
pub fn is_synthetic<'a>(acc: Acc<'a>, op: Op<'a>) -> bool {
    op.results().any(|result| acc.kernel_passing(result.r#type()).is_some())
}
