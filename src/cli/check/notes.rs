//! What `check` points out about a plan.

use indexmap::IndexMap;

use super::Findings;
use super::workloads::WorkloadFindings;
use crate::catalog::Unavailable;
use crate::config::CpuSelection;
use crate::host::IdList;
use crate::plan::Capacity;

const IN_A_GUEST: &str = "in a virtual machine, each reading and each turn of events that share counters exits to the \
                          hypervisor; papi_exporter_read_seconds_total shows what the readings cost";

impl Findings<'_> {
    pub fn notes(&self) -> Vec<String> {
        let plan = &self.plan;
        let mut families: IndexMap<_, bool> = IndexMap::new();
        for (group, pmu) in
            plan.groups.iter().filter_map(|group| Some((group, self.host.pmu(&group.site.pmu)?)))
        {
            let other = || {
                Some((pmu.family(), Capacity::of_other(pmu, self.catalog).filter(|_| group.coverage < 1.0)?))
            };
            if let Some((name, capacity)) =
                self.capacities.get(&pmu.name).map(|core| (&*pmu.name, core.clone())).or_else(other)
            {
                *families.entry(format!("{name} {capacity}")).or_default() |= group.coverage < 1.0;
            }
        }
        let too_few = ", too few for these events: they take turns, and their counts are estimates";
        let mut notes: Vec<_> = families
            .into_iter()
            .map(|(note, takes_turns)| note + if takes_turns { too_few } else { "" })
            .collect();
        if self.host.virtual_machine && !self.capacities.is_empty() && !plan.groups.is_empty() {
            notes.push(IN_A_GUEST.to_owned());
        }
        let spread: Vec<_> = plan
            .metrics
            .iter()
            .filter(|metric| metric.spans_groups)
            .map(|metric| metric.name.as_str())
            .collect();
        if !spread.is_empty() {
            notes.push(format!(
                "the events of {} do not fit in one group, so they are counted at different times",
                spread.join(", ")
            ));
        }
        if !self.unused.is_empty() {
            notes.push(format!("not exported, as `metrics` does not list them: {}", self.unused.join(", ")));
        }
        let isolated: IdList = plan
            .groups
            .iter()
            .map(|group| group.cpu)
            .filter(|&cpu| self.host.isolated.contains(cpu))
            .collect();
        if !isolated.is_empty() && self.catalog.config.settings.cpus != CpuSelection::Housekeeping {
            notes.push(format!(
                "each reading interrupts the isolated CPUs {isolated}; `cpus: housekeeping` spares them"
            ));
        }
        notes.extend(self.workloads.iter().flat_map(WorkloadFindings::notes));
        notes.extend(
            self.otlp
                .iter()
                .map(|otlp| format!("pushes to {otlp} every {}", humantime::format_duration(otlp.interval))),
        );
        notes.extend(self.shortfall.iter().map(Unavailable::to_string));
        notes
    }
}
