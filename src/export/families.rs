//! Lists all that a snapshot exports, whatever the format.

mod status;

use std::sync::LazyLock;
use std::time::Duration;

use super::Observation;

use crate::config::Method;
use crate::config::MetricType::{self, Gauge};
use crate::plan::{Labels, Metric};
use crate::scheduler::{MetricSnapshot, Snapshot, Value};

pub struct Descriptor<'a> {
    /// The name without the unit and `_total`.
    pub stem: &'a str,
    pub unit: Option<&'a str>,
    pub metric_type: MetricType,
    pub help: &'a str,
    /// About how many it has at most.
    pub expected_series: usize,
    /// Its series come and go within one plan.
    pub is_fleeting: bool,
    /// When its counters were zero, on the scheduler's clock.
    pub began: Duration,
}

#[derive(Clone, Copy, Default)]
pub struct Sample<'a> {
    pub labels: Option<&'a Labels>,
    pub metric: Option<&'a str>,
    pub reason: Option<&'a str>,
    pub value: f64,
    /// When a counter began, on the scheduler's clock, if that may be after its family did.
    pub began: Duration,
}

impl<'a> Sample<'a> {
    /// With the labels that every series has.
    pub fn all_labels(
        &self,
        fixed: &'a [(String, String)],
    ) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let status = [("metric", self.metric), ("reason", self.reason)];
        (status.into_iter().filter_map(|(name, value)| Some((name, value?)))).chain(
            self.labels
                .into_iter()
                .flat_map(|labels| labels.iter())
                .chain(fixed)
                .map(|(name, value)| (name.as_str(), value.as_str())),
        )
    }
}

static METHODS: LazyLock<[Labels; 2]> = LazyLock::new(|| {
    [Method::Bpf, Method::Perf].map(|method| [("method".to_owned(), method.name().to_owned())].into())
});

const MANY: usize = 1000;

/// Takes one family and its samples, of which there may be none.
pub trait Sink {
    type Error;

    /// Whether it wants the total of a counter that has a gap.
    fn takes_held(&self) -> bool {
        false
    }

    fn family<'a>(
        &mut self,
        descriptor: Descriptor,
        samples: impl Iterator<Item = Sample<'a>>,
    ) -> Result<(), Self::Error>;
}

pub fn write_all<S: Sink>(observation: &Observation, sink: &mut S) -> Result<(), S::Error> {
    let snapshot = &*observation.snapshot;
    for (planned, metric) in snapshot.plan.metrics.iter().zip(&snapshot.metrics) {
        write_metric(
            planned,
            metric,
            &snapshot.values,
            Some(planned.series.len()),
            planned.series.iter().map(|series| one(&series.labels)),
            sink,
        )?;
    }
    write_workloads(snapshot, sink)?;
    for info in &snapshot.plan.info {
        sink.family(
            describe(info.name, None, Gauge, info.help).expecting(info.series.len()),
            info.series.iter().map(one),
        )?;
    }
    status::write_status(snapshot, sink)?;
    status::write_health(observation, sink)
}

/// `series` gives the labels for each of the metric's values.
fn write_metric<'a, S: Sink>(
    planned: &Metric,
    metric: &MetricSnapshot,
    values: &[Value],
    expected: Option<usize>,
    series: impl Iterator<Item = Sample<'a>>,
    sink: &mut S,
) -> Result<(), S::Error> {
    let (family, takes_held) = (&planned.family, sink.takes_held());
    let descriptor = describe(&family.stem, family.unit.as_deref(), family.metric_type, &planned.help);
    let samples = series.zip(&values[metric.values.clone()]).filter_map(|(sample, &value)| match value {
        Value::Present(value) => Some(Sample { value, ..sample }),
        Value::Held(value) if takes_held => Some(Sample { value, ..sample }),
        _ => None,
    });
    sink.family(Descriptor { began: metric.began, ..descriptor.expecting(expected) }, samples)
}

fn write_workloads<S: Sink>(snapshot: &Snapshot, sink: &mut S) -> Result<(), S::Error> {
    let Some((workloads, method)) = snapshot.workloads.as_ref().zip(snapshot.plan.workloads.method) else {
        return Ok(());
    };
    let gauge = |name, help| describe(name, None, Gauge, help).expecting(None);
    for (planned, metric) in
        snapshot.plan.all_metrics().zip(&snapshot.metrics).skip(snapshot.plan.metrics.len())
    {
        let rows = workloads.rows.iter().map(|row| Sample { began: row.began, ..one(&row.labels) });
        write_metric(planned, metric, &snapshot.values, None, rows, sink)?;
    }
    sink.family(
        gauge(
            "papi_workload_coverage_ratio",
            "Lowest share of the workload's time on a CPU that one of its events spent counting",
        ),
        workloads.rows.iter().filter_map(|row| Some(Sample { value: row.coverage?, ..one(&row.labels) })),
    )?;
    sink.family(
        gauge("papi_gpu_workload_info", "A workload that computes on a GPU or an instance"),
        workloads.gpu_users.iter().map(one),
    )?;
    sink.family(
        gauge("papi_exporter_workload_method_info", "How workloads are counted"),
        [one(&METHODS[method as usize])].into_iter(),
    )?;
    let live = workloads.rows.iter().filter(|row| row.is_live).count();
    sink.family(
        gauge("papi_exporter_workloads", "Workloads that have series and have not finished"),
        [Sample { value: live as f64, ..Sample::default() }].into_iter(),
    )?;
    let omitted = ["limit", "unnamed"].into_iter().zip(workloads.omitted);
    sink.family(
        gauge("papi_exporter_workloads_omitted", "Workloads that have no series"),
        omitted.map(|(reason, count)| Sample {
            reason: Some(reason),
            value: count as f64,
            ..Sample::default()
        }),
    )
}

fn describe<'a>(
    stem: &'a str,
    unit: Option<&'a str>,
    metric_type: MetricType,
    help: &'a str,
) -> Descriptor<'a> {
    Descriptor {
        stem,
        unit,
        metric_type,
        help,
        expected_series: 1,
        is_fleeting: false,
        began: Duration::ZERO,
    }
}

impl Descriptor<'_> {
    /// The number is not known for the workloads' families.
    fn expecting(self, series: impl Into<Option<usize>>) -> Self {
        let series = series.into();
        Self { expected_series: series.unwrap_or(MANY), is_fleeting: series.is_none(), ..self }
    }
}

fn one(labels: &Labels) -> Sample<'_> {
    Sample { labels: Some(labels), value: 1.0, ..Sample::default() }
}
