//! What the threads of a GPU's gang do together: share memory, and fold their reductions.
//!
//! Results are folded in an order that the launch size alone decides.

use super::Target;
use crate::{
    Acc, Builder, Comparison, Error, Result, Storage, Value, Variable,
    dialect::{ComputeOp, Level, PrivateClause},
    ir::gpu::{MOST_THREADS, Rank},
    recipe::{variable_of, whole_size},
};
use melior::ir::ValueLike;

/// OpenCL promises 32 KiB, and a driver keeps some of it.
const GROUP_MEMORY_BYTES: u64 = 24 << 10;
/// No element needs a greater alignment than this.
const ALIGNMENT: u64 = 16;
/// A gang's result that is larger than this, or of unknown size, is left on the heap, and the table
/// of results holds its address.
const MOST_BYTES_IN_PLACE: u64 = 64;
const ADDRESS_BYTES: u64 = 8;
/// The threads that gather the others' results for the first. A pairwise tree has fewer steps, but
/// a barrier after each.
const GATHERERS: i64 = 8;

/// The layout of a variable, taken from one copy of it, from which more copies can be laid out in
/// any memory.
#[derive(Clone)]
pub struct Pattern<'a> {
    variable: Variable<'a>,
    known_bytes: Option<u64>,
}

impl<'a> Pattern<'a> {
    /// `value` is the clause's original or a copy of it.
    pub fn of(acc: Acc<'a>, clause: PrivateClause<'a>, value: Value<'a>) -> Self {
        let variable = Variable { value, ..variable_of(clause.entry()) };
        Self {
            known_bytes: whole_size(acc, &variable).filter(|_| variable.bounds.is_empty()),
            variable,
        }
    }

    /// The size of a gang's result, if the table of results holds the result itself and not its
    /// address.
    fn in_place(&self) -> Option<u64> {
        self.known_bytes.filter(|&bytes| bytes <= MOST_BYTES_IN_PLACE)
    }

    fn bytes_in_table(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        builder.index(self.in_place().unwrap_or(ADDRESS_BYTES) as i64)
    }

    fn bytes(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        match self.known_bytes {
            Some(bytes) => builder.index(bytes as i64),
            None => Ok(self.storage_of(builder, self.variable.value)?.span(builder)?.1),
        }
    }

    fn storage_of(&self, builder: &Builder<'a>, value: Value<'a>) -> Result<Storage<'a>> {
        let variable = Variable { value, ..self.variable.clone() };
        let storage = builder.acc().any_mappable(value.r#type())?.storage(builder, &variable)?;
        if storage.size.is_none() {
            let name = builder.acc().describe(value);
            return Err(Error::unsupported(format!("the size of {name} is unknown")));
        }
        Ok(storage)
    }

    /// A variable whose selected elements start at `address`. It has no data if the pattern has none.
    pub fn at(&self, builder: &Builder<'a>, address: Value<'a>) -> Result<Value<'a>> {
        let storage = self.storage_of(builder, self.variable.value)?;
        let mut base = address;
        if self.known_bytes.is_none() {
            let back = builder.subtract(builder.index(0)?, storage.span(builder)?.0)?;
            base = builder.offset_address(address, back)?;
        }
        if storage.may_be_null {
            base = builder.select(builder.is_null(storage.base)?, storage.base, base)?;
        }
        let model = builder.acc().any_mappable(self.variable.value.r#type())?;
        model.rebuild(builder, base, &storage.parameters)
    }

    /// Copies the data of `value`, which is laid out like the pattern.
    fn store(&self, builder: &Builder<'a>, value: Value<'a>, address: Value<'a>) -> Result<()> {
        let storage = self.storage_of(builder, value)?;
        let source = builder.offset_address(storage.base, storage.span(builder)?.0)?;
        let has_data = || {
            builder.compare(
                builder.is_null(storage.base)?,
                Comparison::Equal,
                builder.integer(builder.integer_type(1), 0)?,
            )
        };
        let builder = &match storage.may_be_null {
            true => builder.open_condition(has_data()?)?,
            false => *builder,
        };
        let bytes = builder.index_cast(self.bytes(builder)?, builder.integer_type(64))?;
        let copy = builder.op("llvm.intr.memcpy").operands(&[address, source, bytes]);
        copy.own_attribute("isVolatile", "false").build().map(drop)
    }
}

/// Hands out the memory that the threads of one kernel's gangs share.
#[derive(Default)]
pub struct GroupMemory {
    taken: u64,
}

#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub address: Value<'a>,
    is_on_heap: bool,
}

/// Folds the second variable into the first.
pub type Combine<'c, 'a> = &'c dyn Fn(&Builder<'a>, Value<'a>, Value<'a>) -> Result<()>;

impl GroupMemory {
    /// Reserves memory for one copy, which all threads of the gang share.
    pub fn for_gang<'a>(
        &mut self,
        builder: &Builder<'a>,
        pattern: &Pattern<'a>,
    ) -> Result<Room<'a>> {
        self.reserve(builder, pattern.known_bytes, || pattern.bytes(builder))
    }

    /// Folds the copies of each worker's lanes. Returns the address of the result, and its room.
    pub fn fold_lanes<'a>(
        &mut self,
        builder: &Builder<'a>,
        pattern: &Pattern<'a>,
        combine: Combine<'_, 'a>,
    ) -> Result<(Value<'a>, Room<'a>)> {
        let (thread, lane) = (builder.gpu_thread()?, builder.gpu_lane()?);
        let bytes = pattern.bytes(builder)?;
        let most = pattern.known_bytes.and_then(|bytes| bytes.checked_mul(MOST_THREADS as u64));
        let room = self.reserve(builder, most, || builder.multiply(bytes, thread.count))?;
        let first_lane = builder.subtract(thread.number, lane.number)?;
        let first = element(builder, room.address, first_lane, bytes)?;
        let address_of = |builder: &Builder<'a>, index| element(builder, first, index, bytes);
        pattern.store(builder, pattern.variable.value, address_of(builder, lane.number)?)?;
        let slot = |builder: &Builder<'a>, index| pattern.at(builder, address_of(builder, index)?);
        builder.barrier()?;
        Slots { lane, slot: &slot, combine }.fold(builder, lane.count)?;
        Ok((first, room))
    }

    /// Has the first thread `make` an `i64` or an address, and gives that to all threads.
    fn broadcast<'a>(
        &mut self,
        builder: &Builder<'a>,
        make: impl FnOnce(&Builder<'a>) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        self.taken += ALIGNMENT;
        let place = builder.group_memory(ADDRESS_BYTES)?;
        let first = builder.on_first_thread()?;
        let value = make(&first)?;
        first.op("llvm.store").operands(&[value, place]).build()?;
        builder.barrier()?;
        builder.op("llvm.load").operands(&[place]).value(value.r#type())
    }

    fn reserve<'a>(
        &mut self,
        builder: &Builder<'a>,
        most: Option<u64>,
        bytes: impl FnOnce() -> Result<Value<'a>>,
    ) -> Result<Room<'a>> {
        let rounded = most.and_then(|most| most.max(1).checked_next_multiple_of(ALIGNMENT));
        if let Some(most) =
            rounded.filter(|&most| self.taken.saturating_add(most) <= GROUP_MEMORY_BYTES)
        {
            self.taken += most;
            return Ok(Room { address: builder.group_memory(most)?, is_on_heap: false });
        }
        let bytes = bytes()?;
        Ok(Room {
            address: self.broadcast(builder, |first| allocate(first, bytes))?,
            is_on_heap: true,
        })
    }

    /// Returns a builder for what the gang that comes here last runs, which sees what the first
    /// threads of all others wrote. `counter` starts as zero.
    pub fn in_last_gang<'a>(
        &mut self,
        builder: &Builder<'a>,
        counter: Value<'a>,
    ) -> Result<Builder<'a>> {
        builder.barrier()?;
        let earlier = self.broadcast(builder, |first| {
            first.fence()?;
            let earlier = super::atomics::count(first, counter)?;
            first.fence().map(|()| earlier)
        })?;
        let arrived = builder.add(builder.to_index(earlier)?, builder.index(1)?)?;
        builder.open_condition(builder.compare(
            arrived,
            Comparison::Equal,
            builder.gpu_gang()?.count,
        )?)
    }
}

impl<'a> Room<'a> {
    /// Waits until no thread uses the memory, and frees it if it is on the heap.
    pub fn release(self, builder: &Builder<'a>) -> Result<()> {
        builder.barrier()?;
        if self.is_on_heap {
            builder.on_first_thread()?.call_libc("free", &[self.address], None)?;
        }
        Ok(())
    }
}

/// The launcher's memory for the gangs' results of one reduction.
pub struct GangResults<'a> {
    pattern: Pattern<'a>,
    table: Value<'a>,
}

impl<'a> GangResults<'a> {
    /// Reserves a table for each of `patterns`. Also returns the address of a counter for
    /// [`GroupMemory::in_last_gang`].
    pub fn reserve(
        acc: Acc<'a>,
        target: &dyn Target,
        construct: ComputeOp<'a>,
        patterns: Vec<Pattern<'a>>,
    ) -> Result<(Value<'a>, Vec<Self>)> {
        let host = acc.before(construct.op());
        let gangs = construct
            .size_of(Level::Gang)
            .map_or_else(|| host.index(1), |gangs| host.to_index(gangs))?;
        let reserve = |pattern: Pattern<'a>| {
            let bytes = host.multiply(gangs, pattern.bytes_in_table(&host)?)?;
            Ok(Self { pattern, table: target.scratch(acc, construct, Some(bytes))? })
        };
        let results = patterns.into_iter().map(reserve).collect::<Result<_>>()?;
        Ok((target.scratch(acc, construct, None)?, results))
    }

    /// Leaves `value` as the gang's result. Only the gang's first thread may run this code.
    pub fn publish(&self, builder: &Builder<'a>, value: Value<'a>) -> Result<()> {
        let entry = self.entry(builder, builder.gpu_gang()?.number)?;
        if self.pattern.in_place().is_some() {
            return self.pattern.store(builder, value, entry);
        }
        let address = allocate(builder, self.pattern.bytes(builder)?)?;
        builder.op("llvm.store").operands(&[address, entry]).build()?;
        self.pattern.store(builder, value, address)
    }

    /// Folds the results of all gangs, and returns the total. Only the last gang to finish may run
    /// this code.
    pub fn fold(&self, builder: &Builder<'a>, combine: Combine<'_, 'a>) -> Result<Value<'a>> {
        let slot = |builder: &Builder<'a>, gang| self.result_of(builder, gang);
        let slots = Slots { lane: builder.gpu_thread()?, slot: &slot, combine };
        let left = slots.gather(builder, builder.gpu_gang()?.count, slots.lane.count)?;
        slots.fold(builder, left)?;
        slot(builder, builder.index(0)?)
    }

    fn entry(&self, builder: &Builder<'a>, gang: Value<'a>) -> Result<Value<'a>> {
        element(builder, self.table, gang, self.pattern.bytes_in_table(builder)?)
    }

    fn result_of(&self, builder: &Builder<'a>, gang: Value<'a>) -> Result<Value<'a>> {
        let mut address = self.entry(builder, gang)?;
        if self.pattern.in_place().is_none() {
            address = builder
                .op("llvm.load")
                .operands(&[address])
                .value(builder.acc().llvm_pointer_type())?;
        }
        self.pattern.at(builder, address)
    }
}

/// A row of results, and a thread's place among those that fold it.
struct Slots<'s, 'a> {
    lane: Rank<'a>,
    slot: &'s dyn Fn(&Builder<'a>, Value<'a>) -> Result<Value<'a>>,
    combine: Combine<'s, 'a>,
}

impl<'a> Slots<'_, 'a> {
    /// Folds `count` slots, no more than there are threads, into the first.
    fn fold(&self, builder: &Builder<'a>, count: Value<'a>) -> Result<()> {
        let left = self.gather(builder, count, builder.index(GATHERERS)?)?;
        self.gather(builder, left, builder.index(1)?).map(drop)
    }

    /// Folds `count` slots into the first `width`, and returns how many are left.
    fn gather(
        &self,
        builder: &Builder<'a>,
        count: Value<'a>,
        width: Value<'a>,
    ) -> Result<Value<'a>> {
        let own = self.lane.number;
        let gatherer = builder.open_condition(builder.compare(own, Comparison::Less, width)?)?;
        let (later, other) = gatherer.open_strided_loop(gatherer.add(own, width)?, count, width)?;
        (self.combine)(&later, (self.slot)(&later, own)?, (self.slot)(&later, other)?)?;
        builder.barrier()?;
        builder.binary("arith.minui", count, width)
    }
}

/// Allocates from the launcher's heap, which lasts as long as the kernel.
fn allocate<'a>(builder: &Builder<'a>, bytes: Value<'a>) -> Result<Value<'a>> {
    let bytes = builder.index_cast(bytes, builder.integer_type(64))?;
    let call = builder.call_libc("malloc", &[bytes], Some(builder.acc().llvm_pointer_type()))?;
    Ok(call.result(0).expect("the call was given a result"))
}

fn element<'a>(
    builder: &Builder<'a>,
    base: Value<'a>,
    index: Value<'a>,
    bytes: Value<'a>,
) -> Result<Value<'a>> {
    builder.offset_address(base, builder.multiply(index, bytes)?)
}
