//! Loads, stores and atomics: moves the data, tells the detector, and counts the request.

use super::{
    moves::{InRegion, InStacks, Places, move_element},
    regions::Region,
    step::Step,
};
use crate::{
    Failure, Result, Status,
    address::STACK_BOTTOM,
    memory,
    program::{Access, Action},
    races::{Earlier, Touch},
    registers::{LANES, Mask, lanes, lanes_where},
    types::Space,
};

const SECTOR_BYTES: u64 = 32;
/// A path that has made so many strong accesses, and changed nothing, is taken to be spinning.
const POLLS_OF_A_SPIN: u32 = 4;

/// One instruction of one warp.
struct Request<'a> {
    access: &'a Access,
    /// Each lane's generic address.
    addresses: [u64; LANES],
    /// Whether all lanes give one address.
    is_uniform: bool,
    global_lanes: Mask,
    is_shared: bool,
    is_local: bool,
    /// Whether it changed what another thread can see.
    has_changed: bool,
}

impl Step<'_, '_> {
    pub fn access(&mut self, access: &Access) -> Result {
        let mut request = self.request(access);
        // The lanes of an atomic take their turns from a random one on.
        let mut first = self.active;
        if let Action::Atomic(..) = access.action {
            first &= Mask::MAX << self.launch.random.usize(..LANES);
            self.launch.counts.atomics += u64::from(self.active.count_ones());
        }
        self.serve(&mut request, first)?;
        self.serve(&mut request, self.active & !first)?;
        self.count(&request);
        self.notice_spinning(&request).map_err(|failure| self.blame(self.first_lane(), failure))
    }

    #[inline(always)]
    fn request<'a>(&mut self, access: &'a Access) -> Request<'a> {
        let (address, window) = (access.address, self.window_of(access.space, 0));
        // The windows of a warp's threads are evenly spaced.
        let step = self.window_of(access.space, 1).wrapping_sub(window);
        let (frame, mut addresses) = (self.frame(), [0; LANES]);
        let (base, mut offset) = (frame.row(address.base), window.wrapping_add(address.offset));
        for (generic, base) in addresses.iter_mut().zip(&base.values) {
            *generic = (base & address.mask).wrapping_add(offset);
            offset = offset.wrapping_add(step);
        }
        let is_uniform = base.is_uniform;
        Request {
            access,
            addresses,
            is_uniform,
            global_lanes: 0,
            is_shared: false,
            is_local: false,
            has_changed: false,
        }
    }

    /// Serves some lanes, one region after another.
    fn serve(&mut self, request: &mut Request, mut pending: Mask) -> Result {
        while let Some(first) = lanes(pending).next() {
            let region = self.region(request.access, first, request.addresses[first]);
            let region = region.map_err(|failure| self.blame_access(request, first, failure))?;
            let group = if region.space == Space::Local {
                self.serve_local(request, pending)
            } else {
                self.serve_common(request, pending, &region)?
            };
            pending &= !group;
        }
        Ok(())
    }

    /// Serves the lanes that are each in their own stack, and returns them.
    fn serve_local(&mut self, request: &mut Request, pending: Mask) -> Mask {
        let (access, bytes) = (request.access, request.access.bytes() as u64);
        let mut offsets = [0; LANES];
        let mut group = 0;
        for lane in lanes(pending) {
            let offset = request.addresses[lane]
                .wrapping_sub(self.window_of(Space::Local, lane) + STACK_BOTTOM);
            offsets[lane] = offset as usize;
            let fits = offset & (bytes - 1) == 0
                && self.warp.stacks[lane].touch(offset as usize, bytes as usize);
            group |= Mask::from(fits) << lane;
        }
        let (mut frame, stacks) =
            self.warp.frame_and_stacks(self.launch.program, &self.path, group);
        for index in 0..access.count {
            let mut places =
                InStacks { stacks, offsets: &offsets, extra: index * access.element.bytes() };
            move_element(access, index, &mut frame, &mut places, &mut [0; LANES]);
        }
        request.is_local = !access.is_argument;
        group
    }

    /// Serves the lanes that are in a region which threads have in common, and returns them.
    fn serve_common(
        &mut self,
        request: &mut Request,
        pending: Mask,
        region: &Region,
    ) -> Result<Mask> {
        let (access, bytes) = (request.access, request.access.bytes() as u64);
        let (start, last) =
            (region.addresses.start, region.addresses.end - region.addresses.start - bytes);
        let fits = |address: u64| address & (bytes - 1) == 0 && address.wrapping_sub(start) <= last;
        let group = if request.is_uniform {
            pending
        } else {
            lanes_where(pending, |lane| fits(request.addresses[lane]))
        };
        for index in 0..access.count {
            self.serve_element(request, group, region, index)?;
        }
        request.global_lanes |= if region.space == Space::Global { group } else { 0 };
        request.is_shared |= region.space == Space::Shared;
        Ok(group)
    }

    fn serve_element(
        &mut self,
        request: &mut Request,
        group: Mask,
        region: &Region,
        index: usize,
    ) -> Result {
        let (access, start, mut changes) = (request.access, region.addresses.start, [0; LANES]);
        let bytes = match region.space {
            Space::Shared => &mut self.block.shared[region.offset..],
            Space::Parameter => &mut self.launch.arguments[..],
            _ => &mut self.launch.memory.find(start, 1)?.bytes[..],
        };
        let extra = (index * access.element.bytes()) as u64;
        let mut places = InRegion { bytes, addresses: &request.addresses, start: start - extra };
        let (mut frame, mut lanes) =
            (self.warp.frame(self.launch.program, &self.path, group), group);
        match &access.action {
            Action::Load(results) if request.is_uniform && access.ordering.is_none() => {
                let (first, last) = (group.trailing_zeros(), group.ilog2());
                let value = memory::read(places.at(first as usize, access.element.bytes()));
                frame.set_all(results[index], access.element.extend(value));
                // The detector keeps two readers of a place, so two lanes stand for all.
                lanes = 1 << first | 1 << last;
            }
            _ => {
                request.has_changed |=
                    move_element(access, index, &mut frame, &mut places, &mut changes)
            }
        }
        let Some(detector) =
            self.launch.detector.as_mut().filter(|_| region.space != Space::Parameter)
        else {
            return Ok(());
        };
        let (warp, pc, addresses, is_shared) =
            (self.warp.index, self.path.pc, &request.addresses, region.space == Space::Shared);
        let touch =
            Touch { access, warp, lanes, pc, addresses, extra, is_shared, changes: &changes };
        let outcome = detector.touch(&mut self.block.history, &touch);
        outcome.map_err(|(lane, earlier)| {
            self.blame_access(request, lane, self.race(access, region.space, earlier))
        })
    }

    #[cold]
    fn race(
        &self,
        access: &Access,
        space: Space,
        Earlier { block, thread, pc }: Earlier,
    ) -> Failure {
        let earlier = self.launch.describe(block, thread, pc);
        Status::LaunchFailed.because(if access.is_noncoherent {
            format!("a read-only load of what this launch wrote: {earlier}")
        } else {
            format!("race in {} memory with {earlier}", space.name())
        })
    }

    #[cold]
    fn blame_access(&self, request: &Request, lane: usize, failure: Failure) -> Failure {
        let given =
            request.addresses[lane].wrapping_sub(self.window_of(request.access.space, lane));
        self.blame(lane, failure.at(format_args!("address {given:#x}")))
    }

    fn count(&mut self, request: &Request) {
        let (counts, global_lanes) = (&mut self.launch.counts, request.global_lanes);
        counts.shared_requests += u64::from(request.is_shared);
        counts.local_requests += u64::from(request.is_local);
        counts.global_requests += u64::from(global_lanes != 0);
        counts.global_bytes += u64::from(global_lanes.count_ones()) * request.access.bytes() as u64;
        if self.launch.counts_sectors {
            let mut sectors = Vec::from_iter(
                lanes(global_lanes).map(|lane| request.addresses[lane] / SECTOR_BYTES),
            );
            sectors.sort_unstable();
            sectors.dedup();
            counts.sectors += sectors.len() as u64;
        }
    }

    fn notice_spinning(&mut self, request: &Request) -> Result {
        if request.has_changed {
            (self.warp.idle_polls, self.launch.idle_polls) = (0, 0);
        } else if request.access.ordering.is_some()
            && (request.global_lanes != 0 || request.is_shared)
        {
            self.launch.poll()?;
            self.warp.idle_polls = (self.warp.idle_polls + 1) % POLLS_OF_A_SPIN;
            if self.warp.idle_polls == 0 {
                self.make_way();
            }
        }
        Ok(())
    }
}
