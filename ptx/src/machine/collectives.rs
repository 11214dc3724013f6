//! Shuffles, votes and barriers among the lanes of a warp.
//!
//! Lanes wait at such an instruction until all live lanes of their mask wait at one of the same
//! kind with the same mask. Since sm_70 those need not be at the same instruction.

use super::{
    Launch,
    block::Common,
    warp::{Path, State, Warp},
};
use crate::{
    Result, Status,
    program::{Collective, Exchange, Operation, Program, Shuffle},
    races::Thread,
    registers::{Frame, LANES, Mask, lanes, lanes_where},
};
use std::mem::{self, Discriminant};

/// What the waiting lanes have brought.
#[derive(Default)]
struct Offers {
    /// The members and the kind of instruction of each lane that waits.
    meetings: [Option<(Mask, Discriminant<Exchange>)>; LANES],
    values: [u64; LANES],
}

/// Lets each group of lanes go on whose members have all come.
#[inline]
pub fn complete(launch: &Launch, block: &mut Common, warp: &mut Warp) -> Result {
    if warp.paths.iter().all(|path| path.state != State::AtCollective) {
        return Ok(());
    }
    let waiting =
        Vec::from_iter(warp.paths.extract_if(.., |path| path.state == State::AtCollective));
    let offers = Offers::of(launch.program, warp, &waiting);
    let ready = offers.ready_lanes(launch, block, warp);
    for mut path in waiting {
        let (collective, index) = (collective_at(launch.program, &path), warp.index);
        let blame = |lane, text| {
            let place = launch.describe(block.number, Thread::new(index, lane), path.pc);
            Status::IllegalInstruction.because(text).at(place)
        };
        if let Some(lane) = lanes(path.lanes).find(|&lane| offers.members(lane) >> lane & 1 == 0) {
            return Err(blame(lane, "the lane is not in its own mask"));
        }
        let live = warp.live;
        let mut frame = warp.frame(launch.program, &path, path.lanes & ready);
        for lane in lanes(frame.active) {
            let (value, flag) =
                offers.answer(collective, &frame, lane, offers.members(lane) & live);
            frame.set(collective.result, lane, value);
            frame.set(collective.flag, lane, flag.into());
        }
        let mut leaving = path.split(path.lanes & ready);
        leaving.resume(launch.program);
        [path, leaving].into_iter().filter(|path| path.lanes != 0).for_each(|path| warp.add(path));
    }
    Ok(())
}

fn collective_at<'a>(program: &'a Program, path: &Path) -> &'a Collective {
    match &program.code[path.pc as usize].operation {
        Operation::Collective(collective) => collective,
        _ => unreachable!("a path that waits for its warp is at such an instruction"),
    }
}

impl Offers {
    fn of(program: &Program, warp: &mut Warp, waiting: &[Path]) -> Self {
        let mut offers = Self::default();
        for path in waiting {
            let (collective, frame) =
                (collective_at(program, path), warp.frame(program, path, path.lanes));
            for lane in lanes(path.lanes) {
                let members = frame.row(collective.members).values[lane] as Mask;
                offers.meetings[lane] = Some((members, mem::discriminant(&collective.exchange)));
                offers.values[lane] =
                    frame.row(collective.value).values[lane] ^ u64::from(collective.is_negated);
            }
        }
        offers
    }

    fn members(&self, lane: usize) -> Mask {
        self.meetings[lane].map_or(0, |(members, _)| members)
    }

    /// The lanes whose groups are complete. The detector learns of each barrier among them.
    fn ready_lanes(&self, launch: &Launch, block: &mut Common, warp: &Warp) -> Mask {
        let (mut ready, mut unseen) =
            (0, lanes_where(warp.live, |lane| self.meetings[lane].is_some()));
        while let Some(first) = lanes(unseen).next() {
            let group = lanes_where(unseen, |lane| self.meetings[lane] == self.meetings[first]);
            unseen &= !group;
            if self.members(first) & warp.live != group {
                continue;
            }
            ready |= group;
            let is_barrier = self.meetings[first]
                .is_some_and(|(_, kind)| kind == mem::discriminant(&Exchange::Barrier));
            if is_barrier && let Some(detector) = &launch.detector {
                detector.warp_barrier(&mut block.history, warp.index, group);
            }
        }
        ready
    }

    /// A lane's two results.
    fn answer(
        &self,
        collective: &Collective,
        frame: &Frame,
        lane: usize,
        group: Mask,
    ) -> (u64, bool) {
        let equals = |mask: u64| {
            lanes_where(group, |other| (self.values[other] ^ self.values[lane]) & mask == 0)
        };
        match collective.exchange {
            Exchange::Barrier => (0, false),
            Exchange::Vote(tally) => {
                (tally(lanes_where(group, |other| self.values[other] & 1 == 1), group), false)
            }
            Exchange::MatchAny(r#type) => (equals(r#type.mask()).into(), false),
            Exchange::MatchAll(r#type) if equals(r#type.mask()) == group => (group.into(), true),
            Exchange::MatchAll(_) => (0, false),
            Exchange::Shuffle { mode, lane: operand, bounds } => {
                let [operand, bounds] =
                    [operand, bounds].map(|source| frame.row(source).values[lane] as usize);
                let source = shuffle_source(mode, lane, operand % LANES, bounds);
                let from = source.unwrap_or(lane);
                // The manual leaves the value of a lane that takes no part undefined.
                let value =
                    if group >> from & 1 == 1 { self.values[from] } else { crate::memory::POISON };
                (value, source.is_some())
            }
        }
    }
}

/// The lane that a shuffle reads, if that is in range. `bounds` packs a limit and a segment's mask.
fn shuffle_source(mode: Shuffle, lane: usize, operand: usize, bounds: usize) -> Option<usize> {
    let segment = (bounds >> 8) % LANES;
    let first = lane & segment;
    let limit = first | (bounds % LANES) & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(operand).filter(|&source| source >= limit),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => first | operand & !segment,
    };
    (source <= limit).then_some(source)
}
