//! Finds the storage of a part of a variable, such as `p%q%v(1:n)`, only where the part exists.
//!
//! Reaching a part reads its record, and a front end evaluates that ahead of the directive. But the
//! record may be absent, or behind a null pointer that the directive's `if` tests. So that code is
//! repeated in a branch, after which nothing uses the original and it is dropped as dead.

use crate::{
    Acc, Builder, Op, Provenance, Result, Storage, Value, Variable,
    abi::Runtime,
    constant_integer,
    dialect::DataEntry,
    ffi::{Trait, ValueExt},
    ir::{Copies, exits_of},
};
use melior::ir::{Type, TypeLike, ValueLike};
use rustc_hash::FxHashSet;
use std::iter;

/// A chain of selections is followed no further, which also ends a cycle in unreachable code.
const LONGEST_CHAIN: usize = 256;

/// The operations just ahead of a directive that give the same results if they are repeated at the
/// directive, since nothing between writes memory. The last comes first.
#[derive(Default)]
pub struct Prelude<'a>(Vec<Op<'a>>);

impl<'a> Prelude<'a> {
    /// This must come before anything is inserted ahead of `directive`.
    pub fn of(acc: Acc<'a>, directive: Op<'a>) -> Result<Self> {
        let (mut ops, mut current) = (Vec::new(), directive);
        while ops.len() < LONGEST_CHAIN * directive.operand_count() {
            // A device's version of a construct is in a branch on the current device.
            let Some(op) = current.previous() else {
                let Some(branch) = current.parent().filter(|&it| acc.is_branch(it)) else { break };
                current = branch;
                continue;
            };
            let function = op.text("callee").and_then(|name| Runtime::named(&name));
            if DataEntry::of(op).is_none() && function != Some(Runtime::CurrentDeviceType) {
                if !acc.can_repeat(op) {
                    break;
                } else if !is_declaration(acc, op)? {
                    ops.push(op);
                }
            }
            current = op;
        }
        Ok(Self(ops))
    }

    /// The storage of `variable`, and the condition under which a clause on it has any effect. The
    /// storage of a part is null where `condition` is false or its variable has no data.
    pub fn storage(
        &self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        mut condition: Option<Value<'a>>,
    ) -> Result<(Storage<'a>, Option<Value<'a>>)> {
        let (acc, model) = (builder.acc(), builder.acc().any_mappable(variable.value.r#type())?);
        let links = links_to(acc, variable.value)?;
        if links.is_empty() {
            return Ok((model.storage(builder, variable)?, condition));
        }
        condition = self.exists(builder, &links, condition)?;
        let read = |builder: &Builder<'a>| model.storage(builder, &self.repeat(builder, variable));
        let storage =
            condition.map_or_else(|| read(builder), |it| null_unless(builder, it, read))?;
        Ok((storage, condition))
    }

    /// An `i1` that says whether `condition` holds and each link has data, or none if that is
    /// certain. A link is read only once those that lead to it are known to have data.
    fn exists(
        &self,
        builder: &Builder<'a>,
        links: &[Value<'a>],
        mut condition: Option<Value<'a>>,
    ) -> Result<Option<Value<'a>>> {
        let truth = builder.integer_type(1);
        for &link in links.iter().rev() {
            let mut may_be_null = false;
            let mut test = |builder: &Builder<'a>| {
                let exists = has_data(builder, self.repeat(builder, &link.into()).value)?;
                may_be_null = exists.is_some();
                exists.map_or_else(|| builder.integer(truth, 1), Ok)
            };
            let all = match condition {
                Some(so_far) => builder.if_else(so_far, truth, test, |it| it.integer(truth, 0))?,
                None => test(builder)?,
            };
            condition = if may_be_null { Some(all) } else { condition };
        }
        Ok(condition)
    }

    /// Evaluates `variable` and its bounds again.
    fn repeat(&self, builder: &Builder<'a>, variable: &Variable<'a>) -> Variable<'a> {
        let wanted = iter::once(&variable.value).chain(&variable.bounds);
        let (mut needed, mut ops) = (FxHashSet::from_iter(wanted.map(|it| it.key())), Vec::new());
        for &op in &self.0 {
            if op.results().any(|result| needed.contains(&result.key())) {
                needed.extend(op.operands().map(ValueExt::key));
                ops.push(op);
            }
        }
        let mut copies = Copies::default();
        ops.into_iter().rev().for_each(|op| _ = copies.insert(op, builder.position()));
        let bounds = variable.bounds.iter().map(|&bounds| copies.value(bounds)).collect();
        Variable { value: copies.value(variable.value), bounds, ..variable.clone() }
    }
}

fn is_declaration<'a>(acc: Acc<'a>, op: Op<'a>) -> Result<bool> {
    Ok(matches!(acc.provenance(op)?, Some(Provenance::Variable { .. })))
}

/// What the host's code uses for the variable of a clause. A part is reached only where it exists,
/// and is absent elsewhere.
pub fn on_host<'a>(acc: Acc<'a>, entry: DataEntry<'a>) -> Result<Value<'a>> {
    let (variable, builder) = (entry.variable(), acc.before(entry.op));
    let links = links_to(acc, variable)?;
    if links.is_empty() {
        return Ok(variable);
    }
    let (prelude, previous) = (Prelude::of(acc, entry.op)?, entry.op.previous());
    let Some(exists) = prelude.exists(&builder, &links, None)? else {
        builder.position().ops_after(previous).into_iter().rev().for_each(Op::erase);
        return Ok(variable);
    };
    let (r#type, part) =
        (variable.r#type(), |it: &Builder<'a>| Ok(prelude.repeat(it, &variable.into()).value));
    // A model that has no absent variables leaves the part as the front end wrote it.
    let absent = |it: &Builder<'a>| acc.any_mappable(r#type)?.absent(it);
    Ok(builder.if_else(exists, r#type, part, absent).unwrap_or(variable))
}

/// The pointers that lead to `value`, the nearest first, and last the variable that it is a part of.
/// There are none if it is no part.
pub fn links_to<'a>(acc: Acc<'a>, mut value: Value<'a>) -> Result<Vec<Value<'a>>> {
    let (mut is_part, mut links) = (false, Vec::new());
    for _ in 0..LONGEST_CHAIN {
        let Some(op) = Op::defining(value) else { break };
        let is_load = op.operand_count() == 1 && acc.can_repeat(op);
        let holder = op.operand(0).filter(|it| is_load && acc.is_variable_type(it.r#type()));
        match (acc.view(op), holder) {
            _ if is_declaration(acc, op)? => break,
            (Some(view), _) => (value, is_part) = (view.base, is_part || !view.is_whole),
            (None, Some(holder)) => {
                links.push(holder);
                value = holder;
            }
            (None, None) => break,
        }
    }
    links.push(value);
    links.dedup();
    Ok(if is_part { links } else { Vec::new() })
}

/// An `i1` that says whether a variable is present and allocated, or none if it always is, or if
/// its model cannot say.
fn has_data<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<Option<Value<'a>>> {
    let model = builder.acc().any_mappable(variable.r#type());
    let storage = model.and_then(|model| model.storage(builder, &variable.into()));
    let Some(storage) = storage.ok().filter(|storage| storage.may_be_null) else { return Ok(None) };
    let yes = builder.integer(builder.integer_type(1), 1)?;
    builder.binary("arith.xori", builder.is_null(storage.base)?, yes).map(Some)
}

/// Builds `read` in a branch. Elsewhere all the storage's addresses and numbers are zero.
fn null_unless<'a>(
    builder: &Builder<'a>,
    condition: Value<'a>,
    read: impl FnOnce(&Builder<'a>) -> Result<Storage<'a>>,
) -> Result<Storage<'a>> {
    // The types of the branch's results are known only once its code has been built.
    let (draft, [inside, otherwise]) = builder.open_branches(condition)?;
    let mut storage = Storage { may_be_null: true, ..read(&inside)? };
    let dimensions = storage.dimensions.iter_mut().flat_map(|(count, stride)| [count, stride]);
    let holder = storage.holder.iter_mut().map(|(address, _)| address);
    let fields = [&mut storage.base, &mut storage.offset].into_iter().chain(&mut storage.size);
    let mut fields =
        Vec::from_iter(fields.chain(holder).chain(dimensions).chain(&mut storage.parameters));
    // A model may look for a constant among its parameters, so each stays one.
    for op in fields.iter().filter_map(|field| Op::defining(**field)) {
        if op.has_trait(Trait::Constant) && op.parent() == Some(draft) {
            op.move_to(draft.before());
        }
    }
    fields.retain(|field| constant_integer(**field).is_none());
    let found = Vec::from_iter(fields.iter().map(|field| **field));
    let types = Vec::from_iter(found.iter().map(ValueLike::r#type));
    let zero = |&r#type: &Type<'a>| match r#type.is_index() {
        true => otherwise.index(0),
        false => otherwise.op("llvm.mlir.zero").value(r#type),
    };
    let zeros = types.iter().map(zero).collect::<Result<Vec<_>>>()?;
    let branch = builder.op("scf.if").operands(&[condition]).regions(2).results(&types).build()?;
    for (index, values) in [found, zeros].into_iter().enumerate() {
        branch.region(index).take_body(draft.region(index));
        for exit in exits_of(branch.region(index)) {
            builder.acc().before(exit).op("scf.yield").operands(&values).build()?;
            exit.erase();
        }
    }
    draft.erase();
    fields.into_iter().zip(branch.results()).for_each(|(field, result)| *field = result);
    Ok(storage)
}
