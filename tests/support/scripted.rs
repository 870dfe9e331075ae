//! A stand-in for the kernel: events count at set rates, take turns on too few counters, and die
//! with their CPU.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use papi_exporter::catalog::{Event, Reason, Unavailable};
use papi_exporter::config::{Config, Diagnostic};
use papi_exporter::export::{Format, Observation, Process, render};
use papi_exporter::host::Host;
use papi_exporter::scheduler::Scheduler;
use papi_exporter::source::{
    Attribution, Backend, Clock, Counters, GpuSource, Opener, Reading, Refusal, Tap,
};

use super::Scrape;
use super::machine::Machine;
use super::program::BINARY;
use super::scrape::Monotonic;

const ROTATION: Duration = Duration::from_millis(4);

type Script<T> = Box<dyn Fn(&Event, u32) -> T + Send>;

pub struct Kernel {
    /// Counts a second, or the level.
    pub rate: Script<f64>,
    pub refuse: Script<Option<Reason>>,
    /// Of each core PMU, all alike. A larger group is refused.
    pub counters: usize,
    /// Those that another program holds, which a group's open does not notice.
    pub pinned: usize,
    pub descriptor_limit: usize,
    pub failing_reads: bool,
    /// A CPU whose reads lack their last count.
    pub short_reads: Option<u32>,
    /// A cgroup's group that has the event of this code gets no turn.
    pub waiting: Option<u64>,
    /// What opening a cgroup's group takes, and what a read does.
    pub opening: Duration,
    pub reading: Duration,
    pub reads: usize,
    pub offline: BTreeSet<u32>,
    /// By inode, the share of each CPU's time that a cgroup and those below it have.
    pub cgroups: BTreeMap<u64, f64>,
    pub groups: BTreeMap<usize, Group>,
    now: Duration,
    pub opened: usize,
    rotations: usize,
}

pub struct Group {
    pub cpu: u32,
    pub cgroup: Option<u64>,
    pub events: Vec<Event>,
    pub started: bool,
    pub dead: bool,
    pub counts: Vec<f64>,
    pub enabled: Duration,
    pub running: Duration,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Kernel>>);

struct Handle(Shared, usize);

/// The exporter on a scripted machine. Each scrape checks that no counter fell.
pub struct Rig {
    pub machine: Machine,
    pub scheduler: Scheduler,
    kernel: Shared,
    monotonic: Monotonic,
}

fn is_core(event: &Event) -> bool {
    event.pmu.starts_with("cpu") || event.pmu.starts_with("armv8")
}

impl Kernel {
    pub fn counting(rate: impl Fn(&Event, u32) -> f64 + Send + 'static) -> Self {
        Self {
            rate: Box::new(rate),
            refuse: Box::new(|_, _| None),
            counters: 32,
            pinned: 0,
            descriptor_limit: usize::MAX,
            failing_reads: false,
            short_reads: None,
            waiting: None,
            opening: Duration::ZERO,
            reading: Duration::ZERO,
            reads: 0,
            offline: BTreeSet::new(),
            cgroups: BTreeMap::new(),
            groups: BTreeMap::new(),
            now: Duration::ZERO,
            opened: 0,
            rotations: 0,
        }
    }

    pub fn descriptors(&self) -> usize {
        self.groups.values().map(|group| group.events.len()).sum()
    }

    fn pass(&mut self, mut time: Duration) {
        while !time.is_zero() {
            let mut queues: BTreeMap<_, Vec<&mut Group>> = BTreeMap::new();
            for group in self.groups.values_mut().filter(|group| group.started && !group.dead) {
                queues.entry(is_core(&group.events[0]).then_some(group.cpu)).or_default().push(group);
            }
            let free = self.counters.saturating_sub(self.pinned);
            let is_crowded = |queue: &Vec<&mut Group>| {
                queue
                    .iter()
                    .filter(|group| group.cgroup.is_none())
                    .map(|group| group.events.len())
                    .sum::<usize>()
                    > free
            };
            let takes_turns = queues.iter().any(|(core, queue)| core.is_some() && is_crowded(queue));
            let step = if takes_turns { time.min(ROTATION) } else { time };
            for (core, mut queue) in queues {
                let first = self.rotations % queue.len();
                queue.rotate_left(first);
                let mut taken = 0;
                for group in queue {
                    // A cgroup's groups are taken to have counters of their own.
                    taken += if group.cgroup.is_some() { 0 } else { group.events.len() };
                    let step = group
                        .cgroup
                        .map_or(step, |cgroup| step.mul_f64(*self.cgroups.get(&cgroup).unwrap_or(&0.0)));
                    group.enabled += step;
                    let is_waiting = group.events.iter().any(|event| Some(event.config[0]) == self.waiting);
                    if core.is_none() || if group.cgroup.is_some() { !is_waiting } else { taken <= free } {
                        group.running += step;
                        for (event, count) in group.events.iter().zip(&mut group.counts) {
                            let rate = (self.rate)(event, group.cpu);
                            *count = if event.is_level { rate } else { *count + rate * step.as_secs_f64() };
                        }
                    }
                }
            }
            (self.now, self.rotations, time) = (self.now + step, self.rotations + 1, time - step);
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Kernel> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Opener for Shared {
    fn open(&mut self, events: &[&Event], cpu: u32) -> Result<Box<dyn Counters>, Refusal> {
        let mut kernel = self.lock();
        for (member, event) in events.iter().enumerate() {
            // Intel's top-down events open only behind `slots`.
            let refusal = (kernel.refuse)(event, cpu)
                .or(kernel.offline.contains(&cpu).then_some(Reason::CpuOffline))
                .or((event.config[0] & !0x0700 == 0x8000
                    && event.pmu.starts_with("cpu")
                    && events[0].config[0] != 0x400)
                    .then_some(Reason::OpenFailed))
                .or((is_core(event) && member >= kernel.counters).then_some(Reason::OpenFailed))
                .or((kernel.descriptors() + member >= kernel.descriptor_limit)
                    .then_some(Reason::DescriptorLimit));
            if let Some(reason) = refusal {
                return Err(Refusal { member, why: reason.into() });
            }
            assert!(
                event.pmu == events[0].pmu
                    || **event == Event::dummy()
                    || !is_core(event) && !is_core(events[0]),
                "a group spans PMUs"
            );
        }
        kernel.opened += 1;
        let (id, counts, zero) = (kernel.opened, vec![0.0; events.len()], Duration::ZERO);
        let events = events.iter().map(|&event| event.clone()).collect();
        kernel.groups.insert(
            id,
            Group {
                cpu,
                cgroup: None,
                events,
                started: false,
                dead: false,
                counts,
                enabled: zero,
                running: zero,
            },
        );
        Ok(Box::new(Handle(self.clone(), id)))
    }

    fn reserve(&mut self, _: usize) -> usize {
        self.lock().descriptor_limit
    }
}

impl Backend for Shared {
    fn open_in(&mut self, events: &[&Event], cpu: u32, cgroup: &File) -> Result<Box<dyn Counters>, Refusal> {
        let (counters, opening) = (self.open(events, cpu)?, self.lock().opening);
        self.sleep(opening);
        self.lock().groups.last_entry().unwrap().get_mut().cgroup = Some(cgroup.metadata().unwrap().ino());
        Ok(counters)
    }

    fn attribute(&mut self, _: &[Tap], _: usize, _: &Path) -> Result<Box<dyn Attribution>, Unavailable> {
        Err(Reason::NoBpf.into())
    }
}

impl Clock for Shared {
    fn now(&self) -> Duration {
        self.lock().now
    }

    fn sleep(&self, time: Duration) {
        self.lock().pass(time);
    }
}

impl Counters for Handle {
    fn descriptor(&self, _: usize) -> Option<BorrowedFd<'_>> {
        None
    }

    fn start(&mut self) -> io::Result<()> {
        self.0.lock().groups.get_mut(&self.1).unwrap().started = true;
        Ok(())
    }

    fn read(&mut self, reading: &mut Reading) -> io::Result<()> {
        let mut kernel = self.0.lock();
        kernel.reads += 1;
        let time = kernel.reading;
        kernel.pass(time);
        let group = &kernel.groups[&self.1];
        (reading.enabled_ns, reading.running_ns) =
            (group.enabled.as_nanos() as u64, group.running.as_nanos() as u64);
        reading.counts.clear();
        reading
            .counts
            .extend(group.counts.iter().map(|count| (count + 0.5_f64.copysign(*count)) as i64 as u64));
        reading.counts.truncate(group.counts.len() - usize::from(kernel.short_reads == Some(group.cpu)));
        reading.dissolved = group.dead && group.events.len() > 1;
        if kernel.failing_reads { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.lock().groups.remove(&self.1);
    }
}

impl Rig {
    pub fn start(machine: Machine, config: &str, kernel: Kernel) -> Self {
        Self::with_gpus(machine, config, kernel, GpuSource::new(Path::new(BINARY), Duration::from_secs(30)))
    }

    pub fn with_gpus(machine: Machine, config: &str, kernel: Kernel, gpus: GpuSource) -> Self {
        let config =
            Config::load(&machine.write("config.yaml", config)).unwrap_or_else(|error| panic!("{error}"));
        let (host, kernel) = (Host::read(machine.root()).unwrap(), Shared(Arc::new(Mutex::new(kernel))));
        let scheduler =
            Scheduler::start(config.into(), host, Box::new(kernel.clone()), Box::new(kernel.clone()), gpus);
        let scheduler = scheduler.unwrap_or_else(|error| panic!("{error}"));
        Self { machine, scheduler, kernel, monotonic: Monotonic::default() }
    }

    /// A changed definition may restart, so the scrapes so far are forgotten.
    pub fn reload(&mut self, config: &str) -> Result<(), Diagnostic> {
        self.monotonic = Monotonic::default();
        self.scheduler.reload(Config::load(&self.machine.write("config.yaml", config))?.into())
    }

    pub fn kernel(&self) -> MutexGuard<'_, Kernel> {
        self.kernel.lock()
    }

    pub fn clock(&self) -> impl Clock + use<> {
        self.kernel.clone()
    }

    pub fn pass(&self, seconds: f64) {
        self.kernel.sleep(Duration::from_secs_f64(seconds));
    }

    /// Lets time pass, and scrapes.
    #[track_caller]
    pub fn after(&mut self, seconds: f64) -> Scrape {
        self.pass(seconds);
        let scrape = Scrape::parse(&self.text(Format::Classic));
        self.monotonic.check(&scrape);
        scrape
    }

    pub fn text(&mut self, format: Format) -> String {
        render(self.observe(), format)
    }

    pub fn observe(&mut self) -> Observation {
        Observation {
            snapshot: self.scheduler.snapshot(),
            process: Process::default(),
            service: Some(Default::default()),
        }
    }

    pub fn set_online(&self, cpu: u32, online: bool) {
        let mut kernel = self.kernel();
        if online {
            kernel.offline.remove(&cpu);
        } else {
            kernel.offline.insert(cpu);
            kernel.groups.values_mut().filter(|group| group.cpu == cpu).for_each(|group| group.dead = true);
        }
        self.machine.set_online((0..self.machine.cpus).filter(|cpu| !kernel.offline.contains(cpu)));
    }

    /// Hands a PMU's events to another CPU, as uncore drivers do before one goes offline.
    pub fn migrate(&self, pmu: &str, from: u32, to: u32, cpumask: &str) {
        let mut kernel = self.kernel();
        let groups =
            kernel.groups.values_mut().filter(|group| *group.events[0].pmu == *pmu && group.cpu == from);
        groups.for_each(|group| group.cpu = to);
        self.machine.pmu(pmu, &format!("cpumask={cpumask}"));
    }
}
