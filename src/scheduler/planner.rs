//! Makes plans, and asks the kernel what they have to know.

use crate::catalog::{Catalog, Resolver};
use crate::config::Diagnostic;
use crate::host::Host;
use crate::plan::Plan;
use crate::source::{Backend, Clock, Prober, with_file_access};

pub struct Planner {
    pub backend: Box<dyn Backend>,
    pub clock: Box<dyn Clock>,
    pub prober: Prober,
}

impl Planner {
    pub fn plan(&mut self, catalog: &Catalog, host: &Host) -> Result<Plan, Diagnostic> {
        let mut probe = |event: &_, cpu| self.prober.try_open(self.backend.as_mut(), event, cpu);
        let mut resolver = Resolver::new(catalog, host, &mut probe);
        // For tracefs.
        let metrics = with_file_access(|| resolver.exported())?;
        let resolution = resolver.resolution(metrics);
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
