//! Which CPUs and NUMA nodes exist, and which core, L3 and socket each CPU belongs to.

use std::collections::HashSet;

use super::cache::read_caches;
use super::{Cache, CacheLevel, Folder, IdList};

pub const CPU_FOLDER: &str = "sys/devices/system/cpu";

/// A logical CPU.
#[derive(Clone, Debug)]
pub struct Cpu {
    pub id: u32,
    pub online: bool,
    pub core: u32,
    pub l3: Option<u32>,
    pub numa: Option<u32>,
    pub socket: u32,
    /// An index into [`Host::kinds`](super::Host::kinds).
    pub kind: usize,
    pub caches: Vec<Cache>,
    pub max_hertz: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct NumaNode {
    pub id: u32,
    pub memory_bytes: Option<u64>,
    /// The online ones.
    pub cpus: IdList,
}

pub fn online_cpus(root: &Folder) -> IdList {
    let folder = root.join(CPU_FOLDER);
    folder.parse("online").unwrap_or_else(|| {
        let is_online = |cpu: &u32| folder.parse(&format!("cpu{cpu}/online")) != Some(0);
        folder.numbered("cpu").into_iter().filter(is_online).collect()
    })
}

pub fn read_nodes(root: &Folder, online: &IdList) -> Vec<NumaNode> {
    let folder = root.join("sys/devices/system/node");
    let read = |id| {
        let node = folder.join(format!("node{id}"));
        let total = node.text("meminfo").and_then(|text| {
            text.split_once("MemTotal:")?.1.split_whitespace().next()?.parse::<u64>().ok()?.checked_mul(1024)
        });
        let listed: IdList = node.parse("cpulist").unwrap_or_default();
        NumaNode {
            id,
            memory_bytes: total,
            cpus: listed.iter().filter(|&cpu| online.contains(cpu)).collect(),
        }
    };
    folder.numbered("node").into_iter().map(read).collect()
}

impl Cpu {
    /// Reads a CPU that is not among the `known` ones, and numbers its core and L3 to agree with theirs.
    pub(super) fn read(root: &Folder, id: u32, nodes: &[NumaNode], known: &[Self]) -> Self {
        let folder = root.join(format!("{CPU_FOLDER}/cpu{id}"));
        let socket = folder.parse("topology/physical_package_id").unwrap_or(0);
        let threads: IdList = folder.parse("topology/thread_siblings_list").unwrap_or_default();
        let cores = known.iter().filter(|cpu| cpu.socket == socket).map(|cpu| (cpu.id, cpu.core));
        let core = number_unit(folder.parse("topology/core_id"), &threads, cores);
        let caches = read_caches(&folder);
        let l3 = caches.iter().find(|cache| cache.level == CacheLevel::L3).map(|cache| {
            number_unit(cache.id, &cache.shared_with, known.iter().filter_map(|cpu| Some((cpu.id, cpu.l3?))))
        });
        let numa = nodes.iter().find(|node| node.cpus.contains(id)).map(|node| node.id);
        let max_hertz =
            folder.parse::<u64>("cpufreq/cpuinfo_max_freq").and_then(|kilohertz| kilohertz.checked_mul(1000));
        Self { id, online: true, core, l3, numa, socket, kind: 0, caches, max_hertz }
    }

    pub fn cache(&self, level: CacheLevel) -> Option<&Cache> {
        self.caches.iter().find(|cache| cache.level == level)
    }
}

/// A number for the unit that `members` share, given the (CPU, unit) pairs so far. The kernel's own
/// number serves unless it is missing or taken: a socket of two dies can repeat its core numbers.
fn number_unit(
    kernel: Option<u32>,
    members: &IdList,
    known: impl Iterator<Item = (u32, u32)> + Clone,
) -> u32 {
    if let Some((_, unit)) = known.clone().find(|&(cpu, _)| members.contains(cpu)) {
        return unit;
    }
    kernel.filter(|&wanted| known.clone().all(|(_, unit)| unit != wanted)).unwrap_or_else(|| {
        let taken: HashSet<_> = known.map(|(_, unit)| unit).collect();
        (0..).find(|unit| !taken.contains(unit)).unwrap_or_default()
    })
}
