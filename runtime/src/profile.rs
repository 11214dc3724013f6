//! Time and bytes for each source line.

use crate::{Event, EventKind};
use std::{collections::BTreeMap, fmt, time::Duration};

/// [`Event`]s summed for each source line. It prints as the table of `MELIOR_ACC_PROFILE`.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The rows, keyed by file and by line as a number, so that line 9 comes before line 10.
    rows: BTreeMap<(String, Option<u64>), Row>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Row {
    launches: u64,
    kernel_time: Duration,
    transfers: u64,
    to_device: usize,
    to_host: usize,
    transfer_time: Duration,
}

impl Profile {
    pub(crate) fn add(&mut self, event: &Event) {
        let split = event.location.rsplit_once(':');
        let key = match split.and_then(|(file, line)| Some((file, line.parse().ok()?))) {
            Some((file, line)) => (file.into(), Some(line)),
            None => (event.location.clone(), None),
        };
        let row = self.rows.entry(key).or_default();
        match event.kind {
            EventKind::Launch => {
                row.launches += 1;
                row.kernel_time += event.duration;
                return;
            }
            EventKind::ToHost => row.to_host += event.bytes,
            EventKind::WithinDevice => {}
            EventKind::ToDevice | EventKind::Attach | EventKind::Detach => {
                row.to_device += event.bytes;
            }
        }
        row.transfers += 1;
        row.transfer_time += event.duration;
    }
}

impl<'a> FromIterator<&'a Event> for Profile {
    fn from_iter<I: IntoIterator<Item = &'a Event>>(events: I) -> Self {
        let mut profile = Self::default();
        events.into_iter().for_each(|event| profile.add(event));
        profile
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        writeln!(
            formatter,
            "launches   kernel ms  transfers  bytes to device  bytes to host  transfer ms  line"
        )?;
        for ((file, line), row) in &self.rows {
            writeln!(
                formatter,
                "{:8}  {:10.3}  {:9}  {:15}  {:13}  {:11.3}  {file}{}",
                row.launches,
                milliseconds(row.kernel_time),
                row.transfers,
                row.to_device,
                row.to_host,
                milliseconds(row.transfer_time),
                line.map(|line| format!(":{line}")).unwrap_or_default(),
            )?;
        }
        Ok(())
    }
}
