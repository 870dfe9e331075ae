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
        let workloads = &mut self.roster.workloads;
        for inner in (0..workloads.len()).filter(|_| own_groups.is_some()) {
            let outer = workloads[inner].enclosing.and_then(|serial| workloads.get_index_of(&serial));
            if let Some(Ok([(_, outer), (_, inner)])) =
                outer.map(|outer| workloads.get_disjoint_indices_mut([outer, inner]))
            {
                outer.tallies.iter_mut().zip(&inner.tallies).for_each(|(outer, inner)| outer.subtract(inner));
            }
        }
        let worst = blank.iter().map(|slot| slot.state).max().unwrap_or_default();
        let (mut times, mut slots) = (Vec::new(), blank.clone());
        for (&serial, workload) in &mut self.roster.workloads {
            let gap = state(
                own_groups.and_then(|open| open.gap(serial, workload.cgroup.as_ref().map(|cgroup| cgroup.0))),
            );
            let gap = gap.max(state(std::mem::take(&mut workload.has_lost_time).then_some(Reason::Reopened)));
            times.clear();
            times.extend(workload.tallies.iter().flat_map(|tally| tally.times));
            workload.window.advance(now, &times, self.window);
            for (column, (tally, slot)) in workload.tallies.iter_mut().zip(&mut slots).enumerate() {
                let within = |index: usize| times[index] - workload.window.baseline(index);
                let share = within(2 * column) / within(2 * column + 1);
                // Another column's gap would spoil what they share until this one has a turn, which an idle workload never gets.
                let state = if tally.is_lagging() { worst } else { blank[column].state }.max(gap);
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
