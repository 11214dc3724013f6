//! Random clauses, against a model of the specification that keeps one value for each word.

use crate::{SITE, check_device, peek, poke};
use melior_acc_runtime::{Device, ErrorKind, Flags, Queue, Section};
use proptest::{collection::vec, prelude::*, sample::select};
use std::collections::{BTreeMap, BTreeSet};

const WORDS: usize = 12;
const WORD: usize = size_of::<usize>();
const POISON: usize = usize::from_ne_bytes([0x7f; WORD]);

/// The words `first`, `first + stride` and so on.
#[derive(Clone, Debug)]
struct Words {
    first: usize,
    count: usize,
    stride: isize,
}

impl Words {
    fn elements(&self) -> Vec<usize> {
        (0..self.count).map(|n| self.first.wrapping_add_signed(n as isize * self.stride)).collect()
    }

    fn span(&self) -> Vec<usize> {
        let elements = self.elements();
        let ends = elements.iter().min().zip(elements.iter().max());
        ends.map_or(Vec::new(), |(&low, &high)| (low..=high).collect())
    }
}

#[derive(Clone, Debug)]
enum Step {
    Map(Words, Flags),
    Unmap(Words, Flags),
    Update(Words, Flags),
    HostWrite(usize, u8),
    DeviceWrite(usize, u8),
    /// Points a host word at another, then attaches it.
    Attach(usize, usize),
    Detach(usize, Flags),
}

fn step() -> impl Strategy<Value = Step> {
    let words = || {
        (0..WORDS, 0..5usize, select(&[1, 1, 1, -1, 2, -3][..]))
            .prop_map(|(first, count, stride)| Words { first, count, stride })
            .prop_map(|mut words| {
                while words.elements().iter().any(|&word| word >= WORDS) {
                    words.count -= 1;
                }
                words
            })
    };
    let flags = |weights: Vec<(Flags, f64)>| {
        let choose = |(flag, weight)| {
            prop::bool::weighted(weight).prop_map(move |on| if on { flag } else { Flags::NONE })
        };
        Vec::from_iter(weights.into_iter().map(choose))
            .prop_map(|flags| flags.into_iter().fold(Flags::NONE, |all, flag| all | flag))
    };
    let clause = || {
        flags(vec![
            (Flags::COPY_IN, 0.6),
            (Flags::COPY_OUT, 0.6),
            (Flags::DYNAMIC, 0.5),
            (Flags::PRESENT, 0.1),
            (Flags::NO_CREATE, 0.1),
            (Flags::ZERO, 0.3),
            (Flags::ALWAYS, 0.2),
            (Flags::FINALIZE, 0.3),
            (Flags::IMPLICIT, 0.4),
        ])
    };
    let update =
        (select(&[Flags::COPY_IN, Flags::COPY_OUT][..]), flags(vec![(Flags::IF_PRESENT, 0.5)]));
    prop_oneof![
        3 => (words(), clause()).prop_map(|(words, flags)| Step::Map(words, flags)),
        5 => (words(), clause()).prop_map(|(words, flags)| Step::Unmap(words, flags)),
        3 => (words(), update).prop_map(|(words, (way, more))| Step::Update(words, way | more)),
        1 => (0..WORDS, any::<u8>()).prop_map(|(word, value)| Step::HostWrite(word, value)),
        1 => (0..WORDS, any::<u8>()).prop_map(|(word, value)| Step::DeviceWrite(word, value)),
        2 => (0..WORDS / 2, select(&[1, 7][..])).prop_map(|(word, target)| Step::Attach(word, target)),
        1 => (0..WORDS / 2, clause()).prop_map(|(word, flags)| Step::Detach(word, flags)),
    ]
}

struct Cell {
    /// The first word of its mapping.
    mapping: usize,
    value: usize,
    attachments: u32,
    /// Whether it lies between the elements of a strided section.
    is_gap: bool,
}

#[derive(Default)]
struct Model {
    host: [usize; WORDS],
    device: BTreeMap<usize, Cell>,
    /// Structured and dynamic.
    counters: BTreeMap<usize, [u32; 2]>,
    implicit: BTreeMap<usize, bool>,
}

impl Model {
    fn find(&self, words: &Words, flags: Flags) -> Result<Option<usize>, ErrorKind> {
        let owners: BTreeSet<_> = words
            .span()
            .iter()
            .map(|word| self.device.get(word).map(|cell| cell.mapping))
            .collect();
        let is_present = |word: &usize| self.device.get(word).is_some_and(|cell| !cell.is_gap);
        let present = words.elements().into_iter().filter(is_present).count();
        let is_inside = |part| {
            let mut cells = self.device.iter().filter(|(_, cell)| cell.mapping == part);
            cells.all(|(word, _)| words.span().contains(word))
        };
        let may_stand_for_all =
            |part| flags.contains(Flags::IMPLICIT) && !self.implicit[&part] && present > 0;
        match Vec::from_iter(owners)[..] {
            [] | [_] if present == 0 => Ok(None),
            [Some(only)] if present == words.count || may_stand_for_all(only) => Ok(Some(only)),
            [None, Some(part)] if is_inside(part) && may_stand_for_all(part) => Ok(Some(part)),
            _ => Err(ErrorKind::PartlyPresent),
        }
    }

    fn copy(&mut self, words: Vec<usize>, direction: Flags) {
        for word in words {
            match self.device.get_mut(&word).filter(|cell| cell.attachments == 0) {
                Some(cell) if direction == Flags::COPY_IN => cell.value = self.host[word],
                Some(cell) => self.host[word] = cell.value,
                None => {}
            }
        }
    }

    fn map(&mut self, words: &Words, flags: Flags) -> Result<(), ErrorKind> {
        let mapping = match self.find(words, flags)? {
            Some(mapping) => {
                if flags.contains(Flags::ALWAYS | Flags::COPY_IN) {
                    self.copy(words.elements(), Flags::COPY_IN);
                }
                mapping
            }
            None if words.count == 0 || flags.contains(Flags::NO_CREATE) => return Ok(()),
            None if flags.contains(Flags::PRESENT) => return Err(ErrorKind::NotPresent),
            None if self.device.contains_key(&words.first) => return Err(ErrorKind::PartlyPresent),
            None => {
                let mapping = words.span()[0];
                self.implicit.insert(mapping, flags.contains(Flags::IMPLICIT));
                let value = if flags.contains(Flags::ZERO) { 0 } else { POISON };
                for word in words.span() {
                    let is_gap = !words.elements().contains(&word);
                    self.device.insert(word, Cell { mapping, value, attachments: 0, is_gap });
                }
                if flags.contains(Flags::COPY_IN) {
                    self.copy(words.span(), Flags::COPY_IN);
                }
                mapping
            }
        };
        self.counters.entry(mapping).or_default()[usize::from(flags.contains(Flags::DYNAMIC))] += 1;
        Ok(())
    }

    fn unmap(&mut self, words: &Words, flags: Flags) -> Result<(), ErrorKind> {
        let Some(mapping) = self.find(words, flags)? else { return Ok(()) };
        let counters = self.counters.get_mut(&mapping).unwrap();
        match &mut counters[usize::from(flags.contains(Flags::DYNAMIC))] {
            0 => return Ok(()),
            count if flags.contains(Flags::DYNAMIC | Flags::FINALIZE) => *count = 0,
            count => *count -= 1,
        }
        let is_last = *counters == [0, 0];
        if flags.contains(Flags::COPY_OUT) && (is_last || flags.contains(Flags::ALWAYS)) {
            self.copy(words.elements(), Flags::COPY_OUT);
        }
        if is_last {
            self.device.retain(|_, cell| cell.mapping != mapping);
        }
        Ok(())
    }

    fn update(&mut self, words: &Words, flags: Flags) -> Result<(), ErrorKind> {
        let is_absent = self.find(words, flags)?.is_none() && words.count != 0;
        if is_absent {
            return flags.contains(Flags::IF_PRESENT).then_some(()).ok_or(ErrorKind::NotPresent);
        }
        let direction =
            if flags.contains(Flags::COPY_IN) { Flags::COPY_IN } else { Flags::COPY_OUT };
        self.copy(words.elements(), direction);
        Ok(())
    }

    fn attach(&mut self, word: usize, device_target: usize) {
        if let Some(cell) = self.device.get_mut(&word).filter(|cell| !cell.is_gap) {
            cell.attachments = if cell.value == device_target { cell.attachments + 1 } else { 1 };
            cell.value = device_target;
        }
    }

    fn detach(&mut self, word: usize, flags: Flags) {
        if let Some(cell) = self.device.get_mut(&word).filter(|cell| cell.attachments != 0) {
            cell.attachments =
                if flags.contains(Flags::FINALIZE) { 0 } else { cell.attachments - 1 };
            self.copy(vec![word], Flags::COPY_IN);
        }
    }
}

struct Run {
    device: Device,
    queue: Queue,
    host: *mut usize,
    model: Model,
}

impl Run {
    fn host(&self, word: usize) -> *mut usize {
        self.host.wrapping_add(word)
    }

    fn section(&self, words: &Words) -> Section {
        let dimension = (words.count as i64, (words.stride * WORD as isize) as i64);
        Section::strided(self.host(words.first), WORD, [dimension])
    }

    /// Slices take the library's short way where they can.
    fn slice(&self, words: &Words) -> Option<*mut [usize]> {
        (self.queue == Queue::Sync && words.stride == 1)
            .then(|| std::ptr::slice_from_raw_parts_mut(self.host(words.first), words.count))
    }

    fn on_device(&self, word: usize) -> Option<*mut usize> {
        let section = Section::contiguous(self.host(word), WORD);
        self.device.device_address(SITE, &section, Flags::PRESENT).ok().map(<*mut _>::cast)
    }

    fn write_host(&mut self, word: usize, value: usize) {
        poke(self.host(word), value);
        self.model.host[word] = value;
    }

    fn compare(&self) {
        self.device.wait_all(Queue::Sync).unwrap();
        let host_addresses = self.host(0) as usize..self.host(WORDS) as usize;
        for word in 0..WORDS {
            let value = peek(self.host(word));
            assert_eq!(value, self.model.host[word], "host word {word}");
            let is_no_device_address =
                value < 256 || value == POISON || host_addresses.contains(&value);
            assert!(is_no_device_address, "host word {word} is {value:#x}");
            let expected = self.model.device.get(&word).map(|cell| cell.value);
            assert_eq!(self.on_device(word).map(|address| peek(address)), expected, "word {word}");
        }
        let used = self.device.total_memory() - self.device.free_memory();
        assert_eq!(used, self.model.device.len() * WORD);
    }

    fn apply(&mut self, step: &Step) {
        let (device, queue) = (self.device.clone(), self.queue);
        // Clauses pile up on a queue. Other steps touch memory at once, so they wait.
        if queue == Queue::Sync
            || !matches!(step, Step::Map(..) | Step::Unmap(..) | Step::Update(..))
        {
            self.compare();
        }
        match *step {
            Step::Map(ref words, flags) => {
                // SAFETY: the host's words outlive the run, which waits before it touches them.
                let result = unsafe {
                    match self.slice(words) {
                        Some(slice) => device.enter(SITE, &*slice, flags).map(<*mut _>::cast),
                        None => device.map(SITE, queue, &self.section(words), flags),
                    }
                };
                let result = result.map_err(|error| error.kind());
                assert_eq!(result.map(drop), self.model.map(words, flags));
                let is_found = result.is_ok() && self.model.find(words, flags) != Ok(None);
                for word in words.span().into_iter().filter(|_| is_found) {
                    let shifted = result
                        .unwrap()
                        .cast::<usize>()
                        .wrapping_add(word)
                        .wrapping_sub(words.first);
                    assert!(self.on_device(word).is_none_or(|address| address == shifted));
                }
            }
            Step::Unmap(ref words, flags) => {
                // SAFETY: as above.
                let result = unsafe {
                    match self.slice(words) {
                        Some(slice) => device.exit(SITE, &mut *slice, flags),
                        None => device.unmap(SITE, queue, &self.section(words), flags),
                    }
                };
                assert_eq!(result.map_err(|error| error.kind()), self.model.unmap(words, flags));
            }
            Step::Update(ref words, flags) => {
                // SAFETY: as above.
                let result = unsafe { device.update(SITE, queue, &self.section(words), flags) };
                assert_eq!(result.map_err(|error| error.kind()), self.model.update(words, flags));
            }
            Step::HostWrite(word, value) => self.write_host(word, value.into()),
            Step::DeviceWrite(word, value) => {
                let address = self.on_device(word);
                if let Some(cell) =
                    self.model.device.get_mut(&word).filter(|cell| cell.attachments == 0)
                {
                    cell.value = value.into();
                    poke(address.unwrap(), cell.value);
                }
            }
            Step::Attach(word, target) => {
                self.write_host(word, self.host(target) as usize);
                // SAFETY: as above.
                unsafe { device.attach(SITE, queue, self.host(word).cast(), WORD, None) }.unwrap();
                if let Some(address) = self.on_device(target) {
                    self.model.attach(word, address as usize);
                }
            }
            Step::Detach(word, flags) => {
                // SAFETY: as above.
                unsafe { device.detach(SITE, queue, self.host(word).cast(), flags) };
                self.model.detach(word, flags);
            }
        }
    }
}

fn run(steps: &[Step], queue: Queue) {
    let mut host = [0; WORDS];
    let mut run =
        Run { device: check_device(), queue, host: host.as_mut_ptr(), model: Model::default() };
    (0..WORDS).for_each(|word| run.write_host(word, word + 1));
    steps.iter().for_each(|step| run.apply(step));
    run.compare();
}

proptest! {
    #[test]
    fn synchronous_clauses_follow_the_model(steps in vec(step(), 0..120)) {
        run(&steps, Queue::Sync);
    }

    #[test]
    fn queued_clauses_follow_the_model(steps in vec(step(), 0..120)) {
        run(&steps, Queue::Async(3));
    }
}
