//! Finds, in a virtual machine, the counters that show whether its PMU really counts.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Group;
use crate::catalog::{Catalog, NamedEvent};
use crate::host::Host;

/// A CPU's instructions or cycles, which the plan has anyway. A counter of its own could be the one too many.
#[derive(Clone, Debug)]
pub struct Witness {
    pub cpu: u32,
    pub pmu: Arc<str>,
    pub slot: usize,
    /// All of that CPU's core PMU.
    pub slots: Vec<usize>,
}

pub fn witnesses(catalog: &Catalog, host: &Host, events: &[NamedEvent], groups: &[Group]) -> Vec<Witness> {
    let of_kind = |kind| ["instructions", "cycles"].map(|name| catalog.kernel_event(host, kind, name).ok());
    let telling: Vec<_> =
        (0..host.kinds.len()).filter(|_| host.virtual_machine).flat_map(of_kind).flatten().collect();
    let mut by_cpu: IndexMap<u32, Vec<_>> = IndexMap::new();
    for group in groups.iter().filter(|group| telling.iter().any(|event| event.pmu == group.site.pmu)) {
        by_cpu.entry(group.cpu).or_default().extend(&group.members);
    }
    let witness = |(cpu, members): (u32, Vec<super::Member>)| {
        let own = members.iter().find(|member| telling.contains(&events[member.event].event))?;
        Some(Witness {
            cpu,
            pmu: events[own.event].event.pmu.clone(),
            slot: own.slot,
            slots: members.iter().map(|member| member.slot).collect(),
        })
    };
    by_cpu.into_iter().filter_map(witness).collect()
}
