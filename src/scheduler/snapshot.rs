//! The values of one reading.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use crate::catalog::Reason;
use crate::plan::{self, Labels, Plan};

#[derive(Debug)]
pub struct Snapshot {
    pub plan: Arc<Plan>,
    /// One for each of [`Plan::all_metrics`].
    pub metrics: Vec<MetricSnapshot>,
    /// Metric by metric.
    pub values: Vec<Value>,
    /// Absent if they are off, or cannot be counted.
    pub workloads: Option<WorkloadsSnapshot>,
    pub health: Health,
    /// On the scheduler's clock, which starts at zero.
    pub taken_at: Duration,
}

#[derive(Debug)]
pub struct MetricSnapshot {
    /// Where its values are: one for each of its series in the plan, or for each workload.
    pub values: Range<usize>,
    /// When its totals were zero.
    pub began: Duration,
    /// How many series are absent for each reason, those that the plan lacks included.
    pub absent: SmallVec<[(Reason, u32); 2]>,
    pub coverage: Option<f64>,
    pub counted_seconds: f64,
    is_counted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Present(f64),
    /// A counter that has a gap, with its total so far.
    Held(f64),
    Absent,
}

impl Value {
    pub fn present(self) -> Option<f64> {
        if let Self::Present(value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Health {
    pub readings: u64,
    pub read_time: Duration,
    pub open_errors: u64,
    pub read_errors: u64,
    pub splits: u64,
    pub descriptors: usize,
    pub paused: Paused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Paused {
    pub cpu: bool,
    pub gpu: bool,
}

#[derive(Debug)]
pub struct WorkloadsSnapshot {
    pub rows: Vec<WorkloadRow>,
    /// Those left out for want of room, and pods left out for want of a name.
    pub omitted: [usize; 2],
    pub descriptors: usize,
    /// A GPU's labels and a workload's, for each that uses one.
    pub gpu_users: Vec<Labels>,
}

#[derive(Debug)]
pub struct WorkloadRow {
    pub labels: Labels,
    /// When its totals were zero.
    pub began: Duration,
    /// The lowest share of its time on a CPU, within the window, that one of its events counted.
    pub coverage: Option<f64>,
    pub is_live: bool,
}

/// The metrics and their values, while a snapshot is made.
#[derive(Default)]
pub(super) struct Readout {
    pub metrics: Vec<MetricSnapshot>,
    pub values: Vec<Value>,
}

impl Readout {
    /// Adds a metric with room for so many values, and with what the plan knows to be absent.
    pub fn begin(&mut self, metric: &plan::Metric, values: usize) -> (&mut MetricSnapshot, &mut [Value]) {
        let start = self.values.len();
        self.values.resize(start + values, Value::Absent);
        let absent = metric.absent.iter().map(|(why, count)| (why.reason, *count as u32)).collect();
        let values = start..self.values.len();
        self.metrics.push(MetricSnapshot {
            values,
            began: Duration::ZERO,
            absent,
            coverage: None,
            counted_seconds: 0.0,
            is_counted: false,
        });
        (self.metrics.last_mut().expect("it was just added"), &mut self.values[start..])
    }
}

impl MetricSnapshot {
    /// Takes note of a series: why it is not present, if it is not.
    #[inline]
    pub(super) fn note(&mut self, reason: Option<Reason>) {
        // A gauge that divides by zero was counted.
        self.is_counted |= matches!(reason, None | Some(Reason::Undefined));
        let Some(reason) = reason else { return };
        match self.absent.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => self.absent.push((reason, 1)),
        }
    }

    /// Why nothing of the metric was counted.
    #[inline]
    pub fn unavailable(&self) -> Option<Reason> {
        let reasons = self.absent.iter().map(|&(reason, _)| reason).filter(|_| !self.is_counted);
        reasons.min_by_key(|&reason| (reason.rank(), reason))
    }
}
