//! Resolves metrics that are counted for a part of the machine's work: a workload, or a command.

use std::collections::HashMap;

use super::family::check_names;
use super::{Catalog, Event, Metric, NamedEvent, Probe, Reason, Resolution, Resolver, Unavailable, limits};
use crate::config::{Diagnostic, Method};
use crate::host::{Host, Role};

/// Before a workload metric's name in the label `metric`.
pub const WORKLOAD_PREFIX: &str = "workload:";

#[derive(Clone)]
pub struct WorkloadResolution {
    pub metrics: Vec<Metric>,
    /// Absent if none works here.
    pub method: Option<Method>,
    /// The user's definitions that they do not use.
    pub unused: Vec<String>,
}

impl Resolution {
    /// Adds the config's workload metrics, if it has any. Their events join the host's.
    pub fn add_workloads(
        &mut self,
        catalog: &Catalog,
        host: &Host,
        probe: &mut Probe,
        method: Result<Method, Unavailable>,
    ) -> Result<(), Diagnostic> {
        let Some(workloads) = &catalog.config.workloads else { return Ok(()) };
        let mut probe = |event: &Event, cpu| {
            check_attributable(host, event)?;
            method.clone()?;
            probe(event, cpu)
        };
        let mut resolver = Resolver::new(catalog, host, &mut probe);
        let metrics = resolver.select(catalog.expand(&workloads.metrics()))?;
        let unused = resolver.unused_definitions();
        let Resolution { mut metrics, events, .. } = resolver.resolution(metrics);
        // No event of a workload has a leader.
        let positions = self.join(&events);
        for metric in &mut metrics {
            metric.name.insert_str(0, WORKLOAD_PREFIX);
            metric.family.stem.insert_str("papi_".len(), "workload_");
            for program in &mut metric.programs {
                // GPU quantities are never probed.
                let refusal = program
                    .iter()
                    .flat_map(|program| program.inputs())
                    .find_map(|input| check_attributable(host, &events[input].event).err());
                *program = refusal
                    .or(method.clone().err())
                    .map_or(program.clone(), |why| Err(program.clone().err().unwrap_or(why)));
                program
                    .iter_mut()
                    .flat_map(|program| &mut program.sums)
                    .flatten()
                    .for_each(|term| term.1 = positions[term.1]);
            }
        }
        check_names(&[self.metrics.as_slice(), &metrics].concat())?;
        limits::check_workloads(&metrics, workloads.max)?;
        self.workloads = Some(WorkloadResolution { metrics, method: method.ok(), unused });
        Ok(())
    }

    /// Adds those of `events` that are new, and returns the position of each.
    fn join(&mut self, events: &[NamedEvent]) -> Vec<usize> {
        let known: HashMap<_, _> = self.events.iter().map(|named| named.event.clone()).zip(0..).collect();
        let position = |named: &NamedEvent| {
            known.get(&named.event).copied().unwrap_or_else(|| {
                self.events.push(named.clone());
                self.events.len() - 1
            })
        };
        events.iter().map(position).collect()
    }
}

fn check_attributable(host: &Host, event: &Event) -> Result<(), Unavailable> {
    let why = match host.pmu(&event.pmu).map(|pmu| &pmu.role) {
        _ if event.gpu.is_some() => {
            "a GPU's figures are of the whole GPU; join them through papi_gpu_workload_info"
        }
        Some(Role::Uncore { .. }) => {
            "an uncore unit counts for all CPUs around it; list it under the host's `metrics`"
        }
        _ if event.leader.is_some() || is_slots(host, event) => {
            "Intel's top-down counters are too coarse to be read at each switch; list it under the host's `metrics`"
        }
        _ if event.is_whole_core => "it counts both threads of a core; list it under the host's `metrics`",
        _ if event.is_level => {
            "it is a level of the CPU, and not a count; list it under the host's `metrics`"
        }
        _ => return Ok(()),
    };
    Err(Reason::NotPerWorkload.because(why))
}

/// The kernel's code for Intel's fixed counter 3 is no event on any other core.
fn is_slots(host: &Host, event: &Event) -> bool {
    let is_intel = host.kinds[0].identity.vendor.as_deref() == Some("GenuineIntel");
    let is_core = |pmu: &crate::host::Pmu| matches!(pmu.role, Role::Core(_)) && pmu.type_id == event.type_id;
    is_intel && event.config[0] == 0x400 && host.pmu(&event.pmu).is_some_and(is_core)
}
