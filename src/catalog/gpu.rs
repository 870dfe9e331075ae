//! A GPU's quantities as events.

use std::collections::HashSet;

use super::name::EventName;
use super::terms::Scaled;
use super::view::Meaning;
use super::{Catalog, Reason, Unavailable, entry};
use crate::config::Choice;
use crate::host::{GpuFault, GpuProblem, Gpus, Quantity};

/// No PMU has this type.
const NOT_PERF: u32 = u32::MAX;

/// The event, if some GPU has it.
pub fn event(gpus: &Gpus, quantity: Quantity) -> Result<Scaled, Unavailable> {
    if !gpus.units.iter().any(|gpu| gpu.has(quantity)) {
        return Err(match gpus.problems.first() {
            Some(problem) => problem.into(),
            None if gpus.units.is_empty() => Reason::NoGpu.into(),
            None => unsupported(quantity),
        });
    }
    let mut event = Scaled::plain("gpu", NOT_PERF, 0).event;
    (event.gpu, event.is_level) = (Some(quantity), quantity.is_level());
    Ok(Scaled { event, scale: quantity.scale(), unit: quantity.unit().map(str::to_owned) })
}

pub fn unsupported(quantity: Quantity) -> Unavailable {
    match quantity {
        Quantity::Reading(_) => Reason::NotImplemented.because("the GPU or its driver does not report it"),
        Quantity::Attribute(name) => Reason::NoAttribute.because(format!("the GPU does not report {name}")),
    }
}

impl Catalog {
    /// Whether a metric of the config may come down to a GPU's quantity.
    pub fn uses_gpus(&self) -> bool {
        self.need_gpus(&self.config.metrics)
    }

    pub fn need_gpus(&self, entries: &[Choice]) -> bool {
        let entries: Vec<_> = self.expand(entries).iter().flatten().map(entry).collect();
        self.views[..self.uarchs.len()].iter().any(|view| {
            let (mut unvisited, mut seen) = (Vec::from_iter(&entries), HashSet::new());
            while let Some(alternative) = unvisited.pop() {
                for (name, _) in alternative.formula.names() {
                    match view.meaning(name, alternative) {
                        Ok((Meaning::Event(EventName::Gpu(_)), _)) => return true,
                        Ok((Meaning::Definition(key), _)) if seen.insert(key.clone()) => {
                            unvisited.extend(&view.layer.definitions[&key].alternatives);
                        }
                        _ => {}
                    }
                }
            }
            false
        })
    }
}

impl From<&GpuProblem> for Unavailable {
    fn from(problem: &GpuProblem) -> Self {
        let reason = match problem.fault {
            GpuFault::NoLibrary => Reason::NoGpuLibrary,
            GpuFault::Driver => Reason::GpuDriver,
            GpuFault::Denied => Reason::GpuDenied,
            GpuFault::Lost => Reason::GpuLost,
            GpuFault::Timeout => Reason::GpuTimeout,
            GpuFault::Suspended => Reason::GpuSuspended,
            GpuFault::Unsupported => Reason::NotImplemented,
            GpuFault::Failed => Reason::ReadFailed,
        };
        reason.because(problem.detail.as_str())
    }
}
