//! `check`: validate the config and show the plan.

mod notes;
mod text;
mod workloads;

use std::io::Write;

use clap::Args;
use indexmap::IndexMap;
use serde_json::json;
use workloads::WorkloadFindings;

use super::survey::{self, Format, Trials};
use super::{Error, output};
use crate::catalog::{Catalog, Reason, Resolver, Unavailable};
use crate::config::{Method, Otlp, Stamps};
use crate::host::Host;
use crate::plan::{Capacities, Plan};
use crate::scheduler::choose_method;
use crate::source::{Opener, Perf, shortfall};

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// Exit with status 1 if anything is unavailable
    #[arg(long)]
    strict: bool,
    /// The config, as with -c
    #[arg(value_name = "FILE", conflicts_with = "config_file")]
    pub file: Option<std::path::PathBuf>,
    #[command(flatten)]
    survey: survey::Flags,
}

struct Findings<'a> {
    catalog: &'a Catalog,
    host: &'a Host,
    plan: Plan,
    capacities: Capacities,
    /// For each metric, the lines that lead down to native events.
    derivations: Vec<Vec<(usize, String)>>,
    shortfall: Option<Unavailable>,
    unused: Vec<String>,
    otlp: Option<Otlp>,
    workloads: Option<WorkloadFindings>,
}

pub fn run(flags: &super::Flags, own: &Flags, out: &mut impl Write) -> Result<(), Error> {
    let (config, mut host) = flags.load()?;
    let otlp = Otlp::resolve(config.otlp.as_ref())?;
    // Offline, the certificates are on another machine.
    if let Some(otlp) = otlp.as_ref().filter(|_| !own.survey.offline) {
        otlp.client_config(&mut Stamps::default())?;
    }
    super::reload::read_web_config(flags, &mut Stamps::default())?;
    let catalog = Catalog::new(config, &host)?;
    if catalog.uses_gpus() {
        survey::find_gpus(&mut host, own.survey.offline);
    }
    let mut trials = Trials::new(own.survey.offline);
    let mut probe = |event: &_, cpu| trials.try_open(event, cpu);
    let mut resolver = Resolver::new(&catalog, &host, &mut probe);
    let metrics = resolver.exported()?;
    let shown = metrics.iter().filter(|_| own.survey.format == Format::Text);
    let derivations = shown.map(|metric| derivation(&catalog, &resolver, metric)).collect();
    let mut unused = resolver.unused_definitions();
    let mut resolution = resolver.resolution(metrics);
    let mut bpf_refusal = None;
    let method = match own.survey.offline {
        true => Ok(catalog
            .config
            .workloads
            .as_ref()
            .and_then(|workloads| workloads.method)
            .unwrap_or(Method::Bpf)),
        false => choose_method(&catalog, &host, &mut Perf, &mut bpf_refusal),
    };
    resolution.add_workloads(&catalog, &host, &mut probe, method)?;
    unused
        .retain(|name| resolution.workloads.as_ref().is_none_or(|workloads| workloads.unused.contains(name)));

    let capacities = trials.capacities(&catalog, &host);
    let mut plan = Plan::new(&catalog, &host, &resolution, &capacities);
    // The exporter would open these and wait for a counter to come free.
    for metric in plan.metrics.iter_mut().filter(|metric| metric.coverage == 0.0) {
        metric.absent.push((
            Reason::Starved.because("no counter that one of its events can use is free"),
            metric.series.len(),
        ));
        metric.series.clear();
    }
    let is_short = !own.survey.offline && Perf.reserve(plan.descriptors()) < plan.descriptors();
    let shortfall = is_short.then(|| shortfall(Some(plan.descriptors())));

    let workloads = WorkloadFindings::new(&catalog, &host, &plan, &capacities, bpf_refusal);
    let findings = Findings {
        catalog: &catalog,
        host: &host,
        plan,
        capacities,
        derivations,
        shortfall,
        unused,
        otlp,
        workloads,
    };
    match own.survey.format {
        Format::Text => findings.write_text(out)?,
        Format::Json => output::json(out, &findings.json())?,
    }
    let lacking = findings
        .plan
        .all_metrics()
        .filter(|metric| !metric.absent.is_empty())
        .map(|metric| metric.name.as_str());
    let lacking: Vec<_> = lacking
        .chain(findings.shortfall.as_ref().map(|_| "whatever the limit on open files leaves out"))
        .collect();
    if own.strict && !lacking.is_empty() {
        return Err(Error::Failed(format!("unavailable, in whole or in part: {}", lacking.join(", "))));
    }
    Ok(())
}

/// Where kinds of core differ, each has its own lines, under its name.
fn derivation(
    catalog: &Catalog,
    resolver: &Resolver,
    metric: &crate::catalog::Metric,
) -> Vec<(usize, String)> {
    let mut variants: IndexMap<_, Vec<String>> = IndexMap::new();
    for (index, class) in
        resolver.classes.iter().enumerate().filter(|&(index, _)| metric.programs[index].is_ok())
    {
        let cpus = format!("{} (CPUs {})", catalog.uarchs[class.kind], class.cpus);
        variants.entry(resolver.derivation(metric, index)).or_default().push(cpus);
    }
    if variants.len() == 1 && metric.programs.iter().all(Result::is_ok) {
        return variants.into_keys().flatten().collect();
    }
    let headed = variants.into_iter().flat_map(|(lines, cpus)| {
        [(0, format!("on {}:", cpus.join(", ")))]
            .into_iter()
            .chain(lines.into_iter().map(|(depth, line)| (depth + 1, line)))
    });
    headed.collect()
}

impl Findings<'_> {
    fn json(&self) -> serde_json::Value {
        let plan = &self.plan;
        let metrics = plan.all_metrics().map(|metric| {
            let why = metric.unavailable();
            let absent = metric.absent.iter().map(|(why, series)| json!({"reason": why.reason.label(), "detail": why.detail, "series": series}));
            json!({
                "name": metric.name, "available": why.is_none(), "reason": why.map_or("", |why| why.reason.label()),
                "exported_as": metric.family.to_string(), "type": metric.family.metric_type.name(), "per": metric.per,
                "series": metric.series.len(), "coverage": why.is_none().then_some(metric.coverage),
                "absent": absent.collect::<Vec<_>>(),
            })
        });
        let groups = plan.groups.iter().map(|group| {
            let events = group.members.iter().map(|member| &plan.events[member.event]);
            let events: Vec<_> = events.map(|named| output::event_json(&named.name, &named.event)).collect();
            json!({"pmu": group.site.pmu, "cpu": group.cpu, "coverage": group.coverage, "events": events})
        });
        json!({
            "metrics": metrics.collect::<Vec<_>>(), "groups": groups.collect::<Vec<_>>(),
            "descriptors": plan.descriptors(), "series": plan.series(), "notes": self.notes(),
            "workloads": self.workloads.as_ref().map(WorkloadFindings::json),
        })
    }
}
