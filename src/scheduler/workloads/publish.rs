//! The workloads' part of a snapshot.

use std::collections::BTreeSet;

use super::{Counting, Workloads};
use crate::catalog::{Reason, Unavailable};
use crate::config::MetricType;
use crate::plan::Labels;
use crate::scheduler::snapshot::{MetricSnapshot, Value, WorkloadRow, WorkloadsSnapshot};
use crate::source::GpuSource;

impl Workloads {
    /// One for each metric, with a value for each workload. A gap shows once.
    pub fn publish(&mut self, gpus: &GpuSource) -> (Vec<MetricSnapshot>, WorkloadsSnapshot) {
        let planned = &self.plan.workloads.metrics;
        let mut metrics = self.common.publish(planned);
        let workloads = &mut self.roster.workloads;
        for (metric, _) in metrics.iter_mut().zip(planned).filter(|(_, planned)| !planned.series.is_empty()) {
            metric.values = Vec::with_capacity(workloads.len());
            metric.absent.retain(|&reason, _| workloads.is_empty() && reason != Reason::Undefined);
        }
        let mut rows = Vec::with_capacity(workloads.len());
        for workload in workloads.values_mut() {
            let is_live = workload.cgroup.is_some();
            workload.totals.take_values(planned, |index, value, reason, coverage| {
                let metric = &mut metrics[index];
                // A finished workload has its totals, and no rates.
                match is_live || planned[index].family.metric_type == MetricType::Counter {
                    true => metric.push(value, reason),
                    false => metric.push(Value::Absent, None),
                }
                metric.coverage = metric.coverage.into_iter().chain(coverage).reduce(f64::min);
            });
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
        (
            metrics,
            WorkloadsSnapshot {
                rows,
                omitted: self.roster.omitted,
                descriptors,
                gpu_users: self.gpu_users(gpus),
            },
        )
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
