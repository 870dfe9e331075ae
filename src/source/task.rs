//! Counters for the threads of one process and all that it starts, which an ordinary user may open too.

use std::collections::BTreeSet;
use std::io;

use super::perf::{explain, open_group};
use super::{Access, Counters, Opener, Refusal};
use crate::catalog::{Event, Reason, Unavailable};
use crate::config::Domain;
use crate::host::Folder;

/// As an [`Opener`], it tries events on this thread.
#[derive(Clone, Copy)]
pub struct TaskPerf {
    /// The kernel allows this process only the user domain.
    pub is_user_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// What this thread starts next, from its `exec` on.
    NextCommand,
    Thread(i32),
}

impl TaskPerf {
    pub fn of_this_process() -> Self {
        Self { is_user_only: Self { is_user_only: false }.open(&[&Event::dummy()], 0).is_err() }
    }

    /// On one CPU, or on all. The counters of [`Task::NextCommand`] start by themselves.
    pub fn open_task(
        self,
        events: &[&Event],
        task: Task,
        cpu: Option<u32>,
    ) -> Result<Box<dyn Counters>, Refusal> {
        let narrow =
            |(member, event): (usize, &&Event)| self.narrow(event).map_err(|why| Refusal { member, why });
        let events: Vec<_> = events.iter().enumerate().map(narrow).collect::<Result<_, _>>()?;
        open_group(&Vec::from_iter(&events), explain_for_task, |builder| {
            match task {
                Task::NextCommand => builder.observe_self().enable_on_exec(true),
                Task::Thread(id) => builder.observe_pid(id),
            };
            builder.inherit(true);
            cpu.into_iter().for_each(|cpu| _ = builder.one_cpu(cpu as usize));
        })
    }

    fn narrow(self, event: &Event) -> Result<Event, Unavailable> {
        if !self.is_user_only {
            return Ok(event.clone());
        }
        // These would open, and read zero.
        if event.happens_in_kernel() || matches!(event.domain, Domain::Kernel | Domain::Hypervisor) {
            return Err(Reason::NoCapability.because(
                "it happens in the kernel, which takes CAP_PERFMON or kernel.perf_event_paranoid at 1",
            ));
        }
        Ok(Event { domain: Domain::User, ..event.clone() })
    }
}

impl Opener for TaskPerf {
    fn open(&mut self, events: &[&Event], _: u32) -> Result<Box<dyn Counters>, Refusal> {
        self.open_task(events, Task::Thread(0), None)
    }
}

/// The threads of a process and of all its descendants, as they are now.
pub fn threads(process: i32) -> BTreeSet<Task> {
    let (mut found, mut unvisited) = (BTreeSet::new(), vec![process.to_string()]);
    while let Some(process) = unvisited.pop() {
        let tasks = Folder::new(format!("/proc/{process}/task"));
        for thread in tasks.numbered("").into_iter().filter(|&thread| thread != std::process::id()) {
            found.insert(Task::Thread(thread as i32));
            let children = tasks.text(&format!("{thread}/children")).unwrap_or_default();
            unvisited.extend(children.split_whitespace().map(str::to_owned));
        }
    }
    found
}

fn explain_for_task(event: &Event, error: &io::Error) -> Unavailable {
    let paranoid = || Access::of_this_process().paranoid.unwrap_or(2);
    match error.raw_os_error() {
        Some(libc::EACCES) if paranoid() > 2 => Reason::Paranoid.because(format!(
            "kernel.perf_event_paranoid is {}, which leaves counting to root; run: sudo sysctl kernel.perf_event_paranoid=2",
            paranoid()
        )),
        Some(libc::EACCES) => Reason::NoCapability.because("the process is another user's, which takes CAP_PERFMON"),
        Some(libc::EINVAL) if event.domain == Domain::User && event.pmu.as_ref() == "msr" => {
            Reason::NoCapability.because("it cannot be counted in the user domain alone, and so takes CAP_PERFMON")
        }
        _ => explain(event, error),
    }
}
