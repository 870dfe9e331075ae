//! Every fault at once, at random, on the scripted kernel. Each event has a steady rate, so the truth is known at all times.

mod truth;

use std::collections::VecDeque;
use std::fs;
use std::sync::Arc;

use papi_exporter::catalog::Reason;
use papi_exporter::export::{Bodies, Format};
use papi_exporter::scheduler::{Paused, Snapshot};
use papi_exporter::source::Clock;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use truth::{Truth, rate};

use crate::heap::held_bytes;
use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::Scrape;
use crate::support::amd_gpu::{CARD, with_gpu};

/// The second socket's, of which one reads its energy. The last stays online.
const READERS: [u32; 4] = [2, 3, 6, 7];

/// How many steps a failure shows.
const RECENT: usize = 30;

/// `variant` chooses more events than fit, a definition's factor, and workloads.
fn config(variant: u32) -> String {
    let extra = ["", "r092, r093,", "r092, r093, r094, r095, r096, r097,"][variant as usize % 3];
    let workloads = ["", "workloads: {cgroups: /*, max: 4, metrics: [r090, page-faults, gain]}"]
        [(variant / 3 % 4).min(1) as usize];
    format!(
        "min_age: 0s\n{workloads}\nmetrics: [{extra} r090, r090_socket, r090_host, page-faults, faults_host, ratio, wide_ratio, gain, \
         changing, package_energy, energy_host, gpu_power]\ndefine:
          r090_socket: {{formula: r090, per: socket}}
          r090_host: {{formula: r090, per: host}}
          faults_host: {{formula: page_faults, per: host}}
          ratio: r091 / r090
          wide_ratio: {{formula: r091 / r090, per: socket}}
          gain: {{formula: r091 - r090, type: counter}}
          changing: {} * r090
          energy_host: {{formula: package_energy, per: host, unit: joules}}",
        factor(variant)
    )
}

fn factor(variant: u32) -> f64 {
    f64::from(2 + variant / 12 % 2)
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Pass(f64),
    Scrape,
    Tick,
    Pin(usize),
    FailReads(bool),
    ShortReads(Option<u32>),
    /// An event's code, on a CPU.
    Refuse(Option<(u64, u32)>),
    Online(u32, bool),
    Reload(u32),
    BadReload,
    Pause(Paused),
    Gpu(bool),
    Cgroup(u32, bool),
}

impl Step {
    fn random(random: &mut TestRng) -> Self {
        let number: u32 = random.random_range(0..840);
        let is_rare = number.is_multiple_of(5);
        match random.random_range(0..1000) {
            0..400 => Self::Pass([0.001, 0.003, 0.01, 0.05, 0.2, 0.4][number as usize % 6]),
            400..402 => Self::Pass(31.0),
            402..800 => Self::Scrape,
            800..850 => Self::Tick,
            850..870 => Self::Pin(if is_rare { number as usize % 7 } else { 1 }),
            870..885 => Self::FailReads(is_rare),
            885..900 => Self::ShortReads(is_rare.then_some(number % 8)),
            900..905 => Self::Refuse(is_rare.then_some((0x90 + u64::from(number % 3), number % 8))),
            905..930 => Self::Online(1 + number % 6, number % 7 > 1),
            930..939 => Self::Reload(number % 24),
            939 => Self::BadReload,
            940..955 => Self::Pause(Paused { cpu: is_rare, gpu: number.is_multiple_of(21) }),
            955..958 => Self::Gpu(!number.is_multiple_of(3)),
            _ => Self::Cgroup(number % 6, number % 7 > 3),
        }
    }
}

struct Simulation {
    recent: VecDeque<Step>,
    rig: Rig,
    random: TestRng,
    truth: Truth,
    bodies: Bodies,
    reader: u32,
    paused: Paused,
    /// Of cgroups.
    changes: usize,
}

impl Simulation {
    fn new(seed: u8) -> Self {
        let (machine, mut kernel) = (with_gpu(Machine::zen4(), 90010, 1), Kernel::counting(rate));
        machine.cgroup("");
        (kernel.counters, kernel.pinned) = (6, 1);
        let rig = Rig::start(machine, &config(3), kernel);
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let truth = Truth::new(factor(3));
        Self {
            recent: VecDeque::new(),
            rig,
            random,
            truth,
            bodies: Bodies::default(),
            reader: READERS[0],
            paused: Paused::default(),
            changes: 0,
        }
    }

    fn step(&mut self) {
        let step = Step::random(&mut self.random);
        self.recent.truncate(RECENT - 1);
        self.recent.push_front(step);
        match step {
            Step::Pass(seconds) => self.rig.pass(seconds),
            Step::Scrape => drop(self.scrape()),
            Step::Tick => self.rig.scheduler.tick(),
            Step::Pin(counters) => self.rig.kernel().pinned = counters,
            Step::FailReads(is_failing) => self.rig.kernel().failing_reads = is_failing,
            Step::ShortReads(cpu) => self.rig.kernel().short_reads = cpu,
            Step::Refuse(refused) => {
                self.rig.kernel().refuse = Box::new(move |event, cpu| {
                    (refused == Some((event.config[0], cpu))).then_some(Reason::OpenFailed)
                });
            }
            Step::Online(cpu, is_online) => self.set_online(cpu, is_online),
            Step::Reload(variant) => {
                self.rig.reload(&config(variant)).map(|()| self.truth.set_factor(factor(variant))).unwrap()
            }
            Step::BadReload => assert!(self.rig.reload("metrics: [a_typo]").is_err()),
            Step::Pause(paused) => self.pause(paused),
            Step::Gpu(is_there) => self.set_gpu(is_there),
            Step::Cgroup(number, is_there) => self.set_cgroup(number, is_there),
        }
        let (open, most) = (self.rig.kernel().descriptors(), self.rig.scheduler.descriptors());
        assert!(open <= if self.paused.cpu { 0 } else { most }, "{open} descriptors are open");
    }

    fn scrape(&mut self) -> Arc<Snapshot> {
        let observation = self.rig.observe();
        self.truth.advance(&self.rig);
        self.truth.check(&observation.snapshot, self.paused);
        let text = self.bodies.make(&observation, Format::Classic, false);
        if self.random.random_ratio(1, 50) {
            Scrape::parse(str::from_utf8(&text).unwrap());
        }
        observation.snapshot
    }

    fn set_online(&mut self, cpu: u32, is_online: bool) {
        if self.rig.kernel().offline.contains(&cpu) != is_online {
            return;
        }
        self.truth.advance(&self.rig);
        self.truth.note_hotplug(cpu, is_online);
        if !is_online && cpu == self.reader {
            self.reader = READERS
                .into_iter()
                .find(|&next| next != cpu && !self.rig.kernel().offline.contains(&next))
                .unwrap();
            self.rig.migrate("power", cpu, self.reader, &format!("0,{}", self.reader));
        }
        self.rig.set_online(cpu, is_online);
    }

    fn pause(&mut self, paused: Paused) {
        self.paused = paused;
        self.rig.scheduler.set_paused(paused);
    }

    fn set_gpu(&mut self, is_there: bool) {
        let [card, aside] = [CARD, "aside"].map(|folder| self.rig.machine.root().join(folder));
        _ = if is_there { fs::rename(aside, card) } else { fs::rename(card, aside) };
        self.rig.scheduler.refresh_gpus();
        self.truth.has_gpu = is_there;
    }

    fn set_cgroup(&mut self, number: u32, is_there: bool) {
        let (machine, name) = (&self.rig.machine, format!("w{number}"));
        let inode = machine.cgroup(&name);
        self.truth.note_cgroup(&name);
        self.changes += 1;
        if is_there {
            self.rig.kernel().cgroups.insert(inode, truth::SHARE);
        } else {
            self.rig.kernel().cgroups.remove(&inode);
            // Kept, so that its inode is not given out again.
            let grave = machine.write(&format!("graves/{}/x", self.changes), "").with_file_name("cgroup");
            fs::rename(machine.root().join("sys/fs/cgroup").join(name), grave).unwrap();
        }
        machine.write("sys/fs/cgroup/cgroup.stat", &self.changes.to_string());
    }

    /// Mends every fault, and returns the descriptors and the heap that are held then.
    fn heal(&mut self) -> (usize, usize) {
        (1..7).for_each(|cpu| self.set_online(cpu, true));
        (0..6).for_each(|number| self.set_cgroup(number, number == 0));
        let mut kernel = self.rig.kernel();
        (kernel.pinned, kernel.failing_reads, kernel.short_reads) = (1, false, None);
        kernel.refuse = Box::new(|_, _| None);
        drop(kernel);
        self.pause(Paused::default());
        self.set_gpu(true);
        self.rig.reload(&config(3)).unwrap();
        self.truth.set_factor(factor(3));
        for seconds in [31.0, 301.0, 1.0, 1.0] {
            self.rig.pass(seconds);
            self.rig.scheduler.tick();
            self.scrape();
        }
        self.rig.pass(1.0);
        let snapshot = self.scrape();
        for (planned, metric) in
            snapshot.plan.all_metrics().zip(&snapshot.metrics).filter(|(planned, _)| planned.per != "gpu")
        {
            assert!(metric.absent.is_empty(), "{}: {:?}", planned.name, metric.absent);
        }
        (self.rig.kernel().descriptors(), held_bytes())
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the last steps: {:?}", Vec::from_iter(self.recent.iter().rev()));
        }
    }
}

fn simulate(seed: u8, steps: usize) {
    let mut simulation = Simulation::new(seed);
    // The first typo has all the CPU files parsed, for good.
    simulation.rig.reload("metrics: [a_typo]").unwrap_err();
    let fresh = simulation.heal();
    let quarters = [(); 4].map(|()| {
        (0..steps / 4).for_each(|_| simulation.step());
        simulation.heal()
    });
    let (truth, time) = (&simulation.truth, simulation.rig.clock().now());
    println!(
        "{steps} steps, {time:.0?}, {} exact values, {} sums, {:?}; held: {quarters:?}",
        truth.exact, truth.sums, truth.reasons
    );
    assert!(quarters.iter().all(|held| held.0 == fresh.0), "descriptors: {fresh:?} {quarters:?}");
    assert!(quarters[3].1 < quarters[0].1 + (128 << 10), "heap: {quarters:?}");
    assert!(truth.exact > steps && truth.sums > steps / 100, "too little was checked");
    for reason in [
        Reason::Starved,
        Reason::ReadFailed,
        Reason::CpuOffline,
        Reason::Paused,
        Reason::Reopened,
        Reason::GpuLost,
    ] {
        assert!(truth.reasons.contains(&reason), "{reason:?} never came about");
    }
}

#[test]
fn no_mix_of_faults_gives_a_wrong_number_or_leaks() {
    crate::alone(|| simulate(1, 4000)).map(|output| output.success());
}

#[test]
#[ignore = "takes minutes; run it with --release"]
fn nor_does_a_million_steps_of_them() {
    let seed = std::env::var("SEED").map_or(2, |seed| seed.parse().unwrap());
    crate::alone(|| simulate(seed, 1_000_000))
        .inspect(|output| println!("{}", output.stdout))
        .map(|output| output.success());
}
