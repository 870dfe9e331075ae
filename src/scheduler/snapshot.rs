//! The values of one reading.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::catalog::Reason;
use crate::plan::{self, Labels, Plan};

#[derive(Debug)]
pub struct Snapshot {
    pub plan: Arc<Plan>,
    /// One for each of [`Plan::all_metrics`].
    pub metrics: Vec<MetricSnapshot>,
    /// Absent if they are off, or cannot be counted.
    pub workloads: Option<WorkloadsSnapshot>,
    pub health: Health,
    /// On the scheduler's clock, which starts at zero.
    pub taken_at: Duration,
}

#[derive(Debug)]
pub struct MetricSnapshot {
    /// One for each of the metric's series in the plan, or for each workload.
    pub values: Vec<Value>,
    /// When its totals were zero.
    pub began: Duration,
    /// How many series are absent for each reason, those that the plan lacks included.
    pub absent: BTreeMap<Reason, usize>,
    pub coverage: Option<f64>,
    pub counted_seconds: f64,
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

impl MetricSnapshot {
    /// With what the plan knows to be absent.
    pub(super) fn before_counting(metric: &plan::Metric) -> Self {
        let absent = metric.absent.iter().map(|(why, count)| (why.reason, *count)).collect();
        Self {
            values: Vec::with_capacity(metric.series.len()),
            began: Duration::ZERO,
            absent,
            coverage: None,
            counted_seconds: 0.0,
        }
    }

    pub(super) fn push(&mut self, value: Value, reason: Option<Reason>) {
        self.values.push(value);
        reason.into_iter().for_each(|reason| *self.absent.entry(reason).or_default() += 1);
    }

    /// Why nothing of the metric was counted. A gauge that divides by zero was counted.
    pub fn unavailable(&self) -> Option<Reason> {
        let is_counted = self.values.iter().any(|value| value.present().is_some())
            || self.absent.contains_key(&Reason::Undefined);
        self.absent.keys().copied().min_by_key(|reason| reason.rank()).filter(|_| !is_counted)
    }
}
