//! The method `bpf`: each workload's share of the host's own counters.

use std::path::Path;

use super::roster::Roster;
use crate::catalog::Unavailable;
use crate::plan::Plan;
use crate::scheduler::groups::Groups;
use crate::source::{Attribution, Backend, Shares, Tap};

/// Pairs of a cgroup and a CPU that one interval has room for: at first for each CPU, at least, and at most.
const ENTRIES: (usize, usize, usize) = (128, 1 << 14, 1 << 20);

pub struct BySwitches {
    attribution: Box<dyn Attribution>,
    /// For each CPU, the column at each position.
    columns: Vec<Vec<usize>>,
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
        for input in inputs {
            let position = columns[input.cpu as usize].len();
            columns[input.cpu as usize].push(input.column);
            taps.extend(counters[input.slot].map(|counter| Tap { cpu: input.cpu, position, counter }));
        }
        if taps.is_empty() {
            return Ok(None);
        }
        let entries = (ENTRIES.0 * columns.len()).max(ENTRIES.1).max(before.map_or(0, Self::wanted_entries));
        let (mut attribution, mut shares) = (backend.attribute(&taps, entries, tree)?, Shares::default());
        attribution.flush();
        attribution.drain(&mut shares);
        Ok(Some(Self { attribution, columns, shares, entries }))
    }

    /// Ends an interval, and fills `shares`.
    pub fn read(&mut self) {
        self.attribution.flush();
        self.attribution.drain(&mut self.shares);
    }

    pub fn credit(&self, roster: &mut Roster) {
        for share in self.shares.iter() {
            let Some(workload) = roster.owner_of(&share) else { continue };
            for (&column, &gained) in
                self.columns.get(share.cpu as usize).into_iter().flatten().zip(share.counters)
            {
                workload.tallies[column].add(gained);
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
