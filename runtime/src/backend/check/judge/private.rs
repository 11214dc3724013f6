//! The private copies and local variables that a kernel has asked to be judged.
//!
//! The compiler marks only those that it cannot clear itself: one that may be read before it is
//! written, and one that the iterations of an inner loop share.

use super::{
    Access, Trial,
    shadow::{Cells, Legend},
    sites::SiteId,
    timeline::{Rival, Unordered},
    trial::act_of,
    wording::{Mistake, Use},
};
use crate::{lock, section::covers, site::ConstantSite};
use melior_acc_abi::check;
use std::{ops::Range, sync::Arc};

/// How many copies that have ended keep their cells, since the next iteration will make them again.
const SPARE: usize = 64;

struct Private {
    data: Range<usize>,
    origin: SiteId,
    flags: u32,
    /// The stamps that are older are those of an earlier copy in the same memory.
    birth: u32,
    is_written: bool,
    cells: Option<Arc<Cells>>,
    legend: Legend,
}

#[derive(Default)]
pub struct Privates {
    live: Vec<Private>,
    spare: Vec<Private>,
}

impl Privates {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn assume_written(&mut self) {
        self.live.iter_mut().for_each(|private| private.flags &= !check::UNDEFINED);
    }
}

impl Private {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// Each gang has its own copy, so only lanes can race for one. They get copies of a scalar too,
    /// so for that only a value which passes between iterations is wrong. It is wrong between gangs
    /// as well, unless the program asked for a copy for each gang.
    fn is_raced_by(&self, rival: &Rival, is_write: bool) -> bool {
        let Unordered::Iterations { has_lanes, .. } = rival.how else { return false };
        match self.has(check::SCALAR) {
            true => !is_write && (has_lanes || self.has(check::IMPLIED)),
            false => has_lanes,
        }
    }
}

impl Trial<'_> {
    pub fn begin_private(&mut self, site: ConstantSite, data: Range<usize>, flags: u32) {
        if data.start == 0 || data.is_empty() || !self.is_judged {
            return;
        }
        let (origin, birth) = (self.site_id(site), self.timeline.tick());
        let spare = &mut self.privates.spare;
        let old =
            spare.iter().rposition(|it| it.data == data).map(|index| spare.swap_remove(index));
        let (cells, legend) = old.map(|old| (old.cells, old.legend)).unwrap_or_default();
        let private = Private { data, origin, flags, birth, is_written: false, cells, legend };
        self.privates.live.push(private);
    }

    pub fn end_private(&mut self, start: usize) {
        let Privates { live, spare } = &mut self.privates;
        if let Some(index) = live.iter().rposition(|it| it.data.start == start) {
            spare.truncate(SPARE - 1);
            spare.push(live.remove(index));
        }
    }

    pub(super) fn access_private(&mut self, site: SiteId, access: &Access) {
        let (range, mut live) = (access.range(), self.privates.live.iter_mut());
        let Some(private) = live.rfind(|it| covers(&it.data, &range)) else { return };
        let (first, owner) = (range.start - private.data.start, private.origin);
        let whole = first..first + access.bytes;
        Cells::fit(&mut private.cells, private.data.len(), &whole);
        let tag = private.legend.tag(site) | access.tag_flags();
        let is_write = access.has(check::WRITE);
        private.is_written |= is_write;
        // A copy of a whole array or record may take unwritten parts along.
        let needs_value = !is_write
            && private.has(check::UNDEFINED)
            && !(access.has(check::COPY) && private.is_written);
        let report = |mistake| self.judge.report(&lock(&self.judge.state).sites, mistake);
        let cells = private.cells.as_deref().expect("they have just been fitted");
        for number in cells.numbers(&whole) {
            let (cell, offset) = (&cells.all[number], (number << cells.shift) - first);
            if needs_value && cell.time(true) < private.birth {
                report(Mistake::UnwrittenPrivate { here: site, owner });
            }
            let act = act_of(access, offset..offset + (1 << cells.shift));
            let rival = self.timeline.access(cell, act, tag, private.birth);
            if let Some(rival) = rival.filter(|rival| private.is_raced_by(rival, is_write)) {
                let here = Use { site, is_write, is_transfer: false };
                let other = Use::of(&private.legend, rival.stamp, rival.is_write);
                let is_scalar = private.has(check::SCALAR);
                report(Mistake::Race { here, owner, other, how: rival.how, is_scalar });
            }
        }
    }
}
