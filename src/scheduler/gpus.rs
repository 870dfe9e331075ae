//! Fills the GPUs' slots from their latest reports.

use std::collections::HashSet;
use std::time::Duration;

use super::groups::Groups;
use super::interval::{Slot, State};
use crate::catalog::{Reason, Unavailable};
use crate::plan::{GpuSlot, Plan};
use crate::source::{GpuSource, GpuValue};

/// `elapsed` is the time since the last sweep.
pub fn sweep(source: &GpuSource, plan: &Plan, groups: &mut Groups, elapsed: Duration) {
    let seconds = elapsed.as_secs_f64();
    for wanted in &plan.gpu_slots {
        if source.is_paused() {
            groups.slots[wanted.slot] = Slot { state: State::Missed(Reason::Paused), ..Slot::default() };
            continue;
        }
        let value = source.with_value(wanted.gpu, wanted.quantity, |value| match value {
            GpuValue::Level(level) => Some(level),
            // Each GPU is polled at its own times, and a ratio needs one interval for all its inputs.
            GpuValue::Count(tally) if wanted.is_for_gauge => Some(tally.take_rate()? * seconds),
            GpuValue::Count(tally) => Some(tally.take_gain()),
        });
        let (value, state) = match value {
            Ok(Some(value)) => (value, State::Measured),
            Ok(None) => (0.0, State::Missed(Reason::Undefined)),
            Err(problem) => {
                let Unavailable { reason, detail } = (&problem).into();
                groups.refusals.insert(reason, detail);
                (0.0, if wanted.is_for_gauge { State::Missed(reason) } else { State::Late(reason) })
            }
        };
        groups.slots[wanted.slot] =
            Slot { value, seconds, state, is_lagging: matches!(state, State::Late(_)), coverage: None };
    }
}

/// Drops what the GPUs have counted so far for the slots that `new` adds.
pub fn skip_past(source: &GpuSource, old: &Plan, new: &Plan) {
    let identity = |slot: &GpuSlot| (slot.gpu, slot.quantity, slot.is_for_gauge);
    let known: HashSet<_> = old.gpu_slots.iter().map(identity).collect();
    for added in new.gpu_slots.iter().filter(|slot| !known.contains(&identity(slot))) {
        _ = source.with_value(added.gpu, added.quantity, |value| match value {
            GpuValue::Count(tally) if added.is_for_gauge => _ = tally.take_rate(),
            GpuValue::Count(tally) => _ = tally.take_gain(),
            GpuValue::Level(_) => {}
        });
    }
}
