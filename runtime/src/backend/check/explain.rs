//! Messages that say what a kernel's stray address is.

use super::{POISON, blocks::Block, kernel::Kernel};
use crate::{Error, ErrorKind, Site, backend::Owner, lock};
use std::ops::Range;

/// An address within this distance of null or of poison is an offset from that.
const NEAR: usize = 1 << 20;

/// What would most likely mend a stray access.
#[derive(Clone, Copy)]
enum Advice {
    None,
    Keep,
    Widen,
    Attach,
    Send,
    Fill,
    Map,
}

impl Advice {
    fn words(self, variable: &str) -> String {
        let name = if variable.is_empty() { "..." } else { variable };
        match self {
            Self::None => String::new(),
            Self::Keep => {
                "; keep it mapped until the kernel is done, or `detach` the pointer".into()
            }
            Self::Widen => "; widen the clause's bounds, or mend the subscript".into(),
            Self::Attach => format!("; add `attach({name})`, or map its record first"),
            Self::Send => format!("; allocate it first, and then add `enter data copyin({name})`"),
            Self::Fill => "; give its record `copyin` in place of `create`".into(),
            Self::Map => {
                format!("; add `copyin({name})` or `copy({name})`, after any for its record")
            }
        }
    }
}

impl Kernel<'_> {
    #[cold]
    pub(super) fn invalid_access(
        &self,
        site: Site,
        access: &Range<usize>,
        is_store: bool,
        is_constant: bool,
    ) -> Error {
        let verb = if is_store { "writes" } else { "reads" };
        let mut origin = site.origin();
        if origin.location.is_empty() {
            origin.location = self.launch.site.origin().location;
        }
        let variable = match origin.variable.as_str() {
            "" => String::new(),
            name => format!(" of `{name}`"),
        };
        let (cause, advice) = match is_constant {
            true => ("in read-only data".into(), Advice::None),
            false => self.describe(access),
        };
        let (footnote, advice) = (self.footnote(access.start), advice.words(&origin.variable));
        Error::new(ErrorKind::InvalidAccess, origin.site(), |_| {
            let bytes = count_bytes(access.len());
            format!("a kernel {verb} {bytes}{variable} {cause} ({footnote}){advice}")
        })
    }

    #[cold]
    pub(super) fn invalid_free(&self, address: usize) -> Error {
        let block = lock(&self.device.blocks).near(address).map(name);
        let cause = match block {
            Some(block) => block,
            None if lock(&self.device.heap).is_freed(address) => {
                "memory that is freed already".into()
            }
            None => format!("memory {}", self.describe(&(address..address)).0),
        };
        let location = self.launch.site.origin().location;
        Error::new(ErrorKind::InvalidAccess, Site::new(&location, ""), |_| {
            format!("a kernel frees {cause} ({})", self.footnote(address))
        })
    }

    fn footnote(&self, address: usize) -> String {
        let kernel = self.launch.site.origin();
        let name = if kernel.variable.is_empty() { String::new() } else { kernel.subject() + " " };
        format!("address {address:#x}, kernel {name}launched{}", kernel.place())
    }

    fn describe(&self, access: &Range<usize>) -> (String, Advice) {
        let address = access.start;
        if let Some(block) = lock(&self.device.blocks).near(address) {
            return match &block.freed {
                Some(freed) => (
                    format!("in freed memory: {} was freed{}", name(block), freed.place()),
                    Advice::Keep,
                ),
                None => (format!("{} {}", relate(access, &block.data), name(block)), Advice::Widen),
            };
        }
        if let Some(placement) = lock(self.launch.table).find_as_of(self.launch.time, address, 1) {
            let origin = &placement.origin;
            let cause = format!(
                "through a host address of {}, which was mapped{}; \
                 the pointer to it is not attached, or was not translated",
                origin.subject(),
                origin.place()
            );
            return (cause, Advice::Attach);
        }
        let heap = lock(&self.device.heap);
        if heap.is_freed(address) {
            ("in freed memory that device code had allocated".into(), Advice::None)
        } else if let Some(live) = heap.live_near(address) {
            let size = count_bytes(live.len());
            (
                format!("{} the {size} that device code allocated", relate(access, &live)),
                Advice::None,
            )
        } else if address < NEAR {
            ("through a null pointer".into(), Advice::Send)
        } else if address.abs_diff(usize::from_ne_bytes([POISON; _])) < NEAR {
            ("through a pointer from device memory that was never written".into(), Advice::Fill)
        } else {
            let cause = "through a host address of no mapped variable; \
                         a data clause is missing, or a subscript is far out of range";
            (cause.into(), Advice::Map)
        }
    }
}

fn name(block: &Block) -> String {
    let size = count_bytes(block.data.len());
    match &block.owner {
        Owner::Mapping(origin) => {
            format!("the section of {} ({size}) mapped{}", origin.subject(), origin.place())
        }
        Owner::Buffer(origin) if origin.variable.is_empty() => {
            format!("the {size} allocated{}", origin.place())
        }
        Owner::Buffer(origin) => {
            format!("the copy of {} ({size}) made{}", origin.subject(), origin.place())
        }
    }
}

/// How far the access reaches outside `data`: the element after the last is its own size past.
fn relate(access: &Range<usize>, data: &Range<usize>) -> String {
    if access.start < data.start {
        format!("reaching {} before", count_bytes(data.start - access.start))
    } else {
        format!("reaching {} past", count_bytes(access.end.saturating_sub(data.end)))
    }
}

fn count_bytes(count: usize) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}
