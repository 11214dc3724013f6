//! Moves data between registers and memory, at places that have been checked.

use super::stack::Stack;
use crate::{
    memory,
    program::{Access, Action},
    registers::{Frame, LANES, lanes},
};

/// Where each lane's element is.
pub trait Places {
    fn at(&mut self, lane: usize, bytes: usize) -> &mut [u8];
}

pub struct InRegion<'a> {
    pub bytes: &'a mut [u8],
    pub addresses: &'a [u64; LANES],
    /// The address that stands for the first of the bytes.
    pub start: u64,
}

pub struct InStacks<'a> {
    pub stacks: &'a mut [Stack; LANES],
    pub offsets: &'a [usize; LANES],
    /// What is added to each offset.
    pub extra: usize,
}

impl Places for InRegion<'_> {
    #[inline(always)]
    fn at(&mut self, lane: usize, bytes: usize) -> &mut [u8] {
        &mut self.bytes[(self.addresses[lane] - self.start) as usize..][..bytes]
    }
}

impl Places for InStacks<'_> {
    #[inline(always)]
    fn at(&mut self, lane: usize, bytes: usize) -> &mut [u8] {
        &mut self.stacks[lane].touched()[self.offsets[lane] + self.extra..][..bytes]
    }
}

/// Moves one element of the vector in each active lane. Notes the bits of memory that each lane
/// changed, and returns whether there were any.
pub fn move_element(
    access: &Access,
    index: usize,
    frame: &mut Frame,
    places: &mut impl Places,
    changes: &mut [u64; LANES],
) -> bool {
    match access.element.bytes() {
        1 => move_sized::<1>(access, index, frame, places, changes),
        2 => move_sized::<2>(access, index, frame, places, changes),
        4 => move_sized::<4>(access, index, frame, places, changes),
        _ => move_sized::<8>(access, index, frame, places, changes),
    }
}

fn move_sized<const BYTES: usize>(
    access: &Access,
    index: usize,
    frame: &mut Frame,
    places: &mut impl Places,
    changes: &mut [u64; LANES],
) -> bool {
    let (element, active, mut all_changes) = (access.element, frame.active, 0);
    let mut replace = |lane: usize, place: &mut [u8], new: u64| {
        changes[lane] = (memory::read(place) ^ new) & element.mask();
        all_changes |= changes[lane];
        memory::write(place, new);
    };
    match &access.action {
        Action::Load(results) => {
            frame.set_each(results[index], |lane| {
                element.extend(memory::read(places.at(lane, BYTES)))
            });
        }
        Action::Store(sources) => {
            let values = &frame.row(sources[index]).values;
            lanes(active).for_each(|lane| replace(lane, places.at(lane, BYTES), values[lane]));
        }
        &Action::Atomic(result, [b, c], ref update) => {
            for lane in lanes(active) {
                let place = places.at(lane, BYTES);
                let old = memory::read(place);
                replace(
                    lane,
                    place,
                    update(old, frame.row(b).values[lane], frame.row(c).values[lane]),
                );
                frame.set(result, lane, element.extend(old));
            }
        }
    }
    all_changes != 0
}
