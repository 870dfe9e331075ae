//! What `check`, `list` and `devices` share: looking at a machine, with or without opening events.

use std::path::Path;

use clap::{Args, ValueEnum};
use indexmap::IndexMap;

use super::{GPU_PATIENCE, OWN_PROGRAM};
use crate::catalog::{Catalog, Event, Unavailable};
use crate::host::{Host, IdList};
use crate::plan::{Capacities, expected_capacities};
use crate::source::{GpuSource, Perf, Prober, SystemClock};

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// Go by the root folder alone and open no counter, so that a copy of any machine's files works
    #[arg(long)]
    pub offline: bool,
    /// For people or for programs
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    #[value(alias = "table")]
    Text,
    Json,
}

/// Asks the kernel, or offline takes the files' word.
pub struct Trials(Option<Prober>);

impl Trials {
    pub fn new(offline: bool) -> Self {
        Self((!offline).then(Prober::default))
    }

    pub fn try_open(&mut self, event: &Event, cpu: u32) -> Result<(), Unavailable> {
        self.0.as_mut().map_or(Ok(()), |prober| prober.try_open(&mut Perf, event, cpu))
    }

    pub fn capacities(&mut self, catalog: &Catalog, host: &Host) -> Capacities {
        match &mut self.0 {
            Some(prober) => prober.capacities(&mut Perf, &SystemClock::default(), catalog, host),
            None => expected_capacities(catalog, host),
        }
    }
}

/// Adds the GPUs to `host`.
pub fn find_gpus(host: &mut Host, offline: bool) {
    host.gpus = if offline {
        GpuSource::describe_offline(host)
    } else {
        let mut source = GpuSource::new(Path::new(OWN_PROGRAM), GPU_PATIENCE);
        source.follow(host, GPU_PATIENCE, true);
        source.describe(host)
    };
}

/// One line for each kind of core, and for each model of GPU.
pub fn describe_machine(catalog: &Catalog, host: &Host) -> Vec<String> {
    let mut lines = Vec::new();
    for (kind, uarch) in
        catalog.uarchs.iter().enumerate().filter(|&(kind, uarch)| !catalog.uarchs[..kind].contains(uarch))
    {
        let cpus: IdList =
            host.online().filter(|cpu| catalog.uarchs[cpu.kind] == *uarch).map(|cpu| cpu.id).collect();
        let name = host.kinds[kind].identity.name.as_deref().unwrap_or("Unnamed CPU");
        let remark = match (host.core_pmu(kind), catalog.knows(kind)) {
            (None, _) => "; no hardware counters",
            (Some(_), false) => "; no CPU file matches, so it has the portable fallback only",
            (Some(_), true) => "",
        };
        lines.push(format!("{name} (uarch {uarch}), CPUs {cpus}{remark}"));
    }
    let mut models: IndexMap<_, Vec<u32>> = IndexMap::new();
    for gpu in host.gpus.devices().map(|device| &device[0]) {
        let name = gpu.text("device_name").unwrap_or("Unnamed GPU".to_owned());
        models.entry((name, gpu.id.vendor.name())).or_default().push(gpu.id.index);
    }
    for ((name, vendor), gpus) in models {
        lines.push(format!("{name} (vendor {vendor}), GPUs {}", IdList::from_iter(gpus)));
    }
    lines.extend(host.gpus.problems.iter().map(|problem| Unavailable::from(problem).to_string()));
    lines
}
