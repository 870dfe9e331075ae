//! Keeps the totals of each workload, by whichever method the plan has.

mod by_cgroups;
mod by_switches;
mod interval;
mod publish;
mod roster;
mod tally;

use std::sync::Arc;
use std::time::Duration;

use by_cgroups::ByCgroups;
use by_switches::BySwitches;
use roster::Roster;

use super::groups::{Groups, identity};
use super::interval::{Slot, State};
use super::planner::Planner;
use super::totals::Totals;
use crate::catalog::{Reason, Unavailable};
use crate::config::{self, Config, Method};
use crate::host::{Host, IdList};
use crate::plan::Plan;
use crate::source::{Cgroups, find_tree};

/// How long opening the counters of new workloads may hold up a scrape, and a tick.
pub const OPENING: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(200));

pub struct Workloads {
    plan: Arc<Plan>,
    settings: config::Workloads,
    window: Duration,
    online: IdList,
    cgroups: Cgroups,
    roster: Roster,
    counting: Counting,
    /// [`Groups::changes`] when the counting began.
    bound_at: u64,
    /// How many workloads may have series.
    room: usize,
    /// Of a workload that counts nothing: it has the gaps and the counted time that all have.
    common: Totals,
    /// For each column, a gap that the next interval is to have.
    gaps: Vec<Option<Reason>>,
    /// The core PMUs that only seemed to count, at the last sweep.
    implausible: Vec<Arc<str>>,
    collected_at: Duration,
}

enum Counting {
    Not(Reason),
    Switches(BySwitches),
    Cgroups(ByCgroups),
}

impl Workloads {
    /// Nothing unless the plan has a method.
    pub fn new(plan: &Arc<Plan>, config: &Config, host: &Host, now: Duration) -> Option<Self> {
        let (settings, _) = config.workloads.clone().zip(plan.workloads.method)?;
        let mut common = Totals::default();
        common.adopt(&[], &plan.workloads.metrics, now);
        Some(Self {
            plan: plan.clone(),
            cgroups: Cgroups::new(&host.root, find_tree(&host.root).ok()?, settings.discovery.clone()),
            online: host.online.clone(),
            room: settings.max,
            settings,
            window: config.settings.window,
            roster: Roster::default(),
            counting: Counting::Not(Reason::Reopened),
            bound_at: u64::MAX,
            common,
            gaps: vec![None; plan.workloads.columns.len()],
            implausible: Vec::new(),
            collected_at: now,
        })
    }

    /// The most that it holds, besides the host's.
    pub fn descriptors(&self) -> usize {
        match self.plan.workloads.method {
            Some(Method::Perf) => self.room * self.plan.workloads.descriptors_each(),
            _ => 2 * self.plan.workloads.inputs.chunk_by(|a, b| a.cpu == b.cpu).count(),
        }
    }

    /// Follows the plan, the config and the host's open groups. An error is BPF's.
    pub fn follow(
        &mut self,
        plan: &Arc<Plan>,
        config: &Config,
        host: &Host,
        groups: &Groups,
        planner: &mut Planner,
    ) -> Result<(), Unavailable> {
        let (is_new_plan, is_new) = (!Arc::ptr_eq(plan, &self.plan), self.bound_at == u64::MAX);
        let is_current = match &self.counting {
            Counting::Not(reason) => {
                (*reason == Reason::Paused) == groups.is_paused() && self.bound_at == groups.changes
            }
            Counting::Switches(switches) => self.bound_at == groups.changes && !switches.is_crowded(),
            Counting::Cgroups(_) => !groups.is_paused(),
        };
        if is_current && !is_new_plan {
            return Ok(());
        }
        // The new program counts from before the old one's last reading, so that nothing falls between them.
        let switches = if let Counting::Switches(switches) = &self.counting { Some(switches) } else { None };
        let next = match plan.workloads.method {
            _ if groups.is_paused() => Ok(Counting::Not(Reason::Paused)),
            Some(Method::Bpf) => {
                BySwitches::attach(plan, groups, planner.backend.as_mut(), &self.cgroups.tree, switches)
                    .map(|attached| attached.map_or(Counting::Not(Reason::OpenFailed), Counting::Switches))
            }
            _ => Ok(Counting::Cgroups(ByCgroups::default())),
        };
        if !is_new {
            self.collect(planner, Duration::ZERO);
        }
        let same_groups = |a: &Plan, b: &Plan| {
            let identities = |plan: &Plan| {
                plan.workloads.groups.iter().map(|group| identity(plan, group)).collect::<Vec<_>>()
            };
            identities(a) == identities(b)
        };
        let refusal = next.as_ref().err().cloned();
        match (&self.counting, next.unwrap_or(Counting::Not(Reason::NoBpf))) {
            (Counting::Cgroups(_), Counting::Cgroups(_)) if same_groups(&self.plan, plan) => {}
            (_, next) => self.counting = next,
        }
        (self.bound_at, self.collected_at) = (groups.changes, planner.clock.now());
        if is_new_plan {
            self.adopt(plan, config, host);
        }
        let room = self.room_within(planner);
        if std::mem::replace(&mut self.room, room) != room && room < self.settings.max {
            tracing::warn!(
                "there are descriptors for {room} workloads only; raise `workloads.max_descriptors` and the limit on open files"
            );
        }
        self.scan(self.collected_at, self.collected_at);
        self.open_new(planner, OPENING.1);
        refusal.map_or(Ok(()), Err)
    }

    /// Before a change of config.
    pub fn forget_changed(&mut self, new: &Plan, planner: &mut Planner) {
        // The changed totals are gone afterwards, and must not take in the old plan's last interval.
        self.collect(planner, Duration::ZERO);
        let (old, new, now) = (&self.plan.workloads.metrics, &new.workloads.metrics, self.collected_at);
        self.roster.workloads.values_mut().for_each(|workload| workload.totals.forget_changed(old, new, now));
        self.common.forget_changed(old, new, now);
    }

    /// Takes over the gaps in the host's counters, where it shares those.
    pub fn note_gaps(&mut self, slots: &[Slot]) {
        let fooled = self
            .plan
            .witnesses
            .iter()
            .filter(|witness| slots[witness.slot].state == State::Missed(Reason::Implausible));
        self.implausible = fooled.map(|witness| witness.pmu.clone()).collect();
        for input in
            self.plan.workloads.inputs.iter().filter(|_| self.plan.workloads.method == Some(Method::Bpf))
        {
            if let State::Missed(reason) = slots[input.slot].state {
                self.gaps[input.column] = Some(reason);
            }
        }
    }

    /// Does what cannot wait for a scrape: the program's maps fill up, and a new cgroup has no counters yet.
    pub fn tick(&mut self, planner: &mut Planner) {
        let is_due = match &self.counting {
            Counting::Switches(_) => true,
            Counting::Cgroups(open) => {
                let now = planner.clock.now();
                open.is_behind(&self.roster) || self.cgroups.is_outdated(now) || {
                    self.cgroups.verify(now);
                    self.cgroups.is_outdated(now)
                }
            }
            Counting::Not(_) => self.cgroups.is_outdated(planner.clock.now()),
        };
        if is_due {
            self.collect(planner, OPENING.1);
        }
    }

    /// Adds what was counted since the last time, and follows the cgroups that came and went.
    pub fn collect(&mut self, planner: &mut Planner, opening: Duration) {
        let now = planner.clock.now();
        let began = std::mem::replace(&mut self.collected_at, now);
        let mut has_strangers = false;
        match &mut self.counting {
            Counting::Not(reason) => self.gaps.fill(Some(*reason)),
            Counting::Cgroups(_) if self.room == 0 => self.gaps.fill(Some(Reason::DescriptorLimit)),
            Counting::Cgroups(open) => open.credit(&self.plan, &mut self.roster),
            Counting::Switches(switches) => {
                switches.read();
                switches.untapped.iter().for_each(|&(column, reason)| self.gaps[column] = Some(reason));
                // Where only a part of the tree is visible, the rest stays strange for ever.
                let is_visible = |cgroup: &u64| self.roster.owner(*cgroup).is_some();
                has_strangers = switches
                    .shares
                    .iter()
                    .any(|share| !is_visible(&share.cgroup) && share.ancestors.iter().any(is_visible));
                if switches.shares.is_incomplete {
                    self.gaps.fill(Some(Reason::MapFull));
                }
            }
        }
        for (gap, &(_, event)) in self.gaps.iter_mut().zip(&self.plan.workloads.columns) {
            if self.implausible.contains(&self.plan.events[event].event.pmu) {
                gap.get_or_insert(Reason::Implausible);
            }
        }
        self.roster.expire(now);
        if has_strangers || self.cgroups.is_outdated(now) {
            self.scan(began, now);
        }
        if let Counting::Switches(switches) = &self.counting {
            switches.credit(&mut self.roster);
        }
        self.add_interval(now - began);
        self.open_new(planner, opening);
    }

    fn adopt(&mut self, plan: &Arc<Plan>, config: &Config, host: &Host) {
        let (old, new, now) = (&self.plan.workloads, &plan.workloads, self.collected_at);
        self.common.adopt(&old.metrics, &new.metrics, now);
        self.roster.workloads.values_mut().for_each(|workload| workload.adopt(old, new, now));
        // A CPU has run workloads since it came online, and is noticed only now.
        let gap = host.online().any(|cpu| !self.online.contains(cpu.id)).then_some(Reason::CpuOffline);
        (self.gaps, self.window, self.online) =
            (vec![gap; new.columns.len()], config.settings.window, host.online.clone());
        self.settings = config.workloads.clone().unwrap_or_default();
        if *self.cgroups.discovery() != self.settings.discovery {
            self.cgroups =
                Cgroups::new(&host.root, self.cgroups.tree.clone(), self.settings.discovery.clone());
        }
        self.plan = plan.clone();
    }

    fn room_within(&self, planner: &mut Planner) -> usize {
        let (host, each) = (self.plan.descriptors(), self.plan.workloads.descriptors_each());
        let wanted = self.settings.max_descriptors.min(self.settings.max * each);
        let granted = planner.budget(host + wanted).saturating_sub(host).min(wanted);
        granted.checked_div(each).unwrap_or(self.settings.max)
    }

    fn scan(&mut self, began: Duration, now: Duration) {
        self.cgroups.scan(now);
        self.roster.update(&self.cgroups.all, &self.plan.workloads, self.room, began, now);
    }

    fn open_new(&mut self, planner: &mut Planner, patience: Duration) {
        if let (Counting::Cgroups(open), false) = (&mut self.counting, patience.is_zero()) {
            let deadline = planner.clock.now() + patience;
            open.follow(&self.plan, &self.roster, planner.backend.as_mut(), planner.clock.as_ref(), deadline);
        }
    }
}
