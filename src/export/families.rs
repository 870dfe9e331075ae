//! Lists all that a snapshot exports, whatever the format.

use std::sync::LazyLock;
use std::time::Duration;

use super::Observation;
use crate::catalog::Reason;
use crate::config::Method;
use crate::config::MetricType::{self, Counter, Gauge};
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

static BUILD: LazyLock<Labels> = LazyLock::new(|| {
    let labels = [
        ("version", env!("CARGO_PKG_VERSION")),
        ("revision", env!("BUILD_REVISION")),
        ("rustc", env!("BUILD_RUSTC")),
        ("target", env!("BUILD_TARGET")),
    ];
    labels.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
});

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
    write_status(snapshot, sink)?;
    write_health(observation, sink)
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

fn write_status<S: Sink>(snapshot: &Snapshot, sink: &mut S) -> Result<(), S::Error> {
    let describe = |stem, unit, metric_type, help| {
        describe(stem, unit, metric_type, help).expecting(snapshot.metrics.len())
    };
    let metrics = || {
        let named = snapshot
            .plan
            .all_metrics()
            .map(|planned| Sample { metric: Some(&planned.name), ..Sample::default() });
        named.zip(&snapshot.metrics)
    };
    sink.family(
        describe(
            "papi_metric_available",
            None,
            Gauge,
            "1 if the metric is counted on this machine; if 0, the reason says why not",
        ),
        metrics().map(|(named, metric)| {
            let reason = metric.unavailable();
            Sample {
                reason: Some(reason.map_or("", Reason::label)),
                value: f64::from(reason.is_none()),
                ..named
            }
        }),
    )?;
    sink.family(
        describe(
            "papi_metric_absent_series",
            None,
            Gauge,
            "Series of an available metric that this scrape lacks",
        ),
        metrics().filter(|(_, metric)| !metric.absent.is_empty() && metric.unavailable().is_none()).flat_map(
            |(named, metric)| {
                metric.absent.iter().map(move |&(reason, count)| Sample {
                    reason: Some(reason.label()),
                    value: count as f64,
                    ..named
                })
            },
        ),
    )?;
    sink.family(
        describe(
            "papi_metric_coverage_ratio",
            None,
            Gauge,
            "Lowest share of the window that one of the metric's events spent counting",
        ),
        metrics().filter_map(|(named, metric)| Some(Sample { value: metric.coverage?, ..named })),
    )?;
    let planned =
        metrics().zip(snapshot.plan.all_metrics()).filter(|(_, planned)| !planned.series.is_empty());
    sink.family(
        describe(
            "papi_metric_counted",
            Some("seconds"),
            Counter,
            "Time in which all the metric's series were measured",
        ),
        planned.map(|((named, metric), _)| Sample { value: metric.counted_seconds, ..named }),
    )
}

fn write_health<S: Sink>(observation: &Observation, sink: &mut S) -> Result<(), S::Error> {
    let Observation { snapshot, process, service } = observation;
    let pushes = service.and_then(|service| service.pushes);
    let build = describe(
        "papi_exporter_build_info",
        None,
        Gauge,
        "The version of papi-exporter and how it was built",
    );
    sink.family(build, [one(&BUILD)].into_iter())?;
    let health = &snapshot.health;
    let (seconds, bytes) = (Some("seconds"), Some("bytes"));
    #[rustfmt::skip]
    let figures = [
        ("papi_exporter_readings", None, Counter, "Snapshots taken", Some(health.readings as f64)),
        ("papi_exporter_read", seconds, Counter, "Time spent reading counters", Some(health.read_time.as_secs_f64())),
        ("papi_exporter_open_errors", None, Counter, "Groups that could not be opened", Some(health.open_errors as f64)),
        ("papi_exporter_read_errors", None, Counter, "Group reads that failed", Some(health.read_errors as f64)),
        ("papi_exporter_group_splits", None, Counter, "Groups split because they did not open or run", Some(health.splits as f64)),
        ("papi_exporter_descriptors", None, Gauge, "File descriptors held for counters", Some(health.descriptors as f64)),
        ("papi_exporter_paused", None, Gauge, "1 while the counters or the GPUs are paused", service.map(|_| f64::from(health.paused.cpu || health.paused.gpu))),
        ("papi_exporter_config_last_reload_successful", None, Gauge, "0 if the files hold a config that was refused", service.map(|service| f64::from(!service.has_reload_failed))),
        ("papi_exporter_config_last_reload_success_timestamp", seconds, Gauge, "When the config in use was read, since the Unix epoch", service.map(|service| service.loaded_at)),
        ("papi_exporter_otlp_pushes", None, Counter, "OTLP pushes tried", pushes.map(|pushes| pushes.tried as f64)),
        ("papi_exporter_otlp_push_failures", None, Counter, "OTLP pushes that did not arrive whole", pushes.map(|pushes| pushes.failed as f64)),
        ("papi_exporter_otlp_points", None, Counter, "Points of the OTLP pushes that arrived whole", pushes.map(|pushes| pushes.points as f64)),
        ("papi_exporter_otlp_last_success_timestamp", seconds, Gauge, "When an OTLP push last arrived whole, since the Unix epoch", pushes.and_then(|pushes| pushes.succeeded_at)),
        ("process_cpu", seconds, Counter, "CPU time of the exporter", Some(process.cpu_seconds)),
        ("process_resident_memory", bytes, Gauge, "Resident memory of the exporter", process.resident_bytes),
        ("process_max_fds", None, Gauge, "The exporter's limit on open files", Some(process.descriptor_limit)),
        ("process_start_time", seconds, Gauge, "When the exporter started, since the Unix epoch", Some(process.start_time)),
    ];
    figures.into_iter().try_for_each(|(stem, unit, metric_type, help, value)| {
        sink.family(
            describe(stem, unit, metric_type, help),
            value.map(|value| Sample { value, ..Sample::default() }).into_iter(),
        )
    })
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
