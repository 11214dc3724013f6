//! What the clauses of a loop or construct ask of the host.

use crate::{Op, Value, dialect::ComputeGroups, ffi::attribute};

/// The device types that apply to the host, the most specific first.
const DEVICE_TYPES: [&str; 4] = [
    "#acc.device_type<multicore>",
    "#acc.device_type<host>",
    "#acc.device_type<star>",
    "#acc.device_type<none>",
];

/// For each entry of a list of device types, how well it fits the host; lower is better.
fn fits(op: Op<'_>, list: &str) -> Vec<Option<usize>> {
    let devices = op.attribute(list).map(attribute::array).unwrap_or_default();
    devices
        .iter()
        .map(ToString::to_string)
        .map(|device| DEVICE_TYPES.iter().position(|known| *known == device))
        .collect()
}

fn best_fit(op: Op<'_>, list: &str) -> Option<usize> {
    fits(op, list).into_iter().flatten().min()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopMode {
    Sequential,
    Auto,
    Independent,
}

impl LoopMode {
    pub fn of(r#loop: Op<'_>) -> Self {
        let modes =
            [("seq", Self::Sequential), ("auto_", Self::Auto), ("independent", Self::Independent)];
        let given =
            modes.into_iter().filter_map(|(list, mode)| Some((best_fit(r#loop, list)?, mode)));
        given.min_by_key(|&(fit, _)| fit).map_or(Self::Auto, |(_, mode)| mode)
    }
}

pub fn has_gang_clause(r#loop: Op<'_>) -> bool {
    best_fit(r#loop, "gang").or(best_fit(r#loop, "gangOperandsDeviceType")).is_some()
}

/// Whether a loop says `worker` or `vector`.
pub fn has_inner_level(r#loop: Op<'_>) -> bool {
    ["worker", "workerNumOperandsDeviceType", "vector", "vectorOperandsDeviceType"]
        .into_iter()
        .any(|list| best_fit(r#loop, list).is_some())
}

/// The values of `num_gangs`, one for each dimension; none if the clause is not given for the host.
pub fn num_gangs(construct: Op<'_>) -> Vec<Value<'_>> {
    let (Some(group), Some(best)) =
        (ComputeGroups::of(construct).num_gangs, best_fit(construct, "numGangsDeviceType"))
    else {
        return Vec::new();
    };
    let mut values = construct.operand_group(group).into_iter();
    let lengths =
        construct.attribute("numGangsSegments").map(attribute::i32_array).unwrap_or_default();
    let clauses = lengths
        .into_iter()
        .map(|length| values.by_ref().take(length as usize).collect::<Vec<Value>>());
    clauses
        .zip(fits(construct, "numGangsDeviceType"))
        .find(|&(_, fit)| fit == Some(best))
        .map(|(values, _)| values)
        .unwrap_or_default()
}
