//! Decides which events are opened together, on which CPU.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::capacity::{Capacities, Capacity, fit};
use super::pack::{coverage, pack};
use crate::catalog::{Catalog, Resolution};
use crate::host::{Host, Level, Place, Pmu, Role};

/// A group read holds 16 KiB at most.
const MAX_MEMBERS: usize = 2000;

/// Events that are scheduled and read together.
#[derive(Clone, Debug)]
pub struct Group {
    pub site: Site,
    pub cpu: u32,
    pub members: Vec<Member>,
    /// The share of the time that it is expected to count.
    pub coverage: f64,
    /// Intel's top-down events behind `slots`: they cannot be split, and lose precision unless read often.
    pub is_led: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// An index into [`Plan::events`](super::Plan::events).
    pub event: usize,
    pub slot: usize,
}

/// One set of counters. It does not name an uncore unit's CPU, which the kernel changes on hotplug.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// `software` stands for all that the kernel counts by itself.
    pub pmu: Arc<str>,
    place: Place,
    /// Tells a PMU's units in one place apart.
    unit: usize,
}

/// `slots` holds the CPU and the event of each count that some series needs.
pub fn plan_groups(
    catalog: &Catalog,
    resolution: &Resolution,
    host: &Host,
    capacities: &Capacities,
    slots: &IndexSet<(u32, usize)>,
) -> Vec<Group> {
    let hardware =
        |event: usize| host.pmu(&resolution.events[event].event.pmu).filter(|pmu| pmu.role != Role::Software);
    let pmus: Vec<_> = (0..resolution.events.len()).map(hardware).collect();
    let mut sites: IndexMap<(Option<&str>, u32), Vec<usize>> = IndexMap::new();
    for &(cpu, event) in slots.iter().filter(|(_, event)| resolution.events[*event].event.gpu.is_none()) {
        sites.entry((pmus[event].map(|pmu| &*pmu.name), cpu)).or_default().push(event);
    }
    // If descriptors run out, whole PMUs go without, and not some CPUs of each.
    sites.sort_keys();

    let bundles = bundles(resolution);
    let mut packings = HashMap::new();
    let mut groups = Vec::new();
    for ((_, cpu), mut events) in sites {
        events.sort_unstable();
        let pmu = pmus[events[0]];
        let packing = packings.entry(events).or_insert_with_key(|events| {
            let capacity = pmu.and_then(|pmu| {
                Some((pmu, capacities.get(&pmu.name).cloned().or_else(|| Capacity::of_other(pmu, catalog))?))
            });
            let Some((pmu, capacity)) = capacity else {
                return events.chunks(MAX_MEMBERS).map(|chunk| (chunk.to_vec(), 1.0)).collect::<Vec<_>>();
            };
            let demand = |&event: &usize| (event, capacity.demand(pmu, &resolution.events[event].event));
            let demands: HashMap<_, _> = events.iter().map(demand).collect();
            let fits = |events: &[usize]| fit(events.iter().flat_map(|event| demands[event].iter().copied()));
            let (led, free) = behind_leaders(resolution, events);
            let packed = [led, pack(&free, &bundles, fits)].concat();
            let shares = coverage(&packed, fits);
            packed.into_iter().zip(shares).collect()
        });
        for (events, coverage) in packing.iter() {
            let member = |&event: &usize| Some(Member { event, slot: slots.get_index_of(&(cpu, event))? });
            let members = events.iter().filter_map(member).collect();
            let is_led = events.iter().any(|&event| resolution.events[event].leader.is_some());
            groups.extend(site(host, pmu, cpu).map(|site| Group {
                site,
                cpu,
                members,
                coverage: *coverage,
                is_led,
            }));
        }
    }
    groups
}

/// A group for each leader and those that need it, and the events that remain.
fn behind_leaders(resolution: &Resolution, events: &[usize]) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut led: IndexMap<usize, Vec<usize>> = IndexMap::new();
    for (event, leader) in events.iter().filter_map(|&event| Some((event, resolution.events[event].leader?)))
    {
        led.entry(leader).or_insert_with(|| vec![leader]).push(event);
    }
    let is_free = |event: &usize| !led.contains_key(event) && resolution.events[*event].leader.is_none();
    let free = events.iter().copied().filter(is_free).collect();
    (led.into_values().collect(), free)
}

/// The events of each formula. Differences come first, then ratios: they suffer most from
/// inputs that were counted at different times.
fn bundles(resolution: &Resolution) -> Vec<Vec<usize>> {
    let mut programs: Vec<_> = resolution
        .metrics
        .iter()
        .chain(resolution.workloads.iter().flat_map(|workloads| &workloads.metrics))
        .flat_map(|metric| metric.programs.iter().flatten())
        .collect();
    programs.sort_by_key(|program| {
        let subtracts = program.sums.iter().flatten().any(|&(coefficient, _)| coefficient < 0.0);
        (!subtracts, program.linear().is_some())
    });
    programs.into_iter().map(|program| program.inputs().collect()).collect()
}

fn site(host: &Host, pmu: Option<&Pmu>, cpu: u32) -> Option<Site> {
    let place_of = |cpu, level| host.cpu(cpu).map(|cpu| cpu.place(level));
    let name = pmu.map_or_else(|| "software".into(), |pmu| pmu.name.clone());
    let Some(Role::Uncore { readers, scope }) = pmu.map(|pmu| &pmu.role) else {
        return Some(Site { pmu: name, place: place_of(cpu, Level::Cpu)?, unit: 0 });
    };
    let place = place_of(cpu, *scope)?;
    let unit = readers
        .iter()
        .filter(|&reader| place_of(reader, *scope) == Some(place))
        .position(|reader| reader == cpu)?;
    Some(Site { pmu: name, place, unit })
}
