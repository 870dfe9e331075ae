//! The workloads' part of a snapshot.

use std::collections::BTreeSet;

use super::{Counting, Workloads};
use crate::catalog::{Reason, Unavailable};
use crate::config::MetricType;
use crate::plan::Labels;
use crate::scheduler::snapshot::{Readout, WorkloadRow, WorkloadsSnapshot};
use crate::source::GpuSource;

impl Workloads {
    /// Adds each metric, with a value for each workload. A gap shows once.
    pub fn publish(&mut self, gpus: &GpuSource, readout: &mut Readout) -> WorkloadsSnapshot {
        let (planned, workloads, first) =
            (&self.plan.workloads.metrics, &mut self.roster.workloads, readout.metrics.len());
        for (index, metric) in planned.iter().enumerate() {
            let (snapshot, _) = readout.begin(metric, metric.series.len() * workloads.len());
            self.common.describe(index, snapshot);
            if let Some((_, gap, _)) = self.common.take_only(index, metric).filter(|_| workloads.is_empty()) {
                snapshot.note(gap.filter(|&reason| reason != Reason::Undefined));
            }
        }
        let mut rows = Vec::with_capacity(workloads.len());
        for workload in workloads.values_mut() {
            let is_live = workload.cgroup.is_some();
            for (index, (metric, snapshot)) in planned.iter().zip(&mut readout.metrics[first..]).enumerate() {
                // A finished workload has its totals, and no rates.
                let is_wanted = is_live || metric.family.metric_type == MetricType::Counter;
                let Some((value, reason, coverage)) =
                    workload.totals.take_only(index, metric).filter(|_| is_wanted)
                else {
                    continue;
                };
                readout.values[snapshot.values.start + rows.len()] = value;
                snapshot.note(reason);
                snapshot.coverage = snapshot.coverage.into_iter().chain(coverage).reduce(f64::min);
            }
            let coverage = workload.coverage;
            rows.push(WorkloadRow {
                labels: workload.labels.clone(),
                began: workload.began,
                coverage,
                is_live,
            });
        }
        let open = if let Counting::Cgroups(open) = &self.counting { open.len() } else { 0 };
        let descriptors = open * self.plan.workloads.descriptors_each();
        WorkloadsSnapshot { rows, omitted: self.roster.omitted, descriptors, gpu_users: self.gpu_users(gpus) }
    }

    /// Why new workloads are not being counted.
    pub fn refusal(&self) -> Option<&Unavailable> {
        if let Counting::Cgroups(open) = &self.counting {
            open.refusal.as_ref().map(|(why, _)| why)
        } else {
            None
        }
    }

    fn gpu_users(&self, gpus: &GpuSource) -> Vec<Labels> {
        let users = gpus.processes().into_iter().filter_map(|(gpu, process)| {
            let serial = self.roster.owner(self.cgroups.of_process(process)?.id)??;
            let (_, own) = self.plan.gpu_labels.iter().find(|(id, _)| *id == gpu)?;
            Some(own.iter().chain(self.roster.workloads.get(&serial)?.labels.iter()).cloned().collect())
        });
        users.collect::<BTreeSet<_>>().into_iter().collect()
    }
}
