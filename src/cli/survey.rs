//! What `check`, `list` and `devices` share: looking at a machine, with or without opening events.

use clap::{Args, ValueEnum};

use crate::catalog::{Catalog, Event, Unavailable};
use crate::host::Host;
use crate::plan::{Capacities, expected_capacities};
use crate::source::{Perf, Prober, SystemClock};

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

/// One line for each kind of core.
pub fn describe_machine(catalog: &Catalog, host: &Host) -> Vec<String> {
    let mut lines = Vec::new();
    for (kind, uarch) in
        catalog.uarchs.iter().enumerate().filter(|&(kind, uarch)| !catalog.uarchs[..kind].contains(uarch))
    {
        let cpus: crate::host::IdList =
            host.online().filter(|cpu| catalog.uarchs[cpu.kind] == *uarch).map(|cpu| cpu.id).collect();
        let name = host.kinds[kind].identity.name.as_deref().unwrap_or("Unnamed CPU");
        let remark = match (host.core_pmu(kind), catalog.knows(kind)) {
            (None, _) => "; no hardware counters",
            (Some(_), false) => "; no CPU file matches, so it has the portable fallback only",
            (Some(_), true) => "",
        };
        lines.push(format!("{name} (uarch {uarch}), CPUs {cpus}{remark}"));
    }
    lines
}
