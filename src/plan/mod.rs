//! A pure function: definitions and a host in, event groups per location and series out.

mod capacity;
mod gpus;
mod groups;
mod labels;
mod pack;
mod series;
mod witnesses;
mod workloads;

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

pub use capacity::{Capacities, Capacity, expected_capacities};
pub use gpus::GpuSlot;
pub use groups::{Group, Member, Site};
pub use labels::{Info, Labels};
use series::Spreader;
pub use series::{Series, Sum};
pub use witnesses::Witness;
pub use workloads::{Input, WorkloadPlan};

use crate::catalog::{Catalog, Family, NamedEvent, Reason, Resolution, Unavailable};
use crate::formula::Program;
use crate::host::{GpuId, Host};

/// What to open and what to export. A slot is one event on one CPU or unit: groups fill slots,
/// and series add them up.
#[derive(Clone, Debug)]
pub struct Plan {
    pub events: Vec<NamedEvent>,
    pub groups: Vec<Group>,
    pub gpu_slots: Vec<GpuSlot>,
    pub slots: usize,
    /// Only in a virtual machine.
    pub witnesses: Vec<Witness>,
    pub metrics: Vec<Metric>,
    pub workloads: WorkloadPlan,
    pub info: Vec<Info>,
    /// Those of each GPU and instance.
    pub gpu_labels: Vec<(GpuId, Labels)>,
    /// For every series.
    pub static_labels: Labels,
}

#[derive(Clone, Debug)]
pub struct Metric {
    pub name: String,
    pub family: Family,
    pub help: String,
    pub formulas: Vec<String>,
    /// A level's name, or `gpu`.
    pub per: &'static str,
    pub series: Vec<Series>,
    /// The series that it lacks on this machine, by reason.
    pub absent: Vec<(Unavailable, usize)>,
    /// The lowest expected share of time that one of its events counts.
    pub coverage: f64,
    /// Its events on one PMU do not all count at the same time.
    pub spans_groups: bool,
    /// Equal for equal sums of equal events, which is all that totals hold. Absent if the machine has none of them.
    pub fingerprint: Option<u64>,
}

impl Plan {
    pub fn new(catalog: &Catalog, host: &Host, resolution: &Resolution, capacities: &Capacities) -> Self {
        let plan = Self::of_all(catalog, host, resolution, capacities);
        // The set `default` goes without what a unit's counters cannot hold at once.
        let is_uncore = |event: usize| host.is_uncore(&plan.events[event].event.pmu);
        let is_too_large = |index: &usize| {
            let metric = &resolution.metrics[*index];
            metric.is_by_default
                && plan.metrics[*index].spans_groups
                && metric.programs.iter().flatten().flat_map(Program::inputs).any(is_uncore)
        };
        let too_large: Vec<_> = (0..plan.metrics.len()).filter(is_too_large).collect();
        if too_large.is_empty() {
            return plan;
        }
        let mut without = resolution.clone();
        too_large
            .into_iter()
            .for_each(|index| without.metrics[index].programs.fill(Err(Reason::WouldMultiplex.into())));
        Self::of_all(catalog, host, &without, capacities)
    }

    fn of_all(catalog: &Catalog, host: &Host, resolution: &Resolution, capacities: &Capacities) -> Self {
        let mut spreader = Spreader::new(catalog, host, resolution);
        let spreads: Vec<_> = resolution.metrics.iter().map(|metric| spreader.spread(metric)).collect();
        let mut workloads = WorkloadPlan::new(catalog, host, resolution, capacities, &mut spreader.slots);
        let groups = groups::plan_groups(catalog, resolution, host, capacities, &spreader.slots);
        workloads.predict_coverage(&groups, spreader.slots.len());
        let mut group_of = vec![None; spreader.slots.len()];
        for (index, group) in groups.iter().enumerate() {
            group.members.iter().for_each(|member| group_of[member.slot] = Some(index));
        }
        let metrics = resolution.metrics.iter().zip(spreads).map(|(metric, spread)| {
            let used = || spread.series.iter().flat_map(Series::slots).filter_map(|slot| group_of[slot]);
            let mut first_at = HashMap::new();
            let spans_groups = (used().filter(|&group| groups[group].coverage < 1.0))
                .any(|group| *first_at.entry(&groups[group].site).or_insert(group) != group);
            let coverage = used().map(|group| groups[group].coverage).fold(1.0, f64::min);
            Metric {
                coverage,
                spans_groups,
                ..Metric::new(metric, resolution, spread.per, spread.series, spread.absent)
            }
        });
        let gpu_slots = spreader.slots.iter().enumerate().filter_map(|(slot, &(position, event))| {
            let quantity = resolution.events[event].event.gpu?;
            let (gpu, is_for_gauge) = spreader.gpu_uses[position as usize];
            Some(GpuSlot { slot, gpu, quantity, is_for_gauge })
        });
        Self {
            gpu_slots: gpu_slots.collect(),
            metrics: metrics.collect(),
            events: resolution.events.clone(),
            witnesses: witnesses::witnesses(catalog, host, &resolution.events, &groups),
            groups,
            slots: spreader.slots.len(),
            workloads,
            info: labels::info(catalog, host),
            gpu_labels: gpus::unit_labels(catalog, &host.gpus),
            static_labels: catalog.config.settings.static_labels.clone().into_iter().collect(),
        }
    }

    pub fn descriptors(&self) -> usize {
        self.slots - self.gpu_slots.len()
    }

    /// The host's, and then the workloads'.
    pub fn all_metrics(&self) -> impl Iterator<Item = &Metric> + Clone {
        self.metrics.iter().chain(&self.workloads.metrics)
    }

    /// Those of the host's metrics.
    pub fn series(&self) -> usize {
        self.metrics.iter().map(|metric| metric.series.len()).sum()
    }
}

fn fingerprint(metric: &crate::catalog::Metric, resolution: &Resolution) -> Option<u64> {
    // Added up, so that the order of terms does not count.
    let of_sum = |sum: &Vec<(f64, usize)>| {
        let terms =
            sum.iter().map(|&(factor, event)| hash((factor.to_bits(), &resolution.events[event].event)));
        terms.fold(0, u64::wrapping_add)
    };
    let of_program = |program: &Program| hash(program.sums.iter().map(of_sum).collect::<Vec<_>>());
    let distinct: BTreeSet<_> = metric.programs.iter().flatten().map(of_program).collect();
    (!distinct.is_empty()).then(|| hash(distinct))
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Metric {
    fn new(
        metric: &crate::catalog::Metric,
        resolution: &Resolution,
        per: &'static str,
        series: Vec<Series>,
        absent: Vec<(Unavailable, usize)>,
    ) -> Self {
        let (name, family, help) = (metric.name.clone(), metric.family.clone(), metric.help.clone());
        Self {
            name,
            family,
            help,
            formulas: metric.formulas.clone(),
            per,
            series,
            absent,
            coverage: 1.0,
            spans_groups: false,
            fingerprint: fingerprint(metric, resolution),
        }
    }

    /// Why it has no series at all.
    pub fn unavailable(&self) -> Option<&Unavailable> {
        let telling = self.absent.iter().map(|(why, _)| why).min_by_key(|why| why.reason.rank());
        telling.filter(|_| self.series.is_empty())
    }
}

impl Series {
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.sums.iter().flat_map(|sum| &sum.terms).map(|&(_, slot)| slot)
    }
}
