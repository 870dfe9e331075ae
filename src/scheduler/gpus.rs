//! Fills the GPUs' slots from their latest reports.

use std::time::Duration;

use super::groups::Groups;
use super::interval::{Slot, State};
use crate::catalog::{Reason, Unavailable};
use crate::plan::Plan;
use crate::source::{GpuSource, GpuValue};

/// `elapsed` is the time since the last sweep.
pub fn sweep(source: &GpuSource, plan: &Plan, groups: &mut Groups, elapsed: Duration) {
    let seconds = elapsed.as_secs_f64();
    for wanted in &plan.gpu_slots {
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
        groups.slots[wanted.slot] = Slot { value, seconds, state, coverage: None };
    }
}
