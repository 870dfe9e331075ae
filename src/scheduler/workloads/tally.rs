//! What one workload has gained in one column, and its scaling.

use std::time::Duration;

/// A workload may run this long without a turn on the counters before its series are absent.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Since the last estimate: the count, the nanoseconds enabled and those running.
    gained: [u64; 3],
    /// What nested workloads have counted, and is not subtracted yet.
    owed: f64,
    /// Since the start: the nanoseconds running, and enabled.
    pub times: [f64; 2],
}

impl Tally {
    pub fn add(&mut self, gained: [u64; 3]) {
        self.gained.iter_mut().zip(gained).for_each(|(total, gain)| *total = total.wrapping_add(gain));
        self.times = [self.times[0] + gained[2] as f64, self.times[1] + gained[1] as f64];
    }

    /// Takes note of what a nested workload has gained.
    pub fn subtract(&mut self, nested: &Self) {
        self.owed += nested.estimate().unwrap_or(0.0);
    }

    /// The scaled count, less what is owed as far as it goes: the two are read at different moments. Time without a turn
    /// waits for the next estimate. Unless the interval `is_whole`, this count may lack what is owed, and the rest is let go.
    pub fn take(&mut self, is_whole: bool) -> Option<f64> {
        let estimate = self.estimate();
        let paid = self.owed.min(estimate.unwrap_or(0.0));
        self.owed = if is_whole { self.owed - paid } else { 0.0 };
        let Some(count) = estimate.or((!is_whole).then_some(0.0)) else {
            return (Duration::from_nanos(self.gained[1]) < PATIENCE).then_some(0.0);
        };
        self.gained = [0; 3];
        Some(count - paid)
    }

    /// Whether it has time without a turn, which waits for the next estimate.
    pub fn is_lagging(&self) -> bool {
        self.gained[1] > 0 && self.gained[2] == 0
    }

    fn estimate(&self) -> Option<f64> {
        let [count, enabled, running] = self.gained;
        (running > 0).then(|| count as f64 * (enabled as f64 / running as f64).max(1.0))
    }
}
