//! Counters from `perf_event_open`.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::Path;

use perf_event::events::Software;
use perf_event::{Builder, Counter, ReadFormat};
use rustix::thread::CapabilitySet;

use super::bpf::Switches;
use super::{Access, Attribution, Backend, Counters, Opener, Reading, Refusal, Tap, descriptors, privilege};
use crate::catalog::{Event, Reason, Unavailable};
use crate::config::Domain;

/// A group read starts with the number of members, the time enabled and the time running.
const HEADER_WORDS: usize = 3;

pub struct Perf;

struct PerfGroup {
    /// The leader first.
    members: Vec<Counter>,
    buffer: Vec<[u8; 8]>,
}

impl Opener for Perf {
    fn open(&mut self, events: &[&Event], cpu: u32) -> Result<Box<dyn Counters>, Refusal> {
        open_group(events, explain, |builder| _ = builder.any_pid().one_cpu(cpu as usize))
    }
}

impl Backend for Perf {
    fn open_in(&mut self, events: &[&Event], cpu: u32, cgroup: &File) -> Result<Box<dyn Counters>, Refusal> {
        // Each event has opened for the whole CPU, so it is the cgroup that the kernel does not find.
        let lacks_controller = "the controller perf_event is not in the cgroup v2 tree; \
                                grant CAP_BPF, as the method `bpf` does without it";
        let explain = |event: &Event, error: &io::Error| match error.kind() {
            io::ErrorKind::NotFound => Reason::NoCgroup2.because(lacks_controller),
            _ => explain(event, error),
        };
        open_group(events, explain, |builder| _ = builder.observe_cgroup(cgroup).one_cpu(cpu as usize))
    }

    fn attribute(
        &mut self,
        taps: &[Tap],
        entries: usize,
        tree: &Path,
    ) -> Result<Box<dyn Attribution>, Unavailable> {
        Ok(Box::new(Switches::attach(taps, entries, tree)?))
    }
}

/// `aim` says what the events count.
pub(super) fn open_group<'a>(
    events: &[&Event],
    explain: impl Fn(&Event, &io::Error) -> Unavailable,
    aim: impl Fn(&mut Builder<'a>),
) -> Result<Box<dyn Counters>, Refusal> {
    let mut members: Vec<Counter> = Vec::with_capacity(events.len());
    for (member, event) in events.iter().enumerate() {
        let mut builder = builder(event);
        aim(&mut builder);
        // The members wait for their leader, so that all start together.
        let opened = privilege::with_least(CapabilitySet::PERFMON, || match members.first_mut() {
            Some(leader) => builder.enabled(true).build_with_group(leader),
            None => builder.build(),
        });
        members.push(opened.map_err(|error| Refusal { member, why: explain(event, &error) })?);
    }
    Ok(Box::new(PerfGroup { buffer: vec![[0; 8]; HEADER_WORDS + members.len()], members }))
}

fn builder<'a>(event: &Event) -> Builder<'a> {
    let excludes = |domain| event.domain != Domain::All && event.domain != domain;
    let mut builder = Builder::new(Software::DUMMY);
    // Each exclusion is set, as the library's defaults hide the kernel and many PMUs refuse any.
    builder
        .exclude_user(excludes(Domain::User))
        .exclude_kernel(excludes(Domain::Kernel))
        .exclude_hv(excludes(Domain::Hypervisor));
    let attributes = builder.attrs_mut();
    // Set here, as the builder would add an id to each count.
    attributes.read_format =
        (ReadFormat::GROUP | ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING).bits();
    attributes.type_ = event.type_id;
    [attributes.config, attributes.config1, attributes.config2, attributes.config3] = event.config;
    builder
}

pub(super) fn explain(event: &Event, error: &io::Error) -> Unavailable {
    match error.raw_os_error() {
        Some(errno @ (libc::EACCES | libc::EPERM | libc::ENOSYS)) => Access::of_this_process().explain(errno),
        Some(libc::EMFILE | libc::ENFILE) => descriptors::shortfall(None),
        Some(libc::ENODEV) => Reason::CpuOffline.into(),
        Some(libc::ENOENT | libc::EOPNOTSUPP) => {
            Reason::NotImplemented.because(format!("the kernel does not support {event}"))
        }
        _ => Reason::OpenFailed.because(format!("the kernel refused {event}: {error}")),
    }
}

impl PerfGroup {
    /// Reads the group that `member` is in. The library's own read allocates three times.
    fn read_from(&mut self, member: usize, reading: &mut Reading) -> io::Result<()> {
        let length = rustix::io::read(descriptor(&self.members[member]), self.buffer.as_flattened_mut())?;
        let mut words = self.buffer[..length / 8].iter().map(|bytes| u64::from_ne_bytes(*bytes));
        let (Some(_), Some(enabled), Some(running)) = (words.next(), words.next(), words.next()) else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        if member == 0 {
            (reading.enabled_ns, reading.running_ns) = (enabled, running);
            reading.counts.clear();
        }
        reading.counts.extend(words);
        Ok(())
    }
}

fn descriptor(counter: &Counter) -> BorrowedFd<'_> {
    // SAFETY: the counter owns the descriptor, and outlives this borrow.
    unsafe { BorrowedFd::borrow_raw(counter.as_raw_fd()) }
}

impl Counters for PerfGroup {
    fn descriptor(&self, member: usize) -> Option<BorrowedFd<'_>> {
        self.members.get(member).map(descriptor)
    }

    fn start(&mut self) -> io::Result<()> {
        self.members[0].enable()
    }

    fn read(&mut self, reading: &mut Reading) -> io::Result<()> {
        self.read_from(0, reading)?;
        reading.dissolved = reading.counts.len() < self.members.len();
        if reading.dissolved {
            // Each member is now a group of one, and still holds what it counted.
            (1..self.members.len()).try_for_each(|member| self.read_from(member, reading))?;
        }
        Ok(())
    }
}
