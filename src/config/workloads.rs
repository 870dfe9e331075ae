//! The section `workloads`: what to count for each pod, job, unit or cgroup.

use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use schemars::JsonSchema;

use super::definition::choices;
use super::{Choice, Diagnostic, SourceFile, Text, document};

/// The labels of workloads, which a static label cannot have while they are on.
pub const WORKLOAD_LABELS: [&str; 9] =
    ["cgroup", "namespace", "pod", "pod_uid", "container", "slurm_job", "user", "unit", "method"];
const MOST_WORKLOADS: u32 = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Discovery {
    /// Absent for all of them, unless there are patterns.
    kinds: Option<Vec<WorkloadKind>>,
    patterns: Vec<Pattern>,
    /// Of Kubernetes. None stands for all.
    pub namespaces: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Workloads {
    metrics: Vec<Choice>,
    pub discovery: Discovery,
    pub max: usize,
    pub max_descriptors: usize,
    /// Absent for the best that works.
    pub method: Option<Method>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum WorkloadKind {
    Kubernetes,
    Slurm,
    Containers,
    Systemd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A program shares out each CPU's counters at every switch between cgroups.
    Bpf,
    /// Each cgroup has counters of its own on each CPU.
    Perf,
}

impl WorkloadKind {
    const ALL: [Self; 4] = [Self::Kubernetes, Self::Slurm, Self::Containers, Self::Systemd];

    fn name(self) -> &'static str {
        ["kubernetes", "slurm", "containers", "systemd"][self as usize]
    }
}

impl Method {
    pub fn name(self) -> &'static str {
        ["bpf", "perf"][self as usize]
    }
}

impl Default for Workloads {
    fn default() -> Self {
        let discovery = Discovery { kinds: None, patterns: Vec::new(), namespaces: Vec::new() };
        Self { metrics: Vec::new(), discovery, max: 1000, max_descriptors: 16384, method: None }
    }
}

impl Workloads {
    /// For one command.
    pub fn single(metrics: Vec<Choice>) -> Self {
        Self { metrics, max: 1, ..Self::default() }
    }

    pub fn metrics(&self) -> Vec<Choice> {
        if self.metrics.is_empty() { vec![vec![Text::unplaced("workload")]] } else { self.metrics.clone() }
    }

    /// Takes over what `typed` sets. Lists of metrics add up.
    pub(super) fn apply(
        &mut self,
        typed: &document::Workloads,
        file: &Arc<SourceFile>,
    ) -> Result<(), Diagnostic> {
        self.metrics.extend(choices(typed.metrics.as_deref().unwrap_or_default(), file)?);
        if let Some(kinds) = &typed.discover {
            let kinds =
                kinds.texts(file).into_iter().map(|kind| kind.one_of(&WorkloadKind::ALL, WorkloadKind::name));
            self.discovery.kinds = Some(kinds.collect::<Result<_, _>>()?);
        }
        if let Some(patterns) = &typed.cgroups {
            self.discovery.patterns = patterns.texts(file).iter().map(pattern).collect::<Result<_, _>>()?;
        }
        if let Some(namespaces) = &typed.namespaces {
            self.discovery.namespaces =
                namespaces.texts(file).into_iter().map(|name| name.value.to_lowercase()).collect();
        }
        if let Some(max) = &typed.max {
            if !(1..=MOST_WORKLOADS).contains(&max.value) {
                return Err(max.error(
                    file,
                    "this number is out of range",
                    format!("choose from 1 to {MOST_WORKLOADS}"),
                ));
            }
            self.max = max.value as usize;
        }
        self.max_descriptors = typed.max_descriptors.map_or(self.max_descriptors, |most| most as usize);
        if let Some(method) = &typed.method {
            let choices = [None, Some(Method::Bpf), Some(Method::Perf)];
            self.method = method.text(file).one_of(&choices, |method| method.map_or("auto", Method::name))?;
        }
        Ok(())
    }
}

impl Discovery {
    pub fn finds(&self, kind: WorkloadKind) -> bool {
        kind == WorkloadKind::Kubernetes && !self.namespaces.is_empty()
            || self.kinds.as_ref().map_or(self.patterns.is_empty(), |kinds| kinds.contains(&kind))
    }

    pub fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        // The root holds the idle time, and `/*` does not ask for it.
        let fits = |pattern: &Pattern| {
            if path == "/" { pattern.as_str() == "/" } else { pattern.matches_with(path, options) }
        };
        self.patterns.iter().any(fits)
    }
}

/// A path as `ls /sys/fs/cgroup/…` or `/proc/PID/cgroup` shows it means the same.
fn pattern(text: &Text) -> Result<Pattern, Diagnostic> {
    let prefixes = ["/sys/fs/cgroup/unified/", "/sys/fs/cgroup/", "0::/"];
    let path = prefixes.iter().find_map(|prefix| text.value.strip_prefix(prefix)).unwrap_or(&text.value);
    let help = "write a cgroup's path, with * for any name and ** for any depth: /batch/*";
    if text.value.is_empty() {
        return Err(text.error("this pattern is empty", help));
    }
    Pattern::new(&format!("/{}", path.trim_matches('/')))
        .map_err(|error| text.error(format!("bad pattern: {}", error.msg), help))
}
