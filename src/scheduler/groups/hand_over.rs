//! Changes from one plan's groups to the next's while they count.

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Groups, Part, Status, identity, open};
use crate::catalog::Reason;
use crate::plan::{Group, Plan, Site};
use crate::scheduler::interval::State;
use crate::source::{Backend, Clock};

impl Groups {
    /// Makes the last sweep of `old`, and starts each group of `new` just before those at its site are read,
    /// so that no count falls between them. What fails to open, or is over `budget`, is left to a repair.
    pub fn hand_over(
        &mut self,
        old: &Plan,
        new: &Plan,
        backend: &mut dyn Backend,
        clock: &dyn Clock,
        budget: usize,
        window: Duration,
    ) {
        let staying: HashSet<_> = old.groups.iter().map(|group| identity(old, group)).collect();
        let kept: HashSet<_> = new.groups.iter().map(|group| identity(new, group)).collect();
        let mut free = if self.is_paused { 0 } else { budget.saturating_sub(self.descriptors()) };
        let mut sites: IndexMap<&Site, (Vec<&Group>, Vec<usize>)> = IndexMap::new();
        for group in new.groups.iter().filter(|group| !staying.contains(&identity(new, group))) {
            sites.entry(&group.site).or_default().0.push(group);
        }
        for (index, group) in old.groups.iter().enumerate() {
            sites.entry(&group.site).or_default().1.push(index);
        }
        for (coming, going) in sites.into_values() {
            for group in coming {
                let members: Vec<_> = (0..group.members.len()).collect();
                if members.len() <= free
                    && let Ok(meter) = open(new, group, &members, backend, clock)
                {
                    free -= members.len();
                    self.successors
                        .insert(identity(new, group), vec![Part { members, status: Status::Open(meter) }]);
                }
            }
            for index in going {
                self.sweep_group(old, index, clock.now(), window);
                let group = &old.groups[index];
                let is_closing = !kept.contains(&identity(old, group));
                // One that waits for its turn takes that time with it.
                for member in group.members.iter().filter(|_| is_closing) {
                    let slot = &mut self.slots[member.slot];
                    if std::mem::take(&mut slot.is_lagging) {
                        slot.state = State::Missed(Reason::Reopened);
                    }
                }
            }
        }
    }
}
