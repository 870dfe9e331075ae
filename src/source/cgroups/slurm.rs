//! Slurm's jobs, and whose they are.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use nix::unistd::{Uid, User};

use crate::host::Folder;

/// A directory server may take longer to name a user, or never answer.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Users {
    names: HashMap<u32, String>,
    /// The one lookup that is under way.
    pending: Option<(u32, Receiver<String>)>,
}

/// The number of `job_123`, or the SLUID that names the folder from Slurm 26.05 on.
pub fn job<'a>(parent: &str, name: &'a str) -> Option<&'a str> {
    let is_number = |id: &&str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit());
    let is_sluid = |id: &str| {
        id.len() == 13 && id.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
    };
    match name.strip_prefix("job_").filter(is_number) {
        Some(number) => parent.contains("slurm").then_some(number),
        None => (parent.ends_with("slurmstepd.scope") && name.strip_prefix('s').is_some_and(is_sluid))
            .then_some(name),
    }
}

impl Users {
    /// From a parent `uid_N`, or else the owner of a task. The task of the step `extern` is root's.
    pub fn of_job(&mut self, root: &Folder, parent: &str, job: &Path) -> Option<String> {
        let children =
            |folder: Folder| folder.entries().into_iter().map(move |name| (folder.join(&name), name));
        let owner = |process: &str| {
            let status = root.text(&format!("proc/{process}/status"))?;
            status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().next()?.parse().ok()
        };
        let by_task = || {
            let steps = children(Folder::new(job)).filter(|(_, name)| name.starts_with("step_"));
            let tasks = steps
                .flat_map(|(step, _)| children(step.join("user")))
                .filter(|(_, name)| name.starts_with("task_"));
            let mut lists = tasks.filter_map(|(task, _)| task.text("cgroup.procs"));
            lists.find_map(|processes| processes.lines().take(4).filter_map(owner).find(|&user| user != 0))
        };
        self.name(parent.rsplit_once("/uid_").and_then(|(_, user)| user.parse().ok()).or_else(by_task)?)
    }

    /// The number, if the user has no name. Nothing while that is not known.
    fn name(&mut self, user: u32) -> Option<String> {
        // An earlier lookup may have to be collected first.
        while !self.names.contains_key(&user) {
            let patience = if self.pending.is_some() { Duration::ZERO } else { PATIENCE };
            let (asked, answer) = self.pending.get_or_insert_with(|| (user, look_up(user)));
            let name = match answer.recv_timeout(patience) {
                Err(RecvTimeoutError::Timeout) => return None,
                name => name.unwrap_or(asked.to_string()),
            };
            self.names.insert(*asked, name);
            self.pending = None;
        }
        self.names.get(&user).cloned()
    }
}

fn look_up(user: u32) -> Receiver<String> {
    let (answer, receiver) = channel();
    let look = move || User::from_uid(Uid::from_raw(user)).ok().flatten().map(|user| answer.send(user.name));
    drop(std::thread::Builder::new().spawn(look));
    receiver
}
