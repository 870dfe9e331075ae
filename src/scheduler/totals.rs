//! Adds the slots of each interval to the series' totals, and gives the values to export.

mod series;

use std::collections::HashMap;
use std::time::Duration;

use series::SeriesTotals;
use smallvec::SmallVec;

use super::interval::Slot;
use super::snapshot::{MetricSnapshot, Readout, Value};
use crate::catalog::{Family, Reason};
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

impl Totals {
    /// Changes from `old` to `new`. A series keeps its totals, now or whenever it returns.
    pub fn adopt(&mut self, old: &[plan::Metric], new: &[plan::Metric], now: Duration) {
        // A series that was away has a gap, even if no snapshot went without it.
        self.retired.values_mut().for_each(|series| series.miss(Reason::Reopened, now));
        let mut counted = HashMap::new();
        for (metric, totals) in old.iter().zip(self.metrics.drain(..)) {
            counted.insert(&metric.name, (totals.coverage, totals.counted, totals.unconfirmed));
            let keys = metric.series.iter().map(|series| (metric.family.clone(), series.labels.clone()));
            self.retired.extend(keys.zip(totals.series));
        }
        for metric in new {
            let series = metric.series.iter().map(|series| {
                let kept = self.retired.remove(&(metric.family.clone(), series.labels.clone()));
                SeriesTotals::continuing(kept, series, metric.family.metric_type, now)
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
                is_measured &= totals.end_interval(now, window);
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
                if state.join(series, slots, now) {
                    totals.unconfirmed = Duration::ZERO;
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
