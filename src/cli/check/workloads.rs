//! What `check` says of workloads.

use std::time::Duration;

use serde_json::{Value, json};

use crate::catalog::{Catalog, Unavailable};
use crate::config::Method;
use crate::host::Host;
use crate::plan::{Capacities, Plan};
use crate::source::{Cgroups, find_tree};

pub struct WorkloadFindings {
    method: Method,
    bpf_refusal: Option<Unavailable>,
    /// How many are here now, and where. Absent offline, if the copy has no cgroups.
    found: Option<(usize, String)>,
    most: usize,
    series_each: usize,
    descriptors_each: usize,
    causes_multiplexing: bool,
}

impl WorkloadFindings {
    pub fn new(
        catalog: &Catalog,
        host: &Host,
        plan: &Plan,
        capacities: &Capacities,
        bpf_refusal: Option<Unavailable>,
    ) -> Option<Self> {
        let (settings, method) = catalog.config.workloads.as_ref().zip(plan.workloads.method)?;
        let found = find_tree(&host.root).ok().map(|tree| {
            let mut cgroups = Cgroups::new(&host.root, tree, settings.discovery.clone());
            cgroups.scan(Duration::ZERO);
            (
                cgroups.all.iter().filter(|cgroup| cgroup.labels.is_some()).count(),
                cgroups.tree.display().to_string(),
            )
        });
        let descriptors_each = plan.workloads.descriptors_each();
        Some(Self {
            method,
            bpf_refusal,
            found,
            most: settings
                .max_descriptors
                .checked_div(descriptors_each)
                .map_or(settings.max, |fitting| fitting.min(settings.max)),
            series_each: 1 + plan.workloads.metrics.iter().filter(|metric| !metric.series.is_empty()).count(),
            descriptors_each,
            causes_multiplexing: plan.workloads_cause_multiplexing(host, capacities),
        })
    }

    pub fn notes(&self) -> Vec<String> {
        let mut method = format!("workloads are counted by the method `{}`", self.method.name());
        if self.method == Method::Perf {
            method += &format!(", with {} descriptors each", self.descriptors_each);
            method.extend(self.bpf_refusal.iter().map(|why| format!("; {}", why.detail)));
        }
        let mut number =
            format!("each workload has {} series, and there is room for {}", self.series_each, self.most);
        number.extend(self.found.iter().map(|(count, tree)| format!("; {count} found in {tree}")));
        let crowding = "the workloads' events make the core counters multiplex, the host's too; list fewer, or the host's own";
        [method, number].into_iter().chain(self.causes_multiplexing.then(|| crowding.into())).collect()
    }

    pub fn json(&self) -> Value {
        json!({
            "method": self.method.name(), "found": self.found.as_ref().map(|found| found.0), "max": self.most,
            "series_each": self.series_each, "descriptors_each": self.descriptors_each, "causes_multiplexing": self.causes_multiplexing,
        })
    }
}
