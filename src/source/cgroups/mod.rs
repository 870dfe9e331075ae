//! Finds the cgroups of a machine, and which of them are workloads.

mod containers;
mod kubernetes;
mod mount;
mod naming;
mod slurm;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use mount::find_tree;
use naming::{Context, Namer, Naming};

use super::with_file_access;
use crate::config::Discovery;
use crate::host::Folder;
use crate::plan::Labels;

/// A change that the root's `cgroup.stat` does not show is found this late.
const RESCAN: Duration = Duration::from_secs(30);
/// How long a cgroup whose name may yet come makes every reading look again.
const YOUTH: Duration = Duration::from_secs(60);

pub struct Cgroup {
    /// Its folder's inode, which the kernel never gives out twice.
    pub id: u64,
    pub folder: PathBuf,
    /// The position of its parent, which comes before it.
    pub parent: Option<usize>,
    /// Set for a workload.
    pub labels: Option<Labels>,
    /// A pod whose name is not known.
    pub is_unnamed: bool,
    path: String,
    context: Context,
    /// Its labels will not change.
    is_settled: bool,
    seen_at: Duration,
}

pub struct Cgroups {
    pub tree: PathBuf,
    pub all: Vec<Cgroup>,
    namer: Namer,
    root: Folder,
    /// When it was scanned, with `cgroup.stat` as it was then.
    scanned: Option<(Duration, String)>,
}

impl Cgroups {
    pub fn new(root: &Folder, tree: PathBuf, discovery: Discovery) -> Self {
        Self { tree, all: Vec::new(), namer: Namer::new(root, discovery), root: root.clone(), scanned: None }
    }

    pub fn discovery(&self) -> &Discovery {
        &self.namer.discovery
    }

    pub fn is_outdated(&self, now: Duration) -> bool {
        self.scanned.as_ref().is_none_or(|(at, stat)| {
            now - *at >= RESCAN
                || self.all.iter().any(|cgroup| !cgroup.is_settled && now - cgroup.seen_at < YOUTH)
                || self.stat().as_ref() != Some(stat)
        })
    }

    /// Looks in earnest, for one that came while another went. If so, the next reading has to scan.
    pub fn verify(&mut self, now: Duration) {
        let ids = |all: &[Cgroup]| all.iter().map(|cgroup| cgroup.id).collect::<Vec<_>>();
        let before = ids(&self.all);
        self.scan(now);
        self.scanned.take_if(|_| ids(&self.all) != before);
    }

    pub fn scan(&mut self, now: Duration) {
        self.scanned = Some((now, self.stat().unwrap_or_default()));
        let mut known: HashMap<_, _> = self.all.drain(..).map(|cgroup| (cgroup.id, cgroup)).collect();
        self.namer.forget_names();
        with_file_access(|| {
            let mut unvisited = vec![(self.tree.clone(), None)];
            while let Some((folder, parent)) = unvisited.pop() {
                let Ok(metadata) = folder.metadata() else { continue };
                // A folder has two links, and one for each below it. Reading it would list some 70 files.
                if metadata.nlink() != 2 {
                    let entries = folder.read_dir().into_iter().flatten().flatten();
                    let children = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                    unvisited.extend(children.map(|entry| (entry.path(), Some(self.all.len()))));
                }
                let cgroup = match known.remove(&metadata.ino()).filter(|cgroup| cgroup.folder == folder) {
                    Some(cgroup) if cgroup.is_settled => Cgroup { parent, ..cgroup },
                    earlier => self.describe(
                        metadata.ino(),
                        folder,
                        parent,
                        earlier.map_or(now, |cgroup| cgroup.seen_at),
                    ),
                };
                self.all.push(cgroup);
            }
        });
    }

    /// The cgroup of a process of the host, if the root folder's `proc/` is the host's.
    pub fn of_process(&self, process: u32) -> Option<&Cgroup> {
        sees_all_processes(&self.root).then_some(())?;
        let lines = std::fs::read(self.root.path().join(format!("proc/{process}/cgroup"))).ok()?;
        let path = lines.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"0::"))?;
        let path = as_text(std::os::unix::ffi::OsStrExt::from_bytes(path));
        // From within a cgroup namespace, the path climbs out with `/..` and names only the rest.
        let rest = path.trim_start_matches("/..");
        let mut fitting = self
            .all
            .iter()
            .filter(|cgroup| if rest == path { cgroup.path == path } else { cgroup.path.ends_with(rest) });
        fitting.next().filter(|_| fitting.next().is_none())
    }

    fn stat(&self) -> Option<String> {
        Folder::new(&self.tree).text("cgroup.stat")
    }

    fn describe(&mut self, id: u64, folder: PathBuf, parent: Option<usize>, seen_at: Duration) -> Cgroup {
        let path =
            format!("/{}", as_text(folder.strip_prefix(&self.tree).unwrap_or(Path::new("")).as_os_str()));
        let within = parent.map(|parent| self.all[parent].context.clone()).unwrap_or_default();
        let Naming { labels, context, is_settled, is_unnamed } = self.namer.name(&path, &folder, within);
        let labels = labels.map(|labels| {
            let all = [("cgroup", path.clone())].into_iter().chain(labels);
            all.map(|(name, value)| (name.to_owned(), value)).collect()
        });
        Cgroup { id, folder, parent, labels, is_unnamed, path, context, is_settled, seen_at }
    }
}

/// Whether the root folder's `proc/` is the host's, or a copy, and not that of a container.
pub fn sees_all_processes(root: &Folder) -> bool {
    !root.join("proc/self").path().is_symlink() || root.text("proc/2/comm").as_deref() == Some("kthreadd")
}

/// A byte that is not UTF-8 becomes U+FFFD and two hexadecimal digits. So that two names stay two, a U+FFFD that was
/// there is doubled.
fn as_text(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text += &chunk.valid().replace('\u{fffd}', "\u{fffd}\u{fffd}");
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\u{fffd}{byte:02x}"));
    }
    text
}
