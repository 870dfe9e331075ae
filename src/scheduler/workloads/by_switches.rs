//! The method `bpf`: each workload's share of the host's own counters.

use std::path::Path;

use indexmap::IndexSet;

use super::roster::Roster;
use crate::catalog::{Reason, Unavailable};
use crate::plan::Plan;
use crate::scheduler::groups::Groups;
use crate::scheduler::interval::State;
use crate::source::{Attribution, Backend, Shares, Tap, Wanted};

/// Pairs of a cgroup and a CPU that one interval has room for: at first for each CPU, at least, and at most.
const ENTRIES: (usize, usize, usize) = (128, 1 << 14, 1 << 20);

pub struct BySwitches {
    attribution: Box<dyn Attribution>,
    /// For each CPU and each of its counts: the column, and the position of its times if it has any.
    columns: Vec<Vec<(usize, Option<usize>)>>,
    /// The columns that lack the counter of some CPU, and why.
    pub untapped: Vec<(usize, Reason)>,
    pub shares: Shares,
    entries: usize,
}

impl BySwitches {
    /// Counting begins when it returns. Nothing if no counter is open. It has the room that `before` wants.
    pub fn attach(
        plan: &Plan,
        groups: &Groups,
        backend: &mut dyn Backend,
        tree: &Path,
        before: Option<&Self>,
    ) -> Result<Option<Self>, Unavailable> {
        let (counters, inputs) = (groups.counters(plan), &plan.workloads.inputs);
        let mut columns =
            vec![Vec::new(); inputs.iter().map(|input| input.cpu as usize + 1).max().unwrap_or(0)];
        let mut taps = Vec::new();
        for inputs in inputs.chunk_by(|a, b| a.cpu == b.cpu) {
            let (cpu, mut timed) = (inputs[0].cpu, IndexSet::new());
            for (input, (counter, group)) in
                inputs.iter().filter_map(|input| Some((input, counters[input.slot]?)))
            {
                let times = group.map(|group| timed.insert_full(group));
                taps.push(Tap { cpu, wanted: Wanted::Count(columns[cpu as usize].len()), counter });
                taps.extend(times.filter(|&(_, is_new)| is_new).map(|(position, _)| Tap {
                    cpu,
                    wanted: Wanted::Times(position),
                    counter,
                }));
                columns[cpu as usize].push((input.column, times.map(|(position, _)| position)));
            }
        }
        if taps.is_empty() {
            return Ok(None);
        }
        let entries = (ENTRIES.0 * columns.len()).max(ENTRIES.1).max(before.map_or(0, Self::wanted_entries));
        let (mut attribution, mut shares) = (backend.attribute(&taps, entries, tree)?, Shares::default());
        attribution.flush();
        attribution.drain(&mut shares);
        let reason = |slot: usize| match groups.slots[slot].state {
            State::Missed(reason) => reason,
            _ => Reason::OpenFailed,
        };
        let closed = inputs.iter().filter(|input| counters[input.slot].is_none());
        let untapped = closed.map(|input| (input.column, reason(input.slot))).collect();
        Ok(Some(Self { attribution, columns, untapped, shares, entries }))
    }

    /// Ends an interval, and fills `shares`.
    pub fn read(&mut self) {
        self.attribution.flush();
        self.attribution.drain(&mut self.shares);
    }

    pub fn credit(&self, roster: &mut Roster) {
        for share in self.shares.iter() {
            let Some(workload) = roster.owner_of(&share) else { continue };
            for (&(column, times), &count) in
                self.columns.get(share.cpu as usize).into_iter().flatten().zip(share.counts)
            {
                let [enabled, running] = times.map_or([1; 2], |position| share.times[position]);
                workload.tallies[column].add([count, enabled, running]);
            }
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.wanted_entries() > self.entries
    }

    fn wanted_entries(&self) -> usize {
        if self.shares.count > self.entries / 2 { (2 * self.entries).min(ENTRIES.2) } else { self.entries }
    }
}
