//! The method `perf`: each workload has groups of its own on each CPU. They count its nested workloads too.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::roster::{Roster, Serial};
use crate::catalog::{Event, Reason, Unavailable};
use crate::plan::{Group, Plan};
use crate::scheduler::groups::RETRY;
use crate::source::{Backend, Clock, Counters, Reading, with_file_access};

/// For each of the plan's groups, its counters and their last reading.
type Opened = Vec<(Box<dyn Counters>, Reading)>;

#[derive(Default)]
pub struct ByCgroups {
    /// By workload: its cgroup's inode, and its groups.
    open: HashMap<Serial, (u64, Opened)>,
    pub refusal: Option<(Unavailable, Duration)>,
    reading: Reading,
}

impl ByCgroups {
    pub fn len(&self) -> usize {
        self.open.len()
    }

    /// Adds what each workload has gained. Those that are not open afterwards have a gap.
    pub fn credit(&mut self, plan: &Plan, roster: &mut Roster) {
        self.open.retain(|serial, (_, opened)| {
            let Some(workload) = roster.workloads.get_mut(serial) else { return false };
            let mut is_whole = true;
            for (group, (counters, last)) in plan.workloads.groups.iter().zip(opened) {
                let now = &mut self.reading;
                if counters.read(now).is_err() || now.counts.len() != last.counts.len() {
                    is_whole = false;
                    continue;
                }
                let times = [
                    now.enabled_ns.saturating_sub(last.enabled_ns),
                    now.running_ns.saturating_sub(last.running_ns),
                ];
                for (member, (count, before)) in group.members.iter().zip(now.counts.iter().zip(&last.counts))
                {
                    workload.tallies[plan.workloads.inputs[member.slot].column].add([
                        count.saturating_sub(*before),
                        times[0],
                        times[1],
                    ]);
                }
                is_whole &= !now.dissolved;
                last.counts.copy_from_slice(&now.counts);
                (last.enabled_ns, last.running_ns) = (now.enabled_ns, now.running_ns);
            }
            is_whole
        });
    }

    /// Why a workload's last interval was not counted.
    pub fn gap(&self, serial: Serial, cgroup: Option<u64>) -> Option<Reason> {
        let is_counted =
            cgroup.is_none_or(|cgroup| self.open.get(&serial).is_some_and(|open| open.0 == cgroup));
        (!is_counted).then(|| self.refusal.as_ref().map_or(Reason::Reopened, |(why, _)| why.reason))
    }

    /// Closes the groups of cgroups that are gone, and opens new ones until `deadline`.
    pub fn follow(
        &mut self,
        plan: &Plan,
        roster: &Roster,
        backend: &mut dyn Backend,
        clock: &dyn Clock,
        deadline: Duration,
    ) {
        let cgroup = |serial: &Serial| roster.workloads.get(serial)?.cgroup.as_ref();
        self.open.retain(|serial, open| cgroup(serial).is_some_and(|cgroup| cgroup.0 == open.0));
        if self.refusal.take_if(|(_, at)| clock.now() - *at >= RETRY).is_none() && self.refusal.is_some() {
            return;
        }
        for (serial, (id, folder)) in
            roster.workloads.keys().filter_map(|serial| Some((serial, cgroup(serial)?)))
        {
            if self.open.contains_key(serial) || clock.now() > deadline {
                continue;
            }
            match open(plan, folder, backend) {
                Ok(opened) => drop(self.open.insert(*serial, (*id, opened))),
                // The cgroup or a CPU has just gone, and the next scan or plan will say so.
                Err(why) if !folder.exists() || why.reason == Reason::CpuOffline => {}
                Err(why) => return self.refusal = Some((why, clock.now())),
            }
        }
    }

    pub fn is_behind(&self, roster: &Roster) -> bool {
        roster
            .workloads
            .iter()
            .any(|(serial, workload)| workload.cgroup.is_some() && !self.open.contains_key(serial))
    }
}

fn open(plan: &Plan, folder: &Path, backend: &mut dyn Backend) -> Result<Opened, Unavailable> {
    let failed = |error| Reason::OpenFailed.because(format!("cannot count {}: {error}", folder.display()));
    let cgroup = with_file_access(|| File::open(folder)).map_err(failed)?;
    // A cgroup's time may stand still, so only a group that dissolves shows that its CPU went offline.
    let witness = Event::dummy();
    let open_group = |group: &Group| {
        let mut events: Vec<_> =
            group.members.iter().map(|member| &plan.events[member.event].event).collect();
        events.resize(events.len().max(2), &witness);
        let mut counters = backend.open_in(&events, group.cpu, &cgroup).map_err(|refusal| refusal.why)?;
        counters.start().map_err(failed)?;
        Ok((counters, Reading { counts: vec![0; events.len()], ..Reading::default() }))
    };
    plan.workloads.groups.iter().map(open_group).collect()
}
