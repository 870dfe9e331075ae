//! Describes a machine from a root folder that holds its `sys/` and `proc/`.

mod attribute;
mod busy;
mod cache;
mod folder;
mod gpu;
mod gpu_quantity;
mod id_list;
mod identity;
mod place;
mod pmu;
mod topology;
mod tracefs;
mod uncore;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use attribute::{Attribute, AttributeValue};
pub use busy::busy_seconds;
pub use cache::{Cache, CacheLevel};
pub use folder::Folder;
pub use gpu::{Gpu, GpuFault, GpuId, GpuProblem, GpuVendor, Gpus};
pub use gpu_quantity::{Accrual, GpuReading, Quantity, gpu_attributes};
pub use id_list::{IdList, parse_number};
use identity::CpuInfo;
pub use identity::{Architecture, Identity};
pub use place::{Level, Place};
pub use pmu::{Alias, Field, Pmu, Role, name_key};
use topology::CPU_FOLDER;
pub use topology::{Cpu, NumaNode};
pub use tracefs::TracefsError;

#[derive(Clone, Debug)]
pub struct Host {
    pub root: Folder,
    /// Every CPU seen so far, by number. One that went offline stays, so that its labels do.
    pub cpus: Vec<Cpu>,
    pub online: IdList,
    /// Those under `isolcpus` or `nohz_full`.
    pub isolated: IdList,
    pub kinds: Vec<Kind>,
    pub nodes: Vec<NumaNode>,
    pub pmus: Vec<Pmu>,
    /// Empty until a source has asked their drivers.
    pub gpus: Gpus,
    pub nmi_watchdog: bool,
    pub virtual_machine: bool,
    cores_per_socket: BTreeMap<u32, u64>,
    /// The list of online CPUs, kept open since each reading looks at it; and its text when they were scanned.
    online_file: Option<Arc<(File, Vec<u8>)>>,
}

/// A kind of core. A hybrid CPU has several.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    pub identity: Identity,
    /// The name of its core PMU.
    pub pmu: Option<Arc<str>>,
    pub has_l3: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("no online CPU is described in {}; --path.rootfs must name a folder that holds sys/ and proc/", .0.display())]
pub struct NoCpus(PathBuf);

impl Host {
    pub fn read(root: &Path) -> Result<Self, NoCpus> {
        let host = Self::scan(Folder::new(root), None);
        if host.cpus.is_empty() { Err(NoCpus(root.join(CPU_FOLDER))) } else { Ok(host) }
    }

    /// Whether a CPU came or went since this description was made.
    pub fn is_outdated(&self) -> bool {
        let mut text = [0; 256];
        if let Some((file, known)) = self.online_file.as_deref()
            && file.read_at(&mut text, 0).is_ok_and(|length| text[..length] == *known)
        {
            return false;
        }
        let online = topology::online_cpus(&self.root);
        !online.is_empty() && online != self.online
    }

    /// The machine as it is now, with the numbering of this description.
    pub fn reread(&self) -> Self {
        Self::scan(self.root.clone(), Some(self))
    }

    fn scan(root: Folder, before: Option<&Self>) -> Self {
        let online = topology::online_cpus(&root);
        let info = CpuInfo::read(&root);
        let isolated = ["isolated", "nohz_full"].map(|file| root.text(&format!("{CPU_FOLDER}/{file}")));
        let isolated = isolated.iter().flatten().filter_map(|list| list.parse::<IdList>().ok());
        let mut host = Self {
            cpus: before.map(|host| host.cpus.clone()).unwrap_or_default(),
            online: IdList::default(),
            isolated: isolated.flat_map(|list| list.iter().collect::<Vec<_>>()).collect(),
            kinds: before.map(|host| host.kinds.clone()).unwrap_or_default(),
            nodes: topology::read_nodes(&root, &online),
            pmus: pmu::read_pmus(&root),
            gpus: before.map(|host| host.gpus.clone()).unwrap_or_default(),
            nmi_watchdog: root.parse("proc/sys/kernel/nmi_watchdog") == Some(1),
            virtual_machine: info.virtual_machine,
            cores_per_socket: BTreeMap::new(),
            online_file: None,
            root,
        };
        host.add_cpus(&online, &info, before);
        host.online = host.online().map(|cpu| cpu.id).collect();
        for (socket, _) in host.online().map(|cpu| (cpu.socket, cpu.core)).collect::<HashSet<_>>() {
            *host.cores_per_socket.entry(socket).or_default() += 1;
        }
        host.locate_uncore(before);
        let path = host.root.path().join(CPU_FOLDER).join("online");
        host.online_file =
            File::open(path).ok().map(|file| (file, format!("{}\n", host.online).into_bytes()).into());
        host
    }

    fn add_cpus(&mut self, online: &IdList, info: &CpuInfo, before: Option<&Self>) {
        self.cpus.iter_mut().for_each(|cpu| cpu.online = online.contains(cpu.id));
        let core_pmus = self.core_pmu_lists();
        let has_caches = before.is_some_and(|host| host.cpus.iter().all(|cpu| !cpu.caches.is_empty()));
        for id in online.iter().filter(|&id| before.is_none_or(|host| host.cpu(id).is_none())) {
            let mut cpu = Cpu::read(&self.root, id, &self.nodes, &self.cpus);
            // The kernel marks a CPU online before it describes its caches: take it up at the next look.
            if has_caches && cpu.caches.is_empty() {
                continue;
            }
            let pmu = core_pmus.iter().find(|(_, cpus)| cpus.as_ref().is_none_or(|cpus| cpus.contains(id)));
            let pmu = pmu.map(|(name, _)| name.clone());
            let kind = Kind { identity: info.identity(id).clone(), pmu, has_l3: cpu.l3.is_some() };
            cpu.kind = self.kinds.iter().position(|known| *known == kind).unwrap_or(self.kinds.len());
            if cpu.kind == self.kinds.len() {
                self.kinds.push(kind);
            }
            self.cpus.push(cpu);
        }
        self.cpus.sort_by_key(|cpu| cpu.id);
    }

    fn core_pmu_lists(&self) -> Vec<(Arc<str>, Option<IdList>)> {
        let registered = self.pmus.iter().filter_map(|pmu| match &pmu.role {
            Role::Core(cpus) => Some((pmu.name.clone(), cpus.clone())),
            _ => None,
        });
        // A copy of sysfs may lack the event_source bus and still tell Intel's kinds of core apart.
        let unregistered = ["cpu_core", "cpu_atom"].into_iter().filter_map(|name| {
            Some((name.into(), Some(self.root.parse(&format!("sys/devices/{name}/cpus"))?)))
        });
        registered.chain(unregistered).collect()
    }

    pub fn online(&self) -> impl Iterator<Item = &Cpu> + Clone {
        self.cpus.iter().filter(|cpu| cpu.online)
    }

    pub fn cpu(&self, id: u32) -> Option<&Cpu> {
        self.cpus.binary_search_by_key(&id, |cpu| cpu.id).ok().map(|index| &self.cpus[index])
    }

    pub fn pmu(&self, name: &str) -> Option<&Pmu> {
        self.pmus.iter().find(|pmu| *pmu.name == *name)
    }

    pub fn is_uncore(&self, pmu: &str) -> bool {
        self.pmu(pmu).is_some_and(|pmu| matches!(pmu.role, Role::Uncore { .. }))
    }

    pub fn core_pmu(&self, kind: usize) -> Option<&Pmu> {
        self.pmu(self.kinds[kind].pmu.as_ref()?)
    }

    /// Whether some core runs more than one thread.
    pub fn has_smt(&self) -> bool {
        self.online.iter().count() as u64 > self.cores_per_socket.values().sum()
    }

    /// Whether each location of the level `inner` lies within one of the level `outer`.
    pub fn nests(&self, inner: Level, outer: Level) -> bool {
        let mut enclosing = HashMap::new();
        self.cpus
            .iter()
            .all(|cpu| *enclosing.entry(cpu.place(inner)).or_insert(cpu.place(outer)) == cpu.place(outer))
    }
}
