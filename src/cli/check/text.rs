//! The findings of `check`, for people.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::Findings;
use crate::cli::output::{self, counted};
use crate::cli::survey;
use crate::host::IdList;
use crate::plan::Metric;

impl Findings<'_> {
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let plan = &self.plan;
        survey::describe_machine(self.catalog, self.host)
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?;
        for (metric, lines) in
            plan.metrics.iter().zip(&self.derivations).filter(|(metric, _)| !metric.series.is_empty())
        {
            let (kind, level) = (metric.family.metric_type.name(), metric.per);
            let (series, coverage) = (metric.series.len(), percent(metric.coverage));
            writeln!(out, "\n{}: {kind} per {level}, {series} series, coverage {coverage}", metric.family)?;
            for (depth, line) in lines {
                writeln!(out, "{}{line}", "  ".repeat(1 + depth))?;
            }
        }
        for metric in plan.workloads.metrics.iter().filter(|metric| !metric.series.is_empty()) {
            let (kind, coverage) = (metric.family.metric_type.name(), percent(metric.coverage));
            writeln!(out, "\n{}: {kind} per workload, coverage {coverage}", metric.family)?;
        }
        if !plan.groups.is_empty() {
            writeln!(out)?;
            self.write_groups(out)?;
        }
        if plan.all_metrics().any(|metric| !metric.absent.is_empty()) {
            writeln!(out)?;
            output::table(
                out,
                ["UNAVAILABLE", "REASON", "DETAIL"],
                plan.all_metrics().flat_map(absent_rows),
            )?;
        }
        writeln!(out)?;
        self.notes().iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
        writeln!(
            out,
            "The config is valid: {} of {} available, {} series, {} in {}{}.",
            plan.all_metrics().filter(|metric| !metric.series.is_empty()).count(),
            counted(plan.all_metrics().count(), "metric"),
            plan.series(),
            counted(plan.descriptors(), "descriptor"),
            counted(plan.groups.len(), "group"),
            if self.shortfall.is_some() { ", once the limit on open files is raised" } else { "" },
        )
    }

    /// A row for each distinct group, with all the CPUs that have it.
    fn write_groups(&self, out: &mut impl Write) -> io::Result<()> {
        let mut rows: IndexMap<_, (Vec<u32>, Vec<&str>)> = IndexMap::new();
        for group in &self.plan.groups {
            let names: Vec<_> =
                group.members.iter().map(|member| self.plan.events[member.event].name.as_str()).collect();
            let family = self.host.pmu(&group.site.pmu).map_or(&*group.site.pmu, |pmu| pmu.family());
            let (cpus, boxes) = rows.entry((family, names.join(", "), percent(group.coverage))).or_default();
            cpus.push(group.cpu);
            if boxes.last() != Some(&&*group.site.pmu) {
                boxes.push(&group.site.pmu);
            }
        }
        let rows = rows.into_iter().map(|((family, events, coverage), (cpus, boxes))| {
            let pmu = if boxes.len() == 1 {
                boxes[0].to_owned()
            } else {
                format!("{family} ({} boxes)", boxes.len())
            };
            [pmu, IdList::from_iter(cpus).to_string(), coverage, events]
        });
        output::table(out, ["GROUP ON", "CPUS", "COVERAGE", "EVENTS"], rows)
    }
}

fn absent_rows(metric: &Metric) -> impl Iterator<Item = [String; 3]> {
    metric.absent.iter().map(|(why, count)| {
        let part = if metric.series.is_empty() { String::new() } else { format!(" ({count} series)") };
        [format!("{}{part}", metric.name), why.reason.label().to_owned(), why.detail.to_string()]
    })
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
