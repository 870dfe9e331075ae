//! Makes a snapshot of the totals as they stand.

use std::sync::Arc;
use std::time::Duration;

use super::groups::Groups;
use super::snapshot::Readout;
use super::workloads::Workloads;
use super::{Health, Scheduler, Snapshot};

impl Scheduler {
    /// Logs what is unavailable, which should not wait for the next scrape.
    pub(super) fn report_state(&mut self) {
        let mut readout = Readout::default();
        self.totals.read_out(&self.plan.metrics, &mut readout, false);
        self.plan.workloads.metrics.iter().for_each(|metric| _ = readout.begin(metric, 0));
        self.report.update(&self.plan, &readout.metrics, &self.groups.refusals);
    }

    pub(super) fn publish(&mut self, taken_at: Duration) -> Snapshot {
        // Unless a push still reads the last snapshot, its buffers serve again.
        let last = self.latest.take().and_then(Arc::into_inner);
        let mut readout =
            last.map_or_else(Readout::default, |last| Readout { metrics: last.metrics, values: last.values });
        readout.metrics.clear();
        readout.values.clear();
        self.totals.read_out(&self.plan.metrics, &mut readout, true);
        let workloads = self.workloads.as_mut().map(|workloads| workloads.publish(&self.gpus, &mut readout));
        self.plan
            .workloads
            .metrics
            .iter()
            .filter(|_| workloads.is_none())
            .for_each(|metric| _ = readout.begin(metric, 0));
        let Readout { metrics, values } = readout;
        self.groups.refusals.extend(
            self.workloads.iter().filter_map(Workloads::refusal).map(|why| (why.reason, why.detail.clone())),
        );
        self.report.update(&self.plan, &metrics, &self.groups.refusals);
        let Groups { open_errors, read_errors, splits, .. } = self.groups;
        let descriptors =
            self.groups.descriptors() + workloads.as_ref().map_or(0, |workloads| workloads.descriptors);
        let health = Health { open_errors, read_errors, splits, descriptors, ..self.health };
        Snapshot { plan: self.plan.clone(), metrics, values, workloads, health, taken_at }
    }
}
