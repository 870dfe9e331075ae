//! Counts a plan's workload metrics for some threads and their descendants, over one interval.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use indexmap::IndexSet;

use super::interval::Slot;
use super::totals::Totals;
use crate::catalog::{Event, Reason, Unavailable};
use crate::host::Host;
use crate::plan::Plan;
use crate::source::{Counters, Opener, Reading, Task, TaskPerf};

/// What to open for each thread.
pub struct TaskPlan<'a> {
    plan: &'a Plan,
    perf: TaskPerf,
    groups: Vec<TaskGroup>,
    /// Where kinds of core differ: each CPU with its kind. A group's time enabled goes on while the thread runs on
    /// another kind, so the time on each is measured apart.
    witnesses: Vec<(u32, usize)>,
    /// For each column, the share of its event's count that it takes.
    shares: Vec<f64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TaskGroup {
    events: Vec<usize>,
    /// The kind of core, unless it is the kernel that counts them.
    kind: Option<usize>,
}

pub struct TaskCounters<'a> {
    plan: &'a TaskPlan<'a>,
    /// For each group, its counters for each thread.
    groups: Vec<Result<Vec<Box<dyn Counters>>, Unavailable>>,
    witnesses: Vec<(usize, Box<dyn Counters>)>,
}

/// A metric's value and coverage.
pub type Outcome = Result<(f64, f64), Unavailable>;

impl<'a> TaskPlan<'a> {
    pub fn new(plan: &'a Plan, host: &Host, perf: TaskPerf) -> Self {
        let kind_of = |pmu: &str| host.kinds.iter().position(|kind| kind.pmu.as_deref() == Some(pmu));
        let (mut groups, mut seen) = (Vec::new(), IndexSet::new());
        for group in &plan.workloads.groups {
            let events: Vec<_> =
                group.members.iter().map(|member| member.event).filter(|&event| seen.insert(event)).collect();
            groups.extend((!events.is_empty()).then(|| TaskGroup { events, kind: kind_of(&group.site.pmu) }));
        }
        let kinds =
            host.online().filter_map(|cpu| Some((cpu.id, kind_of(host.kinds[cpu.kind].pmu.as_ref()?)?)));
        let is_hybrid =
            kinds.clone().any(|(_, kind)| Some(kind) != kinds.clone().next().map(|first| first.1));
        let columns = &plan.workloads.columns;
        // A task's counter spans the classes of CPU that have its event, so they must not each take it whole.
        let shares = columns
            .iter()
            .map(|(_, event)| 1.0 / columns.iter().filter(|other| other.1 == *event).count() as f64);
        Self {
            plan,
            perf,
            groups,
            witnesses: kinds.filter(|_| is_hybrid).collect(),
            shares: shares.collect(),
        }
    }

    /// Whether the hardware events would get less of the counters now than if they were free. Another kind of core
    /// cannot be tried from here.
    pub fn is_hindered(&mut self) -> bool {
        let hardware: Vec<_> = self.groups.iter().filter(|group| group.kind.is_some()).cloned().collect();
        !hardware.is_empty() && (!self.witnesses.is_empty() || !self.run_together(&hardware))
    }

    /// Halves the groups that cannot run, as a hypervisor or a pinned event may leave fewer counters than the CPU has.
    pub fn fit(&mut self) {
        let mut unfitted = std::mem::take(&mut self.groups);
        while let Some(mut group) = unfitted.pop() {
            if group.events.len() == 1
                || group.kind.is_none()
                || !self.witnesses.is_empty()
                || self.run_together(&[group.clone()])
            {
                self.groups.push(group);
            } else {
                unfitted.push(TaskGroup { events: group.events.split_off(group.events.len() / 2), ..group });
                unfitted.push(group);
            }
        }
    }

    /// A thread that has ended meanwhile is passed over.
    pub fn open(&self, tasks: &BTreeSet<Task>) -> TaskCounters<'_> {
        let each = self.groups.iter().map(|group| group.events.len()).sum::<usize>() + self.witnesses.len();
        { self.perf }.reserve(each * tasks.len());
        let open = |events: &[&Event], task: Task, cpu| match self.perf.open_task(events, task, cpu) {
            Err(_) if matches!(task, Task::Thread(id) if has_ended(id)) => None,
            opened => Some(opened.map_err(|refusal| refusal.why)),
        };
        let mut groups: Vec<Result<Vec<_>, _>> = self
            .groups
            .iter()
            .map(|group| tasks.iter().filter_map(|&task| open(&self.events(group), task, None)).collect())
            .collect();
        let pairs =
            tasks.iter().flat_map(|&task| self.witnesses.iter().map(move |&(cpu, kind)| (task, cpu, kind)));
        let witnesses = pairs.filter_map(|(task, cpu, kind)| {
            Some(open(&[&Event::dummy()], task, Some(cpu))?.map(|opened| (kind, opened)))
        });
        let witnesses = witnesses.collect::<Result<_, _>>().unwrap_or_else(|why| {
            groups
                .iter_mut()
                .zip(&self.groups)
                .filter(|(_, group)| group.kind.is_some())
                .for_each(|(opened, _)| *opened = Err(why.clone()));
            Vec::new()
        });
        TaskCounters { plan: self, groups, witnesses }
    }

    fn events(&self, group: &TaskGroup) -> Vec<&'a Event> {
        group.events.iter().map(|&event| &self.plan.events[event].event).collect()
    }

    /// A thread's own group is put on the counters as it is started, if there is room.
    fn run_together(&mut self, groups: &[TaskGroup]) -> bool {
        let opened = groups.iter().map(|group| { self.perf }.open(&self.events(group), 0).ok());
        let Some(mut opened) = opened.collect::<Option<Vec<_>>>() else { return false };
        let mut reading = Reading::default();
        opened.iter_mut().all(|group| group.start().is_ok())
            && opened.iter_mut().all(|group| {
                group.read(&mut reading).is_ok()
                    && reading.running_ns > 0
                    && reading.running_ns == reading.enabled_ns
            })
    }
}

impl TaskCounters<'_> {
    /// It fails if there were events to open, and none did.
    pub fn start(&mut self) -> Result<(), Unavailable> {
        if let Some(first) = self.groups.first().filter(|_| self.groups.iter().flatten().all(Vec::is_empty)) {
            return Err(first.as_ref().err().cloned().unwrap_or(Reason::OpenFailed.because("it has ended")));
        }
        let groups = self.groups.iter_mut().flatten().flatten();
        groups
            .chain(self.witnesses.iter_mut().map(|(_, witness)| witness))
            .for_each(|counters| _ = counters.start());
        Ok(())
    }

    /// One for each of the plan's workload metrics. The tasks are known to have used `cpu_time` at least.
    pub fn read(mut self, elapsed: Duration, cpu_time: Duration) -> Vec<Outcome> {
        let (plan, mut reading) = (self.plan.plan, Reading::default());
        let mut time_on = |kind: usize| -> u64 {
            let witnesses = self.witnesses.iter_mut().filter(|(own, _)| *own == kind);
            witnesses
                .filter_map(|(_, witness)| witness.read(&mut reading).ok().map(|()| reading.running_ns))
                .sum()
        };
        let mut events: Vec<Outcome> = vec![Err(Reason::NotDefined.into()); plan.events.len()];
        for (group, opened) in self.plan.groups.iter().zip(self.groups) {
            let enabled = group.kind.filter(|_| !self.plan.witnesses.is_empty()).map(&mut time_on);
            let total = opened.and_then(|mut opened| add_up(&mut opened, group.events.len()));
            for (position, &event) in group.events.iter().enumerate() {
                events[event] = total.as_ref().map_err(Clone::clone).and_then(|total| match enabled.unwrap_or(total.enabled_ns) {
                    _ if has_escaped(Duration::from_nanos(total.enabled_ns), cpu_time) => {
                        Err(Reason::Denied.because("the kernel does not count a program that gains privileges, such as sudo; put `sudo` first"))
                    }
                    0 => Ok((0.0, 1.0)),
                    _ if total.running_ns == 0 => Err(Reason::Starved.because("it got no hardware counter")),
                    enabled => {
                        let coverage = (total.running_ns as f64 / enabled as f64).min(1.0);
                        Ok((total.counts[position] as f64 / coverage, coverage))
                    }
                });
            }
        }

        let (columns, metrics) = (&plan.workloads.columns, &plan.workloads.metrics);
        let slots = columns.iter().zip(&self.plan.shares).map(|(&(_, event), share)| {
            let (count, coverage) = events[event].clone().unwrap_or_default();
            Slot {
                value: count * share,
                seconds: elapsed.as_secs_f64(),
                coverage: Some(coverage),
                ..Slot::default()
            }
        });
        let mut totals = Totals::default();
        totals.adopt(&[], metrics, Duration::ZERO);
        totals.add(metrics, &slots.collect::<Vec<_>>(), elapsed, elapsed, Duration::MAX);
        let outcome = |(index, metric): (usize, &crate::plan::Metric)| {
            metric.unavailable().cloned().map_or(Ok(()), Err)?;
            let terms = || metric.series.iter().flat_map(|series| &series.sums).map(|sum| &sum.terms[..]);
            terms().flatten().try_for_each(|&(_, column)| events[columns[column].1].clone().map(drop))?;
            let differs = |a: &(f64, usize), b: &(f64, usize)| columns[a.1].1 == columns[b.1].1 && a.0 != b.0;
            if terms().any(|terms| terms.iter().any(|a| terms.iter().any(|b| differs(a, b)))) {
                return Err(Reason::MixedCores.into());
            }
            let (value, _, coverage) = totals.take_only(index, metric).ok_or(Reason::Undefined)?;
            Ok((value.present().ok_or(Reason::Undefined)?, coverage.unwrap_or(1.0)))
        };
        metrics.iter().enumerate().map(outcome).collect()
    }
}

fn add_up(threads: &mut [Box<dyn Counters>], members: usize) -> Result<Reading, Unavailable> {
    let (mut total, mut reading) =
        (Reading { counts: vec![0; members], ..Reading::default() }, Reading::default());
    for counters in threads {
        // The kernel answers ECHILD while a thread that is starting or ending has a part of the group.
        let is_read = (0..100).any(|_| {
            counters.read(&mut reading).inspect_err(|_| std::thread::sleep(Duration::from_millis(1))).is_ok()
        });
        is_read.then_some(()).ok_or(Reason::ReadFailed)?;
        total.enabled_ns += reading.enabled_ns;
        total.running_ns += reading.running_ns;
        total.counts.iter_mut().zip(&reading.counts).for_each(|(total, count)| *total += count);
    }
    Ok(total)
}

/// The kernel takes the counters from a program that gains privileges, which then runs for longer than they do. The
/// time before `exec` is not counted either.
fn has_escaped(counted: Duration, used: Duration) -> bool {
    counted * 20 < used || counted + Duration::from_millis(20) < used.mul_f64(0.8)
}

/// A zombie's folder stays, without its link to the program.
fn has_ended(thread: i32) -> bool {
    Path::new(&format!("/proc/{thread}/exe"))
        .read_link()
        .is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}
