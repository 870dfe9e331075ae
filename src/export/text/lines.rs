//! Keeps the text of each line up to its value, as the library wrote it. Names and labels change only with the plan
//! or the workloads, and are known here by their addresses, which stay taken for as long as they are kept.

use std::convert::Infallible;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Format, as_whole, render_some};
use crate::export::Observation;
use crate::export::families::{Descriptor, Sample, Sink, write_all};
use crate::plan::{Labels, Plan};

/// Lines that are no longer used are let go when they outnumber the others by this many.
const SLACK: usize = 1024;

pub struct Lines {
    format: Format,
    plan: Option<Arc<Plan>>,
    /// Those that the plan does not hold.
    held: Vec<Labels>,
    /// In the order of their first use, which is nearly always that of the next.
    entries: Vec<Entry>,
    text: Vec<u8>,
    /// Of the first entries. It is made when a line first comes out of turn.
    positions: HashMap<Key, u32>,
}

/// A family's comments have its name as the subject, and no family.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    subject: usize,
    reason: usize,
    /// The position of its family's comments.
    family: u32,
}

/// Its text begins where that of the one before ends.
#[derive(Clone, Copy)]
struct Entry {
    subject: usize,
    reason: usize,
    family: u32,
    end: u32,
}

struct Writer<'a> {
    lines: &'a mut Lines,
    out: &'a mut Vec<u8>,
    /// How many entries have their text.
    known: usize,
    next: usize,
    /// How many families and samples have come, and the numbers of those that are new.
    count: usize,
    missing: Vec<usize>,
    /// Neighbours often have the same fraction, which is slow to write.
    last_fraction: (f64, String),
}

impl Lines {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            plan: None,
            held: Vec::new(),
            entries: Vec::new(),
            text: Vec::new(),
            positions: HashMap::default(),
        }
    }

    /// Replaces `out` with what [`render`](super::render) would give.
    pub fn write(&mut self, observation: &Observation, out: &mut Vec<u8>) {
        let plan = &observation.snapshot.plan;
        if !self.plan.as_ref().is_some_and(|known| Arc::ptr_eq(known, plan)) {
            *self = Self { plan: Some(plan.clone()), ..Self::new(self.format) };
        }
        let (used, missing) = self.try_write(observation, out);
        if !missing.is_empty() {
            self.learn(observation, missing);
            self.try_write(observation, out);
        }
        if self.entries.len() > 2 * used + SLACK {
            self.plan = None;
        }
    }

    fn try_write(&mut self, observation: &Observation, out: &mut Vec<u8>) -> (usize, Vec<usize>) {
        out.clear();
        let known = self.entries.len();
        let mut writer = Writer {
            lines: self,
            out,
            known,
            next: 0,
            count: 0,
            missing: Vec::new(),
            last_fraction: (f64::NAN, String::new()),
        };
        let Ok(()) = write_all(observation, &mut writer);
        let outcome = (writer.count, writer.missing);
        if self.format == Format::OpenMetrics {
            out.extend(b"# EOF\n");
        }
        outcome
    }

    /// Has the library write the lines of the last entries, and keeps their text.
    fn learn(&mut self, observation: &Observation, missing: Vec<usize>) {
        let first = self.entries.len() - missing.len();
        let written = render_some(observation.clone(), self.format, Some(missing));
        let mut rest = written.as_str();
        for entry in &mut self.entries[first..] {
            // Comments come before any new sample, also where they are known.
            let comments: usize =
                rest.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum();
            let text = if entry.family == u32::MAX {
                rest.split_at(comments)
            } else {
                let (line, after) = rest[comments..].split_once('\n').expect("each new sample is written");
                (line.trim_end_matches(|c| c != ' '), after)
            };
            self.text.extend(text.0.as_bytes());
            (entry.end, rest) = (self.text.len() as u32, text.1);
        }
        self.text.shrink_to_fit();
        self.entries.shrink_to_fit();
    }
}

impl Entry {
    fn key(&self) -> Key {
        Key { subject: self.subject, reason: self.reason, family: self.family }
    }
}

impl Writer<'_> {
    /// Writes the text for `key` if it is known, and returns its position.
    #[inline]
    fn put(&mut self, key: Key) -> usize {
        let is_next = self.next < self.known && self.lines.entries[self.next].key() == key;
        let position = if is_next { self.next } else { self.find(key) };
        if position < self.known {
            let Lines { entries, text, .. } = &*self.lines;
            let start = position.checked_sub(1).map_or(0, |before| entries[before].end);
            self.out.extend_from_slice(&text[start as usize..entries[position].end as usize]);
            self.next = position + 1;
        }
        self.count += 1;
        position
    }

    #[cold]
    fn find(&mut self, key: Key) -> usize {
        let Lines { entries, positions, .. } = &mut *self.lines;
        let indexed = positions.len();
        positions.extend(entries[indexed..self.known].iter().map(Entry::key).zip(indexed as u32..));
        positions.get(&key).map(|&position| position as usize).unwrap_or_else(|| {
            entries.push(Entry { subject: key.subject, reason: key.reason, family: key.family, end: 0 });
            self.missing.push(self.count);
            entries.len() - 1
        })
    }

    #[inline]
    fn put_value(&mut self, value: f64) {
        match as_whole(value) {
            Some(digit @ 0..10) => self.out.push(b'0' + digit as u8),
            Some(whole) => self.out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes()),
            None => {
                let (last, text) = &mut self.last_fraction;
                if std::mem::replace(last, value) != value {
                    text.clear();
                    text.push_str(dtoa::Buffer::new().format_finite(value));
                }
                self.out.extend_from_slice(text.as_bytes());
            }
        }
        self.out.push(b'\n');
    }
}

impl Sink for Writer<'_> {
    type Error = Infallible;

    #[inline]
    fn family<'a>(
        &mut self,
        descriptor: Descriptor,
        samples: impl Iterator<Item = Sample<'a>>,
    ) -> Result<(), Infallible> {
        let address = |text: &str| text.as_ptr().addr();
        let mut comments = None;
        samples.for_each(|sample| {
            // Equal literals may share an address with longer ones that begin alike, so the length counts too.
            let of_family =
                Key { subject: address(descriptor.stem), reason: descriptor.stem.len(), family: u32::MAX };
            let family = *comments.get_or_insert_with(|| self.put(of_family) as u32);
            let subject = sample
                .metric
                .map(address)
                .or(sample.labels.map(|labels| labels.as_ptr().addr()))
                .unwrap_or(0);
            let reason = sample
                .reason
                .filter(|reason| !reason.is_empty())
                .map_or(0, |reason| address(reason) ^ reason.len() << 56);
            if self.put(Key { subject, reason, family }) < self.known {
                self.put_value(sample.value);
            } else if descriptor.is_fleeting {
                self.lines.held.extend(sample.labels.cloned());
            }
        });
        Ok(())
    }
}
