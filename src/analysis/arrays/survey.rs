//! One walk over a piece of code, which traces each use of a memref to an array from outside.

use super::{
    ArrayUses, Arrays, addresses, is_allocation, is_array, is_call, is_directive, viewed_array,
};
use crate::{
    Op, Value,
    abi::{Effects, Runtime, Usage},
    dialect::{KEEPS_TO_ARGUMENTS, Kind},
    ffi::{
        Block, Region, Trait, ValueExt, ValueKey,
        op_interface::{self, EffectKind},
    },
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashMap;
use std::iter;

impl<'a> Arrays<'a> {
    /// What `roots` and the code in them do, given the summaries of their callees. The arguments of
    /// a function are from outside, and those of `blocks` are not.
    pub(super) fn survey(
        &mut self,
        roots: &[Op<'a>],
        blocks: &[Block<'a>],
        hoists_globals: bool,
    ) -> ArrayUses<'a> {
        let mut survey = Survey::default();
        survey.add_arguments(blocks.iter().copied());
        for &root in roots {
            for op in iter::once(root).chain(root.descendants()) {
                let is_function = op == root && op.has_trait(Trait::Isolated);
                if !(is_function || hoists_globals && op.name() == "memref.get_global") {
                    survey.visit(self, op, op == root);
                }
                survey
                    .add_arguments(op.regions().flat_map(Region::blocks).skip(is_function.into()));
            }
        }
        let Survey { mut uses, inner, .. } = survey;
        // In a region of several blocks, the text may use a value ahead of its definition.
        let count = uses.arrays.len();
        uses.arrays.retain(|(array, _)| !inner.contains_key(&array.key()));
        let is_out_of_order = uses.arrays.len() < count;
        // A directive may use the device's copy of an array, and keep it past the code's end.
        if let Some(culprit) = uses.directive.or(is_out_of_order.then(|| roots[0])) {
            uses.opaque.get_or_insert(culprit);
            uses.arrays.iter_mut().for_each(|(_, usage)| *usage |= Usage::ESCAPE);
        }
        uses
    }
}

/// Where the memory of a value that the code defines comes from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Outside(Value<'a>),
    /// The code's own allocation, or a constant.
    Own,
    Unknown,
}

#[derive(Default)]
struct Survey<'a> {
    inner: FxHashMap<ValueKey, Source<'a>>,
    /// The place of each array in `uses`.
    places: FxHashMap<ValueKey, usize>,
    uses: ArrayUses<'a>,
}

impl<'a> Survey<'a> {
    fn add_arguments(&mut self, blocks: impl Iterator<Item = Block<'a>>) {
        let arguments = blocks.flat_map(Block::arguments);
        self.inner.extend(arguments.map(|argument| (argument.key(), Source::Unknown)));
    }

    fn source(&self, value: Value<'a>) -> Source<'a> {
        let outside = || if is_array(value) { Source::Outside(value) } else { Source::Unknown };
        self.inner.get(&value.key()).copied().unwrap_or_else(outside)
    }

    fn note(&mut self, op: Op<'a>, value: Value<'a>, usage: Usage) {
        match self.source(value) {
            Source::Outside(array) => {
                let place = *self.places.entry(array.key()).or_insert(self.uses.arrays.len());
                if place == self.uses.arrays.len() {
                    self.uses.arrays.push((array, Usage::NONE));
                }
                self.uses.arrays[place].1 |= usage;
                self.uses.leak = self.uses.leak.or(usage.contains(Usage::ESCAPE).then_some(op));
            }
            Source::Unknown if usage.contains(Usage::READ) || usage.contains(Usage::WRITE) => {
                self.note_opaque(op)
            }
            _ => {}
        }
    }

    fn note_opaque(&mut self, op: Op<'a>) {
        self.uses.opaque.get_or_insert(op);
    }

    fn note_operands(&mut self, op: Op<'a>, usage: Usage) {
        let memrefs = op.operands().filter(|operand| operand.r#type().is_mem_ref());
        memrefs.for_each(|operand| self.note(op, operand, usage));
    }

    fn visit(&mut self, arrays: &mut Arrays<'a>, op: Op<'a>, is_root: bool) {
        for result in op.results() {
            let source = match viewed_array(result) {
                Some(array) => self.source(array),
                None if is_allocation(op) || arrays.is_constant(result) => Source::Own,
                None => Source::Unknown,
            };
            self.inner.insert(result.key(), source);
        }
        if is_directive(op) && !is_root {
            self.uses.directive.get_or_insert(op);
        }
        let is_view = op.result(0).and_then(viewed_array).is_some();
        match (Kind::of(op), op.name()) {
            (Some(kind), _) if kind.is_atomic() => {
                self.note_operands(op, Usage::READ | Usage::WRITE)
            }
            (None, _) if is_call(op) => self.visit_call(arrays, op),
            (None, "memref.extract_aligned_pointer_as_index") if addresses::only_compares(op) => {}
            (Some(_), _) | (None, "memref.dim" | "memref.rank" | "cf.assert" | "vector.print") => {
                self.note_operands(op, Usage::NONE)
            }
            (None, "memref.extract_strided_metadata")
                if !op.result(0).is_some_and(ValueExt::is_used) =>
            {
                self.note_operands(op, Usage::NONE)
            }
            _ if is_view => self.note_operands(op, Usage::NONE),
            _ => self.visit_effects(arrays, op),
        }
    }

    fn visit_effects(&mut self, arrays: &mut Arrays<'a>, op: Op<'a>) {
        let Some(effects) = op_interface::effects(op) else {
            self.note_operands(op, Usage::ESCAPE);
            if !op.has_trait(Trait::Terminator) && op.name() != "scf.execute_region" {
                self.note_opaque(op);
            }
            return;
        };
        let is_accessed = |operand| effects.iter().any(|&(_, on)| on == Some(operand));
        for operand in op.operands().filter(|it| it.r#type().is_mem_ref() && !is_accessed(*it)) {
            // An input that the body of a `linalg` operation ignores gives only its shape.
            let is_shape = op.name().starts_with("linalg.");
            self.note(op, operand, if is_shape { Usage::NONE } else { Usage::ESCAPE });
        }
        for &(kind, on) in &effects {
            match (kind, on) {
                (EffectKind::AllocateHeap | EffectKind::AllocateStack, _) => {}
                (_, Some(value)) if arrays.is_private_slot(value) => {}
                (EffectKind::Read, Some(value)) => self.note(op, value, Usage::READ),
                (EffectKind::Write, Some(value)) => self.note(op, value, Usage::WRITE),
                (EffectKind::Release, Some(value)) if matches!(self.source(value), Source::Own) => {
                }
                _ => {
                    self.note_operands(op, Usage::ESCAPE);
                    self.note_opaque(op);
                }
            }
        }
    }

    fn visit_call(&mut self, arrays: &mut Arrays<'a>, call: Op<'a>) {
        let callee = arrays.callee(call);
        if let Some(summary) = callee.and_then(|callee| arrays.summaries.get(&callee)?.as_ref()) {
            self.note_operands(call, Usage::NONE);
            for &(parameter, usage) in &summary.arrays {
                let argument = parameter.argument_number().and_then(|number| call.operand(number));
                argument.into_iter().for_each(|argument| self.note(call, argument, usage));
            }
            self.uses.opaque = self.uses.opaque.or(summary.opaque);
            self.uses.directive = self.uses.directive.or(summary.directive);
            return;
        }
        let declaration = arrays.symbols.resolve(call, "callee").filter(|_| callee.is_none());
        let has = |name| declaration.is_some_and(|function| function.attribute(name).is_some());
        let runtime =
            call.text("callee").filter(|_| callee.is_none()).and_then(|it| Runtime::named(&it));
        let is_harmless = |it: Runtime| it.effects() != Effects::Any;
        if has("llvm.readnone") || runtime.is_some_and(is_harmless) {
            self.note_operands(call, Usage::NONE);
        } else if has(KEEPS_TO_ARGUMENTS) {
            for operand in call.operands().filter(|&it| {
                arrays.acc.is_variable_type(it.r#type()) || it.r#type().is_unranked_mem_ref()
            }) {
                self.note(call, operand, Usage::READ | Usage::WRITE);
            }
        } else {
            self.note_operands(call, Usage::ESCAPE);
            self.note_opaque(call);
        }
    }
}
