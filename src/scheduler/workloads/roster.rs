//! The workloads that have series, and which of them owns each cgroup.

use std::path::PathBuf;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::tally::Tally;
use crate::plan::{Labels, WorkloadPlan};
use crate::scheduler::totals::Totals;
use crate::scheduler::window::Window;
use crate::source::{Cgroup, Share};

/// How long a finished workload's last totals stay.
const LINGER: Duration = Duration::from_secs(300);

/// Workloads are numbered as they come.
pub type Serial = u64;

#[derive(Default)]
pub struct Roster {
    pub workloads: IndexMap<Serial, Workload, foldhash::fast::RandomState>,
    /// Live workloads that have no series for want of room, and pods that have none for want of a name.
    pub omitted: [usize; 2],
    by_labels: HashMap<Labels, Serial>,
    /// For each cgroup, the deepest workload that holds it.
    owners: HashMap<u64, Option<Serial>>,
    /// Those of the scan before, as a cgroup's last counts can come after its end.
    former_owners: HashMap<u64, Option<Serial>>,
    next: Serial,
    /// Whether one had finished at the last scan.
    has_finished: bool,
}

pub struct Workload {
    pub labels: Labels,
    /// Its inode and folder, until it has finished.
    pub cgroup: Option<(u64, PathBuf)>,
    pub enclosing: Option<Serial>,
    pub began: Duration,
    finished_at: Duration,
    /// One for each column.
    pub tallies: Vec<Tally>,
    /// A new plan has dropped time that a tally was still to include.
    pub has_lost_time: bool,
    pub coverage: Option<f64>,
    /// One that lived within a pause has no totals to leave behind.
    pub was_counted: bool,
    /// Of the tallies' times.
    pub window: Window,
    pub totals: Totals,
}

impl Roster {
    /// Follows a scan. A new workload's counts are those from `began` on.
    pub fn update(
        &mut self,
        cgroups: &[Cgroup],
        plan: &WorkloadPlan,
        room: usize,
        began: Duration,
        now: Duration,
    ) {
        let live: HashSet<_> = cgroups.iter().filter_map(|cgroup| cgroup.labels.as_ref()).collect();
        for workload in self.workloads.values_mut().filter(|workload| !live.contains(&workload.labels)) {
            if workload.cgroup.take().is_some() {
                workload.finished_at = now;
            }
        }
        // The last in this list is the first to make room: the finished by age, and after a reload the newest.
        let mut leaving: Vec<_> = self
            .workloads
            .iter()
            .filter(|(_, workload)| !live.contains(&workload.labels))
            .map(|(&serial, workload)| (workload.finished_at, serial))
            .collect();
        leaving.sort_unstable_by(|a, b| b.cmp(a));
        while self.workloads.len() > room {
            let newest = self.workloads.keys().max().copied();
            self.remove(leaving.pop().map(|(_, serial)| serial).or(newest));
        }

        let mut owners: Vec<Option<Serial>> = Vec::with_capacity(cgroups.len());
        self.omitted = [0, cgroups.iter().filter(|cgroup| cgroup.is_unnamed).count()];
        for cgroup in cgroups {
            let enclosing = cgroup.parent.and_then(|parent| owners[parent]);
            let own = cgroup.labels.as_ref().and_then(|labels| {
                if !self.by_labels.contains_key(labels) && self.workloads.len() == room {
                    self.remove(leaving.pop().map(|(_, serial)| serial));
                }
                self.admit(labels, plan, room, began)
            });
            if let Some(workload) = own.and_then(|serial| self.workloads.get_mut(&serial)) {
                (workload.cgroup, workload.enclosing) = (Some((cgroup.id, cgroup.folder.clone())), enclosing);
            }
            owners.push(own.or(enclosing));
        }
        self.has_finished = !leaving.is_empty();
        let owners = cgroups.iter().map(|cgroup| cgroup.id).zip(owners).collect();
        self.former_owners = std::mem::replace(&mut self.owners, owners);
    }

    pub fn expire(&mut self, now: Duration) {
        if !self.has_finished {
            return;
        }
        self.workloads.retain(|_, workload| {
            let stays =
                workload.cgroup.is_some() || workload.was_counted && now - workload.finished_at < LINGER;
            stays || self.by_labels.remove(&workload.labels).is_none()
        });
    }

    /// Nothing for a cgroup that no scan has seen.
    pub fn owner(&self, cgroup: u64) -> Option<Option<Serial>> {
        self.owners.get(&cgroup).or_else(|| self.former_owners.get(&cgroup)).copied()
    }

    /// A cgroup that lived and died between two scans belongs to its deepest ancestor that one has seen.
    pub fn owner_of(&mut self, share: &Share) -> Option<&mut Workload> {
        let mut lineage = [&share.cgroup].into_iter().chain(share.ancestors.iter().rev());
        // A workload that had to make room leaves its last counts to the one around it.
        let is_here =
            |owner: &Option<Serial>| owner.is_none_or(|serial| self.workloads.contains_key(&serial));
        let serial = lineage.find_map(|&cgroup| self.owner(cgroup).filter(is_here))??;
        self.workloads.get_mut(&serial)
    }

    fn admit(
        &mut self,
        labels: &Labels,
        plan: &WorkloadPlan,
        room: usize,
        began: Duration,
    ) -> Option<Serial> {
        if let Some(&serial) = self.by_labels.get(labels) {
            return Some(serial);
        }
        if self.workloads.len() >= room {
            self.omitted[0] += 1;
            return None;
        }
        let mut workload = Workload {
            labels: labels.clone(),
            cgroup: None,
            enclosing: None,
            began,
            finished_at: began,
            tallies: Vec::new(),
            has_lost_time: false,
            coverage: None,
            was_counted: false,
            window: Window::default(),
            totals: Totals::default(),
        };
        workload.adopt(&WorkloadPlan::default(), plan, began);
        self.next += 1;
        self.by_labels.insert(labels.clone(), self.next);
        self.workloads.insert(self.next, workload);
        Some(self.next)
    }

    fn remove(&mut self, serial: Option<Serial>) {
        if let Some(workload) = serial.and_then(|serial| self.workloads.swap_remove(&serial)) {
            self.by_labels.remove(&workload.labels);
        }
    }
}

impl Workload {
    pub fn adopt(&mut self, old: &WorkloadPlan, new: &WorkloadPlan, now: Duration) {
        self.totals.adopt(&old.metrics, &new.metrics, now);
        self.has_lost_time |= self.tallies.iter().any(Tally::is_lagging);
        self.tallies = vec![Tally::default(); new.columns.len()];
        self.window.restart(now, &vec![0.0; 2 * new.columns.len()]);
    }
}
