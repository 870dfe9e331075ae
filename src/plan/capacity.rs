//! Which events a PMU can count at the same time.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::catalog::{Catalog, Event};
use crate::config::{MAX_COUNTERS, Rule};
use crate::host::{Architecture, Host, Pmu};

/// What nearly every PMU has. One with fewer refuses the group, which is then split.
const USUAL_COUNTERS: u8 = 4;

/// A core PMU's counters that nothing else holds.
#[derive(Clone, Debug)]
pub struct Capacity {
    pub general: u8,
    /// For each fixed counter, the `config` values that it counts.
    pub fixed: Vec<Vec<u64>>,
    /// No CPU file gives the number of general counters.
    pub is_guess: bool,
    rules: Vec<Rule>,
}

/// By the name of the core PMU.
pub type Capacities = BTreeMap<Arc<str>, Capacity>;

/// What the CPU files say, less the counter of the NMI watchdog.
pub fn expected_capacities(catalog: &Catalog, host: &Host) -> Capacities {
    let expected = |kind: usize| {
        let counters = catalog.counters(kind);
        let general = counters.general_with_smt.filter(|_| host.has_smt()).or(counters.general);
        let mut capacity = Capacity {
            general: general.unwrap_or(USUAL_COUNTERS),
            fixed: counters.fixed.clone().unwrap_or_default(),
            is_guess: general.is_none(),
            rules: counters.rules.clone().unwrap_or_default(),
        };
        // POWER's watchdog runs on a timer; elsewhere it pins a cycles event.
        if host.nmi_watchdog && host.kinds[kind].identity.architecture != Architecture::Power {
            let cycles = catalog.kernel_event(host, kind, "cycles").ok();
            match cycles.and_then(|cycles| capacity.fixed_counter(&cycles)) {
                Some(counter) => drop(capacity.fixed.remove(counter)),
                None => capacity.general = capacity.general.saturating_sub(1),
            }
        }
        Some((host.core_pmu(kind)?.name.clone(), capacity))
    };
    (0..host.kinds.len()).filter_map(expected).collect()
}

impl Capacity {
    /// For a PMU other than a core's, or `None` if it has a counter for each of its events.
    pub fn of_other(pmu: &Pmu, catalog: &Catalog) -> Option<Self> {
        let has_one_each = ["power", "cstate"].iter().any(|prefix| pmu.name.starts_with(prefix))
            || pmu.name.contains("free_running");
        let known = catalog.counters(0).uncore.get(pmu.family()).copied();
        let general = known.unwrap_or(USUAL_COUNTERS);
        (!has_one_each).then(|| Self {
            general,
            fixed: Vec::new(),
            is_guess: known.is_none(),
            rules: Vec::new(),
        })
    }

    /// The counters that `event` can use, as a mask for each counter that it takes.
    pub(super) fn demand(&self, pmu: &Pmu, event: &Event) -> Vec<u64> {
        if event.leader.is_some() {
            return Vec::new();
        }
        let rule = Rule::find(&self.rules, pmu, &event.config).filter(|_| event.type_id == pmu.type_id);
        let allowed = |counter: &u8| {
            rule.and_then(|rule| rule.counters.as_ref()).is_none_or(|list| list.contains((*counter).into()))
        };
        let general: u64 = (0..self.general).filter(allowed).map(|counter| 1 << counter).sum();
        let fixed = self.fixed_counter(event).map_or(0, |counter| 1 << (usize::from(MAX_COUNTERS) + counter));
        vec![general | fixed; if rule.is_some_and(|rule| rule.pair) { 2 } else { 1 }]
    }

    fn fixed_counter(&self, event: &Event) -> Option<usize> {
        self.fixed.iter().position(|configs| configs.contains(&event.config[0]))
    }
}

/// Completes a sentence that begins with the PMU's name.
impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_guess { "is taken to have" } else { "has" };
        write!(f, "{verb} {} general and {} fixed counters free", self.general, self.fixed.len())
    }
}

/// Whether each demand can have a counter of its own: a bipartite matching.
pub(super) fn fit(demands: impl Iterator<Item = u64>) -> bool {
    /// Seats `demand`, moving earlier ones aside where they have another choice.
    fn seat(demand: u64, seats: &mut [u64; 64], tried: &mut u64) -> bool {
        while demand & !*tried != 0 {
            let counter = (demand & !*tried).trailing_zeros() as usize;
            *tried |= 1 << counter;
            if seats[counter] == 0 || seat(seats[counter], seats, tried) {
                seats[counter] = demand;
                return true;
            }
        }
        false
    }
    let mut seats = [0; 64];
    demands.into_iter().all(|demand| seat(demand, &mut seats, &mut 0))
}
