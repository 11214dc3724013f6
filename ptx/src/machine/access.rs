//! Loads, stores and atomics: checks each lane's address, moves the data, and counts the request.

use super::step::Step;
use crate::{
    Failure, Result, Status, address, memory,
    program::{Access, Action, DYNAMIC_SHARED},
    races::{Race, Touch},
    registers::{LANES, Mask, lanes},
    types::Space,
};

const SECTOR_BYTES: u64 = 32;
/// A path that has made so many strong accesses, and changed nothing, is taken to be spinning.
const POLLS_OF_A_SPIN: u32 = 4;

/// What the lanes of one instruction did.
#[derive(Default)]
struct Request {
    global_lanes: Mask,
    is_shared: bool,
    is_local: bool,
    /// Whether it changed what another thread can see.
    has_changed: bool,
}

impl Step<'_, '_> {
    pub fn access(&mut self, access: &Access) -> Result {
        let (frame, mut request) = (self.frame(), Request::default());
        let (base, active) = (frame.row(access.address.base), frame.active);
        let is_uniform = base.is_uniform;
        let addresses = base
            .values
            .map(|base| (base & access.address.mask).wrapping_add(access.address.offset));
        match &access.action {
            Action::Load(_)
                if is_uniform
                    && access.ordering.is_none()
                    && is_common(access.space, addresses[0]) =>
            {
                // The detector keeps two readers of a place, so two lanes stand for all.
                let (first, last) = (active.trailing_zeros() as usize, active.ilog2() as usize);
                self.access_lanes(
                    access,
                    lanes(1 << first | 1 << last),
                    &addresses,
                    &mut request,
                    true,
                )?;
                request.global_lanes = if request.global_lanes == 0 { 0 } else { active };
            }
            Action::Atomic(..) => {
                let first = self.launch.random.usize(..LANES);
                let order =
                    lanes(active.rotate_right(first as u32)).map(|lane| (lane + first) % LANES);
                self.access_lanes(access, order, &addresses, &mut request, false)?;
                self.launch.counts.atomics += u64::from(active.count_ones());
            }
            _ => self.access_lanes(access, lanes(active), &addresses, &mut request, false)?,
        }
        self.count(access, &request, &addresses);
        self.notice_spinning(access, &request)
            .map_err(|failure| self.blame(self.first_lane(), failure))
    }

    #[inline]
    fn access_lanes(
        &mut self,
        access: &Access,
        order: impl Iterator<Item = usize>,
        addresses: &[u64; LANES],
        request: &mut Request,
        is_broadcast: bool,
    ) -> Result {
        for lane in order {
            let address = addresses[lane];
            if let Err(failure) = self.access_lane(access, lane, address, request, is_broadcast) {
                return Err(self.blame(lane, failure.at(format_args!("address {address:#x}"))));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn access_lane(
        &mut self,
        access: &Access,
        lane: usize,
        address: u64,
        request: &mut Request,
        is_broadcast: bool,
    ) -> Result {
        let (element, start) =
            (access.element, address.wrapping_add(self.window_of(access.space, lane)));
        let space = self.check(access, lane, start)?;
        for index in 0..access.count {
            let address = start + (index * element.bytes()) as u64;
            let frame = self.frame();
            let [b, c] = match &access.action {
                Action::Load(_) => [0; 2],
                Action::Store(sources) => [frame.row(sources[index]).values[lane], 0],
                Action::Atomic(_, sources, _) => {
                    sources.map(|source| frame.row(source).values[lane])
                }
            };
            let bytes = self.bytes(access, space, lane, address)?;
            let old = memory::read(bytes);
            let (new, result) = match &access.action {
                Action::Load(results) => (old, Some(results[index])),
                Action::Store(_) => (b, None),
                Action::Atomic(result, _, update) => (update(old, b, c), Some(*result)),
            };
            let changes = (old ^ new) & element.mask();
            if changes != 0 {
                memory::write(bytes, new);
            }
            match result {
                Some(result) if is_broadcast => self.frame().set_all(result, element.extend(old)),
                Some(result) => self.frame().set(result, lane, element.extend(old)),
                None => {}
            }
            if matches!(space, Space::Global | Space::Shared) {
                request.has_changed |= changes != 0;
                self.detect(access, lane, address, space, changes)?;
            }
        }
        match space {
            Space::Global => request.global_lanes |= 1 << lane,
            Space::Shared => request.is_shared = true,
            Space::Local => request.is_local = !access.is_argument,
            _ => {}
        }
        Ok(())
    }

    /// The space of a generic address, if this thread's instruction may use it.
    #[inline(always)]
    fn check(&self, access: &Access, lane: usize, address: u64) -> Result<Space> {
        let Some(space) = address::space_of(address) else {
            return Err(self.stray(access, lane, address));
        };
        let expected = if access.space == Space::Constant { Space::Global } else { access.space };
        if space != expected && expected != Space::Generic {
            return Err(self.stray(access, lane, address));
        }
        if space != Space::Global {
            self.check_window(access, lane, address, space)?;
        }
        if address & (access.element.bytes() * access.count - 1) as u64 != 0 {
            return Err(Status::MisalignedAddress.because("misaligned"));
        }
        Ok(space)
    }

    #[inline(always)]
    fn check_window(&self, access: &Access, lane: usize, address: u64, space: Space) -> Result {
        let is_own = (address ^ self.window_of(space, lane)) >> 32 == 0;
        Err(match (space, &access.action) {
            (Space::Local, _) if !is_own => {
                Status::IllegalAddress.because("another thread's local memory")
            }
            (Space::Shared, _) if !is_own => {
                Status::IllegalAddress.because("another block's shared memory")
            }
            (Space::Local, Action::Atomic(..)) => {
                Status::InvalidAddressSpace.because("an atomic on local memory")
            }
            (Space::Parameter, Action::Store(_) | Action::Atomic(..)) => {
                Status::InvalidAddressSpace.because("a store to a kernel's parameter")
            }
            _ => return Ok(()),
        })
    }

    /// Explains an address that is not in the instruction's space.
    #[cold]
    fn stray(&self, access: &Access, lane: usize, address: u64) -> Failure {
        let given = address.wrapping_sub(self.window_of(access.space, lane));
        // The address may be generic where it should not be, or `cvta` took one of another space.
        let space = address::space_of(given).or(address::space_of(address));
        match space {
            Some(space) => Status::InvalidAddressSpace.because(format!(
                "a generic address of {} memory, used as a {} address",
                space.name(),
                access.space.name()
            )),
            None => self.launch.memory.explain(address),
        }
    }

    #[inline(always)]
    fn bytes(
        &mut self,
        access: &Access,
        space: Space,
        lane: usize,
        address: u64,
    ) -> Result<&mut [u8]> {
        let (length, offset) = (access.element.bytes(), address as u32);
        match space {
            Space::Local => self.warp.stacks[lane].at(offset.into(), length),
            Space::Shared => self.shared_bytes(offset, length),
            Space::Parameter => {
                let bytes =
                    self.launch.arguments.get_mut(offset as usize..offset as usize + length);
                bytes.ok_or_else(|| Status::IllegalAddress.because("past the kernel's parameters"))
            }
            _ => {
                let allocation = self.launch.memory.find(address, length)?;
                if allocation.is_constant() || access.space == Space::Constant {
                    check_constant(access, allocation.is_constant())?;
                }
                Ok(allocation.at(address, length))
            }
        }
    }

    #[inline(always)]
    fn shared_bytes(&mut self, address: u32, length: usize) -> Result<&mut [u8]> {
        let (kernel, (variable, offset)) = (self.launch.kernel, address::shared_variable(address));
        let range = match variable {
            DYNAMIC_SHARED => kernel.shared_bytes..self.block.shared.len(),
            _ => kernel.shared.get(variable).cloned().unwrap_or_default(),
        };
        let bytes = self.block.shared[range].get_mut(offset..offset + length);
        bytes.ok_or_else(|| Status::IllegalAddress.because("outside the block's shared variables"))
    }

    #[inline(always)]
    fn detect(
        &mut self,
        access: &Access,
        lane: usize,
        address: u64,
        space: Space,
        changes: u64,
    ) -> Result {
        let touch = Touch {
            thread: self.thread(lane),
            pc: self.path.pc,
            address,
            bytes: access.element.bytes(),
            is_shared: space == Space::Shared,
            ordering: access.ordering,
            is_noncoherent: access.is_noncoherent,
            reads: !matches!(access.action, Action::Store(_)),
            writes: !matches!(access.action, Action::Load(_)),
            changes,
        };
        let Some(detector) = &mut self.launch.detector else { return Ok(()) };
        detector
            .touch(&mut self.block.history, &touch)
            .map_err(|race| self.report(access, space, race))
    }

    #[cold]
    fn report(&self, access: &Access, space: Space, Race { block, thread, pc }: Race) -> Failure {
        let earlier = self.launch.describe(block, thread, pc);
        Status::LaunchFailed.because(if access.is_noncoherent {
            format!("a read-only load of what this launch wrote: {earlier}")
        } else {
            format!("race in {} memory with {earlier}", space.name())
        })
    }

    fn count(&mut self, access: &Access, request: &Request, addresses: &[u64; LANES]) {
        let counts = &mut self.launch.counts;
        counts.shared_requests += u64::from(request.is_shared);
        counts.local_requests += u64::from(request.is_local);
        if request.global_lanes == 0 {
            return;
        }
        counts.global_requests += 1;
        counts.global_bytes += u64::from(request.global_lanes.count_ones())
            * (access.element.bytes() * access.count) as u64;
        if self.launch.counts_sectors {
            let mut sectors = Vec::from_iter(
                lanes(request.global_lanes).map(|lane| addresses[lane] / SECTOR_BYTES),
            );
            sectors.sort_unstable();
            sectors.dedup();
            counts.sectors += sectors.len() as u64;
        }
    }

    fn notice_spinning(&mut self, access: &Access, request: &Request) -> Result {
        if request.has_changed {
            (self.warp.idle_polls, self.launch.idle_polls) = (0, 0);
        } else if access.ordering.is_some() && (request.global_lanes != 0 || request.is_shared) {
            self.launch.poll()?;
            self.warp.idle_polls = (self.warp.idle_polls + 1) % POLLS_OF_A_SPIN;
            if self.warp.idle_polls == 0 {
                self.make_way();
            }
        }
        Ok(())
    }
}

fn check_constant(access: &Access, is_constant: bool) -> Result {
    Err(Status::InvalidAddressSpace.because(match (&access.action, access.space) {
        _ if !is_constant => "global memory, used as constant memory",
        (Action::Load(_), Space::Global) => "constant memory, used as global memory",
        (Action::Load(_), _) => return Ok(()),
        _ => "a store to constant memory",
    }))
}

/// Whether an address means the same memory in each lane.
fn is_common(space: Space, address: u64) -> bool {
    space != Space::Local && address::space_of(address) != Some(Space::Local)
}
