//! What one of a GPU's counts gained, from poll to poll.

use std::mem;
use std::time::{Duration, Instant};

use crate::host::Accrual;

pub struct Tally {
    last: f64,
    last_at: Instant,
    /// The total before it last fell, until it is passed again.
    fell_from: Option<f64>,
    /// Since `take_gain`.
    gain: f64,
    /// The gain and the time that it took, since `take_rate`.
    stretch: (f64, Duration),
    rate: Option<f64>,
    is_interrupted: bool,
}

impl Tally {
    pub fn new(value: f64, at: Instant) -> Self {
        Self {
            last: value,
            last_at: at,
            fell_from: None,
            gain: 0.0,
            stretch: (0.0, Duration::ZERO),
            rate: None,
            is_interrupted: false,
        }
    }

    pub fn add(&mut self, accrual: Accrual, value: f64, at: Instant) {
        let gain = match accrual {
            Accrual::Increment => Some(value),
            _ if self.is_interrupted => None,
            // It was reset with the GPU, and counts on from here.
            _ if value < self.last => {
                self.fell_from = Some(self.last);
                None
            }
            // The fall may have been a false reading, and this step then holds the GPU's whole life.
            Accrual::Flow if self.fell_from.take_if(|peak| value >= *peak).is_some() => None,
            _ => Some(value - self.last),
        };
        if let Some(gain) = gain {
            self.gain += gain;
            self.stretch =
                (self.stretch.0 + gain, self.stretch.1 + at.saturating_duration_since(self.last_at));
        }
        (self.last, self.last_at, self.is_interrupted) = (value, at, false);
    }

    pub fn interrupt(&mut self) {
        (self.is_interrupted, self.rate, self.stretch) = (true, None, (0.0, Duration::ZERO));
    }

    pub fn take_gain(&mut self) -> f64 {
        mem::take(&mut self.gain)
    }

    /// The gain per second since the last call, or the same as then if no poll came between.
    pub fn take_rate(&mut self) -> Option<f64> {
        if !self.stretch.1.is_zero() {
            let (gain, time) = mem::take(&mut self.stretch);
            self.rate = Some(gain / time.as_secs_f64());
        }
        self.rate
    }
}
