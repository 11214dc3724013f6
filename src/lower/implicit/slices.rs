//! Finds how many bytes lie behind a pointer, from what a region does with it.
//!
//! A number beside a pointer may count elements or bytes, or be no length at all. So it is taken as
//! the count of elements only if the region treats it so: it checks a subscript of the pointer
//! against it, or loops up to it over such a subscript. With no such number, the bounds checks give
//! the size if each access has one.

use crate::{
    Acc, Builder, DataLayout, Op, Result, Value,
    dialect::{Kind, LoopOp, PrivateClause, RecipeKind},
    ffi::{Block, Use, ValueExt, ValueKey},
    ir::{
        integers::{Computation, checked_lengths},
        pointers::{
            Displacement, Scaled, accessed_bytes, element_pointer, holds_pointer, offset_at,
            plain_access, position_of,
        },
        symbols::Symbols,
    },
    lower::locals::length_ahead,
    outline::outside_uses,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;

/// The bytes from a slice's pointer to its length.
const POINTER_BYTES: i64 = 8;
/// A bound or a subscript that takes more steps from its source is not recognized.
const DEEPEST: usize = 8;

/// What a region and its callees do with a pointer, and with the addresses that they compute from it.
#[derive(Default)]
pub struct Reach<'a> {
    /// The operations of the region itself that use one, other than to compute the next.
    pub users: Vec<Op<'a>>,
    /// Those of them that access a known number of bytes, each with its address.
    accesses: Vec<(Op<'a>, Value<'a>)>,
    pub may_write: bool,
    /// Whether a pointer that is held there may be read.
    pub reads_pointer: bool,
    /// An operation that may store a pointer there.
    pub pointer_store: Option<Op<'a>>,
}

impl<'a> Reach<'a> {
    pub fn of(construct: Op<'a>, pointers: &[Value<'a>], symbols: &mut Symbols<'a>) -> Self {
        let (mut reach, mut seen) = (Self::default(), FxHashSet::default());
        let mut pending = Vec::from_iter(pointers.iter().map(|&pointer| (pointer, false)));
        while let Some((address, is_in_callee)) = pending.pop() {
            let is_inside =
                |it: &Use<'a>| is_in_callee || it.user.ancestors().any(|op| op == construct);
            let uses = if seen.insert(address.key()) { address.uses() } else { Vec::new() };
            for Use { user, index } in uses.into_iter().filter(is_inside) {
                if let Some(part) = user.result(0).filter(|&it| element_pointer(it).is_some()) {
                    pending.push((part, is_in_callee));
                    continue;
                }
                let callee =
                    symbols.resolve(user, "callee").and_then(|it| it.regions().next()?.entry());
                match callee.and_then(|entry| entry.arguments().get(index).copied()) {
                    Some(parameter) => pending.push((parameter, true)),
                    None => reach.note(user, index, (!is_in_callee).then_some(address)),
                }
                if !is_in_callee {
                    reach.users.push(user);
                }
            }
        }
        reach
    }

    fn note(&mut self, user: Op<'a>, index: usize, address: Option<Value<'a>>) {
        let moves_pointer =
            |value: Option<Value>| value.is_some_and(|it| holds_pointer(it.r#type()));
        let (reads_pointer, writes, writes_pointer) = match (user.name(), index) {
            ("llvm.load", _) => {
                let keeps_pointer = |it: &Use| {
                    it.user.name() != "llvm.extractvalue" || moves_pointer(it.user.result(0))
                };
                let mut uses = user.results().flat_map(ValueExt::uses);
                (moves_pointer(user.result(0)) && uses.any(|it| keeps_pointer(&it)), false, false)
            }
            ("llvm.store", 1) => (false, true, moves_pointer(user.operand(0))),
            ("llvm.intr.memcpy" | "llvm.intr.memmove", _) => (index == 1, index == 0, index == 0),
            ("llvm.intr.memset", _) => (false, true, false),
            _ => {
                let kind = PrivateClause::of(user).map(PrivateClause::kind);
                let is_atomic =
                    Kind::of(user).is_some_and(Kind::is_atomic) || user.name() == "llvm.atomicrmw";
                self.reads_pointer |=
                    !is_atomic && kind.is_none_or(|it| it == RecipeKind::Firstprivate);
                self.may_write |= kind.is_none_or(|it| it == RecipeKind::Reduction);
                return;
            }
        };
        self.reads_pointer |= reads_pointer;
        self.may_write |= writes;
        self.pointer_store = self.pointer_store.or(writes_pointer.then_some(user));
        self.accesses.extend(address.map(|address| (user, address)));
    }
}

/// The integers that `construct` uses and that lie just past `pointer` in some struct.
pub fn lengths_of<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    pointer: Value<'a>,
    layout: &DataLayout<'a>,
) -> Vec<Value<'a>> {
    let wanted = homes_of(acc, pointer, layout)
        .into_iter()
        .map(|(whole, offset)| (whole, offset + POINTER_BYTES));
    let (wanted, mut seen) = (FxHashSet::from_iter(wanted), FxHashSet::default());
    if wanted.is_empty() {
        return Vec::new();
    }
    let used = outside_uses(construct).into_iter().map(|(_, value)| value);
    let numbers = used.filter(|value| value.r#type().is_integer() && seen.insert(value.key()));
    numbers
        .filter(|&it| homes_of(acc, it, layout).iter().any(|home| wanted.contains(home)))
        .collect()
}

/// The structs and the variables that `value` is taken from or put in, each with its offset there.
fn homes_of<'a>(acc: Acc<'a>, value: Value<'a>, layout: &DataLayout<'a>) -> Vec<(ValueKey, i64)> {
    let stored = |it: Use<'a>| {
        matches!((it.user.name(), it.index), ("llvm.store", 0) | ("llvm.insertvalue", 1))
            .then_some(it.user)
    };
    let mut homes = Vec::new();
    for op in Op::defining(value).into_iter().chain(value.uses().into_iter().filter_map(stored)) {
        if let Some((address, _)) = plain_access(op) {
            let address = Displacement::of_chain(address, layout);
            let offset = Some(address.constant).filter(|_| address.subscripts.is_empty());
            homes.extend(offset.map(|offset| (address.base.key(), offset)));
        } else if matches!(op.name(), "llvm.extractvalue" | "llvm.insertvalue") {
            let wholes = op.operand(0).into_iter().chain(op.result(0).filter(|&it| it != value));
            for whole in
                wholes.filter(|&it| !Op::defining(it).is_some_and(|op| acc.is_placeholder(op)))
            {
                homes.extend(
                    offset_at(whole.r#type(), &position_of(op), layout).map(|it| (whole.key(), it)),
                );
            }
        }
    }
    homes
}

/// Builds the number of bytes behind `pointer`, as an `index`, if the region shows that.
pub fn size_of<'a>(
    builder: &Builder<'a>,
    construct: Op<'a>,
    pointer: Value<'a>,
    reach: &Reach<'a>,
    lengths: &[Value<'a>],
    layout: &DataLayout<'a>,
) -> Result<Option<Value<'a>>> {
    let element = |&(op, address): &(Op<'a>, Value<'a>)| {
        let Displacement { base, constant, subscripts } = Displacement::of_chain(address, layout);
        // Subscripts after the first select within the element.
        let outermost = subscripts.iter().max_by_key(|it| it.stride)?;
        let end = constant.checked_add_unsigned(accessed_bytes(op, layout)?)?;
        let &Scaled { subscript, stride } = outermost;
        (base == pointer && constant >= 0 && end <= stride).then_some((op, subscript, stride))
    };
    let elements = Vec::from_iter(reach.accesses.iter().filter_map(element));
    let bytes = |length: Value<'a>, stride: i64| {
        let count = builder.op("arith.index_castui").operands(&[length]);
        let count =
            if length.r#type().is_index() { length } else { count.value(builder.index_type())? };
        builder.multiply(count, builder.index(stride)?)
    };
    for &(op, subscript, stride) in &elements {
        let checked = checked_lengths(subscript, op);
        let counts =
            |length: &&Value<'a>| checked.contains(length) || runs_up_to(subscript, **length);
        if let Some(&length) = lengths.iter().find(counts) {
            return bytes(length, stride).map(Some);
        }
        for length in checked.into_iter().filter(|&it| construct.defines_inside(it)) {
            let both = [pointer, length];
            if let Some(length) =
                length_ahead(builder.acc(), construct, both, POINTER_BYTES, layout)?
            {
                return bytes(length, stride).map(Some);
            }
        }
    }
    if elements.is_empty() || elements.len() != reach.users.len() {
        return Ok(None);
    }
    // An access is below each length that it is checked against, its own among them.
    let mut most = builder.index(0)?;
    for (op, subscript, stride) in elements {
        let mut least = None;
        for length in
            checked_lengths(subscript, op).into_iter().filter(|&it| !construct.defines_inside(it))
        {
            let own = bytes(length, stride)?;
            least = Some(least.map_or(Ok(own), |least| builder.binary("arith.minui", least, own))?);
        }
        let Some(least) = least else { return Ok(None) };
        most = builder.binary("arith.maxui", most, least)?;
    }
    Ok(Some(most))
}

/// Whether `subscript` follows the variable of a loop that one end of is `length`, give or take.
fn runs_up_to<'a>(subscript: Value<'a>, length: Value<'a>) -> bool {
    follows(subscript, DEEPEST, &|value| {
        let r#loop = value.block().and_then(Block::parent).and_then(LoopOp::of);
        let ranges = r#loop.into_iter().flat_map(|it| it.inductions().into_iter().zip(it.ranges()));
        let mut ends =
            ranges.filter(|&(own, _)| own == value).flat_map(|(_, it)| [it.start, it.end]);
        ends.any(|end| follows(end, DEEPEST, &|source| source == length))
    })
}

/// Whether `value` is computed from a source with no scaling.
fn follows<'a>(value: Value<'a>, depth: usize, is_source: &dyn Fn(Value<'a>) -> bool) -> bool {
    const STEPS: [&str; 8] = [
        "arith.addi",
        "arith.subi",
        "arith.select",
        "arith.minui",
        "arith.extsi",
        "arith.extui",
        "arith.trunci",
        "arith.index_cast",
    ];
    let step = Computation::of(value).filter(|step| depth > 0 && STEPS.contains(&step.name));
    is_source(value)
        || step.is_some_and(|it| it.op.operands().any(|it| follows(it, depth - 1, is_source)))
}
