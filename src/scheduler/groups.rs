//! Keeps the plan's groups open: reads them, splits those that never run, reopens those that died.

mod hand_over;

use std::collections::{BTreeMap, HashMap};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use super::interval::{Meter, Slot, State, Timing};
use crate::catalog::{Event, Reason, Unavailable};
use crate::host::Host;
use crate::plan::{Group, Plan, Site};
use crate::source::{Backend, Clock, Reading, shortfall};

/// Added to the time that a PMU needs to give each of our groups a turn: others have groups too.
const BASE_PATIENCE: Duration = Duration::from_millis(100);
/// Between tries to open what the kernel refused.
pub const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Groups {
    /// One for each of the plan's groups.
    tracked: Vec<Tracked>,
    pub slots: Vec<Slot>,
    /// The particulars of the last refusal for each reason.
    pub refusals: BTreeMap<Reason, Arc<str>>,
    pub open_errors: u64,
    pub read_errors: u64,
    pub splits: u64,
    /// Goes up whenever a group is opened or closed.
    pub changes: u64,
    reading: Reading,
    /// Groups of the next plan that are open already.
    successors: HashMap<Identity, Vec<Part>>,
    is_paused: bool,
}

/// Groups that are equal in this count the same.
pub type Identity = (Site, Vec<Event>);

/// A planned group, in the parts that it was split into.
struct Tracked {
    parts: Vec<Part>,
    patience: Duration,
}

struct Part {
    /// Positions in the planned group.
    members: Vec<usize>,
    status: Status,
}

enum Status {
    Open(Meter),
    Closed { reason: Reason, retry_at: Duration },
}

impl Part {
    fn to_open(members: Vec<usize>, reason: Reason) -> Self {
        Self { members, status: Status::Closed { reason, retry_at: Duration::ZERO } }
    }

    /// Gives its slots no count, but what is known without a reading.
    fn mark(&self, group: &Group, slots: &mut [Slot]) {
        let slot = match &self.status {
            Status::Closed { reason, .. } => Slot { state: State::Missed(*reason), ..Slot::default() },
            Status::Open(meter) => Slot { is_lagging: meter.is_lagging, ..Slot::default() },
        };
        self.members.iter().for_each(|&member| slots[group.members[member].slot] = slot);
    }

    /// Two parts, the second starting at `cut`.
    fn split(mut self, cut: usize, reason: Reason) -> [Self; 2] {
        let rest = self.members.split_off(cut);
        [Self::to_open(self.members, reason), Self::to_open(rest, reason)]
    }
}

impl Groups {
    /// Changes from `old` to `new`. Groups that both have stay open and lose nothing; the slots of
    /// the others show a gap, for `reason`.
    pub fn adopt(&mut self, old: Option<&Plan>, new: &Plan, host: &Host, reason: Reason) {
        let identities = old.into_iter().flat_map(|old| old.groups.iter().map(|group| identity(old, group)));
        let mut kept: HashMap<_, _> = identities.zip(self.tracked.drain(..)).collect();
        let mut events_at: HashMap<&Site, u32> = HashMap::new();
        for group in &new.groups {
            *events_at.entry(&group.site).or_default() += group.members.len() as u32;
        }
        let mut rotations = HashMap::new();
        for group in &new.groups {
            let identity = identity(new, group);
            let parts = kept
                .remove(&identity)
                .map(|tracked| tracked.parts)
                .or_else(|| self.successors.remove(&identity));
            let parts =
                parts.unwrap_or_else(|| vec![Part::to_open((0..group.members.len()).collect(), reason)]);
            let pmu = &group.site.pmu;
            let rotation = *rotations
                .entry(pmu)
                .or_insert_with(|| host.pmu(pmu).map(|pmu| pmu.rotation()).unwrap_or_default());
            self.tracked.push(Tracked { parts, patience: BASE_PATIENCE + rotation * events_at[&group.site] });
        }
        self.set_paused(self.is_paused);
        self.clear_slots(new);
    }

    /// Closes all groups, or makes them due to be opened.
    pub fn set_paused(&mut self, is_paused: bool) {
        let was_paused = std::mem::replace(&mut self.is_paused, is_paused);
        self.changes += u64::from(was_paused != is_paused);
        let retry_at = if is_paused { Duration::MAX } else { Duration::ZERO };
        for part in
            self.tracked.iter_mut().flat_map(|tracked| &mut tracked.parts).filter(|_| was_paused || is_paused)
        {
            part.status = Status::Closed { reason: Reason::Paused, retry_at };
        }
    }

    /// Empties the slots of their counts.
    pub fn clear_slots(&mut self, plan: &Plan) {
        self.slots = vec![Slot::default(); plan.slots];
        for (group, tracked) in plan.groups.iter().zip(&self.tracked) {
            tracked.parts.iter().for_each(|part| part.mark(group, &mut self.slots));
        }
    }

    /// Fills the slots with what was counted since the last sweep.
    pub fn sweep(&mut self, plan: &Plan, clock: &dyn Clock, window: Duration) {
        // Each at its own time: a group that seemed to lag behind the clock would be read twice.
        (0..plan.groups.len()).for_each(|index| self.sweep_group(plan, index, clock.now(), window));
    }

    fn sweep_group(&mut self, plan: &Plan, index: usize, now: Duration, window: Duration) {
        let (group, tracked) = (&plan.groups[index], &mut self.tracked[index]);
        let timing = Timing { window, patience: tracked.patience };
        let mut halves = Vec::new();
        for part in &mut tracked.parts {
            let Status::Open(meter) = &mut part.status else {
                part.mark(group, &mut self.slots);
                continue;
            };
            let state = meter.read(now, timing, &mut self.reading, |position, mut slot, total| {
                let member = group.members[part.members[position]];
                if plan.events[member.event].event.is_level {
                    slot.value = total as i64 as f64;
                }
                // No count falls, and the msr driver gives -1 for a temperature that it could not read.
                if slot.value < 0.0 {
                    (slot.value, slot.state) = (0.0, State::Missed(Reason::ReadFailed));
                }
                self.slots[member.slot] = slot;
            });
            let State::Missed(reason) = state else { continue };
            self.read_errors += u64::from(reason == Reason::ReadFailed);
            if reason == Reason::Starved {
                if part.members.len() == 1 || group.is_led {
                    continue;
                }
                halves.push(Part::to_open(part.members.split_off(part.members.len() / 2), reason));
                self.splits += 1;
            }
            part.status = Status::Closed { reason, retry_at: now };
            self.changes += 1;
        }
        tracked.parts.extend(halves);
    }

    /// Opens the parts that are closed and due, as far as `budget` descriptors go.
    pub fn repair(&mut self, plan: &Plan, backend: &mut dyn Backend, clock: &dyn Clock, budget: usize) {
        let mut free = budget.saturating_sub(self.descriptors());
        let now = clock.now();
        let is_due =
            |part: &mut Part| matches!(part.status, Status::Closed { retry_at, .. } if retry_at <= now);
        for (group, tracked) in plan.groups.iter().zip(&mut self.tracked) {
            let mut due: Vec<_> = tracked.parts.extract_if(.., is_due).collect();
            due.reverse();
            while let Some(mut part) = due.pop() {
                let opened = match part.members.len() <= free {
                    true => open(plan, group, &part.members, backend, clock),
                    false => Err((0, shortfall(Some(plan.descriptors())))),
                };
                match opened {
                    Ok(meter) => {
                        free -= part.members.len();
                        part.status = Status::Open(meter);
                        self.changes += 1;
                    }
                    // The group is too large, or one event is bad: either way the others can still count.
                    Err((member, why))
                        if part.members.len() > 1
                            && !group.is_led
                            && matches!(why.reason, Reason::OpenFailed | Reason::NotImplemented) =>
                    {
                        self.splits += 1;
                        due.extend(part.split(member.max(1), why.reason).into_iter().rev());
                        continue;
                    }
                    Err((_, Unavailable { reason, detail })) => {
                        self.open_errors += u64::from(reason != Reason::CpuOffline);
                        self.refusals.insert(reason, detail);
                        part.status = Status::Closed {
                            reason,
                            retry_at: if reason == Reason::CpuOffline { now } else { now + RETRY },
                        };
                    }
                }
                tracked.parts.push(part);
            }
        }
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// For each slot, its counter if that is open; and unless that counts all the time, a number for its group.
    pub fn counters(&self, plan: &Plan) -> Vec<Option<(BorrowedFd<'_>, Option<usize>)>> {
        let mut counters = vec![None; plan.slots];
        for (group, tracked) in plan.groups.iter().zip(&self.tracked) {
            for part in &tracked.parts {
                let number = (&*group.site.pmu != "software").then(|| group.members[part.members[0]].slot);
                let Status::Open(meter) = &part.status else { continue };
                for (position, &member) in part.members.iter().enumerate() {
                    counters[group.members[member].slot] =
                        meter.counters.descriptor(position).map(|counter| (counter, number));
                }
            }
        }
        counters
    }

    pub fn descriptors(&self) -> usize {
        self.parts()
            .filter(|part| matches!(part.status, Status::Open(_)))
            .map(|part| part.members.len())
            .sum()
    }

    pub fn has_due(&self, now: Duration) -> bool {
        self.parts().any(|part| matches!(part.status, Status::Closed { retry_at, .. } if retry_at <= now))
    }

    /// Counting begins now, for all groups alike.
    pub fn restart(&mut self, now: Duration) {
        for part in self.tracked.iter_mut().flat_map(|tracked| &mut tracked.parts) {
            if let Status::Open(meter) = &mut part.status {
                meter.restart(now, &mut self.reading);
            }
        }
    }

    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.tracked.iter().flat_map(|tracked| &tracked.parts)
    }
}

pub fn identity(plan: &Plan, group: &Group) -> Identity {
    (group.site.clone(), group.members.iter().map(|member| plan.events[member.event].event.clone()).collect())
}

/// The error holds the position of the member that was refused.
fn open(
    plan: &Plan,
    group: &Group,
    members: &[usize],
    backend: &mut dyn Backend,
    clock: &dyn Clock,
) -> Result<Meter, (usize, Unavailable)> {
    let events: Vec<_> =
        members.iter().map(|&member| &plan.events[group.members[member].event].event).collect();
    let mut counters = backend.open(&events, group.cpu).map_err(|refusal| (refusal.member, refusal.why))?;
    let now = clock.now();
    counters
        .start()
        .map_err(|error| (0, Reason::OpenFailed.because(format!("cannot start {}: {error}", events[0]))))?;
    Ok(Meter::new(counters, members.len(), now))
}
