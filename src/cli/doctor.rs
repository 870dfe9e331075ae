//! `doctor`: try what the exporter needs, and give the fix for each thing that fails.

use std::io::Write;

use super::{Error, output};
use crate::catalog::{Catalog, Reason, Resolver, Unavailable, no_tracefs};
use crate::host::Host;
use crate::plan::{Plan, expected_capacities};
use crate::scheduler::choose_method;
use crate::source::{
    Access, Opener, Perf, Prober, SystemClock, descriptor_limit, sees_all_processes, shortfall,
};

enum Verdict {
    Fine(String),
    /// Nothing in this config needs it.
    Remark(Unavailable),
    Problem(Unavailable),
    Untested,
}

pub fn run(flags: &super::Flags, out: &mut impl Write) -> Result<(), Error> {
    let (config, mut host) = flags.load()?;
    let catalog = Catalog::new(config, &host)?;
    super::survey::find_gpus(&mut host, false);
    // As if everything opened, so that one fault does not hide the next.
    let mut accept = |_: &_, _| Ok(());
    let mut resolver = Resolver::new(&catalog, &host, &mut accept);
    let metrics = resolver.exported()?;
    let plan =
        Plan::new(&catalog, &host, &resolver.resolution(metrics), &expected_capacities(&catalog, &host));

    let permission = permission(&catalog, &host);
    let counters = counters(&catalog, &host, matches!(permission, Verdict::Fine(_)));
    let verdicts = [
        ("permission", permission),
        ("counters", counters),
        ("tracefs", tracefs(&host, &plan)),
        ("descriptors", descriptors(&plan)),
        ("gpus", gpus(&catalog, &host)),
        ("workloads", workloads(&catalog, &host)),
    ];
    let rows = verdicts.iter().map(|(subject, verdict)| {
        let (status, text) = match verdict {
            Verdict::Fine(text) => ("ok", text.clone()),
            Verdict::Remark(why) => ("note", format!("{why} (this config does not need it)")),
            Verdict::Problem(why) => ("PROBLEM", why.to_string()),
            Verdict::Untested => ("untested", "a PMU is present; trying it takes permission".to_owned()),
        };
        [(*subject).to_owned(), status.to_owned(), text]
    });
    output::table(out, ["CHECK", "RESULT", "DETAIL"], rows)?;
    match verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Problem(_))).count() {
        0 => Ok(()),
        problems => Err(Error::Failed(format!("{} found", output::counted(problems, "problem")))),
    }
}

/// Opens one of the kernel's own events on a CPU of this kind.
fn try_open(
    prober: &mut Prober,
    catalog: &Catalog,
    host: &Host,
    kind: usize,
    name: &str,
) -> Result<(), Unavailable> {
    let cpus = host.online().filter(|cpu| cpu.kind == kind);
    let cpu = cpus.min_by_key(|cpu| host.isolated.contains(cpu.id)).ok_or(Reason::CpuOffline)?;
    prober.try_open(&mut Perf, &catalog.kernel_event(host, kind, name)?, cpu.id)
}

fn permission(catalog: &Catalog, host: &Host) -> Verdict {
    if let Err(why) = try_open(&mut Prober::default(), catalog, host, 0, "cpu-clock") {
        return Verdict::Problem(why);
    }
    let access = Access::of_this_process();
    let holder = match (access.sys_admin, access.perfmon) {
        (true, _) => "CAP_SYS_ADMIN",
        (false, true) => "CAP_PERFMON",
        (false, false) => "no capability",
    };
    let level = access.paranoid.map_or("unknown".to_owned(), |level| level.to_string());
    Verdict::Fine(format!("a CPU-wide event opens, with {holder} at paranoid level {level}"))
}

fn counters(catalog: &Catalog, host: &Host, is_permitted: bool) -> Verdict {
    if (0..host.kinds.len()).all(|kind| host.core_pmu(kind).is_none()) {
        let fix = match host.virtual_machine {
            true => {
                "the hypervisor gives this virtual machine no PMU; turn on its virtual PMU, or choose an instance type that has one"
            }
            false => {
                "the kernel shows no core PMU; in a virtual machine turn on the virtual PMU, and otherwise see `dmesg | grep -i -e pmu -e 'performance events'`"
            }
        };
        return Verdict::Problem(Reason::NoPmu.because(format!("{fix}. Software events still count")));
    }
    if !is_permitted {
        return Verdict::Untested;
    }
    let mut prober = Prober::default();
    if let Err(why) =
        (0..host.kinds.len()).try_for_each(|kind| try_open(&mut prober, catalog, host, kind, "cycles"))
    {
        return Verdict::Problem(why);
    }
    let capacities = prober.capacities(&mut Perf, &SystemClock::default(), catalog, host);
    if let Some((pmu, _)) = capacities.iter().find(|(_, capacity)| capacity.general == 0) {
        let detail = format!("another program has pinned every general counter of {pmu}; stop that profiler");
        return Verdict::Problem(Reason::Starved.because(detail));
    }
    let free: Vec<_> = capacities.iter().map(|(pmu, capacity)| format!("{pmu} {capacity}")).collect();
    Verdict::Fine(free.join("; "))
}

fn tracefs(host: &Host, plan: &Plan) -> Verdict {
    let is_needed =
        plan.metrics.iter().flat_map(|metric| &metric.absent).any(|(why, _)| why.reason == Reason::NoTracefs);
    match host.tracefs().and_then(|tracefs| tracefs.id("sched", "sched_switch")).map_err(no_tracefs) {
        Ok(_) => Verdict::Fine("tracepoints can be looked up".into()),
        Err(why) if is_needed => Verdict::Problem(why),
        Err(why) => Verdict::Remark(why),
    }
}

fn gpus(catalog: &Catalog, host: &Host) -> Verdict {
    match host.gpus.problems.first() {
        Some(problem) if catalog.uses_gpus() => Verdict::Problem(problem.into()),
        Some(problem) => Verdict::Remark(problem.into()),
        None => {
            let is_unmapped = catalog.config.workloads.is_some()
                && !host.gpus.is_empty()
                && !sees_all_processes(&host.root);
            let unmapped = "; papi_gpu_workload_info stays empty without the host's processes in /proc, which the chart's gpu.mapWorkloads gives";
            let found = output::counted(host.gpus.devices().count(), "GPU");
            Verdict::Fine(format!("{found} found{}", if is_unmapped { unmapped } else { "" }))
        }
    }
}

fn workloads(catalog: &Catalog, host: &Host) -> Verdict {
    let mut refusal = None;
    match (choose_method(catalog, host, &mut Perf, &mut refusal), refusal) {
        _ if catalog.config.workloads.is_none() => Verdict::Fine("this config has none".into()),
        (Err(why), _) => Verdict::Problem(why),
        (Ok(_), Some(why)) => Verdict::Fine(format!("counted by the costlier method `perf`; {}", why.detail)),
        (Ok(method), None) => Verdict::Fine(format!("counted by the method `{}`", method.name())),
    }
}

fn descriptors(plan: &Plan) -> Verdict {
    if Perf.reserve(plan.descriptors()) < plan.descriptors() {
        return Verdict::Problem(shortfall(Some(plan.descriptors())));
    }
    Verdict::Fine(format!(
        "the counters need {}, and the limit is {}",
        plan.descriptors(),
        descriptor_limit()
    ))
}
