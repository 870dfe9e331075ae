//! Turns what each workload has gained into slots, and adds those to its totals.

use std::time::Duration;

use super::{Counting, Workloads};
use crate::catalog::Reason;
use crate::scheduler::interval::{Slot, State};

impl Workloads {
    pub(super) fn add_interval(&mut self, elapsed: Duration) {
        let (now, metrics) = (self.collected_at, &self.plan.workloads.metrics);
        let state = |gap: Option<Reason>| gap.map_or(State::Measured, State::Missed);
        let slot = |gap: &Option<Reason>| Slot {
            seconds: elapsed.as_secs_f64(),
            state: state(*gap),
            ..Slot::default()
        };
        let blank: Vec<_> = self.gaps.iter().map(slot).collect();
        self.gaps.fill(None);
        self.common.add(metrics, &blank, now, elapsed, self.window);

        let own_groups = if let Counting::Cgroups(open) = &self.counting { Some(open) } else { None };
        // The method `perf` counts a nested workload in those around it too.
        let nested = self
            .roster
            .workloads
            .values()
            .filter_map(|inner| Some((own_groups.and(inner.enclosing)?, inner.tallies.clone())));
        for (enclosing, inner) in nested.collect::<Vec<_>>() {
            let tallies = self
                .roster
                .workloads
                .get_mut(&enclosing)
                .into_iter()
                .flat_map(|workload| &mut workload.tallies);
            tallies.zip(&inner).for_each(|(outer, inner)| outer.subtract(inner));
        }
        let (mut times, mut slots) = (Vec::new(), blank.clone());
        for (&serial, workload) in &mut self.roster.workloads {
            let gap = state(
                own_groups.and_then(|open| open.gap(serial, workload.cgroup.as_ref().map(|cgroup| cgroup.0))),
            );
            times.clear();
            times.extend(workload.tallies.iter().flat_map(|tally| tally.times));
            workload.window.advance(now, &times, self.window);
            for (column, (tally, slot)) in workload.tallies.iter_mut().zip(&mut slots).enumerate() {
                let within = |index: usize| times[index] - workload.window.baseline(index);
                let (state, share) =
                    (blank[column].state.max(gap), within(2 * column) / within(2 * column + 1));
                let count = tally.take(state == State::Measured);
                (slot.value, slot.is_lagging) = (count.unwrap_or(0.0), tally.is_lagging());
                slot.state = state.max(if count.is_some() { State::Measured } else { State::Waiting });
                slot.coverage = (share.is_finite() && state == State::Measured).then_some(share.min(1.0));
            }
            workload.was_counted |= slots
                .iter()
                .any(|slot| slot.value > 0.0 || slot.state == State::Measured && workload.cgroup.is_some());
            workload.coverage = slots.iter().filter_map(|slot| slot.coverage).reduce(f64::min);
            workload.totals.add(metrics, &slots, now, elapsed, self.window);
        }
    }
}
