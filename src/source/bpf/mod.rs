//! Shares out the counters that are open on each CPU among the cgroups that ran there.

mod assembler;
mod calls;
mod program;

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use calls::{MapKind, ProgramKind, WordMap};
use perf_event::events::Software;
use perf_event::{Builder, Counter};
use program::{Layout, Maps};

use super::shares::Width;
use super::{Attribution, Shares, Tap, Wanted};
use crate::catalog::{Reason, Unavailable};

/// A CPU's state may have 32 KiB, and each counter costs time at every switch.
const MAX_WIDTH: usize = 256;

pub struct Switches {
    // Before the maps, so that the program is detached first.
    triggers: Vec<(u32, Vec<Counter>)>,
    flush: OwnedFd,
    maps: Maps,
    layout: Layout,
    /// The map that the CPUs write to.
    current: usize,
    has_lost: bool,
}

impl Switches {
    /// Without taps, it only tries whether the kernel allows all this. `tree` is the root of the cgroups.
    pub fn attach(taps: &[Tap], entries: usize, tree: &Path) -> Result<Self, Unavailable> {
        let layout = Layout(taps.iter().fold(Width { counts: 1, times: 0 }, |width, tap| match tap.wanted {
            Wanted::Count(position) => Width { counts: width.counts.max(position + 1), ..width },
            Wanted::Times(position) => Width { times: width.times.max(position + 1), ..width },
        }));
        if layout.0.counts > MAX_WIDTH {
            return Err(Reason::NoBpf.because(format!("the BPF program reads at most {MAX_WIDTH} events")));
        }
        calls::privileged(|| Self::try_attach(taps, layout, entries, tree)).map_err(|error| {
            Reason::NoBpf.because(match error.kind() {
                io::ErrorKind::PermissionDenied => {
                    "BPF takes CAP_BPF and CAP_PERFMON, and a seccomp profile that allows it".into()
                }
                _ => format!("the kernel refused the BPF program, which takes Linux 5.15: {error}"),
            })
        })
    }

    fn try_attach(taps: &[Tap], layout: Layout, entries: usize, tree: &Path) -> io::Result<Self> {
        let cpus = taps.iter().map(|tap| tap.cpu as usize + 1).max().unwrap_or(1);
        let shares = || calls::create_map(MapKind::Hash, 16, layout.share_bytes(), entries);
        let maps = Maps {
            counters: calls::create_map(MapKind::Counters, 4, 4, cpus * layout.taps())?,
            state: calls::create_map(MapKind::ArrayForEachCpu, 4, layout.state_bytes(), 1)?,
            shares: [shares()?, shares()?],
        };
        for tap in taps {
            let position = match tap.wanted {
                Wanted::Count(position) => position,
                Wanted::Times(position) => layout.0.counts + position,
            };
            calls::put_counter(
                &maps.counters,
                (tap.cpu as usize * layout.taps() + position) as u32,
                tap.counter,
            )?;
        }
        let at_switch = |is_for_root| {
            calls::load(ProgramKind::PerfEvent, &program::at_switch(&maps, layout, is_for_root))
        };
        let for_all = at_switch(false)?;
        let flush = calls::load(ProgramKind::RawTracepoint, &program::flush(&maps, layout))?;
        let Some(first) = taps.first() else {
            calls::run_on(&flush, rustix::thread::sched_getcpu() as u32)?;
            return Ok(Self { triggers: Vec::new(), flush, maps, layout, current: 1, has_lost: false });
        };
        let programs = match (tells_cgroups_apart(tree, first.cpu), tree.join("init.scope").exists()) {
            (false, _) => vec![(Software::CONTEXT_SWITCHES, for_all)],
            (true, true) => vec![(Software::CGROUP_SWITCHES, for_all)],
            // A task that is moved while it runs takes along all since the last run of the program. Without systemd, tasks
            // start out in the root, and that would include the idle time.
            (true, false) => {
                vec![(Software::CGROUP_SWITCHES, for_all), (Software::CONTEXT_SWITCHES, at_switch(true)?)]
            }
        };
        let mut triggers = Vec::new();
        for cpu in taps.chunk_by(|a, b| a.cpu == b.cpu).map(|taps| taps[0].cpu) {
            let attach = |(event, program): &(Software, OwnedFd)| {
                let mut trigger = on_cpu(*event, cpu).sample_period(1).build()?;
                trigger.set_bpf(program.as_raw_fd())?;
                trigger.enable().map(|()| trigger)
            };
            match programs.iter().map(attach).collect::<io::Result<_>>() {
                Ok(attached) => triggers.push((cpu, attached)),
                // It has just gone offline.
                Err(error) if error.raw_os_error() == Some(libc::ENODEV) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self { triggers, flush, maps, layout, current: 0, has_lost: false })
    }
}

impl Attribution for Switches {
    fn flush(&mut self) {
        let mut has_lost = false;
        let flushed = calls::privileged(|| {
            let mut gone = Vec::new();
            for (cpu, _) in &self.triggers {
                match calls::run_on(&self.flush, *cpu) {
                    Ok(result) => has_lost |= result != 0,
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
                    // Offline: its trigger is dead for good, and it would now be out of step with the others.
                    Err(_) => gone.push(*cpu),
                }
            }
            Ok(gone)
        });
        self.has_lost |= has_lost || flushed.is_err();
        if let Ok(gone) = flushed {
            self.triggers.retain(|(cpu, _)| !gone.contains(cpu));
            self.current ^= 1;
        }
    }

    fn drain(&mut self, shares: &mut Shares) {
        let map = WordMap { map: &self.maps.shares[self.current ^ 1], words: self.layout.0.words() };
        let taken = calls::privileged(|| map.take_all(&mut shares.keys, &mut shares.words));
        shares.is_incomplete = std::mem::take(&mut self.has_lost) || taken.is_err();
        (shares.count, shares.width) = (taken.unwrap_or(0), self.layout.0);
    }
}

fn on_cpu(event: Software, cpu: u32) -> Builder<'static> {
    let mut builder = Builder::new(event);
    builder.any_pid().one_cpu(cpu as usize).include_kernel().include_hv();
    builder
}

/// The event `cgroup-switches` goes by the controller `perf_event`. Where that is mounted as v1, or not yet set up in
/// the v2 tree, the event misses switches and the program has to run at every one.
fn tells_cgroups_apart(tree: &Path, cpu: u32) -> bool {
    let mut children = tree.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let child = children.next().and_then(|child| File::open(child.path()).ok());
    child.is_some_and(|child| {
        let mut builder: Builder<'_> = on_cpu(Software::CGROUP_SWITCHES, cpu);
        builder.observe_cgroup(&child).build().is_ok()
    })
}
