//! The implicit clauses for pointers whose variable has no known size, and for those in memory.
//!
//! A slice is copied. The target of any other pointer must be present, which a `present` clause for
//! one byte checks as it finds the device's address. So no pointer reaches a kernel untranslated.

use super::slices::{self, Reach};
use crate::{
    Acc, Builder, Comparison, DataLayout, Op, RecipeKind, Result, Value, Variable,
    dialect::{ComputeOp, DataEntry, DirectiveOp, Group, Kind, PrivateClause, marks::NEEDS_HOST},
    directive::DataClause,
    ir::{
        pointers::{Displacement, holds_pointer, leaves_of},
        symbols::Symbols,
    },
    recipe::variable_of,
};
use melior::ir::{TypeLike, ValueLike, attribute::StringAttribute};
use std::iter;

/// A pointer that a clause names, or that this is computed from, and the first address of its section.
struct Named<'a> {
    bases: [Value<'a>; 2],
    first: Value<'a>,
}

pub struct Pointers<'r, 'a> {
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    builder: Builder<'a>,
    layout: DataLayout<'a>,
    symbols: &'r mut Symbols<'a>,
    /// This is filled on first use.
    named: Option<Vec<Named<'a>>>,
    added: Vec<Value<'a>>,
}

impl<'r, 'a> Pointers<'r, 'a> {
    pub fn new(acc: Acc<'a>, construct: ComputeOp<'a>, symbols: &'r mut Symbols<'a>) -> Self {
        let (builder, layout) = (acc.before(construct.op()), DataLayout::at(Some(construct.op())));
        Self { acc, construct, builder, layout, symbols, named: None, added: Vec::new() }
    }

    /// Gives the construct the clauses that were built.
    pub fn finish(self) {
        self.construct.directive().extend(Group::Data, &self.added);
    }

    fn add(&mut self, clause: DataClause, variable: &Variable<'a>) -> Result<DataEntry<'a>> {
        let entry = self.acc.implicit_clause(self.construct, clause, variable.clone())?;
        self.added.push(entry.result());
        Ok(entry)
    }

    /// Gives the construct a clause for `pointer`, of which only the region's use tells anything.
    /// `usual` is the clause that an aggregate gets.
    pub fn add_clause(&mut self, pointer: Value<'a>, usual: DataClause) -> Result<()> {
        let op = self.construct.op();
        let reach = Reach::of(op, &[pointer], self.symbols);
        let lengths = slices::lengths_of(self.acc, op, pointer, &self.layout);
        let section = match self.section_in_loop(&reach) {
            Some(section) => Some(section),
            None => slices::size_of(&self.builder, op, pointer, &reach, &lengths, &self.layout)?
                .map(|bytes| self.bytes(pointer, self.builder.index(0)?, bytes))
                .transpose()?,
        };
        let (clause, variable) = match section {
            Some(it) if usual == DataClause::Copy && !reach.may_write => (DataClause::CopyIn, it),
            Some(section) => (usual, section),
            None => (DataClause::Present, self.probe(pointer, lengths.first().copied())?),
        };
        self.add(clause, &variable).map(drop)
    }

    /// The section that a loop's `reduction` or `firstprivate` names, if nothing else uses the pointer.
    fn section_in_loop(&self, reach: &Reach<'a>) -> Option<Variable<'a>> {
        let [only] = reach.users[..] else { return None };
        let mut variable = variable_of(PrivateClause::of(only)?.entry());
        let is_inside = |value| self.construct.op().defines_inside(value);
        for bounds in variable.bounds.iter_mut().filter(|bounds| is_inside(**bounds)) {
            let op = Op::defining(*bounds).filter(|op| !op.operands().any(is_inside))?;
            *bounds = self.builder.insert(op.copy()).ok()?.result(0)?;
        }
        (variable.pointee.is_some() && !is_inside(variable.value)).then_some(variable)
    }

    /// Translates the pointers in the variable of `holder`, which is a `firstprivate` or an implicit
    /// `copy`, if the region may read them.
    pub fn follow(&mut self, holder: DataEntry<'a>) -> Result<()> {
        let (acc, op, variable) = (self.acc, self.construct.op(), variable_of(holder));
        let Some(pointee) = variable.pointee.filter(|&it| holds_pointer(it)) else { return Ok(()) };
        let reach = Reach::of(op, &[variable.value, holder.result()], self.symbols);
        let is_copy =
            PrivateClause::of(holder.op).is_some_and(|it| it.kind() == RecipeKind::Firstprivate);
        let leaves =
            leaves_of(pointee, &self.layout, holds_pointer).filter(|_| variable.bounds.is_empty());
        let name = acc.describe(variable.value);
        if let Some(store) = reach.pointer_store.filter(|_| !is_copy) {
            return self.refuse(store, format!(
                "this gives {name} a device's address, which the host would get back: make it `private`, or assign it outside the construct"
            ));
        }
        let (Some(leaves), true) = (leaves, reach.reads_pointer) else {
            let is_lost = reach.reads_pointer && holder.is_implicit();
            return if is_lost {
                self.refuse(op, format!("{name} holds too many pointers to translate: name it in a clause, and attach them"))
            } else {
                Ok(())
            };
        };
        let entry = op.region(0).entry().expect("it reads the variable");
        let (builder, top) = (self.builder, self.builder.moved_to(entry.start()));
        for (number, leaf) in
            leaves.iter().enumerate().filter(|it| it.1.r#type.is_llvm_pointer_type())
        {
            let pointer = builder.load_at(variable.value, leaf.offset, leaf.r#type)?;
            let next = leaves.get(number + 1).filter(|next| next.r#type.is_integer());
            let length =
                next.map(|it| builder.load_at(variable.value, it.offset, it.r#type)).transpose()?;
            let target = Variable { name: variable.name.clone(), ..self.probe(pointer, length)? };
            // A pointer that the program copies by name may be the device's already.
            let clause =
                if holder.is_implicit() { DataClause::Present } else { DataClause::NoCreate };
            let found = self.add(clause, &target)?;
            if is_copy {
                let store = [found.result(), top.displace(holder.result(), leaf.offset)?];
                top.op("llvm.store").operands(&store).number("alignment", 1).build()?;
            } else {
                let address = acc.before(found.op).displace(variable.value, leaf.offset)?;
                found.set_holder(address);
            }
        }
        Ok(())
    }

    /// The host runs such a construct as it stands, so only a device's version is an error.
    fn refuse(&self, op: Op<'a>, message: String) -> Result<()> {
        let construct = self.construct.op();
        let inner = Some(op).filter(|op| op.ancestors().any(|outer| outer == construct));
        let marked = inner.or_else(|| construct.children().next()).unwrap_or(construct);
        marked.set_attribute(NEEDS_HOST, StringAttribute::new(self.acc.context(), &message).into());
        Ok(())
    }

    /// The byte by which to look for `pointer` on the device. If the pointer turns out to be one that
    /// a clause names, it is looked for by that one's section, which need not start at it. Nothing
    /// must be present for that, or for a slice with no elements, whose pointer may dangle.
    fn probe(&mut self, pointer: Value<'a>, length: Option<Value<'a>>) -> Result<Variable<'a>> {
        let builder = self.builder;
        let (zero, address) = (builder.index(0)?, number_of(&builder, pointer)?);
        let (mut offset, mut count) = (zero, builder.index(1)?);
        if let Some(length) = length {
            let is_empty = builder.compare(builder.to_index(length)?, Comparison::Equal, zero)?;
            count = builder.select(is_empty, zero, count)?;
        }
        for Named { bases, first } in self.named()?.iter().rev() {
            let [own, root] = bases.map(|base| builder.compare(address, Comparison::Equal, base));
            let is_named = builder.binary("arith.ori", own?, root?)?;
            offset = builder.select(is_named, builder.subtract(*first, address)?, offset)?;
            count = builder.select(is_named, zero, count)?;
        }
        self.bytes(pointer, offset, count)
    }

    /// The program's own clauses around the region that a lookup of their pointer may not find.
    fn named(&mut self) -> Result<&[Named<'a>]> {
        if self.named.is_none() {
            let (op, builder, mut named) = (self.construct.op(), self.builder, Vec::new());
            let around = iter::once(op).chain(op.ancestors()).filter_map(DirectiveOp::of);
            for entry in around.flat_map(DirectiveOp::entries).filter(|it| !it.is_implicit()) {
                let variable = variable_of(entry);
                if variable.value.r#type().is_llvm_pointer_type()
                    && PrivateClause::of(entry.op).is_none()
                    && entry.kind != Kind::Attach
                {
                    let storage = self
                        .acc
                        .any_mappable(variable.value.r#type())?
                        .storage(&builder, &variable)?;
                    let root = Displacement::of_chain(variable.value, &self.layout).base;
                    let bases = [number_of(&builder, variable.value)?, number_of(&builder, root)?];
                    named.push(Named { bases, first: builder.add(bases[0], storage.offset)? });
                }
            }
            self.named = Some(named);
        }
        Ok(self.named.as_deref().unwrap_or_default())
    }

    fn bytes(
        &self,
        pointer: Value<'a>,
        first: Value<'a>,
        count: Value<'a>,
    ) -> Result<Variable<'a>> {
        let bounds = self.builder.counted(first, count)?;
        Ok(Variable::new(pointer).pointee(self.builder.integer_type(8)).bounds(&[bounds]))
    }
}

fn number_of<'a>(builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
    builder
        .to_index(builder.op("llvm.ptrtoint").operands(&[pointer]).value(builder.integer_type(64))?)
}
