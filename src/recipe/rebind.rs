//! Makes a body that uses a clause's original variable use the clause's result.

use crate::{
    Acc, Builder, Error, Op, Result, Value,
    dialect::{self, Clause},
    ffi::{Use, ValueExt, ValueKey, op_interface},
};
use melior::ir::{Attribute, ValueLike};
use rustc_hash::FxHashMap;

/// Identifies a variable's memory, however it is reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Storage<'a> {
    Value(ValueKey),
    Global(Attribute<'a>),
}

impl<'a> Storage<'a> {
    /// `chain` is from [`Acc::aliases`] or [`Acc::bases`].
    pub fn at_end_of(chain: &[Value<'a>]) -> Self {
        let root = *chain.last().expect("a chain starts with its value");
        Op::defining(root)
            .and_then(op_interface::addressed_global)
            .map_or(Self::Value(root.key()), Self::Global)
    }
}

/// Sets each operand in the regions of `owner` for which `replacement` gives a value.
pub fn replace_inside<'a>(
    owner: Op<'a>,
    mut replacement: impl FnMut(Value<'a>) -> Result<Option<Value<'a>>>,
) -> Result<()> {
    for user in owner.descendants() {
        for (index, operand) in user.operands().enumerate() {
            if let Some(value) = replacement(operand)? {
                Use { user, index }.set(value);
            }
        }
    }
    Ok(())
}

/// Rebinds the body of a construct or loop. A private copy replaces every whole view of its
/// original; the result of a data clause replaces just the value that the clause names.
pub fn rebind<'a>(acc: Acc<'a>, owner: Op<'a>) -> Result<()> {
    let mut privatized: FxHashMap<Storage, Vec<Clause>> = FxHashMap::default();
    let mut mapped = FxHashMap::default();
    for result in owner.operands() {
        let Some(entry) = Op::defining(result).filter(|&op| dialect::is_data_entry(op)) else {
            continue;
        };
        if let Some(clause) = Clause::of(entry) {
            privatized
                .entry(Storage::at_end_of(&acc.aliases(clause.original())))
                .or_default()
                .push(clause);
        } else if let Some(original) =
            entry.operand(0).filter(|original| original.r#type() == result.r#type())
        {
            mapped.insert(original.key(), result);
        }
    }
    let Some(entry) =
        owner.region(0).entry().filter(|_| !privatized.is_empty() || !mapped.is_empty())
    else {
        return Ok(());
    };

    let builder = Builder::new(acc, entry.start(), owner.location());
    let find = |value: Value<'a>| -> Result<Option<Value<'a>>> {
        // A view taken inside follows its base, but the address of a global has none.
        let is_global = |op: Op| op_interface::addressed_global(op).is_some();
        if !Op::defining(value).is_some_and(is_global) && owner.defines_inside(value) {
            return Ok(None);
        }
        let aliases = acc.aliases(value);
        let Some(clauses) = privatized.get(&Storage::at_end_of(&aliases)) else {
            return Ok(mapped.get(&value.key()).copied());
        };

        match clauses[..] {
            [clause] => view_of_private(&builder, clause, &aliases).map(Some),
            _ => {
                let message =
                    format!("{} is made private by more than one clause", acc.describe(value));
                Err(Error::unsupported(message).at(owner.location()))
            }
        }
    };
    let mut found = FxHashMap::default();
    replace_inside(owner, |value| match found.get(&value.key()) {
        Some(&replacement) => Ok(replacement),
        None => Ok(*found.entry(value.key()).or_insert(find(value)?)),
    })
}

/// Repeats on the private copy the views that lead from the original to `aliases[0]`.
fn view_of_private<'a>(
    builder: &Builder<'a>,
    clause: Clause<'a>,
    aliases: &[Value<'a>],
) -> Result<Value<'a>> {
    let acc = builder.acc();
    let originals = acc.aliases(clause.original());
    let common =
        aliases.iter().position(|alias| originals.contains(alias)).unwrap_or(aliases.len() - 1);
    let private = clause.private();
    if private.r#type() != clause.original().r#type() {
        let message = format!(
            "the region uses {}, whose copy is a `{}`",
            acc.describe(clause.original()),
            private.r#type()
        );
        return Err(Error::unsupported(message).at(clause.op.location()));
    }
    let mut current =
        acc.any_mappable(private.r#type())?.cast(builder, private, aliases[common].r#type())?;
    for step in aliases[..=common].windows(2).rev() {
        let (view, base) = (step[0], step[1]);
        let op = Op::defining(view).expect("a view is a result");
        if dialect::is_data_entry(op) {
            continue;
        }
        let copy = builder.insert(op.copy())?;
        for (index, _) in op.operands().enumerate().filter(|&(_, operand)| operand == base) {
            Use { user: copy, index }.set(current);
        }
        current = op
            .results()
            .zip(copy.results())
            .find(|&(result, _)| result == view)
            .expect("the view is a result")
            .1;
    }
    Ok(current)
}

/// Gives a directive clauses of its own, in its block, so that they name variables as it sees them.
pub fn bring_clauses_near(directive: Op<'_>) -> Result<()> {
    let is_far =
        |&clause: &Op| dialect::is_data_entry(clause) && clause.block() != directive.block();
    for (index, old) in directive.operands().enumerate() {
        let Some(clause) = Op::defining(old).filter(is_far) else { continue };
        let new =
            Op::insert(clause.copy(), directive.before()).result(0).expect("a clause has a result");
        Use { user: directive, index }.set(new);
        replace_inside(directive, |value| Ok((value == old).then_some(new)))?;
        if !old.is_used() {
            clause.erase();
        }
    }
    Ok(())
}
