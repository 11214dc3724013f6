//! Writes an address as a base, and the fields and subscripts that lead on from there.
//!
//! A selection that cannot be followed exactly becomes a base of its own. Subscripts tell two
//! addresses apart only if they have the same base and its layout is injective, so giving up early
//! never hides a dependence.

use super::{
    polynomial::{Polynomial, Symbol},
    terms::{Epoch, Terms},
};
use crate::{
    Meaning, Op, Provenance, Result, Subscript, Value,
    analysis::Transfer,
    ffi::{attribute, types::MemRef},
    ir::pointers::{Displacement, Scaled, accessed_bytes},
};
use melior::ir::{TypeLike, ValueLike};

/// A longer chain of selections is cut off, and what is left counts as the base.
const MOST_PARTS: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Symbol,
    pub steps: Vec<Step>,
    /// Whether different subscripts are certain to give different memory.
    pub is_injective: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Field(String),
    At(Polynomial),
    /// The part's subscript `k` stands for `origin + k * stride`.
    Range {
        origin: Polynomial,
        stride: Polynomial,
    },
    /// The step from a descriptor to the memory that it owns in this epoch.
    Owned(Epoch),
    /// So many bytes, at an offset from an opaque pointer. This is the only step of its address.
    Bytes {
        offset: Polynomial,
        size: u64,
    },
}

#[derive(Clone)]
pub struct Located<'a> {
    pub address: Address,
    pub base: Value<'a>,
}

impl Located<'_> {
    pub fn is_of_bytes(&self) -> bool {
        matches!(self.address.steps[..], [Step::Bytes { .. }])
    }
}

impl<'a> Terms<'_, 'a> {
    /// The address of the load or store `op`.
    pub fn address_of_transfer(
        &mut self,
        op: Op<'a>,
        transfer: &Transfer<'a>,
    ) -> Result<Located<'a>> {
        if let Some(found) = self.address_of_bytes(op, transfer.variable)? {
            return Ok(found);
        }
        let mut steps = Vec::new();
        for &subscript in &transfer.subscripts {
            steps.push(Step::At(self.of(subscript)?));
        }
        self.select(transfer.variable, None, steps, MOST_PARTS)
    }

    /// The bytes that `op` accesses at `pointer`, if that is an `!llvm.ptr` and their number is known.
    /// The types that a `getelementptr` names promise nothing, so only its arithmetic counts.
    pub fn address_of_bytes(
        &mut self,
        op: Op<'a>,
        pointer: Value<'a>,
    ) -> Result<Option<Located<'a>>> {
        let Some(size) = accessed_bytes(op, &self.layout) else { return Ok(None) };
        let Displacement { base, constant, subscripts } =
            Displacement::of_chain(pointer, &self.layout);
        let mut offset = Polynomial::constant(constant).if_small();
        for Scaled { subscript, stride } in subscripts {
            let term = self.of_subscript(subscript, op)? * Polynomial::constant(stride);
            offset = offset.zip(term.if_small()).and_then(|(sum, term)| (sum + term).if_small());
        }
        let (base, offset) = offset.map_or((pointer, Polynomial::default()), |it| (base, it));
        let mut found = self.follow(base, 0)?;
        found.address.steps.push(Step::Bytes { offset, size });
        Ok(Some(found))
    }

    /// The address that an operation keeps within if it is given `variable`. A view of a memref
    /// sets no such limit, so it counts as a base of its own.
    pub fn address_of(&mut self, variable: Value<'a>) -> Result<Located<'a>> {
        self.follow(variable, if variable.r#type().is_mem_ref() { 0 } else { MOST_PARTS })
    }

    pub fn address_varies_in(&self, address: &Address) -> usize {
        let varies_in = |step: &Step| match step {
            Step::Field(_) => 0,
            Step::At(index) | Step::Bytes { offset: index, .. } => self.varies_in(index.symbols()),
            Step::Range { origin, stride } => {
                self.varies_in(origin.symbols().chain(stride.symbols()))
            }
            Step::Owned(epoch) => epoch.scope,
        };
        address.steps.iter().map(varies_in).fold(self.facts[address.base].varies_in, usize::max)
    }

    fn follow(&mut self, variable: Value<'a>, parts: usize) -> Result<Located<'a>> {
        if let Some(op) = Op::defining(variable).filter(|_| parts > 0)
            && let Some(found) = self.follow_op(op, variable, parts - 1)?
        {
            return Ok(found);
        }
        let base = self.of(variable)?.as_symbol().unwrap_or_else(|| self.unknown(variable));
        let is_injective = MemRef::of(variable.r#type()).is_none_or(is_injective);
        Ok(Located { address: Address { base, steps: Vec::new(), is_injective }, base: variable })
    }

    fn follow_op(
        &mut self,
        op: Op<'a>,
        result: Value<'a>,
        parts: usize,
    ) -> Result<Option<Located<'a>>> {
        let acc = self.analysis.acc();
        if let Some((base, steps)) = self.memref_part(op, result)? {
            return self.select(base, None, steps, parts).map(Some);
        }
        if let Some(Meaning::Part { base, field, subscripts }) = acc.meaning(op)? {
            let mut steps = Vec::new();
            for subscript in subscripts {
                steps.push(match subscript {
                    Subscript::At(index) => Step::At(self.of(index)?),
                    Subscript::Range { first, step } => {
                        let stride = self.of(step)?;
                        Step::Range { origin: self.of(first)? - stride.clone(), stride }
                    }
                });
            }
            return self.select(base, field.map(Into::into), steps, parts).map(Some);
        }
        // The elements of an array own different memory, as in `a(i)%v(j)`.
        if let Some(Provenance::OwnedBy(holder)) = acc.provenance(op)?
            && self.analysis.places_of(result)?.iter().all(|place| place.root.is_identified())
            && let Some(epoch) = self.epoch(op)
            && let mut found = self.follow(holder, parts)?
            && found.address.steps.iter().any(|step| matches!(step, Step::At(_)))
        {
            found.address.steps.push(Step::Owned(epoch));
            return Ok(Some(found));
        }
        Ok(None)
    }

    fn select(
        &mut self,
        variable: Value<'a>,
        field: Option<String>,
        subscripts: Vec<Step>,
        parts: usize,
    ) -> Result<Located<'a>> {
        let mut found = self.follow(variable, parts)?;
        let is_section = found.address.steps.iter().any(|step| matches!(step, Step::Range { .. }));
        if is_section && field.is_none() && !subscripts.is_empty() {
            if within_section(&mut found.address.steps, &subscripts).is_some() {
                return Ok(found);
            }
            found = self.follow(variable, 0)?;
        }
        found.address.steps.extend(field.map(Step::Field).into_iter().chain(subscripts));
        Ok(found)
    }

    fn memref_part(
        &mut self,
        op: Op<'a>,
        result: Value<'a>,
    ) -> Result<Option<(Value<'a>, Vec<Step>)>> {
        const DYNAMIC: i64 = i64::MIN;
        let Some((base, r#type)) = op.operand(0).zip(MemRef::of(result.r#type())) else {
            return Ok(None);
        };
        match op.name() {
            "memref.cast" if base.r#type().is_mem_ref() => return Ok(Some((base, Vec::new()))),
            "memref.subview" => {}
            _ => return Ok(None),
        }
        let numbers = |name| op.attribute(name).map(attribute::i64_array).unwrap_or_default();
        let mut terms = |name, group| {
            let mut given = op.operand_group(group).into_iter();
            let term = |number| match number {
                DYNAMIC => given.next().map(|value| self.of(value)).transpose(),
                _ => Ok(Polynomial::constant(number).if_small()),
            };
            numbers(name).into_iter().map(term).collect::<Result<Option<Vec<_>>>>()
        };
        let (offsets, strides) = (terms("static_offsets", 1)?, terms("static_strides", 3)?);
        let sizes = numbers("static_sizes");
        let drops_units = r#type.rank() < sizes.len();
        let is_clear =
            !drops_units || sizes.iter().filter(|&&size| size != 1).count() == r#type.rank();
        let Some((offsets, strides)) = offsets.zip(strides).filter(|_| is_clear) else {
            return Ok(None);
        };
        let step = |((origin, stride), size)| match drops_units && size == 1 {
            true => Step::At(origin),
            false => Step::Range { origin, stride },
        };
        Ok(Some((base, offsets.into_iter().zip(strides).zip(sizes).map(step).collect())))
    }
}

/// Applies a section's subscripts to the ranges that it was made with.
fn within_section(steps: &mut [Step], subscripts: &[Step]) -> Option<()> {
    let mut subscripts = subscripts.iter().cloned();
    for step in steps {
        let Step::Range { origin, stride } = step.clone() else { continue };
        let at = |index: Polynomial| (origin + index * stride.clone()).if_small();
        *step = match subscripts.next()? {
            Step::At(index) => Step::At(at(index)?),
            Step::Range { origin, stride: inner } => {
                Step::Range { origin: at(origin)?, stride: (stride * inner).if_small()? }
            }
            Step::Field(_) | Step::Owned(_) | Step::Bytes { .. } => return None,
        };
    }
    subscripts.next().is_none().then_some(())
}

/// Whether the layout gives each element memory of its own. A stride that is known only at run time
/// may be zero, or make the rows overlap.
fn is_injective(r#type: MemRef<'_>) -> bool {
    let nests = || {
        let (strides, _) = r#type.strides_and_offset()?;
        let strides: Vec<u64> =
            strides.iter().map(|&it| Some(it?.unsigned_abs())).collect::<Option<_>>()?;
        let mut dimensions = Vec::from_iter(strides.into_iter().zip(r#type.shape()));
        dimensions.sort_unstable();
        let mut needed = Some(1);
        for (stride, size) in dimensions {
            needed.filter(|&needed| stride >= needed)?;
            needed = size.and_then(|size| stride.checked_mul(size.max(1).unsigned_abs()));
        }
        Some(())
    };
    r#type.has_identity_layout() || nests().is_some()
}
