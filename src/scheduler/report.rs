//! Logs what is missing and why, in one line, each time that it changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::MetricSnapshot;
use crate::catalog::Reason;
use crate::plan::Plan;

const MAX_NAMES: usize = 12;

#[derive(Default)]
pub struct Report {
    /// Each metric's position and reason.
    missing: Vec<(usize, Reason)>,
}

impl Report {
    /// `refusals` holds the particulars that the plan could not know.
    pub fn update(&mut self, plan: &Plan, metrics: &[MetricSnapshot], refusals: &BTreeMap<Reason, Arc<str>>) {
        // An idle CPU's ratio comes and goes, and needs no one's attention. Nor does a new workload, and a pause has a line of its own.
        let missing = metrics.iter().enumerate().flat_map(|(index, metric)| {
            metric
                .absent
                .iter()
                .map(|(reason, _)| reason)
                .filter(move |&&reason| {
                    !(matches!(reason, Reason::Undefined | Reason::Paused)
                        || index >= plan.metrics.len() && reason == Reason::Reopened)
                })
                .map(move |&reason| (index, reason))
        });
        if missing.clone().eq(self.missing.iter().copied()) {
            return;
        }
        self.missing = missing.collect();
        if self.missing.is_empty() {
            tracing::info!("every metric is counted again");
            return;
        }
        let all: Vec<_> = plan.all_metrics().collect();
        let mut causes: IndexMap<_, Vec<_>> = IndexMap::new();
        for &(index, reason) in &self.missing {
            let (planned, metric) = (all[index], &metrics[index]);
            let foreseen =
                planned.absent.iter().find(|(why, _)| why.reason == reason).map(|(why, _)| &why.detail);
            let detail = foreseen.or(refusals.get(&reason)).map_or(reason.meaning(), |detail| detail);
            let part = if metric.unavailable().is_some() { "" } else { " in part" };
            causes.entry((reason, detail)).or_default().push(format!("{}{part}", planned.name));
        }
        let causes = causes.into_iter().map(|((reason, detail), mut names)| {
            if names.len() > MAX_NAMES {
                let more = format!("and {} more", names.len() - MAX_NAMES);
                names.splice(MAX_NAMES.., [more]);
            }
            format!("{} ({}: {detail})", names.join(", "), reason.label())
        });
        tracing::warn!("unavailable: {}", causes.collect::<Vec<_>>().join("; "));
    }
}
