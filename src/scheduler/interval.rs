//! Turns two raw readings of a group into what was counted between them.

use std::time::Duration;

use super::window::Window;
use crate::catalog::Reason;
use crate::source::{Counters, Reading};

/// Time enabled may trail the clock by this much before a group is suspected of standing still.
const CLOCK_SLACK: Duration = Duration::from_millis(1);

/// What one event on one CPU or unit gave in the last interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    /// The scaled count, or the current level.
    pub value: f64,
    /// The time that `value` stands for.
    pub seconds: f64,
    pub state: State,
    /// Some of its time is left for a later interval to include.
    pub is_lagging: bool,
    /// The share of the window spent counting, while the event is open.
    pub coverage: Option<f64>,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    #[default]
    Measured,
    /// Its turn on the counters has not come yet. The next interval will include this one.
    Waiting,
    /// A GPU gave no value. It counts on, so a later interval will include this one.
    Late(Reason),
    /// Some of the interval was not measured.
    Missed(Reason),
}

/// An open group and its last reading.
pub struct Meter {
    pub counters: Box<dyn Counters>,
    /// As of the last reading.
    pub is_lagging: bool,
    last: Reading,
    read_at: Duration,
    /// Of the times running and enabled.
    window: Window,
}

/// The outcome of reading a group.
struct Interval {
    state: State,
    /// Δenabled / Δrunning, or 0 where there is no estimate.
    scale: f64,
    seconds: f64,
    coverage: Option<f64>,
}

impl Meter {
    pub fn new(counters: Box<dyn Counters>, members: usize, now: Duration) -> Self {
        let mut window = Window::default();
        window.restart(now, &[0.0, 0.0]);
        Self {
            counters,
            is_lagging: false,
            last: Reading { counts: vec![0; members], ..Reading::default() },
            read_at: now,
            window,
        }
    }

    /// Reads the group, and gives `store` each member's position, its slot and its raw total.
    pub fn read(
        &mut self,
        now: Duration,
        timing: Timing,
        reading: &mut Reading,
        mut store: impl FnMut(usize, Slot, u64),
    ) -> State {
        let interval = self.measure(now, timing, reading).unwrap_or(Interval {
            state: State::Missed(Reason::ReadFailed),
            scale: 0.0,
            seconds: 0.0,
            coverage: None,
        });
        let Interval { state, scale, seconds, coverage } = interval;
        self.is_lagging = state == State::Waiting && reading.enabled_ns > self.last.enabled_ns;
        for (member, &last) in self.last.counts.iter().enumerate() {
            let total = if scale > 0.0 { reading.counts[member] } else { last };
            // Wrapping, so that a count that fell shows as a negative one.
            let value = total.wrapping_sub(last) as i64 as f64 * scale;
            store(member, Slot { value, seconds, state, is_lagging: self.is_lagging, coverage }, total);
        }
        if !matches!(state, State::Waiting | State::Missed(Reason::ReadFailed)) {
            self.remember(now, reading);
        }
        state
    }

    /// Forgets all that was counted so far. A failure is left for the next reading to find.
    pub fn restart(&mut self, now: Duration, reading: &mut Reading) {
        if self.counters.read(reading).is_ok() && reading.counts.len() == self.last.counts.len() {
            self.is_lagging = false;
            self.remember(now, reading);
            self.window.restart(now, &[reading.running_ns as f64, reading.enabled_ns as f64]);
        }
    }

    fn remember(&mut self, now: Duration, reading: &Reading) {
        self.last.counts.copy_from_slice(&reading.counts);
        (self.last.enabled_ns, self.last.running_ns, self.read_at) =
            (reading.enabled_ns, reading.running_ns, now);
    }

    fn measure(&mut self, now: Duration, timing: Timing, reading: &mut Reading) -> Option<Interval> {
        self.counters.read(reading).ok()?;
        // An offline CPU's events stand still for good. A group of one does not dissolve, so the
        // only sign is a time that lags and then does not move.
        let mut is_dead = reading.dissolved;
        let first = reading.enabled_ns;
        if !is_dead
            && Duration::from_nanos(first.checked_sub(self.last.enabled_ns)?) + CLOCK_SLACK
                < now.saturating_sub(self.read_at)
        {
            self.counters.read(reading).ok()?;
            is_dead = reading.dissolved || reading.enabled_ns == first;
        }
        if reading.counts.len() != self.last.counts.len() {
            return None;
        }
        let enabled = Duration::from_nanos(reading.enabled_ns.checked_sub(self.last.enabled_ns)?);
        let running = Duration::from_nanos(reading.running_ns.checked_sub(self.last.running_ns)?);
        let state = match running.is_zero() {
            _ if is_dead => State::Missed(Reason::CpuOffline),
            false => State::Measured,
            true if enabled < timing.patience => State::Waiting,
            true => State::Missed(Reason::Starved),
        };
        let totals = [reading.running_ns as f64, reading.enabled_ns as f64];
        self.window.advance(now, &totals, timing.window);
        let share = (totals[0] - self.window.baseline(0)) / (totals[1] - self.window.baseline(1));
        Some(Interval {
            state,
            scale: if running.is_zero() { 0.0 } else { enabled.div_duration_f64(running).max(1.0) },
            seconds: if running.is_zero() { 0.0 } else { enabled.as_secs_f64() },
            coverage: share.is_finite().then_some(share.min(1.0)),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub window: Duration,
    /// How long a group may wait for its turn.
    pub patience: Duration,
}
