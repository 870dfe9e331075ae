//! Owns the counters and the totals, and makes snapshots on demand.

mod gpus;
mod groups;
mod interval;
mod report;
mod snapshot;
mod totals;
mod window;

use std::sync::Arc;
use std::time::Duration;

use groups::Groups;
use interval::State;
use report::Report;
pub use snapshot::{Health, MetricSnapshot, Snapshot};
use totals::Totals;

use crate::catalog::{Catalog, Reason, Resolver};
use crate::config::{Config, Diagnostic};
use crate::host::Host;
use crate::plan::Plan;
use crate::source::{Backend, Clock, GpuSource, Prober};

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
    counters: CounterAccess,
    gpus: GpuSource,
    totals: Totals,
    report: Report,
    health: Health,
    swept_at: Duration,
    reconsidered_at: Duration,
    latest: Option<(Duration, Arc<Snapshot>)>,
}

struct CounterAccess {
    backend: Box<dyn Backend>,
    clock: Box<dyn Clock>,
    prober: Prober,
}

impl CounterAccess {
    fn plan(&mut self, config: &Arc<Config>, host: &Host) -> Result<Plan, Diagnostic> {
        let catalog = Catalog::new(config.clone(), host)?;
        let mut probe = |event: &_, cpu| self.prober.try_open(self.backend.as_mut(), event, cpu);
        let mut resolver = Resolver::new(&catalog, host, &mut probe);
        let metrics = resolver.exported()?;
        let resolution = resolver.resolution(metrics);
        let capacities = self.prober.capacities(self.backend.as_mut(), self.clock.as_ref(), &catalog, host);
        Ok(Plan::new(&catalog, host, &resolution, &capacities))
    }
}

impl Scheduler {
    /// Opens the counters. Totals and windows begin when this returns.
    pub fn start(
        config: Arc<Config>,
        mut host: Host,
        backend: Box<dyn Backend>,
        clock: Box<dyn Clock>,
        gpus: GpuSource,
    ) -> Result<Self, Diagnostic> {
        host.gpus = gpus.describe(&host);
        let mut counters = CounterAccess { backend, clock, prober: Prober::default() };
        let plan = Arc::new(counters.plan(&config, &host)?);
        let mut scheduler = Self {
            config,
            host,
            plan,
            groups: Groups::default(),
            counters,
            gpus,
            totals: Totals::default(),
            report: Report::default(),
            health: Health::default(),
            swept_at: Duration::ZERO,
            reconsidered_at: Duration::ZERO,
            latest: None,
        };
        scheduler.groups.adopt(None, &scheduler.plan, &scheduler.host, Reason::Reopened);
        scheduler.totals.adopt(None, &scheduler.plan);
        scheduler.settle();
        Ok(scheduler)
    }

    /// The current values. A request within `min_age` of the last reading shares it.
    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        let now = self.counters.clock.now();
        match &self.latest {
            Some((taken_at, snapshot)) if now - *taken_at < self.config.settings.min_age => snapshot.clone(),
            _ => {
                self.gpus.request(now);
                self.follow_gpus();
                self.advance(false);
                self.health.readings += 1;
                self.health.read_time += self.counters.clock.now() - now;
                let snapshot = Arc::new(self.publish());
                self.latest = Some((now, snapshot.clone()));
                snapshot
            }
        }
    }

    /// Does what cannot wait for a scrape. It reads no counter unless something changed, or the
    /// config has Intel's top-down events.
    pub fn tick(&mut self) {
        let now = self.counters.clock.now();
        self.gpus.maintain(now);
        let is_freed = now - self.reconsidered_at >= RECONSIDER && {
            self.reconsidered_at = now;
            let mut reasons =
                self.plan.metrics.iter().flat_map(|metric| &metric.absent).map(|(why, _)| why.reason);
            let has_tracefs =
                reasons.any(|reason| reason == Reason::NoTracefs) && self.host.tracefs().is_ok();
            self.counters.prober.reconsider(self.counters.backend.as_mut()) || has_tracefs
        };
        // The hardware keeps top-down shares in 8 bits, since the last reading.
        let is_blurring =
            now - self.swept_at >= TICK / 2 && self.plan.groups.iter().any(|group| group.is_led);
        if is_freed || is_blurring || self.groups.has_due(now) || self.host.is_outdated() {
            self.advance(is_freed);
        }
    }

    /// Waits for the GPUs' values of this moment, where a scrape takes those of their last poll.
    pub fn refresh_gpus(&mut self) {
        self.gpus.refresh();
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Waits until each group has run, splitting those that do not, so that the first scrape has them.
    fn settle(&mut self) {
        self.repair();
        let deadline = self.counters.clock.now() + SETTLE;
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
            self.counters.clock.sleep(Duration::from_millis(5));
        }
        self.swept_at = self.counters.clock.now();
        self.groups.restart(self.swept_at);
        self.totals.start(self.swept_at);
        self.reconsidered_at = self.swept_at;
        // For its log line, which should not wait for the first scrape.
        self.groups.clear_slots(&self.plan);
        self.totals.mark_gaps(&self.plan, &self.groups.slots, self.swept_at);
        self.publish();
    }

    /// Adds what was counted since the last time, and then follows any change in the machine.
    fn advance(&mut self, replan: bool) {
        let before = self.swept_at;
        self.sweep();
        let window = self.config.settings.window;
        self.totals.add(&self.plan, &self.groups.slots, self.swept_at, self.swept_at - before, window);
        if replan || self.host.is_outdated() {
            self.replan(replan);
        }
        if self.groups.has_due(self.swept_at) {
            self.repair();
        }
    }

    fn sweep(&mut self) {
        let before = std::mem::replace(&mut self.swept_at, self.counters.clock.now());
        gpus::sweep(&self.gpus, &self.plan, &mut self.groups, self.swept_at - before);
        self.groups.sweep(&self.plan, self.swept_at, self.config.settings.window);
    }

    fn repair(&mut self) {
        let CounterAccess { backend, clock, prober } = &mut self.counters;
        let wanted = self.plan.descriptors() + prober.held();
        let budget = backend.reserve(wanted);
        if budget < wanted {
            prober.release();
        }
        self.groups.repair(&self.plan, backend.as_mut(), clock.as_ref(), budget);
        prober.release();
    }

    fn replan(&mut self, forced: bool) {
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
    fn follow_gpus(&mut self) {
        let gpus = self.gpus.describe(&self.host);
        if gpus != self.host.gpus {
            let mut host = self.host.clone();
            host.gpus = gpus;
            self.adopt(host, Reason::Reopened);
        }
    }

    /// Counters that have to be opened for `host` show a gap, for `reason`.
    fn adopt(&mut self, host: Host, reason: Reason) {
        match self.counters.plan(&self.config, &host) {
            Ok(plan) => {
                self.groups.adopt(Some(&self.plan), &plan, &host, reason);
                self.totals.adopt(Some(&self.plan), &plan);
                self.totals.mark_gaps(&plan, &self.groups.slots, self.swept_at);
                self.plan = Arc::new(plan);
            }
            Err(error) => tracing::error!(
                "keeping the old plan, as the config does not fit the machine as it is now: {error}"
            ),
        }
        self.host = host;
        self.repair();
    }

    fn publish(&mut self) -> Snapshot {
        let Groups { open_errors, read_errors, splits, .. } = self.groups;
        let health = Health {
            open_errors,
            read_errors,
            splits,
            descriptors: self.groups.descriptors(),
            ..self.health
        };
        let snapshot = Snapshot { plan: self.plan.clone(), metrics: self.totals.publish(&self.plan), health };
        self.report.update(&snapshot, &self.groups.refusals);
        snapshot
    }
}
