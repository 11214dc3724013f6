//! Clauses that may follow `device_type`, and so have an entry for each type of device.

use super::{Group, Kind, Spelled, enums::spelled};
use crate::{Op, Value, ffi::attribute};
use melior::{
    Context,
    ir::{
        Attribute,
        attribute::{ArrayAttribute, DenseI32ArrayAttribute},
    },
};

spelled! {
    /// An argument of `device_type`. A target that has no name here takes the clauses of `Star`.
    DeviceType: DeviceType {
        /// Stands for the clauses that follow no `device_type`.
        None = "none",
        /// `*`: each device that the directive does not name.
        Star = "star",
        /// `default`
        Default = "default",
        /// `host`
        Host = "host",
        /// `multicore`
        Multicore = "multicore",
        /// `nvidia`
        Nvidia = "nvidia",
        /// `radeon`
        Radeon = "radeon",
    }
}

/// Where an operation keeps one clause. All but `group` are names of attributes.
#[derive(PartialEq)]
pub(super) struct DeviceClause {
    /// The devices for which the clause has no argument.
    bare: Option<&'static str>,
    /// The devices for which it has some.
    devices: Option<&'static str>,
    group: Option<Group>,
    /// How many operands each device has, if not one.
    lengths: Option<&'static str>,
    per_device: Option<&'static str>,
    per_operand: Option<&'static str>,
}

/// A clause as it is given for one device.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub values: Vec<Value<'a>>,
    pub detail: Option<Attribute<'a>>,
    /// What each value is for.
    pub roles: Vec<Attribute<'a>>,
}

impl<'a> Entry<'a> {
    pub fn new(values: &[Value<'a>]) -> Self {
        Self { values: values.to_vec(), detail: None, roles: Vec::new() }
    }
}

const NOWHERE: DeviceClause = DeviceClause {
    bare: None,
    devices: None,
    group: None,
    lengths: None,
    per_device: None,
    per_operand: None,
};

const fn bare(name: &'static str) -> DeviceClause {
    DeviceClause { bare: Some(name), ..NOWHERE }
}

const fn operands(group: Group, devices: &'static str) -> DeviceClause {
    DeviceClause { group: Some(group), devices: Some(devices), ..NOWHERE }
}

const fn constant(name: &'static str, devices: &'static str) -> DeviceClause {
    DeviceClause { per_device: Some(name), devices: Some(devices), ..NOWHERE }
}

pub(super) const ASYNC: DeviceClause =
    DeviceClause { bare: Some("asyncOnly"), ..operands(Group::Async, "asyncOperandsDeviceType") };
pub(super) const WAIT: DeviceClause = DeviceClause {
    bare: Some("waitOnly"),
    lengths: Some("waitOperandsSegments"),
    per_device: Some("hasWaitDevnum"),
    ..operands(Group::Wait, "waitOperandsDeviceType")
};
pub(super) const NUM_GANGS: DeviceClause = DeviceClause {
    lengths: Some("numGangsSegments"),
    ..operands(Group::NumGangs, "numGangsDeviceType")
};
pub(super) const NUM_WORKERS: DeviceClause = operands(Group::NumWorkers, "numWorkersDeviceType");
pub(super) const VECTOR_LENGTH: DeviceClause =
    operands(Group::VectorLength, "vectorLengthDeviceType");
pub(super) const GANG: DeviceClause = DeviceClause {
    bare: Some("gang"),
    lengths: Some("gangOperandsSegments"),
    per_operand: Some("gangOperandsArgType"),
    ..operands(Group::Gang, "gangOperandsDeviceType")
};
pub(super) const WORKER: DeviceClause =
    DeviceClause { bare: Some("worker"), ..operands(Group::Worker, "workerNumOperandsDeviceType") };
pub(super) const VECTOR: DeviceClause =
    DeviceClause { bare: Some("vector"), ..operands(Group::Vector, "vectorOperandsDeviceType") };
pub(super) const TILE: DeviceClause = DeviceClause {
    lengths: Some("tileOperandsSegments"),
    ..operands(Group::Tile, "tileOperandsDeviceType")
};
pub(super) const COLLAPSE: DeviceClause = constant("collapse", "collapseDeviceType");
pub(super) const SEQ: DeviceClause = bare("seq");
pub(super) const AUTO: DeviceClause = bare("auto_");
pub(super) const INDEPENDENT: DeviceClause = bare("independent");
pub(super) const GANG_DIMENSION: DeviceClause = constant("gangDim", "gangDimDeviceType");
pub(super) const BIND_SYMBOL: DeviceClause = constant("bindIdName", "bindIdNameDeviceType");
pub(super) const BIND_TEXT: DeviceClause = constant("bindStrName", "bindStrNameDeviceType");

fn array<'a>(op: Op<'a>, name: Option<&str>) -> Vec<Attribute<'a>> {
    name.and_then(|name| op.attribute(name)).map(attribute::array).unwrap_or_default()
}

fn devices_in(op: Op<'_>, name: Option<&str>) -> impl Iterator<Item = DeviceType> {
    array(op, name).into_iter().filter_map(DeviceType::from_attribute)
}

impl DeviceClause {
    pub fn devices(&self, op: Op<'_>) -> impl Iterator<Item = DeviceType> {
        devices_in(op, self.bare).chain(devices_in(op, self.devices))
    }

    /// Whether it is given for every device. Once a target is resolved, no other entry is left.
    pub fn is_on(&self, op: Op<'_>) -> bool {
        self.devices(op).any(|device| device == DeviceType::None)
    }

    /// The entry for one device.
    pub fn get<'a>(&self, op: Op<'a>, wanted: DeviceType) -> Option<Entry<'a>> {
        let is_wanted = |device: DeviceType| device == wanted;
        let Some(index) = devices_in(op, self.devices).position(is_wanted) else {
            return devices_in(op, self.bare).any(is_wanted).then(|| Entry::new(&[]));
        };
        let (start, length) = match self.lengths.and_then(|name| op.attribute(name)) {
            Some(lengths) => {
                let lengths = attribute::i32_array(lengths);
                (lengths.iter().take(index).sum::<i32>() as usize, *lengths.get(index)? as usize)
            }
            None => (index, 1),
        };
        let values = Kind::of(op).zip(self.group).map(|(kind, group)| kind.read(op, group));
        Some(Entry {
            values: values.into_iter().flatten().skip(start).take(length).collect(),
            detail: array(op, self.per_device).get(index).copied(),
            roles: array(op, self.per_operand).into_iter().skip(start).take(length).collect(),
        })
    }

    /// Makes `entry`, if there is one, the only entry, and one for every device.
    pub fn set<'a>(&self, context: &'a Context, op: Op<'a>, entry: Option<Entry<'a>>) {
        self.set_each(context, op, entry.map(|entry| (DeviceType::None, entry)).as_slice());
    }

    /// Replaces all entries.
    pub fn set_each<'a>(
        &self,
        context: &'a Context,
        op: Op<'a>,
        entries: &[(DeviceType, Entry<'a>)],
    ) {
        let names = [self.bare, self.devices, self.lengths, self.per_device, self.per_operand];
        let (mut arrays, mut values, mut lengths): ([Vec<Attribute>; 5], Vec<Value>, Vec<i32>) =
            Default::default();
        let [bare, devices, _, details, roles] = &mut arrays;
        for (device, entry) in entries {
            if entry.values.is_empty() && entry.detail.is_none() {
                bare.push(device.to_attribute(context));
                continue;
            }
            devices.push(device.to_attribute(context));
            details.extend(entry.detail);
            roles.extend(&entry.roles);
            values.extend(&entry.values);
            lengths.push(entry.values.len() as i32);
        }
        if let Some((kind, group)) = Kind::of(op).zip(self.group) {
            kind.write(op, group, &values);
        }
        for (name, items) in names.into_iter().zip(arrays) {
            match name {
                Some(name) if items.is_empty() => op.remove_attribute(name),
                Some(name) => op.set_attribute(name, ArrayAttribute::new(context, &items).into()),
                None => {}
            }
        }
        if let Some(name) = self.lengths.filter(|_| !lengths.is_empty()) {
            op.set_attribute(name, DenseI32ArrayAttribute::new(context, &lengths).into());
        }
    }

    pub fn is_taken_by(&self, kind: Kind) -> bool {
        clause_sets(kind).iter().any(|set| set.contains(self))
    }
}

/// The clauses of one kind of operation. Those of a set replace each other: after
/// `seq device_type(host) independent`, the host's loop is not `seq`.
fn clause_sets(kind: Kind) -> &'static [&'static [DeviceClause]] {
    match kind {
        Kind::Parallel | Kind::Kernels => {
            &[&[ASYNC], &[WAIT], &[NUM_GANGS], &[NUM_WORKERS], &[VECTOR_LENGTH]]
        }
        Kind::Serial | Kind::Data | Kind::Update | Kind::KernelEnvironment => &[&[ASYNC], &[WAIT]],
        Kind::Loop => {
            &[&[SEQ, AUTO, INDEPENDENT], &[GANG], &[WORKER], &[VECTOR], &[TILE], &[COLLAPSE]]
        }
        Kind::Routine => &[&[SEQ, GANG, GANG_DIMENSION, WORKER, VECTOR], &[BIND_SYMBOL, BIND_TEXT]],
        _ if kind.is_entry() || kind.is_exit() => &[&[ASYNC]],
        _ => &[],
    }
}

impl DeviceType {
    /// The device types that have a clause of their own on `op`, each once.
    pub(crate) fn named_on(op: Op<'_>) -> Vec<Self> {
        let clauses = Kind::of(op).map_or(&[][..], clause_sets).iter().copied().flatten();
        let mut named = Vec::new();
        for device in clauses.flat_map(|clause| clause.devices(op)) {
            if device != Self::None && !named.contains(&device) {
                named.push(device);
            }
        }
        named
    }

    /// The device type whose clauses on `op` apply to a target that answers to `names`, which has
    /// the most specific name first. Returns none if `op` has no `device_type`, and so nothing to
    /// choose.
    pub(crate) fn choose(op: Op<'_>, names: &[Self]) -> Option<Self> {
        let named = Self::named_on(op);
        let mut candidates = names.iter().copied().chain([Self::Star]);
        (!named.is_empty())
            .then(|| candidates.find(|name| named.contains(name)).unwrap_or(Self::None))
    }

    /// Leaves `op` with the clauses that apply to this device, as if it had no `device_type`.
    pub(crate) fn keep_clauses<'a>(self, context: &'a Context, op: Op<'a>) {
        for &set in Kind::of(op).map_or(&[][..], clause_sets) {
            let is_overridden = set.iter().any(|clause| clause.get(op, self).is_some());
            let device = if is_overridden { self } else { Self::None };
            set.iter().for_each(|clause| clause.set(context, op, clause.get(op, device)));
        }
    }
}
