//! The values of one reading.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::catalog::Reason;
use crate::plan::Plan;

#[derive(Debug)]
pub struct Snapshot {
    pub plan: Arc<Plan>,
    /// One for each of the plan's metrics.
    pub metrics: Vec<MetricSnapshot>,
    pub health: Health,
    /// On the scheduler's clock, which starts at zero.
    pub taken_at: Duration,
}

#[derive(Debug)]
pub struct MetricSnapshot {
    /// One for each of the metric's series in the plan.
    pub values: Vec<Option<f64>>,
    /// How many series are absent for each reason, those that the plan lacks included.
    pub absent: BTreeMap<Reason, usize>,
    pub coverage: Option<f64>,
    pub counted_seconds: f64,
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
    /// Goes up at each reload that restarts, removes or relabels a series, or changes a help text.
    pub lineage: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Paused {
    pub cpu: bool,
    pub gpu: bool,
}

impl MetricSnapshot {
    /// Why nothing of the metric was counted. A gauge that divides by zero was counted.
    pub fn unavailable(&self) -> Option<Reason> {
        let is_counted =
            self.values.iter().any(Option::is_some) || self.absent.contains_key(&Reason::Undefined);
        self.absent.keys().copied().min_by_key(|reason| reason.rank()).filter(|_| !is_counted)
    }
}
