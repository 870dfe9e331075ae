//! What the simulated machine really counted, to hold each snapshot to.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use papi_exporter::catalog::{Event, Reason};
use papi_exporter::plan::Labels;
use papi_exporter::scheduler::{Paused, Snapshot};
use papi_exporter::source::Clock;

use crate::scripted::Rig;

/// Of each CPU's time, for each workload.
pub const SHARE: f64 = 0.125;
const WATTS: f64 = 100.0;
/// Each count is rounded, and then scaled.
const TOLERANCE: f64 = 1e-4;

pub fn rate(event: &Event, cpu: u32) -> f64 {
    if &*event.pmu == "power" { WATTS * 2f64.powi(32) } else { speed(cpu) * event.config[0] as f64 }
}

fn speed(cpu: u32) -> f64 {
    1e7 * f64::from(cpu + 1)
}

#[derive(Default)]
pub struct Truth {
    now: Duration,
    /// Each CPU's time online, times its speed.
    work: [f64; 8],
    factor: f64,
    pub has_gpu: bool,
    /// By metric and labels.
    last: HashMap<(String, Labels), Sighting>,
    scrapes: usize,
    /// Since the last scrape: the CPUs that came, whether one of them has gone again unseen, and the cgroups that changed.
    arrivals: BTreeSet<u32>,
    has_blinked: bool,
    changed_cgroups: BTreeSet<String>,
    pub exact: usize,
    pub sums: usize,
    pub reasons: BTreeSet<Reason>,
}

struct Sighting {
    scrape: usize,
    value: f64,
    truth: f64,
    began: Duration,
}

impl Truth {
    pub fn new(factor: f64) -> Self {
        Self { factor, has_gpu: true, ..Self::default() }
    }

    /// Call it before the online CPUs change.
    pub fn advance(&mut self, rig: &Rig) {
        let before = std::mem::replace(&mut self.now, rig.clock().now());
        for cpu in (0..8).filter(|cpu| !rig.kernel().offline.contains(cpu)) {
            self.work[cpu as usize] += speed(cpu) * (self.now - before).as_secs_f64();
        }
    }

    pub fn note_hotplug(&mut self, cpu: u32, is_online: bool) {
        self.has_blinked |= !is_online && self.arrivals.contains(&cpu);
        self.arrivals.extend(is_online.then_some(cpu));
    }

    pub fn note_cgroup(&mut self, name: &str) {
        self.changed_cgroups.insert(format!("/{name}"));
    }

    pub fn set_factor(&mut self, factor: f64) {
        if std::mem::replace(&mut self.factor, factor) != factor {
            self.last.retain(|(name, _), _| name != "changing");
        }
    }

    pub fn check(&mut self, snapshot: &Snapshot, paused: Paused) {
        self.scrapes += 1;
        let of_workloads =
            snapshot.workloads.iter().flat_map(|workloads| &workloads.rows).map(|row| row.coverage);
        let mut coverages =
            snapshot.metrics.iter().map(|metric| metric.coverage).chain(of_workloads).flatten();
        assert!(
            coverages.all(|share| (0.0..=1.0).contains(&share) && !paused.cpu),
            "a coverage is old or impossible"
        );
        let mut totals = HashMap::new();
        for (planned, metric) in snapshot.plan.all_metrics().zip(&snapshot.metrics) {
            self.reasons.extend(metric.absent.iter().map(|&(reason, _)| reason));
            let rows = snapshot.workloads.iter().flat_map(|workloads| &workloads.rows);
            let series: Vec<_> = match planned.per {
                "workload" => rows.map(|row| (&row.labels, row.began, row.is_live)).collect(),
                _ => planned.series.iter().map(|series| (&series.labels, Duration::ZERO, true)).collect(),
            };
            let values = &snapshot.values[metric.values.clone()];
            for (&(labels, began, is_live), value) in series.iter().zip(values) {
                let Some(value) = value.present() else { continue };
                let (name, context) = (planned.name.as_str(), (&planned.name, labels, value, self.now));
                match name {
                    "gpu_power" => assert!(value == 250.0 && self.has_gpu && !paused.gpu, "{context:?}"),
                    _ if paused.cpu && is_live => panic!("present in a pause: {context:?}"),
                    "ratio" | "wide_ratio" => {
                        assert!((value / (145.0 / 144.0) - 1.0).abs() < TOLERANCE, "{context:?}")
                    }
                    _ => self.check_counter(name, labels, value, began, is_live),
                }
            }
            let whole = values.iter().map(|value| value.present()).sum::<Option<f64>>();
            totals.extend(
                whole.filter(|_| metric.absent.is_empty()).map(|whole| (planned.name.as_str(), whole)),
            );
        }
        for (parts, whole) in [
            ("r090", "r090_host"),
            ("r090", "r090_socket"),
            ("page-faults", "faults_host"),
            ("package_energy", "energy_host"),
        ] {
            let Some((a, b)) = totals.get(parts).zip(totals.get(whole)) else { continue };
            assert!((a - b).abs() <= 8.0 + a * 1e-9, "{parts} adds up to {a}, and {whole} to {b}");
            self.sums += 1;
        }
        self.has_blinked = false;
        self.arrivals.clear();
        self.changed_cgroups.clear();
    }

    /// A counter never falls, and never gains more than happened. From one scrape to the very next, it gains just that.
    fn check_counter(&mut self, name: &str, labels: &Labels, value: f64, began: Duration, is_live: bool) {
        let label =
            |wanted: &str| labels.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        let is_within = |cpu: &usize| {
            [("cpu", *cpu), ("socket", cpu % 4 / 2)]
                .iter()
                .all(|(name, own)| label(name).is_none_or(|value| value == own.to_string()))
        };
        let work: f64 = (0..8).filter(is_within).map(|cpu| self.work[cpu]).sum();
        let truth = match name {
            "package_energy" => WATTS * self.now.as_secs_f64(),
            "energy_host" => 2.0 * WATTS * self.now.as_secs_f64(),
            "page-faults" | "faults_host" => 2.0 * work,
            "workload:page-faults" => 2.0 * work * SHARE,
            "workload:r090" => 144.0 * work * SHARE,
            "workload:gain" => work * SHARE,
            "gain" => work,
            "changing" => self.factor * 144.0 * work,
            raw => f64::from(u8::from_str_radix(&raw[1..4], 16).unwrap()) * work,
        };
        let seen = Sighting { scrape: self.scrapes, value, truth, began };
        let context = (name, labels, value, self.now);
        assert!((0.0..=truth * (1.0 + TOLERANCE)).contains(&value), "more than all {truth}: {context:?}");
        let earlier = self.last.insert((name.to_owned(), labels.clone()), seen);
        let Some(earlier) = earlier.filter(|earlier| earlier.began == began) else { return };
        let (gained, happened) = (value - earlier.value, truth - earlier.truth);
        let slack = happened * TOLERANCE + truth * 1e-11 + if name.contains("energy") { 1e-6 } else { 100.0 };
        assert!((0.0..=happened + slack).contains(&gained), "gained {gained} of {happened}: {context:?}");
        let is_steady =
            is_live && label("cgroup").is_none_or(|cgroup| !self.changed_cgroups.contains(cgroup));
        if earlier.scrape + 1 == self.scrapes && is_steady && !self.has_blinked {
            assert!(
                gained >= happened - slack,
                "gained only {gained} of {happened}, without a gap: {context:?}"
            );
            self.exact += 1;
        }
    }
}
