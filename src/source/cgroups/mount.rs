//! Finds the cgroup v2 tree.

use std::path::PathBuf;

use crate::catalog::{Reason, Unavailable};
use crate::host::Folder;

/// A whole tree is preferred to the part that a container sees of itself.
pub fn find_tree(root: &Folder) -> Result<PathBuf, Unavailable> {
    let table = root.text("proc/self/mountinfo").unwrap_or_default();
    let mounted =
        table.lines().filter(|line| line.contains(" - cgroup2 ")).filter_map(|line| line.split(' ').nth(4));
    let mounted = mounted.map(|point| PathBuf::from(point.replace("\\040", " ")));
    // The table has this process's own paths, which may begin with the root folder or not.
    let mounted = mounted.map(|point| {
        root.path().join(point.strip_prefix(root.path()).or(point.strip_prefix("/")).unwrap_or(&point))
    });
    let usual = ["sys/fs/cgroup", "sys/fs/cgroup/unified"].map(|path| root.path().join(path));
    let trees = usual.into_iter().chain(mounted).filter(|tree| tree.join("cgroup.controllers").exists());
    trees.min_by_key(|tree| tree.join("cgroup.type").exists()).ok_or_else(|| {
        Reason::NoCgroup2.because(match root.join("sys/fs/cgroup").entries().is_empty() {
            true => "no cgroup tree is mounted; in a container, mount the host's /sys/fs/cgroup",
            false => "this host has only cgroup v1; boot it with systemd.unified_cgroup_hierarchy=1",
        })
    })
}
