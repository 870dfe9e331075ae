//! What an operator can ask of a running scheduler: another config, and a pause.

use std::sync::Arc;

use super::{Paused, Scheduler};
use crate::catalog::{Catalog, Reason};
use crate::config::{Config, Diagnostic};

impl Scheduler {
    /// Changes to `config`, or fails and changes nothing. A metric that keeps its definition keeps its totals.
    pub fn reload(&mut self, config: Arc<Config>) -> Result<(), Diagnostic> {
        self.advance(false);
        let catalog = Catalog::new(config.clone(), &self.host)?;
        self.planner.bpf_refusal = None;
        // Planned first without touching the GPUs, so that a bad config leaves them as they are.
        let mut plan =
            self.planner.plan(&catalog, &self.host).inspect_err(|_| self.planner.prober.release())?;
        let mut host = self.host.clone();
        if self.gpus.follow(&host, config.settings.window, catalog.uses_gpus()) {
            host.gpus = self.gpus.describe(&host);
            plan = self.planner.plan(&catalog, &host).inspect_err(|_| self.planner.prober.release())?;
        }

        let budget = self.planner.budget(self.descriptors() + plan.descriptors());
        let before = self.begin_sweep();
        let (backend, clock) = (self.planner.backend.as_mut(), self.planner.clock.as_ref());
        self.groups.hand_over(&self.plan, &plan, backend, clock, budget, self.config.settings.window);
        self.add_interval(before);
        super::gpus::skip_past(&self.gpus, &self.plan, &plan);
        self.totals.forget_changed(&self.plan.metrics, &plan.metrics, self.swept_at);
        self.workloads.iter_mut().for_each(|workloads| workloads.forget_changed(&plan, &mut self.planner));
        (self.config, self.host, self.latest, self.report) = (config, host, None, Default::default());
        self.change_to(plan, Reason::Reopened);
        self.report_state();
        Ok(())
    }

    /// Closes or reopens counters and GPUs. The counters are closed when it returns; for the GPUs, ask
    /// [`Self::has_released_gpus`].
    pub fn set_paused(&mut self, paused: Paused) {
        if paused == self.health.paused {
            return;
        }
        self.advance(false);
        let resumes_cpus = self.health.paused.cpu && !paused.cpu;
        (self.health.paused, self.latest) = (paused, None);
        self.gpus.set_paused(paused.gpu);
        self.groups.set_paused(paused.cpu);
        let has_guessed = self.planner.prober.set_paused(paused.cpu);
        if resumes_cpus && has_guessed {
            self.replan(true);
        }
        self.repair();
        self.follow_workloads();
    }

    /// Whether, in a pause, every process that had a GPU open has ended.
    pub fn has_released_gpus(&mut self) -> bool {
        self.gpus.is_released()
    }
}
