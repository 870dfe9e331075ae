//! Makes plans, and asks the kernel what they have to know.

use crate::catalog::{Catalog, Reason, Resolver, Unavailable};
use crate::config::{Diagnostic, Method};
use crate::host::Host;
use crate::plan::Plan;
use crate::source::{Backend, Clock, Prober, find_tree, with_file_access};

pub struct Planner {
    pub backend: Box<dyn Backend>,
    pub clock: Box<dyn Clock>,
    pub prober: Prober,
    /// Why the method `bpf` does not work, once it has failed.
    pub bpf_refusal: Option<Unavailable>,
}

impl Planner {
    pub fn plan(&mut self, catalog: &Catalog, host: &Host) -> Result<Plan, Diagnostic> {
        let method = choose_method(catalog, host, self.backend.as_mut(), &mut self.bpf_refusal);
        let mut probe = |event: &_, cpu| self.prober.try_open(self.backend.as_mut(), event, cpu);
        let mut resolver = Resolver::new(catalog, host, &mut probe);
        // For tracefs.
        let metrics = with_file_access(|| resolver.exported())?;
        let mut resolution = resolver.resolution(metrics);
        with_file_access(|| resolution.add_workloads(catalog, host, &mut probe, method))?;
        let capacities = self.prober.capacities(self.backend.as_mut(), self.clock.as_ref(), catalog, host);
        Ok(Plan::new(catalog, host, &resolution, &capacities))
    }

    /// How many descriptors groups may hold, if they want `wanted`.
    pub fn budget(&mut self, wanted: usize) -> usize {
        let wanted = wanted + self.prober.held();
        let budget = self.backend.reserve(wanted);
        if budget < wanted {
            self.prober.release();
        }
        budget
    }
}

/// How workloads can be counted here. BPF is tried unless `refusal` tells already that it fails, and then does.
pub fn choose_method(
    catalog: &Catalog,
    host: &Host,
    backend: &mut dyn Backend,
    refusal: &mut Option<Unavailable>,
) -> Result<Method, Unavailable> {
    let wanted = catalog.config.workloads.as_ref().ok_or(Reason::NotDefined)?.method;
    let tree = find_tree(&host.root)?;
    if wanted == Some(Method::Perf) {
        return Ok(Method::Perf);
    }
    *refusal = refusal.take().or_else(|| backend.attribute(&[], 1, &tree).err());
    match (refusal, wanted) {
        (None, _) => Ok(Method::Bpf),
        (Some(_), None) => Ok(Method::Perf),
        (Some(why), Some(_)) => Err(why.clone()),
    }
}
