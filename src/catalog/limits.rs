//! Refuses a config that would come to more than a machine should carry, before any of it is planned.

use std::collections::HashSet;

use super::{Class, Metric, NamedEvent};
use crate::config::{Diagnostic, Settings};
use crate::formula::Program;
use crate::host::{Host, Level};

const MAX_SERIES: usize = 1_000_000;
/// The terms and steps that one reading works through.
const MAX_WORK: usize = 8_000_000;

pub fn check_host(
    metrics: &[Metric],
    classes: &[Class],
    events: &[NamedEvent],
    host: &Host,
    settings: &Settings,
) -> Result<(), Diagnostic> {
    let counted = || host.online().filter(|cpu| settings.cpus.includes(host, cpu.id));
    let places =
        Level::ALL.map(|level| (level, counted().map(|cpu| cpu.place(level)).collect::<HashSet<_>>().len()));
    let is_shared: Vec<_> = (events.iter())
        .map(|NamedEvent { event, .. }| event.gpu.is_some() || host.is_uncore(&event.pmu))
        .collect();
    let cpus: Vec<_> =
        classes.iter().map(|class| counted().filter(|cpu| class.cpus.contains(cpu.id)).count()).collect();
    check(metrics, "list fewer metrics, or add them up with `per: socket`", |metric| {
        let level = metric.per.unwrap_or(settings.per);
        let series = places.iter().find(|(known, _)| *known == level).map_or(1, |(_, count)| *count);
        let of_class = |(program, cpus): (&Result<Program, _>, &usize)| {
            let Ok(program) = program else { return 0 };
            let terms: usize = program.inputs().map(|input| if is_shared[input] { 1 } else { *cpus }).sum();
            terms + program.instructions.len() * series.min(*cpus)
        };
        (series, metric.programs.iter().zip(&cpus).map(of_class).sum())
    })
}

/// `most` is how many workloads there may be.
pub fn check_workloads(metrics: &[Metric], most: usize) -> Result<(), Diagnostic> {
    check(metrics, "list fewer under `workloads.metrics`, or lower `workloads.max`", |metric| {
        let each = metric
            .programs
            .iter()
            .flatten()
            .map(|program| program.inputs().count() + program.instructions.len());
        (most, most * each.sum::<usize>())
    })
}

/// `size` gives a metric's series, and the work of reading them.
fn check(metrics: &[Metric], help: &str, size: impl Fn(&Metric) -> (usize, usize)) -> Result<(), Diagnostic> {
    let (mut series, mut work) = (0, 0);
    for metric in metrics.iter().filter(|metric| metric.is_available()) {
        let own = size(metric);
        (series, work) = (series + own.0, work + own.1);
        let excess = match (series > MAX_SERIES, work > MAX_WORK) {
            (true, _) => format!("has more than {MAX_SERIES} series"),
            (_, true) => format!("works through more than {MAX_WORK} terms at each reading"),
            _ => continue,
        };
        return Err(metric
            .mention
            .error(format!("with {}, the config {excess} on this machine", metric.name), help));
    }
    Ok(())
}
