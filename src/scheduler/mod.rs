//! Owns the counters and the totals, and makes snapshots on demand.

mod gpus;
mod groups;
mod interval;
mod planner;
mod plausibility;
mod publish;
mod replanning;
mod report;
mod snapshot;
mod steering;
mod tasks;
mod totals;
mod window;
mod workloads;

use std::sync::Arc;
use std::time::Duration;

use groups::Groups;
use interval::State;
use planner::Planner;
pub use planner::choose_method;
use plausibility::Plausibility;
use report::Report;

pub use snapshot::{Health, MetricSnapshot, Paused, Snapshot, Value, WorkloadRow, WorkloadsSnapshot};
pub use tasks::{Outcome, TaskCounters, TaskPlan};
use totals::Totals;
use workloads::{OPENING, Workloads};

use crate::catalog::{Catalog, Reason};
use crate::config::{Config, Diagnostic};
use crate::host::Host;
use crate::plan::Plan;
use crate::source::{Backend, Clock, GpuSource, Prober, with_file_access};

/// How often [`Scheduler::tick`] wants to be called.
pub const TICK: Duration = Duration::from_secs(5);
/// Between looks at whether a permission was granted, or tracefs mounted.
const RECONSIDER: Duration = Duration::from_secs(30);
/// The longest that start-up waits to see each group run.
const SETTLE: Duration = Duration::from_secs(2);

pub struct Scheduler {
    config: Arc<Config>,
    host: Host,
    plan: Arc<Plan>,
    groups: Groups,
    planner: Planner,
    gpus: GpuSource,
    totals: Totals,
    workloads: Option<Workloads>,
    plausibility: Plausibility,
    report: Report,
    health: Health,
    swept_at: Duration,
    reconsidered_at: Duration,
    latest: Option<Arc<Snapshot>>,
}

impl Scheduler {
    /// Opens the counters. Totals and windows begin when this returns.
    pub fn start(
        config: Arc<Config>,
        mut host: Host,
        backend: Box<dyn Backend>,
        clock: Box<dyn Clock>,
        mut gpus: GpuSource,
    ) -> Result<Self, Diagnostic> {
        let catalog = Catalog::new(config.clone(), &host)?;
        gpus.follow(&host, config.settings.window, catalog.uses_gpus());
        host.gpus = gpus.describe(&host);
        let mut planner = Planner { backend, clock, prober: Prober::default(), bpf_refusal: None };
        let plan = Arc::new(planner.plan(&catalog, &host)?);
        let mut scheduler = Self {
            config,
            host,
            plan,
            groups: Groups::default(),
            planner,
            gpus,
            totals: Totals::default(),
            workloads: None,
            plausibility: Plausibility::default(),
            report: Report::default(),
            health: Health::default(),
            swept_at: Duration::ZERO,
            reconsidered_at: Duration::ZERO,
            latest: None,
        };
        scheduler.groups.adopt(None, &scheduler.plan, &scheduler.host, Reason::Reopened);
        scheduler.totals.adopt(&[], &scheduler.plan.metrics, Duration::ZERO);
        scheduler.settle();
        Ok(scheduler)
    }

    /// The current values. A request within `min_age` of the last reading shares it.
    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        match &self.latest {
            Some(latest) if self.planner.clock.now() - latest.taken_at < self.config.settings.min_age => {
                latest.clone()
            }
            _ => self.fresh_snapshot(),
        }
    }

    /// A reading of this moment, whatever `min_age` says. Not for requests from outside.
    pub fn fresh_snapshot(&mut self) -> Arc<Snapshot> {
        let now = self.planner.clock.now();
        self.gpus.request(now);
        self.follow_gpus();
        self.advance(false);
        self.workloads.iter_mut().for_each(|workloads| workloads.collect(&mut self.planner, OPENING.0));
        self.follow_workloads();
        self.health.readings += 1;
        self.health.read_time += self.planner.clock.now() - now;
        let snapshot = Arc::new(self.publish(now));
        self.latest.insert(snapshot).clone()
    }

    /// Does what cannot wait for a scrape. It reads no counter unless something changed, or the
    /// config has Intel's top-down events.
    pub fn tick(&mut self) {
        let now = self.planner.clock.now();
        self.gpus.maintain(now);
        let is_freed = now - self.reconsidered_at >= RECONSIDER && {
            self.reconsidered_at = now;
            let mut reasons =
                self.plan.all_metrics().flat_map(|metric| &metric.absent).map(|(why, _)| why.reason);
            let has_tracefs = reasons.any(|reason| reason == Reason::NoTracefs)
                && with_file_access(|| self.host.tracefs().is_ok());
            self.planner.prober.reconsider(self.planner.backend.as_mut()) || has_tracefs
        };
        // The hardware keeps top-down shares in 8 bits, since the last reading.
        let is_blurring =
            now - self.swept_at >= TICK / 2 && self.plan.groups.iter().any(|group| group.is_led);
        if is_freed || is_blurring || self.groups.has_due(now) || self.host.is_outdated() {
            self.advance(is_freed);
        }
        self.workloads.iter_mut().for_each(|workloads| workloads.tick(&mut self.planner));
        self.follow_workloads();
    }

    /// Waits for the GPUs' values of this moment, where a scrape takes those of their last poll.
    pub fn refresh_gpus(&mut self) {
        self.gpus.refresh();
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// How many it holds at most, outside a reload.
    pub fn descriptors(&self) -> usize {
        self.plan.descriptors() + self.workloads.as_ref().map_or(0, Workloads::descriptors)
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Waits until each group has run, splitting those that do not, so that the first scrape has them.
    fn settle(&mut self) {
        self.repair();
        let deadline = self.planner.clock.now() + SETTLE;
        let mut unseen = vec![true; self.plan.slots];
        loop {
            let splits = self.groups.splits;
            self.sweep();
            for (unseen, slot) in unseen.iter_mut().zip(&self.groups.slots) {
                *unseen &= slot.state == State::Waiting
                    || (slot.state != State::Measured && splits != self.groups.splits);
            }
            self.repair();
            if !unseen.contains(&true) || self.swept_at >= deadline {
                break;
            }
            self.planner.clock.sleep(Duration::from_millis(5));
        }
        self.swept_at = self.planner.clock.now();
        self.groups.restart(self.swept_at);
        self.totals.start(self.swept_at);
        self.reconsidered_at = self.swept_at;
        self.groups.clear_slots(&self.plan);
        self.plausibility.check(&self.plan.witnesses, &self.host.root, &mut self.groups.slots);
        self.totals.mark_gaps(&self.plan.metrics, &self.groups.slots, self.swept_at);
        self.follow_workloads();
        self.report_state();
    }

    /// Adds what was counted since the last time, and then follows any change in the machine.
    fn advance(&mut self, replan: bool) {
        let before = self.sweep();
        self.add_interval(before);
        if replan || self.host.is_outdated() {
            self.replan(replan);
        }
        if self.groups.has_due(self.planner.clock.now()) {
            self.repair();
        }
        self.follow_workloads();
    }

    /// Fills all slots. Returns the time of the sweep before.
    fn sweep(&mut self) -> Duration {
        let before = self.begin_sweep();
        self.groups.sweep(&self.plan, self.planner.clock.as_ref(), self.config.settings.window);
        before
    }

    /// The part of a sweep that reads no group.
    fn begin_sweep(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.swept_at, self.planner.clock.now());
        gpus::sweep(&self.gpus, &self.plan, &mut self.groups, self.swept_at - before);
        before
    }

    fn add_interval(&mut self, began: Duration) {
        let (now, window) = (self.swept_at, self.config.settings.window);
        self.plausibility.check(&self.plan.witnesses, &self.host.root, &mut self.groups.slots);
        self.totals.add(&self.plan.metrics, &self.groups.slots, now, now - began, window);
        self.workloads.iter_mut().for_each(|workloads| workloads.note_gaps(&self.groups.slots));
    }

    fn repair(&mut self) {
        let budget = self.planner.budget(self.descriptors());
        self.groups.repair(&self.plan, self.planner.backend.as_mut(), self.planner.clock.as_ref(), budget);
        self.planner.prober.release();
    }
}
