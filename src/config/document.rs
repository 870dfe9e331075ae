//! A config file as typed. The doc comments here are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::yaml::{Located, Scalars, Short};
use super::{Domain, MetricType, Protocol, WorkloadKind};
use crate::host::Level;

pub type Word = Option<Located<String>>;
pub type Words = Option<Located<Scalars>>;
pub type Map<T> = Option<IndexMap<Located<String>, T>>;

pub type Definitions = Map<Option<Located<Short<Definition>>>>;

/// A papi-exporter config file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "papi-exporter config")]
pub struct Document {
    /// What to export: sets, presets, definitions and events. Of a nested list, the first that the
    /// machine has. Default: the set `default`.
    pub metrics: Option<Located<Vec<Located<Scalars>>>>,
    /// Metrics of your own, or changes to presets and library metrics.
    #[schemars(with = "Option<BTreeMap<String, Short<Definition>>>")]
    pub define: Definitions,
    /// Definitions that hold on one CPU only, under its `uarch` or libpfm4's name for it.
    #[schemars(with = "Option<BTreeMap<String, BTreeMap<String, Short<Definition>>>>")]
    pub define_for: Map<Definitions>,
    /// Names for lists of metrics.
    #[schemars(with = "Option<BTreeMap<String, Vec<Scalars>>>")]
    pub sets: Map<Vec<Located<Scalars>>>,
    /// More files in this schema, relative to this one.
    pub include: Words,
    /// The location that counts are added up over. Default: cpu.
    #[schemars(with = "Option<Level>")]
    pub per: Word,
    /// The CPUs to count on: a list such as 0-15,32, `all` or `housekeeping`. Default: all.
    pub cpus: Words,
    pub labels: Option<Located<Labels>>,
    /// The least time that a gauge spans. Default: 10s.
    pub window: Word,
    /// The least time between two readings. Default: 250ms.
    pub min_age: Word,
    /// Counts for each pod, job, unit or cgroup. Off unless present.
    pub workloads: Option<Workloads>,
    /// Pushes to an OpenTelemetry collector. Off unless present, or OTEL_EXPORTER_OTLP_ENDPOINT is set.
    pub otlp: Option<Otlp>,

    /// Makes this file the description of the CPUs that fit any one entry.
    #[serde(rename = "match")]
    pub matches: Option<Located<Vec<Match>>>,
    /// In a CPU file: the value of the label `uarch`.
    pub uarch: Word,
    /// In a CPU file: another CPU file to build on, by its name without `.yaml`.
    pub base: Word,
    /// In a CPU file: libpfm4's names for the core's PMU, such as `spr`.
    pub libpfm: Words,
    /// In a CPU file: a JSON event list of perf's or Intel's, or a folder of them, relative to this
    /// file; or the name of a built-in list.
    pub event_list: Word,
    /// In a CPU file: the counters of the core, and of its uncore units.
    pub counters: Option<Located<Counters>>,
    /// In a CPU file: native events by name, each as terms of the core PMU, such as `event=0xc4,umask=0x11`.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub events: Map<Located<String>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    /// A formula, or a list of them of which the first that the machine has is used. An empty list
    /// takes a definition away.
    pub formula: Words,
    /// One native event in place of a formula, or a list of alternatives.
    pub event: Words,
    /// The metric's help text.
    pub help: Word,
    /// A caveat that `list` shows.
    pub note: Word,
    /// The base unit, added to the metric's name: bytes, seconds, joules.
    pub unit: Word,
    /// Overrides the file's `per` for this metric.
    #[schemars(with = "Option<Level>")]
    pub per: Word,
    /// The privilege level to count. Default: all.
    #[schemars(with = "Option<Domain>")]
    pub domain: Word,
    /// Default: counter for a sum of counts with positive coefficients, otherwise gauge.
    #[serde(rename = "type")]
    #[schemars(with = "Option<MetricType>")]
    pub metric_type: Word,
}

/// Labels added to the series.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// CPU attributes to copy onto every CPU series. Default: uarch.
    pub cpu: Words,
    /// GPU attributes to copy onto every GPU series. Default: device_name and uuid.
    pub gpu: Words,
    /// Labels with a fixed value, for every series.
    #[serde(rename = "static")]
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    pub fixed: Map<Located<String>>,
}

/// A workload includes the cgroups below it, but for those that are workloads themselves.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workloads {
    /// Core and software events, and formulas of them. Default: the set `workload`.
    pub metrics: Option<Vec<Located<Scalars>>>,
    /// Default: all four, or none if there are `cgroups`.
    #[schemars(with = "Option<Vec<WorkloadKind>>")]
    pub discover: Words,
    /// Paths of further cgroups, with * for any name and ** for any depth.
    pub cgroups: Words,
    /// The Kubernetes namespaces to count. Default: all.
    pub namespaces: Words,
    /// The most workloads that have series. Default: 1000.
    pub max: Option<Located<u32>>,
    /// `bpf`, `perf`, or `auto` for the first that works. Default: auto.
    pub method: Word,
    /// The most descriptors that the method `perf` takes. Default: 16384.
    pub max_descriptors: Option<u32>,
}

/// Each key outranks its OTEL_* variable.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Otlp {
    /// The collector: http://HOST:4317, or https:// for TLS.
    pub endpoint: Word,
    /// Default: grpc for port 4317, otherwise http/protobuf.
    #[schemars(with = "Option<Protocol>")]
    pub protocol: Word,
    /// The time between pushes. Default: 30s.
    pub interval: Word,
    /// The longest that one request may take. Default: 10s.
    pub timeout: Word,
    /// `gzip` or `none`. Default: none.
    pub compression: Word,
    /// Sent with each request. Their values appear in no log or error.
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    pub headers: Map<Located<String>>,
    pub tls: Option<OtlpTls>,
}

/// PEM files, relative to this one.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OtlpTls {
    /// The CA that the collector's certificate must come from. Default: the system's roots.
    pub ca_file: Word,
    /// A client certificate.
    pub cert_file: Word,
    /// The client certificate's key.
    pub key_file: Word,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "describes what YAML reads as text")]
enum Scalar {
    Text(String),
    Number(f64),
    Flag(bool),
}

/// A CPU fits if every key given fits. `papi-exporter devices` prints the values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Match {
    /// GenuineIntel, AuthenticAMD, ARM, IBM and so on.
    pub vendor: Located<String>,
    /// Numbers and ranges.
    pub family: Words,
    /// Numbers and ranges. On Arm the part number, on POWER the upper half of the version register.
    pub model: Words,
    /// Numbers and ranges.
    pub stepping: Words,
    /// On Arm, the N of rXpN: numbers and ranges.
    pub revision: Words,
    /// The core PMU's name, to tell the kinds of core of a hybrid CPU apart.
    pub pmu: Word,
    /// Whether the CPU has a third-level cache.
    pub has_l3: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Counters {
    /// General counters of one logical CPU.
    pub general: Option<Located<u8>>,
    /// The same while a core runs two threads, where that is fewer.
    pub general_with_smt: Option<Located<u8>>,
    /// For each fixed counter, the `config` values that it counts.
    pub fixed: Option<Vec<Located<Scalars>>>,
    /// Events that cannot use just any one general counter. The first rule that fits applies.
    pub rules: Option<Vec<Rule>>,
    /// The number of counters of uncore PMUs, by name without the box number. Default: 4.
    pub uncore: Option<BTreeMap<String, Located<u8>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Terms of the PMU, such as `event` and `umask`, each with the numbers and ranges that it may have.
    #[schemars(with = "Option<BTreeMap<String, Scalars>>")]
    pub when: Map<Located<Scalars>>,
    /// The general counters that such an event can use. An empty list leaves it only a fixed one.
    pub counters: Words,
    /// Whether such an event takes two counters.
    pub pair: Option<bool>,
    /// The `config` of an event that must lead such an event's group, and whose counter it shares.
    pub leader: Option<u64>,
}

/// The JSON Schema of a config file, for editors.
pub fn json_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Document).as_value())
}
