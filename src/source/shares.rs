//! What each cgroup has counted on each CPU since the last reading.

use std::os::fd::BorrowedFd;

/// How many levels from the root are kept with a share.
pub const ANCESTORS: usize = 12;

/// An open counter, and what is wanted of it.
pub struct Tap<'a> {
    pub cpu: u32,
    pub wanted: Wanted,
    pub counter: BorrowedFd<'a>,
}

/// Each with its position among those of its CPU. The times cost most to read, and a group has them in common.
#[derive(Clone, Copy)]
pub enum Wanted {
    Count(usize),
    Times(usize),
}

/// How many of each a CPU has at most.
#[derive(Clone, Copy, Default)]
pub(super) struct Width {
    pub counts: usize,
    pub times: usize,
}

/// Shares out counters among cgroups. Dropping it stops that.
pub trait Attribution: Send {
    /// Ends an interval on every CPU. The first holds all that was ever counted.
    fn flush(&mut self);

    /// Takes the shares of the interval that ended last.
    fn drain(&mut self, shares: &mut Shares);
}

/// Its buffers serve one reading after another.
#[derive(Default)]
pub struct Shares {
    pub(super) keys: Vec<[u64; 2]>,
    pub(super) words: Vec<u64>,
    pub(super) width: Width,
    pub count: usize,
    /// Some counts found no room, and it is not known whose.
    pub is_incomplete: bool,
}

pub struct Share<'a> {
    pub cgroup: u64,
    pub cpu: u32,
    /// From the root, and then zeros.
    pub ancestors: &'a [u64],
    pub counts: &'a [u64],
    /// The nanoseconds enabled, and running.
    pub times: &'a [[u64; 2]],
}

impl Width {
    /// Of a share.
    pub fn words(self) -> usize {
        ANCESTORS + self.counts + 2 * self.times
    }
}

impl Shares {
    pub fn iter(&self) -> impl Iterator<Item = Share<'_>> {
        let values = self.words.chunks_exact(self.width.words());
        self.keys[..self.count].iter().zip(values).map(|(&[cgroup, cpu], words)| {
            let (ancestors, counters) = words.split_at(ANCESTORS);
            let (counts, times) = counters.split_at(self.width.counts);
            Share { cgroup, cpu: cpu as u32, ancestors, counts, times: times.as_chunks().0 }
        })
    }
}
