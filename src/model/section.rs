//! Section arithmetic and element loops, for the models of arrays.

use crate::{
    Builder, Error, ErrorKind, Result, Value,
    dialect::{BoundsOp, BoundsPart},
};
use std::ops::Range;

/// The elements that bounds select, as `index` values.
///
/// Dimensions are innermost first and indices count from zero, whatever the language does.
#[derive(Clone, Debug)]
pub struct Section<'a>(Vec<Range<Value<'a>>>);

impl<'a> Section<'a> {
    /// What `bounds` select of an array with the given `extents`; all of it if there are none.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidArgument`] for too many or too few bounds, and
    /// [`ErrorKind::LimitExceeded`] for a rank above 255.
    pub fn new(builder: &Builder<'a>, bounds: &[Value<'a>], extents: &[Value<'a>]) -> Result<Self> {
        check_rank(bounds.len(), extents.len())?;
        if extents.is_empty() {
            return Ok(Self(Vec::new()));
        }
        if bounds.is_empty() {
            let zero = builder.index(0)?;
            return Ok(Self(extents.iter().map(|&extent| zero..extent).collect()));
        }
        let one = builder.index(1)?;
        let range = |&bound: &Value<'a>| {
            let read = |part: BoundsPart| part.read(builder, bound);
            // Front ends give the whole array's extent beside an upper bound, so the upper bound
            // decides.
            Ok(read(BoundsPart::Lower)?..builder.add(read(BoundsPart::Upper)?, one)?)
        };
        bounds.iter().map(range).collect::<Result<_>>().map(Self)
    }

    /// The indices of the section's first element.
    pub fn first(&self) -> Vec<Value<'a>> {
        self.0.iter().map(|range| range.start).collect()
    }

    pub(super) fn ranges(&self) -> &[Range<Value<'a>>] {
        &self.0
    }

    /// Builds loops over the section, and gives `body` the indices of each element.
    pub fn for_each(
        &self,
        builder: &Builder<'a>,
        body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<()>,
    ) -> Result<()> {
        builder.or_undo(|| {
            let (mut inside, mut indices, mut loops) = (*builder, Vec::new(), Vec::new());
            for range in self.0.iter().rev() {
                let (r#loop, nested, index) = inside.start_for(range.start, range.end)?;
                loops.push(r#loop);
                inside = nested;
                indices.push(index);
            }
            indices.reverse();
            body(&inside, &indices)?;
            loops.iter().try_for_each(|op| builder.close_body(op.region(0), "scf.yield", &[]))
        })
    }

    /// For an array with the given non-negative `strides`: the position of the section's first
    /// element, and the number of positions from there to its last, which is at least 1.
    pub fn span(
        &self,
        builder: &Builder<'a>,
        strides: &[Value<'a>],
    ) -> Result<(Value<'a>, Value<'a>)> {
        if strides.len() != self.0.len() {
            return Err(Error::invalid("a span needs one stride for each dimension"));
        }
        let (zero, one) = (builder.index(0)?, builder.index(1)?);
        let (mut first, mut length) = (zero, one);
        for (range, &stride) in self.0.iter().zip(strides) {
            let steps = builder.subtract(builder.subtract(range.end, range.start)?, one)?;
            first = builder.add(first, builder.multiply(range.start, stride)?)?;
            length = builder.add(
                length,
                builder.multiply(builder.binary("arith.maxsi", steps, zero)?, stride)?,
            )?;
        }
        Ok((first, length))
    }
}

/// What is known at compile time of the elements that bounds select.
#[derive(Clone, Debug)]
pub struct StaticSection {
    starts: Vec<Option<i64>>,
    lengths: Vec<Option<i64>>,
}

impl StaticSection {
    /// Fails if the bounds are too many, too few, or constant and outside the array. `extents`
    /// are innermost first, with none for those that are known only at run time.
    pub fn new(bounds: &[Value<'_>], extents: &[Option<i64>]) -> Result<Self> {
        check_rank(bounds.len(), extents.len())?;
        if bounds.is_empty() {
            return Ok(Self { starts: vec![Some(0); extents.len()], lengths: extents.to_vec() });
        }
        let (starts, lengths): (Vec<Option<i64>>, Vec<Option<i64>>) =
            bounds.iter().map(|&bound| constant_range(bound)).unzip();
        for ((start, length), extent) in starts.iter().zip(&lengths).zip(extents) {
            if let (&Some(start), &Some(length @ 1..)) = (start, length)
                && (start < 0 || extent.is_some_and(|extent| length > extent - start))
            {
                let last = i128::from(start) + i128::from(length) - 1;
                return Err(Error::invalid(format!(
                    "the zero-based section {start} to {last} is outside the array"
                )));
            }
        }
        Ok(Self { starts, lengths })
    }

    /// The size of the selected elements, each of `element_size` bytes. Fails if that overflows.
    pub fn size(&self, element_size: u64) -> Result<Option<u64>> {
        if self.lengths.contains(&Some(0)) {
            return Ok(Some(0));
        }
        // Unknown lengths cannot make a size fit that overflows without them.
        let known = self
            .lengths
            .iter()
            .flatten()
            .try_fold(element_size, |size, &length| size.checked_mul(length as u64));
        let size = known.filter(|&size| i64::try_from(size).is_ok()).ok_or_else(Self::overflow)?;
        Ok((!self.lengths.contains(&None)).then_some(size))
    }

    /// How far the first selected element is from the array's first, given `strides` in elements.
    pub fn offset(&self, strides: &[Option<i64>], element_size: u64) -> Option<i64> {
        let elements = self.starts.iter().zip(strides).try_fold(
            0_i64,
            |sum, (&start, &stride)| match start? {
                0 => Some(sum),
                start => sum.checked_add(start.checked_mul(stride?)?),
            },
        )?;
        elements.checked_mul(element_size.try_into().ok()?)
    }

    /// The error for a size that does not fit in 63 bits.
    pub fn overflow() -> Error {
        Error::new(ErrorKind::LimitExceeded, "its size in bytes overflows 63 bits")
    }
}

fn constant_range(bound: Value<'_>) -> (Option<i64>, Option<i64>) {
    let Some(bounds) = BoundsOp::defining(bound) else { return (None, None) };
    let constant = |part: BoundsPart| bounds.complete(part).to_constant();
    let start = constant(BoundsPart::Lower);
    let length = match bounds.given(BoundsPart::Upper) {
        Some(_) => constant(BoundsPart::Upper).zip(start).map(|(last, first)| last - first + 1),
        None => constant(BoundsPart::Extent),
    };
    (start.map(|start| start as i64), length.map(|length| length.clamp(0, i64::MAX.into()) as i64))
}

/// The most dimensions of a variable that is copied. Its loops nest as deep.
const RANK_LIMIT: usize = 255;

fn check_rank(bound_count: usize, rank: usize) -> Result<()> {
    if rank > RANK_LIMIT {
        let message = format!("it has rank {rank}, and the limit is {RANK_LIMIT}");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    if bound_count == 0 || bound_count == rank {
        return Ok(());
    }
    Err(Error::invalid(format!("it has rank {rank}, but the number of bounds is {bound_count}")))
}
