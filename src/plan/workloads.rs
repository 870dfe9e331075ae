//! What is counted for each workload. A column is one event on one class of CPUs, summed over those CPUs.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::capacity::{Capacities, fit};
use super::groups::{Group, plan_groups};
use super::{Metric, Plan, Series, Sum};
use crate::catalog::{self, Catalog, Reason, Resolution, Unavailable, WorkloadResolution};
use crate::config::Method;
use crate::formula::Program;
use crate::host::Host;

#[derive(Clone, Debug, Default)]
pub struct WorkloadPlan {
    /// Absent if workloads are off, or no method works.
    pub method: Option<Method>,
    /// Each has at most one series, which stands for any workload's; its slots are columns.
    pub metrics: Vec<Metric>,
    /// Each a class and an event.
    pub columns: Vec<(usize, usize)>,
    /// By CPU.
    pub inputs: Vec<Input>,
    /// For the method `perf`: what each workload opens. Their slots are positions in `inputs`.
    pub groups: Vec<Group>,
}

/// One column on one CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input {
    pub cpu: u32,
    pub column: usize,
    /// For the method `bpf`: the host's slot.
    pub slot: usize,
}

impl WorkloadPlan {
    /// For the method `bpf`, it adds what it needs to `host_slots`.
    pub(super) fn new(
        catalog: &Catalog,
        host: &Host,
        resolution: &Resolution,
        capacities: &Capacities,
        host_slots: &mut IndexSet<(u32, usize)>,
    ) -> Self {
        let Some(WorkloadResolution { metrics, method, .. }) = &resolution.workloads else {
            return Self::default();
        };
        let is_counted = |cpu: &u32| catalog.config.settings.cpus.includes(host, *cpu);
        let cpus: Vec<Vec<_>> =
            resolution.classes.iter().map(|class| class.cpus.iter().filter(is_counted).collect()).collect();
        let mut columns = IndexSet::new();
        let metrics = metrics.iter().map(|metric| {
            let (series, absent) = match series(metric, &cpus, &mut columns) {
                Ok(series) => (vec![series], Vec::new()),
                Err(why) => (Vec::new(), vec![(why, 1)]),
            };
            Metric::new(metric, resolution, "workload", series, absent)
        });
        let metrics = metrics.collect();

        let (mut own_slots, mut inputs) = (IndexSet::new(), Vec::new());
        let slots = if *method == Some(Method::Bpf) { host_slots } else { &mut own_slots };
        for (class, &cpu) in
            cpus.iter().enumerate().flat_map(|(class, cpus)| cpus.iter().map(move |cpu| (class, cpu)))
        {
            for (column, &(_, event)) in columns.iter().enumerate().filter(|(_, column)| column.0 == class) {
                inputs.push(Input { cpu, column, slot: slots.insert_full((cpu, event)).0 });
            }
        }
        let groups = plan_groups(catalog, resolution, host, capacities, &own_slots);
        Self { method: *method, metrics, columns: columns.into_iter().collect(), inputs, groups }
    }

    /// Those that one workload takes. A group of one gets a second member, so that it dissolves with its CPU.
    pub fn descriptors_each(&self) -> usize {
        self.groups.iter().map(|group| group.members.len().max(2)).sum()
    }

    /// Sets each metric's expected coverage, from the groups that its inputs are in.
    pub(super) fn predict_coverage(&mut self, host_groups: &[Group], slots: usize) {
        let groups = if self.method == Some(Method::Bpf) { host_groups } else { &self.groups };
        let mut of_slot = vec![1.0; slots.max(self.inputs.len())];
        for group in groups {
            group.members.iter().for_each(|member| of_slot[member.slot] = group.coverage);
        }
        let mut of_column = vec![1.0; self.columns.len()];
        self.inputs.iter().for_each(|input| {
            of_column[input.column] = f64::min(of_column[input.column], of_slot[input.slot])
        });
        for metric in &mut self.metrics {
            metric.coverage = metric
                .series
                .iter()
                .flat_map(Series::slots)
                .map(|column| of_column[column])
                .fold(1.0, f64::min);
        }
    }
}

impl Plan {
    /// Whether some CPU's core counters hold the host's events, but not the workloads' as well.
    pub fn workloads_cause_multiplexing(&self, host: &Host, capacities: &Capacities) -> bool {
        let of_host: HashSet<_> =
            self.metrics.iter().flat_map(|metric| &metric.series).flat_map(Series::slots).collect();
        let mut demands: HashMap<_, [Vec<u64>; 2]> = HashMap::new();
        for (index, group) in self.groups.iter().chain(&self.workloads.groups).enumerate() {
            let Some((pmu, capacity)) = host.pmu(&group.site.pmu).zip(capacities.get(&group.site.pmu)) else {
                continue;
            };
            for member in &group.members {
                let is_workloads = index >= self.groups.len() || !of_host.contains(&member.slot);
                demands.entry(&group.site).or_default()[usize::from(is_workloads)]
                    .extend(capacity.demand(pmu, &self.events[member.event].event));
            }
        }
        demands.values().any(|[own, more]| fit(own.iter().copied()) && !fit(own.iter().chain(more).copied()))
    }
}

/// A workload moves among all CPUs, so each class must have the metric, and in the same form.
fn series(
    metric: &catalog::Metric,
    cpus: &[Vec<u32>],
    columns: &mut IndexSet<(usize, usize)>,
) -> Result<Series, Unavailable> {
    let counted = metric.programs.iter().enumerate().filter(|&(class, _)| !cpus[class].is_empty());
    let programs: Vec<(usize, &Program)> = counted
        .map(|(class, program)| Ok((class, program.as_ref().map_err(Clone::clone)?)))
        .collect::<Result<_, Unavailable>>()?;
    let (_, first) = programs
        .first()
        .ok_or(Reason::CpusExcluded.because("the setting `cpus` names no CPU of this machine"))?;
    if programs.iter().any(|(_, program)| program.instructions != first.instructions) {
        return Err(
            Reason::MixedCores.because("its formula differs among the kinds of core that a task can run on")
        );
    }
    let sums = (0..first.sums.len()).map(|index| {
        let terms = programs
            .iter()
            .flat_map(|(class, program)| program.sums[index].iter().map(move |term| (*class, term)));
        let terms = terms.map(|(class, &(factor, event))| (factor, columns.insert_full((class, event)).0));
        Sum { terms: terms.collect(), is_level: false }
    });
    Ok(Series { labels: [].into(), sums: sums.collect(), instructions: first.instructions.clone() })
}
