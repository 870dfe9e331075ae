//! Adds the slots of each interval to the series' totals, and gives the values to export.

use std::collections::HashMap;
use std::time::Duration;

use super::interval::{Slot, State};
use super::snapshot::MetricSnapshot;
use super::window::Window;
use crate::catalog::{Family, Reason};
use crate::config::MetricType;
use crate::formula::evaluate;
use crate::plan::{self, Labels, Plan};

#[derive(Default)]
pub struct Totals {
    /// One for each of the plan's metrics.
    metrics: Vec<MetricTotals>,
    /// Series that the plan lost with a CPU, for when it comes back.
    retired: HashMap<(Family, Labels), SeriesTotals>,
    scratch: Vec<f64>,
}

#[derive(Default)]
struct MetricTotals {
    series: Vec<SeriesTotals>,
    coverage: Option<f64>,
    counted: Duration,
    /// The last interval, until it is sure that no CPU joined in it unnoticed.
    unconfirmed: Duration,
}

#[derive(Default)]
struct SeriesTotals {
    /// Each sum since the start, signed, and then the seconds measured.
    sums: Vec<f64>,
    /// A counter's highest value so far.
    highest: f64,
    /// All its coefficients are whole numbers, so an estimate's fraction means nothing.
    is_whole: bool,
    window: Window,
    state: State,
    /// A gap that no snapshot has shown yet.
    gap: Option<Reason>,
}

impl Totals {
    /// Changes from `old` to `new`. A series keeps its totals, now or whenever it returns.
    pub fn adopt(&mut self, old: Option<&Plan>, new: &Plan) {
        let mut counted = HashMap::new();
        for (metric, totals) in old.into_iter().flat_map(|old| &old.metrics).zip(self.metrics.drain(..)) {
            counted.insert(&metric.name, (totals.coverage, totals.counted, totals.unconfirmed));
            let keys = metric.series.iter().map(|series| (metric.family.clone(), series.labels.clone()));
            self.retired.extend(keys.zip(totals.series));
        }
        for metric in &new.metrics {
            let series = metric.series.iter().map(|series| {
                let kept = self.retired.remove(&(metric.family.clone(), series.labels.clone()));
                let mut totals =
                    kept.filter(|kept| kept.sums.len() == series.sums.len() + 1).unwrap_or_default();
                totals.sums.resize(series.sums.len() + 1, 0.0);
                totals.is_whole =
                    series.sums.iter().flat_map(|sum| &sum.terms).all(|term| term.0.fract() == 0.0);
                totals
            });
            let (coverage, counted, unconfirmed) = counted.get(&metric.name).copied().unwrap_or_default();
            self.metrics.push(MetricTotals { series: series.collect(), coverage, counted, unconfirmed });
        }
    }

    /// Begins every gauge's window at `now`.
    pub fn start(&mut self, now: Duration) {
        for series in self.metrics.iter_mut().flat_map(|metric| &mut metric.series) {
            series.window.restart(now, &series.sums);
        }
    }

    /// Adds an interval of length `elapsed` that ended at `now`.
    pub fn add(&mut self, plan: &Plan, slots: &[Slot], now: Duration, elapsed: Duration, window: Duration) {
        for (metric, totals) in plan.metrics.iter().zip(&mut self.metrics) {
            let (mut coverage, mut is_measured) = (f64::INFINITY, !metric.series.is_empty());
            for (series, totals) in metric.series.iter().zip(&mut totals.series) {
                coverage = coverage.min(totals.add(series, slots, elapsed));
                let is_gauge = metric.family.metric_type == MetricType::Gauge;
                match totals.state {
                    State::Measured if is_gauge => totals.window.advance(now, &totals.sums, window),
                    State::Measured | State::Waiting => {}
                    State::Late(_) => is_measured = false,
                    State::Missed(reason) => {
                        (totals.gap, is_measured) = (Some(reason), false);
                        totals.window.restart(now, &totals.sums);
                    }
                }
            }
            totals.coverage = Some(coverage).filter(|coverage| coverage.is_finite());
            totals.counted += totals.unconfirmed;
            totals.unconfirmed = if is_measured { elapsed } else { Duration::ZERO };
        }
    }

    /// Marks the series whose slots were not open until now, and changes nothing else.
    pub fn mark_gaps(&mut self, plan: &Plan, slots: &[Slot], now: Duration) {
        for (metric, totals) in plan.metrics.iter().zip(&mut self.metrics) {
            for (series, state) in metric.series.iter().zip(&mut totals.series) {
                if let Some(State::Missed(reason)) = series.slots().map(|slot| slots[slot].state).max() {
                    (state.gap, totals.unconfirmed) = (Some(reason), Duration::ZERO);
                    state.window.restart(now, &state.sums);
                }
            }
        }
    }

    /// The values as they stand. A gap shows in one snapshot.
    pub fn publish(&mut self, plan: &Plan) -> Vec<MetricSnapshot> {
        let publish = |(metric, totals): (&plan::Metric, &mut MetricTotals)| {
            let mut snapshot = MetricSnapshot {
                values: Vec::with_capacity(metric.series.len()),
                absent: metric.absent.iter().map(|(why, count)| (why.reason, *count)).collect(),
                coverage: totals.coverage,
                counted_seconds: (totals.counted + totals.unconfirmed).as_secs_f64(),
            };
            for (series, totals) in metric.series.iter().zip(&mut totals.series) {
                let value = totals.value(series, metric.family.metric_type, &mut self.scratch);
                snapshot
                    .values
                    .push(value.inspect_err(|&reason| *snapshot.absent.entry(reason).or_default() += 1).ok());
            }
            snapshot
        };
        plan.metrics.iter().zip(&mut self.metrics).map(publish).collect()
    }
}

impl SeriesTotals {
    /// Returns the lowest coverage among its slots.
    fn add(&mut self, series: &plan::Series, slots: &[Slot], elapsed: Duration) -> f64 {
        let mut coverage = f64::INFINITY;
        self.state = State::Measured;
        for (sum, total) in series.sums.iter().zip(&mut self.sums) {
            let (mut added, mut state, mut subtracts) = (0.0, State::Measured, false);
            for &(coefficient, slot) in &sum.terms {
                let slot = &slots[slot];
                added += coefficient * slot.value;
                subtracts |= coefficient < 0.0;
                state = state.max(slot.state);
                coverage = slot.coverage.map_or(coverage, |share| coverage.min(share));
            }
            // What the other CPUs of a plain sum counted is still true; one side of a difference is not.
            if !(subtracts && matches!(state, State::Missed(_))) {
                *total = if sum.is_level { added } else { *total + added };
            }
            self.state = self.state.max(state);
        }
        // The kernel's own time for the counts is truer than the moment at which the sweep began.
        self.sums[series.sums.len()] +=
            series.slots().next().map_or(elapsed.as_secs_f64(), |slot| slots[slot].seconds);
        coverage
    }

    fn value(
        &mut self,
        series: &plan::Series,
        metric_type: MetricType,
        scratch: &mut Vec<f64>,
    ) -> Result<f64, Reason> {
        if let Some(reason) = self.gap.take() {
            return Err(reason);
        }
        match self.state {
            State::Waiting => return Err(Reason::Starved),
            State::Late(reason) => return Err(reason),
            State::Measured | State::Missed(_) => {}
        }
        if metric_type == MetricType::Counter {
            let total = Some(self.sums[0]).filter(|total| total.is_finite()).ok_or(Reason::Undefined)?;
            self.highest = self.highest.max(if self.is_whole { total.round() } else { total });
            return Ok(self.highest);
        }
        let difference = |index: usize| self.sums[index] - self.window.baseline(index);
        let sum =
            |index: usize| if series.sums[index].is_level { self.sums[index] } else { difference(index) };
        evaluate(&series.instructions, sum, difference(series.sums.len()), scratch).ok_or(Reason::Undefined)
    }
}
