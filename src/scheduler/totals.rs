//! Adds the slots of each interval to the series' totals, and gives the values to export.

use std::collections::HashMap;
use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::interval::{Slot, State};
use super::snapshot::{MetricSnapshot, Readout, Value};
use super::window::Window;
use crate::catalog::{Family, Reason};
use crate::config::MetricType;
use crate::formula::evaluate;
use crate::plan::{self, Labels};

#[derive(Default)]
pub struct Totals {
    /// One for each of the plan's metrics.
    metrics: Vec<MetricTotals>,
    /// Series that the plan lost with a CPU, for when it comes back.
    retired: HashMap<(Family, Labels), SeriesTotals>,
    /// Of the plan's families, and of those that a reload has lately removed.
    records: HashMap<Family, Record>,
    scratch: Vec<f64>,
}

/// How long the totals of a metric outlast its removal from the config.
const MEMORY: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Record {
    /// The last that it had.
    fingerprint: Option<u64>,
    began: Duration,
    removed_at: Option<Duration>,
    counted: Duration,
}

#[derive(Default)]
struct MetricTotals {
    series: SmallVec<[SeriesTotals; 1]>,
    began: Duration,
    coverage: Option<f64>,
    counted: Duration,
    /// The last interval, until it is sure that no CPU joined in it unnoticed.
    unconfirmed: Duration,
}

#[derive(Default)]
struct SeriesTotals {
    /// Each sum since the start, signed, and then the seconds measured.
    sums: SmallVec<[f64; 2]>,
    /// A counter's highest value so far.
    highest: f64,
    /// All its coefficients are whole numbers, so an estimate's fraction means nothing.
    is_whole: bool,
    /// A gauge's.
    window: Option<Box<Window>>,
    state: State,
    /// A gap that no snapshot has shown yet.
    gap: Option<Reason>,
}

impl Totals {
    /// Changes from `old` to `new`. A series keeps its totals, now or whenever it returns.
    pub fn adopt(&mut self, old: &[plan::Metric], new: &[plan::Metric], now: Duration) {
        // The window of a series that was away would span the time without it.
        self.retired.values_mut().for_each(|series| series.restart_window(now));
        let mut counted = HashMap::new();
        for (metric, totals) in old.iter().zip(self.metrics.drain(..)) {
            counted.insert(&metric.name, (totals.coverage, totals.counted, totals.unconfirmed));
            let keys = metric.series.iter().map(|series| (metric.family.clone(), series.labels.clone()));
            self.retired.extend(keys.zip(totals.series));
        }
        for metric in new {
            let series = metric.series.iter().map(|series| {
                let kept = self.retired.remove(&(metric.family.clone(), series.labels.clone()));
                let mut totals =
                    kept.filter(|kept| kept.sums.len() == series.sums.len() + 1).unwrap_or_else(|| {
                        let mut fresh = SeriesTotals {
                            sums: smallvec![0.0; series.sums.len() + 1],
                            window: (metric.family.metric_type == MetricType::Gauge).then(Box::default),
                            ..SeriesTotals::default()
                        };
                        fresh.restart_window(now);
                        fresh
                    });
                totals.is_whole =
                    series.sums.iter().flat_map(|sum| &sum.terms).all(|term| term.0.fract() == 0.0);
                totals
            });
            let record = self
                .records
                .entry(metric.family.clone())
                .or_insert_with(|| Record { began: now, ..Record::default() });
            (record.fingerprint, record.removed_at) = (metric.fingerprint.or(record.fingerprint), None);
            let (coverage, counted, unconfirmed) =
                counted.get(&metric.name).copied().unwrap_or((None, record.counted, Duration::ZERO));
            self.metrics.push(MetricTotals {
                series: series.collect(),
                began: record.began,
                coverage,
                counted,
                unconfirmed,
            });
        }
    }

    /// Before a change of config: forgets the metrics that `new` defines otherwise, and those removed long ago.
    pub fn forget_changed(&mut self, old: &[plan::Metric], new: &[plan::Metric], now: Duration) {
        let next: HashMap<_, _> = new.iter().map(|metric| (&metric.family, metric.fingerprint)).collect();
        self.records.retain(|family, record| match next.get(family) {
            Some(&next) => record.fingerprint.zip(next).is_none_or(|(before, next)| before == next),
            None => now - *record.removed_at.get_or_insert(now) < MEMORY,
        });
        self.retired.retain(|(family, _), _| self.records.contains_key(family));
        for (metric, totals) in old.iter().zip(&mut self.metrics) {
            match self.records.get_mut(&metric.family) {
                Some(record) => record.counted = totals.counted + totals.unconfirmed,
                None => totals.series.clear(),
            }
        }
    }

    /// Begins every gauge's window at `now`.
    pub fn start(&mut self, now: Duration) {
        for series in self.metrics.iter_mut().flat_map(|metric| &mut metric.series) {
            series.restart_window(now);
        }
    }

    /// Adds an interval of length `elapsed` that ended at `now`.
    pub fn add(
        &mut self,
        metrics: &[plan::Metric],
        slots: &[Slot],
        now: Duration,
        elapsed: Duration,
        window: Duration,
    ) {
        for (metric, totals) in metrics.iter().zip(&mut self.metrics) {
            let (mut coverage, mut is_measured) = (f64::INFINITY, !metric.series.is_empty());
            for (series, totals) in metric.series.iter().zip(&mut totals.series) {
                coverage = coverage.min(totals.add(series, slots, elapsed));
                match totals.state {
                    State::Measured => {
                        totals.window.iter_mut().for_each(|own| own.advance(now, &totals.sums, window))
                    }
                    State::Waiting => {}
                    State::Late(_) => is_measured = false,
                    State::Missed(reason) => {
                        (totals.gap, is_measured) = (Some(reason), false);
                        totals.restart_window(now);
                    }
                }
            }
            totals.coverage = Some(coverage).filter(|coverage| coverage.is_finite());
            totals.counted += totals.unconfirmed;
            totals.unconfirmed = if is_measured { elapsed } else { Duration::ZERO };
        }
    }

    /// Marks the series whose slots were not open until now, and changes nothing else.
    pub fn mark_gaps(&mut self, metrics: &[plan::Metric], slots: &[Slot], now: Duration) {
        for (metric, totals) in metrics.iter().zip(&mut self.metrics) {
            for (series, state) in metric.series.iter().zip(&mut totals.series) {
                if let Some(State::Missed(reason)) = series.slots().map(|slot| slots[slot].state).max() {
                    (state.gap, totals.unconfirmed) = (Some(reason), Duration::ZERO);
                    state.restart_window(now);
                }
            }
        }
    }

    /// Adds the values as they stand to `readout`. A gap shows until it has been published.
    pub fn read_out(&mut self, metrics: &[plan::Metric], readout: &mut Readout, is_published: bool) {
        for (metric, totals) in metrics.iter().zip(&mut self.metrics) {
            let (snapshot, values) = readout.begin(metric, metric.series.len());
            totals.describe(snapshot);
            for ((series, own), value) in metric.series.iter().zip(&mut totals.series).zip(values) {
                let reason;
                (*value, reason) = own.value(series, metric.family.metric_type, &mut self.scratch);
                snapshot.note(reason);
                own.gap = own.gap.filter(|_| !is_published);
            }
        }
    }

    /// Tells `snapshot` of the metric at `index`, but not of its series.
    pub fn describe(&self, index: usize, snapshot: &mut MetricSnapshot) {
        self.metrics[index].describe(snapshot);
    }

    /// For metrics of at most one series: publishes the one at `index`. Returns its value, why that is not present, and its
    /// coverage.
    pub fn take_only(
        &mut self,
        index: usize,
        metric: &plan::Metric,
    ) -> Option<(Value, Option<Reason>, Option<f64>)> {
        let totals = &mut self.metrics[index];
        let own = totals.series.first_mut()?;
        let (value, reason) = own.value(metric.series.first()?, metric.family.metric_type, &mut self.scratch);
        own.gap = None;
        Some((value, reason, totals.coverage))
    }
}

impl MetricTotals {
    fn describe(&self, snapshot: &mut MetricSnapshot) {
        // Microseconds are as far as it is true, and are shorter to write.
        let counted = (self.counted + self.unconfirmed).as_micros() as u64 as f64 / 1e6;
        (snapshot.began, snapshot.coverage, snapshot.counted_seconds) = (self.began, self.coverage, counted);
    }
}

impl SeriesTotals {
    fn restart_window(&mut self, now: Duration) {
        self.window.iter_mut().for_each(|window| window.restart(now, &self.sums));
    }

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
    ) -> (Value, Option<Reason>) {
        let gap = self.gap.or(match self.state {
            State::Waiting => Some(Reason::Starved),
            State::Late(reason) => Some(reason),
            State::Measured | State::Missed(_) => None,
        });
        let undefined = (Value::Absent, gap.or(Some(Reason::Undefined)));
        if metric_type == MetricType::Counter && self.sums[0].is_finite() {
            self.highest = self.highest.max(if self.is_whole { round(self.sums[0]) } else { self.sums[0] });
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
