//! Follows a machine that changes: makes a new plan, and changes over to it.

use std::sync::Arc;

use super::Scheduler;
use super::workloads::Workloads;
use crate::catalog::{Catalog, Reason};
use crate::config::Method;
use crate::host::Host;
use crate::plan::Plan;

impl Scheduler {
    pub(super) fn replan(&mut self, forced: bool) {
        let host = self.host.reread();
        if host.online == self.host.online && !forced {
            return;
        }
        if host.online != self.host.online {
            tracing::info!("the online CPUs are now {}", host.online);
        }
        self.adopt(host, if forced { Reason::Reopened } else { Reason::CpuOffline });
    }

    /// Plans anew if a GPU or an instance came, went or changed.
    pub(super) fn follow_gpus(&mut self) {
        let gpus = self.gpus.describe(&self.host);
        if gpus != self.host.gpus {
            let mut host = self.host.clone();
            host.gpus = gpus;
            self.adopt(host, Reason::Reopened);
        }
    }

    /// Counters that have to be opened for `host` show a gap, for `reason`.
    fn adopt(&mut self, host: Host, reason: Reason) {
        self.host = host;
        let catalog = Catalog::new(self.config.clone(), &self.host);
        match catalog.and_then(|catalog| self.planner.plan(&catalog, &self.host)) {
            Ok(plan) => self.change_to(plan, reason),
            Err(error) => tracing::error!(
                "keeping the old plan, as the config does not fit the machine as it is now: {error}"
            ),
        }
    }

    pub(super) fn change_to(&mut self, plan: Plan, reason: Reason) {
        self.groups.adopt(Some(&self.plan), &plan, &self.host, reason);
        self.totals.adopt(&self.plan.metrics, &plan.metrics, self.swept_at);
        self.totals.mark_gaps(&plan.metrics, &self.groups.slots, self.swept_at);
        self.plan = Arc::new(plan);
        self.repair();
        self.follow_workloads();
    }

    /// Has the workloads follow the plan and the open groups. If BPF fails after all, it plans without.
    pub(super) fn follow_workloads(&mut self) {
        self.workloads.take_if(|_| self.plan.workloads.method.is_none());
        let is_new = self.workloads.is_none();
        self.workloads = self
            .workloads
            .take()
            .or_else(|| Workloads::new(&self.plan, &self.config, &self.host, self.planner.clock.now()));
        let Some(workloads) = &mut self.workloads else { return };
        if let Err(why) =
            workloads.follow(&self.plan, &self.config, &self.host, &self.groups, &mut self.planner)
        {
            self.planner.bpf_refusal = Some(why);
            self.replan(true);
        }
        if let (true, Some(Method::Perf), Some(why)) =
            (is_new, self.plan.workloads.method, &self.planner.bpf_refusal)
        {
            tracing::warn!("workloads are counted by the costlier method `perf`: {}", why.detail);
        }
    }
}
