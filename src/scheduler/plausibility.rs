//! Notices a virtual PMU that only seems to count. Where the host has no counter left for a guest's, the guest's kernel
//! is not told: it reports full coverage, and next to no events.

use std::collections::HashMap;

use super::interval::{Slot, State};
use crate::catalog::Reason;
use crate::host::{Folder, busy_seconds};
use crate::plan::Witness;

/// Instructions or cycles in a second of work: a thousandth of the slowest real CPU's.
const LEAST_RATE: f64 = 1e5;
/// The seconds of work that a verdict takes, as the kernel may only sample them at its ticks.
const ENOUGH: f64 = 0.2;

#[derive(Default)]
pub struct Plausibility(HashMap<u32, Evidence>);

/// For one CPU, since its last verdict.
#[derive(Clone, Copy)]
struct Evidence {
    /// Its busy seconds at that time.
    since: f64,
    counted: f64,
    is_implausible: bool,
}

impl Plausibility {
    /// Takes the interval away from the core events of each CPU that worked and did not count.
    pub fn check(&mut self, witnesses: &[Witness], root: &Folder, slots: &mut [Slot]) {
        let before = std::mem::take(&mut self.0);
        if witnesses.is_empty() {
            return;
        }
        let busy = busy_seconds(root);
        self.0.reserve(witnesses.len());
        for (witness, &now) in witnesses.iter().filter_map(|witness| Some((witness, busy.get(&witness.cpu)?)))
        {
            let fresh = |is_implausible| Evidence { since: now, counted: 0.0, is_implausible };
            let (earlier, slot) =
                (before.get(&witness.cpu).copied().unwrap_or(fresh(false)), slots[witness.slot]);
            let (worked, counted) = (now - earlier.since, earlier.counted + slot.value);
            let evidence = match slot.state {
                State::Measured if counted >= worked.max(ENOUGH) * LEAST_RATE => fresh(false),
                State::Measured if worked >= ENOUGH => fresh(true),
                State::Measured | State::Waiting => Evidence { counted, ..earlier },
                State::Late(_) | State::Missed(_) => fresh(earlier.is_implausible),
            };
            for &index in witness.slots.iter().filter(|_| evidence.is_implausible) {
                let state = slots[index].state.max(State::Missed(Reason::Implausible));
                slots[index] = Slot { state, ..Slot::default() };
            }
            self.0.insert(witness.cpu, evidence);
        }
    }
}
