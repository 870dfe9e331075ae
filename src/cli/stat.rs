//! `stat`: count one command or process, with all its threads and children.

mod report;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use report::Report;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::Error;
use super::child::Runner;
use super::survey::Format;
use crate::catalog::{Catalog, Resolver};
use crate::config::{Config, CpuSelection, Diagnostic, Method, Text, Workloads};
use crate::control::{ControlError, Request, Source, ask};
use crate::host::{Folder, Host};
use crate::plan::{Plan, expected_capacities};
use crate::scheduler::{Outcome, TaskPlan};
use crate::source::{Prober, Task, TaskPerf, threads};

/// How often the threads of a process are listed anew, if one began while the counters were being opened.
const ATTACH_TRIES: usize = 5;

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// Sets, presets, definitions and events, with commas between them
    #[arg(
        short,
        long,
        value_name = "NAME,...",
        default_value = "workload,PAPI_BR_MSP,context-switches,page-faults"
    )]
    metrics: Vec<String>,
    /// Count a running process, until it ends or Ctrl-C
    #[arg(short, long, value_name = "PID", conflicts_with = "command", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
    /// With --pid: the longest to count
    #[arg(long, value_name = "TIME", conflicts_with = "command", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// For people or for programs
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Where the report goes [default: standard error]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The command to count
    #[arg(value_name = "COMMAND", required_unless_present = "pid", trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(flags: &super::Flags, own: &Flags) -> Result<(), Error> {
    let (runner, mut perf) = (Runner::new(), TaskPerf::of_this_process());
    let (config, host) = flags.load()?;
    let plan = plan(Arc::unwrap_or_clone(config), &host, own, &mut perf)?;
    // Before the command runs, so that its result is not lost to a bad path.
    let create = |path: &PathBuf| {
        File::create(path).map_err(|error| {
            Error::Failed(format!("cannot write {}: {error}; check --output", path.display()))
        })
    };
    let file = own.output.as_ref().map(create).transpose()?;

    let mut tasks = TaskPlan::new(&plan, &host, perf);
    let (lease, remark) = if tasks.is_hindered() { take_lease(flags) } else { (None, None) };
    tasks.fit();
    let (outcomes, elapsed, peak_memory, status) = match own.pid {
        Some(process) => watch(&tasks, process, own.duration)?,
        None => {
            let (counters, began) = (tasks.open(&BTreeSet::from([Task::NextCommand])), Instant::now());
            let (ending, elapsed) = (runner.run(&own.command, || ())?, began.elapsed());
            (counters.read(elapsed, ending.cpu_time), elapsed, Some(ending.peak_memory), ending.status)
        }
    };
    drop(lease);

    let report = Report {
        metrics: &plan.workloads.metrics,
        outcomes,
        elapsed,
        peak_memory,
        is_user_only: perf.is_user_only,
        remark,
    };
    let mut text = Vec::new();
    report.write(&mut text, own.format)?;
    match file.map(|mut file| file.write_all(&text)) {
        Some(Ok(())) => {}
        None => io::stderr().write_all(&text)?,
        Some(Err(error)) => {
            text.extend(format!("error: cannot write to --output, so the report is here: {error}\n").bytes());
            io::stderr().write_all(&text)?;
            return Error::from_status(status.max(1));
        }
    }
    Error::from_status(status)
}

/// The plan of a workload that may run on any CPU.
fn plan(mut config: Config, host: &Host, own: &Flags, perf: &mut TaskPerf) -> Result<Plan, Error> {
    let names: Vec<_> = own
        .metrics
        .iter()
        .flat_map(|list| split_names(list))
        .map(|name| vec![Text::unplaced(name)])
        .collect();
    if names.is_empty() {
        return Err(Diagnostic::new(
            "--metrics is empty",
            "name a metric; `papi-exporter list` shows them",
            None,
        )
        .into());
    }
    (config.workloads, config.settings.cpus) = (Some(Workloads::single(names)), CpuSelection::All);
    let (catalog, mut prober) = (Catalog::new(config.into(), host)?, Prober::default());
    let mut probe = |event: &_, cpu| prober.try_open(perf, event, cpu);
    let mut resolution = Resolver::new(&catalog, host, &mut probe).resolution(Vec::new());
    resolution.add_workloads(&catalog, host, &mut probe, Ok(Method::Perf))?;
    Ok(Plan::new(&catalog, host, &resolution, &expected_capacities(&catalog, host)))
}

/// The commas within `pmu/a=1,b=2/` are the event's own.
fn split_names(list: &str) -> impl Iterator<Item = &str> {
    let mut is_within = false;
    let parts = list.split(move |c| {
        is_within ^= c == '/';
        c == ',' && !is_within
    });
    parts.map(str::trim).filter(|name| !name.is_empty())
}

/// The connection that holds the pause, and what the user should know of it.
fn take_lease(flags: &super::Flags) -> (Option<UnixStream>, Option<String>) {
    match ask(&flags.control_socket(), &Request::Hold { only: Some(Source::Cpu) }) {
        Ok((lease, _)) => (Some(lease), Some("the running exporter was paused, to free its counters".into())),
        Err(ControlError::NoExporter(_)) => (None, None),
        Err(error) => {
            (None, Some(format!("a running exporter holds counters, and could not be paused: {error}")))
        }
    }
}

/// The values, the time, the peak memory and an exit status.
fn watch(
    tasks: &TaskPlan,
    process: i32,
    duration: Option<Duration>,
) -> Result<(Vec<Outcome>, Duration, Option<u64>, u8), Error> {
    let end = Pid::from_raw(process).and_then(|process| pidfd_open(process, PidfdFlags::empty()).ok());
    let end = end.ok_or_else(|| {
        Error::Failed(format!("there is no process {process}, or that is a thread; `pgrep NAME` finds one"))
    })?;
    let stops = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]);
    let signals = stops.thread_block().and_then(|()| SignalFd::new(&stops)).map_err(io::Error::from)?;
    // A thread that begins meanwhile may or may not have inherited its parent's counters.
    let mut known = threads(process);
    let mut counters = tasks.open(&known);
    for _ in 1..ATTACH_TRIES {
        let now = threads(process);
        if now.is_subset(&known) {
            break;
        }
        (counters, known) = (tasks.open(&now), now);
    }
    counters
        .start()
        .map_err(|why| Error::Failed(format!("cannot count process {process}: {}", why.detail)))?;
    let (began, mut peak) = (Instant::now(), None);
    // An ended process has no memory left to ask about, so it is asked all along.
    loop {
        peak = peak_memory(process).or(peak);
        let left =
            duration.unwrap_or(Duration::MAX).saturating_sub(began.elapsed()).min(Duration::from_millis(100));
        let mut waited = [PollFd::new(&end, PollFlags::IN), PollFd::new(&signals, PollFlags::IN)];
        if left.is_zero() || poll(&mut waited, left.try_into().ok().as_ref()).is_ok_and(|ready| ready > 0) {
            let elapsed = began.elapsed();
            return Ok((counters.read(elapsed, Duration::ZERO), elapsed, peak_memory(process).or(peak), 0));
        }
    }
}

fn peak_memory(process: i32) -> Option<u64> {
    let status = Folder::new("/proc").text(&format!("{process}/status"))?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
