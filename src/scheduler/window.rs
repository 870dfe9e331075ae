//! Keeps enough past readings to give differences over at least a set time.

use std::collections::VecDeque;
use std::time::Duration;

/// Readings are kept this many to a window, which bounds the memory however often they come.
const KEPT_PER_WINDOW: u32 = 4;

#[derive(Clone, Debug, Default)]
pub struct Window {
    times: VecDeque<Duration>,
    /// The totals of each kept reading, one after the other.
    totals: VecDeque<f64>,
}

impl Window {
    /// Forgets all before this reading.
    pub fn restart(&mut self, now: Duration, totals: &[f64]) {
        self.times.clear();
        self.totals.clear();
        self.keep(now, totals);
    }

    /// Takes in a reading. The baseline becomes the newest kept one that is at least `length` old.
    pub fn advance(&mut self, now: Duration, totals: &[f64], length: Duration) {
        while self.times.get(1).is_some_and(|&time| now.saturating_sub(time) >= length) {
            self.times.pop_front();
            self.totals.drain(..totals.len());
        }
        if self.times.back().is_none_or(|&time| now.saturating_sub(time) >= length / KEPT_PER_WINDOW) {
            self.keep(now, totals);
        }
    }

    /// One total as it stood at the start of the window.
    pub fn baseline(&self, index: usize) -> f64 {
        self.totals.get(index).copied().unwrap_or(0.0)
    }

    fn keep(&mut self, now: Duration, totals: &[f64]) {
        self.times.push_back(now);
        self.totals.extend(totals);
    }
}
