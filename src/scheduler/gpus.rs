//! Fills the GPUs' slots from their latest reports.

use std::time::Duration;

use super::groups::Groups;
use super::interval::{Slot, State};
use crate::catalog::Unavailable;
use crate::plan::Plan;
use crate::source::GpuSource;

/// `elapsed` is the time since the last sweep.
pub fn sweep(source: &GpuSource, plan: &Plan, groups: &mut Groups, elapsed: Duration) {
    for wanted in &plan.gpu_slots {
        groups.slots[wanted.slot] = match source.take(wanted.gpu, wanted.quantity) {
            Ok((value, time)) => {
                Slot { value, seconds: time.unwrap_or(elapsed).as_secs_f64(), ..Slot::default() }
            }
            Err(problem) => {
                let Unavailable { reason, detail } = (&problem).into();
                groups.refusals.insert(reason, detail);
                Slot { state: State::Late(reason), ..Slot::default() }
            }
        };
    }
}
