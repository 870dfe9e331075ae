//! Reads YAML into checked settings. Nothing here depends on the machine.

mod cpu_file;
mod definition;
mod diagnostic;
mod document;
mod event_list;
mod event_table;
mod load;
mod otlp;
mod secrets;
mod settings;
mod stamps;
mod tls;
mod web;
mod web_tls;
mod workloads;
mod yaml;

use std::sync::Arc;

pub use cpu_file::{Counters, CpuFile, EventList, MAX_COUNTERS, Rule};
pub use definition::{Alternative, Choice, Definition, Domain, Layer, MetricType};
pub use diagnostic::{Diagnostic, SourceFile, Text, advise, closest};
pub use document::json_schema;
pub use event_list::{ListedEvent, load_event_list};
pub use event_table::EventTable;
pub use otlp::{Otlp, OtlpSection, Protocol};
pub use settings::{CpuLabel, CpuSelection, Settings};
pub use stamps::Stamps;
pub use web::WebConfig;
pub use workloads::{Discovery, Method, WorkloadKind, Workloads};

/// A config file together with those that it includes. The default is running without one.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Empty for the set `default`.
    pub metrics: Vec<Choice>,
    pub layer: Layer,
    /// In the order read: a later one wins.
    pub cpu_files: Vec<Arc<CpuFile>>,
    pub settings: Settings,
    pub otlp: Option<OtlpSection>,
    pub workloads: Option<Workloads>,
}
