//! One series' totals, and its value.

use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use crate::catalog::Reason;
use crate::config::MetricType;
use crate::formula::evaluate;
use crate::plan;
use crate::scheduler::interval::{Slot, State};
use crate::scheduler::snapshot::Value;
use crate::scheduler::window::Window;

#[derive(Default)]
pub struct SeriesTotals {
    /// Each sum since the start, signed, and then the seconds measured.
    sums: SmallVec<[f64; 2]>,
    /// A counter's highest value so far.
    highest: f64,
    /// All its coefficients are whole numbers, so an estimate's fraction means nothing.
    is_whole: bool,
    /// It is a counter that subtracts.
    is_difference: bool,
    /// Its slots have not all counted up to the same moment, so that its sums do not fit together yet.
    is_lagging: bool,
    /// The first sum, when they last did.
    settled: f64,
    /// A gap since then, which spoils all up to the next such moment.
    spoilt: Option<Reason>,
    /// How many slots it has.
    slots: u32,
    /// A gauge's.
    window: Option<Box<Window>>,
    state: State,
    /// A gap that no snapshot has shown yet.
    pub gap: Option<Reason>,
}

impl SeriesTotals {
    /// Goes on from `kept`, if that has the same sums.
    pub fn continuing(
        kept: Option<Self>,
        series: &plan::Series,
        metric_type: MetricType,
        now: Duration,
    ) -> Self {
        let totals = kept.filter(|kept| kept.sums.len() == series.sums.len() + 1).unwrap_or_else(|| {
            let window = (metric_type == MetricType::Gauge).then(Box::default);
            let mut fresh = Self { sums: smallvec![0.0; series.sums.len() + 1], window, ..Self::default() };
            fresh.restart_window(now);
            fresh
        });
        let coefficients = || series.sums.iter().flat_map(|sum| &sum.terms).map(|term| term.0);
        Self {
            is_whole: coefficients().all(|coefficient| coefficient.fract() == 0.0),
            is_difference: metric_type == MetricType::Counter
                && coefficients().any(|coefficient| coefficient < 0.0),
            ..totals
        }
    }

    /// Takes note of the slots of a new plan, which hold no counts yet. Returns whether it has a gap.
    pub fn join(&mut self, series: &plan::Series, slots: &[Slot], now: Duration) -> bool {
        let own = || series.slots().map(|slot| slots[slot]);
        let is_lagging = own().any(|slot| slot.is_lagging);
        let slots_before = std::mem::replace(&mut self.slots, own().count() as u32);
        let gap = match own().map(|slot| slot.state).max() {
            Some(State::Missed(reason)) => reason,
            // That slot's next count would reach back to before the series began.
            _ if is_lagging && !self.is_lagging => Reason::Reopened,
            // The slot that it waits for may have gone with its CPU.
            _ if self.is_lagging && self.slots < slots_before => Reason::CpuOffline,
            _ => return false,
        };
        self.is_lagging |= is_lagging;
        self.miss(gap, now);
        true
    }

    /// After [`Self::add`]. Returns whether the interval counts as measured.
    pub fn end_interval(&mut self, now: Duration, window: Duration) -> bool {
        if let Some(reason) = self.spoilt.take() {
            self.state = self.state.max(State::Missed(reason));
        }
        match self.state {
            State::Measured => self.window.iter_mut().for_each(|own| own.advance(now, &self.sums, window)),
            State::Waiting | State::Late(_) => {}
            State::Missed(reason) => self.miss(reason, now),
        }
        self.settled = if self.is_lagging { self.settled } else { self.sums[0] };
        self.state <= State::Waiting
    }

    pub fn miss(&mut self, reason: Reason, now: Duration) {
        (self.gap, self.spoilt) = (Some(reason), self.is_lagging.then_some(reason));
        // What the other CPUs of a plain sum counted is still true; one side of a difference is not.
        self.sums[0] = if self.is_difference { self.settled } else { self.sums[0] };
        self.restart_window(now);
    }

    pub fn restart_window(&mut self, now: Duration) {
        self.window.iter_mut().for_each(|window| window.restart(now, &self.sums));
    }

    /// Returns the lowest coverage among its slots.
    pub fn add(&mut self, series: &plan::Series, slots: &[Slot], elapsed: Duration) -> f64 {
        let mut coverage = f64::INFINITY;
        (self.state, self.is_lagging) = (State::Measured, false);
        for (sum, total) in series.sums.iter().zip(&mut self.sums) {
            let mut added = 0.0;
            for &(coefficient, slot) in &sum.terms {
                let slot = &slots[slot];
                added += coefficient * slot.value;
                self.state = self.state.max(slot.state);
                self.is_lagging |= slot.is_lagging;
                coverage = slot.coverage.map_or(coverage, |share| coverage.min(share));
            }
            *total = if sum.is_level { added } else { *total + added };
        }
        // The kernel's own time for the counts is truer than the moment at which the sweep began.
        self.sums[series.sums.len()] +=
            series.slots().next().map_or(elapsed.as_secs_f64(), |slot| slots[slot].seconds);
        coverage
    }

    pub fn value(
        &mut self,
        series: &plan::Series,
        metric_type: MetricType,
        scratch: &mut Vec<f64>,
    ) -> (Value, Option<Reason>) {
        let gap = self.gap.or(match self.state {
            State::Waiting => Some(Reason::Starved),
            State::Late(reason) => Some(reason),
            // A part of what it has counted is held back.
            State::Measured if self.is_difference && self.settled != self.sums[0] && self.is_lagging => {
                Some(Reason::Starved)
            }
            State::Measured | State::Missed(_) => None,
        });
        let undefined = (Value::Absent, gap.or(Some(Reason::Undefined)));
        if metric_type == MetricType::Counter && self.sums[0].is_finite() {
            let total = if self.is_difference { self.settled } else { self.sums[0] };
            self.highest = self.highest.max(if self.is_whole { round(total) } else { total });
            return (
                if gap.is_some() { Value::Held(self.highest) } else { Value::Present(self.highest) },
                gap,
            );
        }
        if metric_type == MetricType::Counter || gap.is_some() {
            return undefined;
        }
        let difference = |index: usize| {
            self.sums[index] - self.window.as_ref().map_or(0.0, |window| window.baseline(index))
        };
        let sum =
            |index: usize| if series.sums[index].is_level { self.sums[index] } else { difference(index) };
        evaluate(&series.instructions, sum, difference(series.sums.len()), scratch)
            .map_or(undefined, |value| (Value::Present(value), None))
    }
}

/// For what is not negative. `f64::round` is a call into the C library on most x86 targets.
fn round(value: f64) -> f64 {
    if value < (1u64 << 52) as f64 { (value + 0.5) as i64 as f64 } else { value }
}
