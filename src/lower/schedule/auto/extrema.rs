//! Makes a reduction of a floating-point maximum or minimum give the very bits that the loop does.
//!
//! The loop reduces into a new variable, which is never a NaN, and the loop's own choice then folds
//! that into the scalar. So a NaN that the scalar starts with stays. Where a zero may have either
//! sign, a second reduction finds the iteration whose zero the loop would keep.

use super::copies::{Copier, add_clause, name_of};
use crate::{
    Acc, AllocationRequest, Builder, Comparison, Error, Op, PointerLike, Reduction,
    ReductionOperator::{Max, Min},
    Result, Value, Variable,
    analysis::dependence::{Scalar, Ties},
    dialect::{Iterations, LoopOp, marks},
    ir::{bit_width, exits_of},
};
use melior::ir::{Attribute, Type, ValueLike};

/// A variable that holds one number.
#[derive(Clone, Copy)]
struct Cell<'a> {
    address: Value<'a>,
    pointer: PointerLike<'a>,
    held: Type<'a>,
}

impl<'a> Cell<'a> {
    fn at(acc: Acc<'a>, address: Value<'a>, held: Type<'a>) -> Result<Self> {
        let pointer = acc.pointer_like(address.r#type())?.with_pointee(Some(held))?;
        Ok(Self { address, pointer, held })
    }

    /// Allocates a variable of the type `kind`, which holds the identity of `reduction`.
    fn new(
        builder: &Builder<'a>,
        [kind, held]: [Type<'a>; 2],
        reduction: Reduction,
    ) -> Result<Self> {
        let pointer = builder.acc().pointer_like(kind)?.with_pointee(Some(held))?;
        let address = pointer.allocate(builder, &AllocationRequest::new(kind))?.value;
        let unit = Attribute::unit(builder.context());
        Op::defining(address).inspect(|op| op.set_attribute(marks::GENERATED, unit));
        pointer.store(builder, reduction.identity(builder, held)?, address)?;
        Ok(Self { address, pointer, held })
    }

    fn load(self, builder: &Builder<'a>) -> Result<Value<'a>> {
        self.pointer.load(builder, self.address)
    }

    fn store(self, builder: &Builder<'a>, value: Value<'a>) -> Result<()> {
        self.pointer.store(builder, value, self.address)
    }
}

pub struct Extremum<'a> {
    pub acc: Acc<'a>,
    pub r#loop: LoopOp<'a>,
    pub reduction: Reduction,
    pub ties: Ties,
    pub r#type: Type<'a>,
}

impl<'a> Extremum<'a> {
    pub fn apply(&self, copier: &mut Copier<'a>, scalar: &Scalar<'a>) -> Result<()> {
        let acc = self.acc;
        let original = Cell::at(acc, scalar.variable(), self.r#type)?;
        let (before, after) = (acc.before(self.r#loop.op()), acc.after(self.r#loop.op()));
        let types = [original.address.r#type(), self.r#type];
        let total = Cell::new(&before, types, self.reduction)?;
        let copy = self.reduce(copier, total, self.reduction, Some(original.address))?;
        let mut found = total.load(&after)?;
        let mut updated = copy;
        if self.ties.has_signed_zeros {
            let top = before.moved_to(self.r#loop.op().region(0).entry().expect("a body").start());
            updated = Cell::new(&top, types, self.reduction)?;
            let key = self.find_zero(copier, &top, updated, copy)?.load(&after)?;
            found = self.with_sign_of(&after, found, key)?;
        }
        scalar.uses.iter().for_each(|r#use| r#use.set(updated.address));
        original.store(&after, self.choose(&after, original.load(&after)?, found)?)
    }

    /// Gives the loop a reduction into `cell`, and returns the copy.
    fn reduce(
        &self,
        copier: &mut Copier<'a>,
        cell: Cell<'a>,
        reduction: Reduction,
        named_after: Option<Value<'a>>,
    ) -> Result<Cell<'a>> {
        let name = named_after.and_then(|it| name_of(self.acc, it));
        let variable = Variable { name, ..Variable::new(cell.address).pointee(cell.held) };
        let recipe =
            copier.recipes_around(self.r#loop.op())?.reduction(variable.clone(), reduction)?;
        Ok(Cell { address: add_clause(self.acc, self.r#loop, variable, recipe)?, ..cell })
    }

    /// Folds each iteration's `part` into `copy`. Returns a variable that ends up with the key of the
    /// zero that wins: twice the number of its iteration, and one more if it is negative.
    fn find_zero(
        &self,
        copier: &mut Copier<'a>,
        top: &Builder<'a>,
        part: Cell<'a>,
        copy: Cell<'a>,
    ) -> Result<Cell<'a>> {
        let (acc, word) = (self.acc, top.integer_type(64));
        let before = acc.before(self.r#loop.op());
        let order = Reduction::from(if self.ties.takes_later { Max } else { Min });
        let winner = Cell::new(&before, [acc.llvm_pointer_type(), word], order)?;
        let own = self.reduce(copier, winner, order, None)?;
        let number = self.iteration_number(&before, top)?;
        let even = top.index_cast(top.add(number, number)?, word)?;
        for at in exits_of(self.r#loop.op().region(0)).into_iter().map(|exit| acc.before(exit)) {
            let (so_far, value) = (copy.load(&at)?, part.load(&at)?);
            copy.store(&at, at.select(self.beats(&at, value, so_far, false)?, value, so_far)?)?;
            let odd = at.add(even, at.integer(word, 1)?)?;
            let key = at.select(has_sign(&at, value)?, odd, even)?;
            let key = at.select(is_zero(&at, value)?, key, order.identity(&at, word)?)?;
            own.store(&at, order.combine(&at, own.load(&at)?, key)?)?;
        }
        Ok(winner)
    }

    /// The number of the iteration among all of a collapsed nest.
    fn iteration_number(&self, before: &Builder<'a>, top: &Builder<'a>) -> Result<Value<'a>> {
        let mut number = top.index(0)?;
        for (induction, range) in self.r#loop.checked_ranges()? {
            let iterations = Iterations::of(before, range)?;
            let distance = top.subtract(top.to_index(induction)?, top.to_index(range.start)?)?;
            let own = top.binary("arith.divsi", distance, iterations.step)?;
            number = top.add(top.multiply(number, iterations.count)?, own)?;
        }
        Ok(number)
    }

    fn with_sign_of(
        &self,
        at: &Builder<'a>,
        found: Value<'a>,
        key: Value<'a>,
    ) -> Result<Value<'a>> {
        let is_odd = at.op("arith.trunci").operands(&[key]).value(at.integer_type(1))?;
        let zero = at.select(is_odd, at.float(self.r#type, -0.0)?, at.float(self.r#type, 0.0)?)?;
        at.select(is_zero(at, found)?, zero, found)
    }

    /// Chooses between the scalar's `old` value and what the loop `found`, as the loop would.
    fn choose(&self, at: &Builder<'a>, old: Value<'a>, found: Value<'a>) -> Result<Value<'a>> {
        let Ties { keeps_nan, takes_later, .. } = self.ties;
        match keeps_nan {
            true => at.select(self.beats(at, found, old, takes_later)?, found, old),
            false => at.select(self.beats(at, old, found, !takes_later)?, old, found),
        }
    }

    fn beats(
        &self,
        at: &Builder<'a>,
        first: Value<'a>,
        second: Value<'a>,
        if_equal: bool,
    ) -> Result<Value<'a>> {
        let (less, greater) =
            if self.reduction.operator == Max { (second, first) } else { (first, second) };
        at.compare(less, if if_equal { Comparison::LessOrEqual } else { Comparison::Less }, greater)
    }
}

fn is_zero<'a>(at: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    at.compare(value, Comparison::Equal, at.float(value.r#type(), 0.0)?)
}

fn has_sign<'a>(at: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    let width = bit_width(value.r#type()).ok_or_else(|| Error::invalid("it is no float"))?;
    let word = at.integer_type(width as u16);
    let bits = at.op("arith.bitcast").operands(&[value]).value(word)?;
    at.compare(bits, Comparison::Less, at.integer(word, 0)?)
}
