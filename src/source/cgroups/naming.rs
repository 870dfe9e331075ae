//! Tells from a cgroup's path whether it is a workload, and with what labels.

use std::path::Path;

use super::{containers, kubernetes, slurm};
use crate::config::{Discovery, WorkloadKind};
use crate::host::Folder;

pub type Names = Vec<(&'static str, String)>;

/// What a cgroup lies within.
#[derive(Clone, Default)]
pub enum Context {
    #[default]
    Host,
    Kubepods,
    /// With its UID.
    Pod(String),
    /// A container or a job, whose own arrangements are its business.
    Guest,
}

pub struct Naming {
    /// Besides `cgroup`. Absent if it is no workload.
    pub labels: Option<Names>,
    /// For its children.
    pub context: Context,
    pub is_settled: bool,
    pub is_unnamed: bool,
}

pub struct Namer {
    pub discovery: Discovery,
    root: Folder,
    /// Read when first needed in a scan.
    pods: Option<kubernetes::Pods>,
    users: slurm::Users,
}

impl Naming {
    pub fn settled(labels: Option<Names>, context: Context) -> Self {
        Self { labels, context, is_settled: true, is_unnamed: false }
    }
}

impl Namer {
    pub fn new(root: &Folder, discovery: Discovery) -> Self {
        Self { discovery, root: root.clone(), pods: None, users: slurm::Users::default() }
    }

    pub fn forget_names(&mut self) {
        self.pods = None;
    }

    pub fn name(&mut self, path: &str, folder: &Path, within: Context) -> Naming {
        let mut naming = self.discover(path, folder, within);
        if naming.labels.is_none() && self.discovery.matches(path) {
            (naming.labels, naming.is_unnamed) = (Some(Names::new()), false);
        }
        naming
    }

    fn discover(&mut self, path: &str, folder: &Path, within: Context) -> Naming {
        let (parent, name) = path.rsplit_once('/').unwrap_or_default();
        let finds = |kind| self.discovery.finds(kind);
        match within {
            Context::Guest => return Naming::settled(None, within),
            Context::Kubepods | Context::Pod(_) => {
                let pods = self.pods.get_or_insert_with(|| kubernetes::Pods::read(&self.root));
                return pods.name(name, within, &self.discovery.namespaces);
            }
            Context::Host => {}
        }
        if finds(WorkloadKind::Kubernetes) && kubernetes::is_top(name) {
            return Naming::settled(None, Context::Kubepods);
        }
        if let Some(job) = slurm::job(parent, name).filter(|_| finds(WorkloadKind::Slurm)) {
            let user = self.users.of_job(&self.root, parent, folder);
            let is_settled = user.is_some();
            let labels = [("slurm_job", job.to_owned())].into_iter().chain(user.map(|user| ("user", user)));
            return Naming { is_settled, ..Naming::settled(Some(labels.collect()), Context::Guest) };
        }
        if finds(WorkloadKind::Containers)
            && let Some(container) = containers::name(&self.root, parent, name)
        {
            return Naming::settled(Some(vec![("container", container)]), Context::Guest);
        }
        let is_unit =
            finds(WorkloadKind::Systemd) && (name.ends_with(".service") || name.ends_with(".scope"));
        // systemd puts `_` before a name that could pass for a controller's file.
        let unit = is_unit.then(|| vec![("unit", name.strip_prefix('_').unwrap_or(name).to_owned())]);
        let is_guest = containers::container_id(name).is_some() || slurm::job(parent, name).is_some();
        Naming::settled(unit, if is_guest { Context::Guest } else { Context::Host })
    }
}
