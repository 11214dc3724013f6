//! Which mapping a clause counts on, and the errors for data that is only partly present.

use crate::{
    Error, ErrorKind, Flags, Result, Section, Site,
    section::covers,
    table::{Lookup, Slot, Table},
};
use std::ops::Range;

/// The mapping that a clause on a section that is not empty counts on. A section that lies in the
/// gaps of a strided mapping is absent.
pub fn resolve(
    table: &mut Table,
    site: Site,
    section: &Section,
    flags: Flags,
) -> Result<Option<Slot>> {
    let (slot, is_alone) = match table.find(&section.span) {
        Lookup::Present(slot) if table[slot].holds(section) => return Ok(Some(slot)),
        _ if section.overflows() => {
            return Err(Error::new(ErrorKind::InvalidArgument, site, |subject| {
                format!("{subject} is larger than the address space; is a bound negative?")
            }));
        }
        Lookup::Absent => return Ok(None),
        Lookup::Present(slot) if !table[slot].meets(section) => return Ok(None),
        Lookup::Present(slot) => (slot, true),
        // A kernel has one base address for the variable, which cannot fit two mappings. A mapping
        // that sticks out of the variable is no part of it.
        Lookup::Partly(slot) => (
            slot,
            table.overlapping(&section.span).nth(1).is_none()
                && covers(&section.span, &table[slot].placement.host)
                && table[slot].meets(section),
        ),
    };
    // A present part stands for the whole variable only if an explicit clause mapped that part.
    if is_alone && flags.contains(Flags::IMPLICIT) && !table[slot].is_implicit {
        return Ok(Some(slot));
    }
    Err(partly_present(table, site, &section.span))
}

#[cold]
pub fn partly_present(table: &Table, site: Site, span: &Range<usize>) -> Error {
    let describe = |slot: Slot| {
        let placement = &table[slot].placement;
        let offset = placement.host.start.wrapping_sub(span.start) as isize;
        let (bytes, origin) = (placement.host.len(), &placement.origin);
        let (subject, place) = (origin.subject(), origin.place());
        let gaps = if table[slot].has_gaps() { ", with gaps," } else { "" };
        format!("{bytes} bytes at offset {offset}{gaps} were mapped as {subject}{place}")
    };
    let parts = Vec::from_iter(table.overlapping(span).take(2).map(describe)).join(", and ");
    Error::new(ErrorKind::PartlyPresent, site, |subject| {
        format!("{subject} is only partly present ({}): {parts}", extent(span))
    })
}

pub fn extent(span: &Range<usize>) -> String {
    format!("{} bytes at {:#x}", span.len(), span.start)
}
