//! The name that a metric is exported under.

use std::collections::HashMap;
use std::fmt;

use super::Metric;
use crate::config::{Diagnostic, MetricType};

/// The beginnings of the exporter's own names.
const RESERVED: [&str; 7] = [
    "papi_gpu_info_",
    "papi_gpu_workload_info_",
    "papi_workload_coverage_ratio_",
    "papi_exporter_",
    "papi_metric_",
    "papi_cpu_info_",
    "papi_numa_info_",
];

/// OpenTelemetry's limit for the name of an instrument, and for its unit less the braces around it.
const MAX_LENGTHS: (usize, usize) = (255, 61);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    /// Without the unit and `_total`.
    pub stem: String,
    pub unit: Option<String>,
    pub metric_type: MetricType,
}

impl Family {
    pub fn new(name: &str, unit: Option<String>, metric_type: MetricType) -> Self {
        let name = name.to_ascii_lowercase();
        let name = name.strip_prefix("papi_").unwrap_or(&name);
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.fold("papi".to_owned(), |stem, word| stem + "_" + word);
        let total = (metric_type == MetricType::Counter).then_some("total");
        for suffix in total.into_iter().chain(unit.as_deref()) {
            if let Some(shorter) = stem.strip_suffix(&format!("_{suffix}")) {
                stem.truncate(shorter.len());
            }
        }
        Self { stem, unit, metric_type }
    }

    /// The name in OpenMetrics' `# TYPE` line, which has no `_total`.
    fn without_total(&self) -> String {
        self.unit.iter().fold(self.stem.clone(), |stem, unit| stem + "_" + unit)
    }
}

/// The name of its samples.
impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = if self.metric_type == MetricType::Counter { "_total" } else { "" };
        write!(f, "{}{total}", self.without_total())
    }
}

/// Refuses names that collide, or are too long.
pub fn check_names(metrics: &[Metric]) -> Result<(), Diagnostic> {
    let mut owners = HashMap::new();
    for (index, metric) in metrics.iter().enumerate() {
        let name = metric.family.without_total();
        if metric.family.to_string().len() > MAX_LENGTHS.0
            || metric.family.unit.as_ref().is_some_and(|unit| unit.len() > MAX_LENGTHS.1)
        {
            let message = format!(
                "the exported name is longer than {} characters, or its unit than {}",
                MAX_LENGTHS.0, MAX_LENGTHS.1
            );
            return Err(metric.mention.error(message, "export it under a shorter name, with `define:`"));
        }
        if RESERVED.iter().any(|prefix| format!("{name}_").starts_with(prefix)) {
            let message =
                format!("`{}` collides with the exporter's own metrics: it becomes {name}", metric.name);
            return Err(metric.mention.error(message, "choose another name"));
        }
        for name in [metric.family.to_string(), name] {
            let owner = *owners.entry(name.clone()).or_insert(index);
            if owner != index {
                let other = &metrics[owner];
                let message = format!("`{}` and `{}` collide: both become {name}", other.name, metric.name);
                let blamed = if metric.mention.is_builtin() { other } else { metric };
                return Err(blamed
                    .mention
                    .error(message, "export one of them under another name, with `define:`"));
            }
        }
    }
    Ok(())
}
