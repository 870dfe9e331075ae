//! Pods and their containers. Their names come from the kubelet's links in `/var/log/containers`, a folder that holds
//! no log and gives no power over the node.

use std::collections::HashMap;

use super::containers::container_id;
use super::naming::{Context, Names, Naming};
use crate::host::Folder;

#[derive(Default)]
pub struct Pods {
    /// The namespace and name, by UID.
    by_uid: HashMap<String, (String, String)>,
    /// The namespace, pod and container, by the container's id.
    by_container: HashMap<String, [String; 3]>,
}

/// `kubepods`, `kubepods.slice`, or the like under a kubelet's `--cgroup-root`.
pub fn is_top(name: &str) -> bool {
    name.trim_end_matches(".slice").rsplit('-').next() == Some("kubepods")
}

impl Pods {
    pub fn read(root: &Folder) -> Self {
        let mut pods = Self::default();
        root.join("var/log/pods").entries().iter().for_each(|folder| pods.add_pod(folder));
        let links = root.join("var/log/containers");
        // POD_NAMESPACE_CONTAINER-ID.log points at /var/log/pods/NAMESPACE_POD_UID/CONTAINER/N.log.
        for link in links.entries() {
            let Some((names, id)) = link.strip_suffix(".log").and_then(|link| link.rsplit_once('-')) else {
                continue;
            };
            if let [pod, namespace, container] = names.split('_').collect::<Vec<_>>()[..] {
                pods.by_container.insert(id.to_owned(), [namespace, pod, container].map(str::to_owned));
            }
            let target = links.path().join(&link).read_link().unwrap_or_default();
            target
                .iter()
                .nth_back(2)
                .and_then(|folder| folder.to_str())
                .into_iter()
                .for_each(|folder| pods.add_pod(folder));
        }
        pods
    }

    /// A pod is a workload for what its named containers do not own: its sandbox, and the runtime's helpers.
    pub fn name(&self, name: &str, within: Context, namespaces: &[String]) -> Naming {
        let wanted = |names: Names| {
            Some(names).filter(|names| namespaces.is_empty() || namespaces.contains(&names[0].1))
        };
        if let Context::Pod(uid) = &within {
            let Some(id) = container_id(name) else { return Naming::settled(None, Context::Guest) };
            return match self.by_container.get(id) {
                Some(names) => Naming::settled(
                    wanted(["namespace", "pod", "container"].into_iter().zip(names.clone()).collect()),
                    Context::Guest,
                ),
                None if self.by_uid.is_empty() && namespaces.is_empty() => {
                    let labels = vec![("pod_uid", uid.clone()), ("container", id[..12].to_owned())];
                    Naming { is_settled: false, ..Naming::settled(Some(labels), Context::Guest) }
                }
                // The link comes just after the container starts, and never for a sandbox.
                None => Naming { is_settled: false, ..Naming::settled(None, Context::Guest) },
            };
        }
        let Some(uid) = pod_uid(name) else { return Naming::settled(None, within) };
        match self.by_uid.get(&uid).cloned() {
            Some((namespace, pod)) => {
                Naming::settled(wanted(vec![("namespace", namespace), ("pod", pod)]), Context::Pod(uid))
            }
            None => {
                let labels =
                    (self.by_uid.is_empty() && namespaces.is_empty()).then(|| vec![("pod_uid", uid.clone())]);
                Naming { is_unnamed: labels.is_none(), labels, context: Context::Pod(uid), is_settled: false }
            }
        }
    }

    fn add_pod(&mut self, folder: &str) {
        if let [namespace, pod, uid] = folder.split('_').collect::<Vec<_>>()[..] {
            self.by_uid.insert(uid.to_owned(), (namespace.to_owned(), pod.to_owned()));
        }
    }
}

/// From `podUID`, or from the systemd driver's `kubepods-burstable-podU_I_D.slice`.
fn pod_uid(name: &str) -> Option<String> {
    let uid = match name.strip_suffix(".slice") {
        Some(slice) => slice.rsplit_once("-pod")?.1,
        None => name.strip_prefix("pod")?,
    };
    Some(uid.replace('_', "-"))
}
