//! One file's code for one GPU, as its object carries it to the link.
//!
//! A unit is [`MAGIC`] and then a list of fields, each of which is a length of 8 bytes and that many
//! bytes. The first field is the ABI's version, so that any release can tell that a unit is not for it.

use super::names::Entry;
use crate::{DeviceTarget, Error, Result, abi, codegen::host_module::HostModule};

/// The linker joins the units of exactly the objects that it takes, in a section of this name.
pub const SECTION: &str = ".macc.device";

const MAGIC: &[u8] = b"MACC";

pub struct Unit {
    pub device: DeviceTarget,
    pub level: u8,
    /// The kernels that have no image yet. With none, only the unit's routines are wanted.
    pub unfinished: Vec<Entry>,
    pub bitcode: Vec<u8>,
}

impl Unit {
    pub fn embed(&self, host: &mut HostModule<'_>) -> Result<()> {
        let name = host.fresh_name("macc.device_unit");
        let global = host.top().bytes(&name, &self.to_bytes());
        global.number("alignment", 1).text("section", SECTION).build()?;
        // A constructor reads the unit, so that no linker drops it as unused.
        host.run_first("macc.keep_device_unit", |_, at| {
            let load = at.0.op("llvm.load").operands(&[at.address_of(&name)?]);
            load.flag("volatile_", true).value(at.0.integer_type(8)).map(drop)
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let (version, count) = (abi::VERSION.to_le_bytes(), self.unfinished.len() as u64);
        let (level, count) = ([self.level], count.to_le_bytes());
        let header = [&version, self.device.name().as_bytes(), &level, &self.bitcode, &count];
        let names = self.unfinished.iter().flat_map(|entry| [&entry.symbol, &entry.kernel]);
        let mut bytes = MAGIC.to_vec();
        for field in header.into_iter().chain(names.map(String::as_bytes)) {
            bytes.extend((field.len() as u64).to_le_bytes());
            bytes.extend(field);
        }
        bytes
    }

    pub fn parse_all(mut section: &[u8]) -> Result<Vec<Self>> {
        let mut units = Vec::new();
        while !section.is_empty() {
            if section.split_off(..MAGIC.len()) != Some(MAGIC)
                || take_field(&mut section) != Some(&abi::VERSION.to_le_bytes())
            {
                return Err(Error::unsupported(
                    "an object was compiled for another version of the ABI: compile it again",
                ));
            }
            let damaged = || Error::unsupported(format!("the section {SECTION} is damaged"));
            units.push(Self::take(&mut section).ok_or_else(damaged)?);
        }
        Ok(units)
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let name = take_field(bytes)?;
        let device = DeviceTarget::ALL.into_iter().find(|it| it.name().as_bytes() == name)?;
        let (level, bitcode) = (*take_field(bytes)?.first()?, take_field(bytes)?.to_vec());
        let count = u64::from_le_bytes(take_field(bytes)?.try_into().ok()?);
        let mut text = || String::from_utf8(take_field(bytes)?.to_vec()).ok();
        let entries = (0..count).map(|_| Some(Entry { symbol: text()?, kernel: text()? }));
        Some(Self { device, level, unfinished: entries.collect::<Option<_>>()?, bitcode })
    }
}

fn take_field<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let length = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
    bytes.split_off(..usize::try_from(length).ok()?)
}
