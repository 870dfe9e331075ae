//! What each cgroup has counted on each CPU since the last reading.

use std::os::fd::BorrowedFd;

/// How many levels from the root are kept with a share.
pub const ANCESTORS: usize = 12;

/// An open counter, and its position among those of its CPU.
pub struct Tap<'a> {
    pub cpu: u32,
    pub position: usize,
    pub counter: BorrowedFd<'a>,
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
    pub(super) width: usize,
    pub count: usize,
    /// Some counts found no room, and it is not known whose.
    pub is_incomplete: bool,
}

pub struct Share<'a> {
    pub cgroup: u64,
    pub cpu: u32,
    /// From the root, and then zeros.
    pub ancestors: &'a [u64],
    /// For each position: the count, the nanoseconds enabled and those running.
    pub counters: &'a [[u64; 3]],
}

impl Shares {
    pub(super) fn words_each(width: usize) -> usize {
        ANCESTORS + 3 * width
    }

    pub fn iter(&self) -> impl Iterator<Item = Share<'_>> {
        let values = self.words.chunks_exact(Self::words_each(self.width));
        self.keys[..self.count].iter().zip(values).map(|(&[cgroup, cpu], words)| {
            let (ancestors, counters) = words.split_at(ANCESTORS);
            Share { cgroup, cpu: cpu as u32, ancestors, counters: counters.as_chunks().0 }
        })
    }
}
