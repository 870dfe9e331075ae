//! What the exporter says of each metric, and of itself.

use std::sync::LazyLock;

use super::{Sample, Sink, describe, one};
use crate::catalog::Reason;
use crate::config::MetricType::{Counter, Gauge};
use crate::export::Observation;
use crate::plan::Labels;
use crate::scheduler::Snapshot;

static BUILD: LazyLock<Labels> = LazyLock::new(|| {
    let labels = [
        ("version", env!("CARGO_PKG_VERSION")),
        ("revision", env!("BUILD_REVISION")),
        ("rustc", env!("BUILD_RUSTC")),
        ("target", env!("BUILD_TARGET")),
    ];
    labels.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
});

pub fn write_status<S: Sink>(snapshot: &Snapshot, sink: &mut S) -> Result<(), S::Error> {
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

pub fn write_health<S: Sink>(observation: &Observation, sink: &mut S) -> Result<(), S::Error> {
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
        ("papi_exporter_virtual_pmu", None, Gauge, "1 in a virtual machine whose core counters are checked for plausibility", (!snapshot.plan.witnesses.is_empty()).then_some(1.0)),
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
