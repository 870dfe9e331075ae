//! The only code that touches counters.

mod access;
mod bpf;
mod cgroups;
mod descriptors;
mod gpu;
mod perf;
mod privilege;
mod probe;
mod shares;
mod task;

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::{Duration, Instant};

pub use access::Access;
pub use cgroups::{Cgroup, Cgroups, find_tree, sees_all_processes};
pub use descriptors::{descriptor_limit, shortfall};
pub use gpu::{GpuSource, GpuValue, run_gpu_helper, write_cuda_attributes};
pub use perf::Perf;
pub use privilege::{limit_capabilities, with_file_access};
pub use probe::Prober;
pub use shares::{ANCESTORS, Attribution, Share, Shares, Tap, Wanted};
pub use task::{Task, TaskPerf, threads};

use crate::catalog::{Event, Unavailable};

/// Opens counters.
pub trait Opener {
    /// Opens `events` on `cpu` as one group that does not count yet.
    fn open(&mut self, events: &[&Event], cpu: u32) -> Result<Box<dyn Counters>, Refusal>;

    /// Makes room for `wanted` descriptors, and returns how many may be open.
    fn reserve(&mut self, wanted: usize) -> usize {
        descriptors::reserve(wanted)
    }
}

/// Counts for workloads too. [`Perf`] is the kernel's; tests script their own.
pub trait Backend: Opener + Send {
    /// As [`Opener::open`], for the tasks of one cgroup, and those below it.
    fn open_in(&mut self, events: &[&Event], cpu: u32, cgroup: &File) -> Result<Box<dyn Counters>, Refusal>;

    /// Shares out open counters among the cgroups of `tree`, with room for `entries` shares in an interval. Without taps, it
    /// only tries whether that is allowed.
    fn attribute(
        &mut self,
        taps: &[Tap],
        entries: usize,
        tree: &Path,
    ) -> Result<Box<dyn Attribution>, Unavailable>;
}

/// An open group. Dropping it closes it.
pub trait Counters: Send {
    fn start(&mut self) -> io::Result<()>;

    fn read(&mut self, reading: &mut Reading) -> io::Result<()>;

    fn descriptor(&self, member: usize) -> Option<BorrowedFd<'_>>;
}

#[derive(Clone, Debug)]
pub struct Refusal {
    /// The position of the event that was refused.
    pub member: usize,
    pub why: Unavailable,
}

/// A group's raw totals since it was opened.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub enabled_ns: u64,
    pub running_ns: u64,
    pub counts: Vec<u64>,
    /// The CPU went offline and the kernel took the group apart: these totals are its last.
    pub dissolved: bool,
}

/// Time that only goes forward.
pub trait Clock: Send {
    fn now(&self) -> Duration;

    fn sleep(&self, time: Duration);
}

pub struct SystemClock(Instant);

impl Default for SystemClock {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&self, time: Duration) {
        std::thread::sleep(time);
    }
}
