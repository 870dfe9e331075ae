//! Root folders that look like a machine's sysfs and procfs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Output;
use super::program::BINARY;

const CPU: &str = "sys/devices/system/cpu";
const PMUS: &str = "sys/bus/event_source/devices";

const ARMV8_EVENTS: &str = "l1i_cache_refill=0x01 l1i_tlb_refill=0x02 l1d_cache_refill=0x03 l1d_cache=0x04 l1d_tlb_refill=0x05 \
    ld_retired=0x06 st_retired=0x07 inst_retired=0x08 exc_taken=0x09 br_mis_pred=0x10 cpu_cycles=0x11 br_pred=0x12 l1i_cache=0x14 \
    l2d_cache=0x16 l2d_cache_refill=0x17 inst_spec=0x1b stall_frontend=0x23 stall_backend=0x24 l2d_tlb_refill=0x2d l2i_tlb_refill=0x2e";
const NEOVERSE_EVENTS: &str =
    "br_retired=0x21 br_mis_pred_retired=0x22 ll_cache_rd=0x36 ll_cache_miss_rd=0x37";
const SLOT_EVENTS: &str = "op_retired=0x3a op_spec=0x3b stall=0x3c stall_slot_backend=0x3d stall_slot_frontend=0x3e stall_slot=0x3f \
    cnt_cycles=0x4004";

/// CPUs 0-3 are the first threads of four cores, two in each socket; with SMT, 4-7 are their
/// siblings. A socket is a NUMA node.
pub struct Machine {
    folder: TempDir,
    pub cpus: u32,
}

impl Machine {
    fn new(threads: u32, cores_per_l3: u32, identity: &str) -> Self {
        Self::sized(4, threads, cores_per_l3, identity)
    }

    /// Two sockets of Zen 4, without a PMU.
    pub fn large(cpus: u32) -> Self {
        Self::sized(
            cpus / 2,
            2,
            8,
            "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: Scripted EPYC\nstepping\t: 1",
        )
    }

    /// A config of so many counters that any machine has, each of an event of its own.
    pub fn many_counters(count: usize) -> String {
        let names: Vec<_> = (0..count).map(|index| format!("event_number_{index}")).collect();
        let define = |(index, name)| format!("  {name}: {{event: software/config={}/}}\n", 100 + index);
        format!("metrics: {names:?}\ndefine:\n{}", names.iter().enumerate().map(define).collect::<String>())
    }

    fn sized(all: u32, threads: u32, cores_per_l3: u32, identity: &str) -> Self {
        let (machine, half) = (Self { folder: TempDir::new().unwrap(), cpus: all * threads }, all / 2);
        let sharing = |cpu: u32, cores: u32| {
            list((0..all * threads).filter(|other| other % all / cores == cpu % all / cores))
        };
        for cpu in 0..machine.cpus {
            let topology = [
                format!("physical_package_id={}", cpu % all / half),
                format!("core_id={}", cpu % half),
                format!("thread_siblings_list={}", sharing(cpu, 1)),
            ];
            machine.files(&format!("{CPU}/cpu{cpu}/topology"), &topology.join(" "));
            let caches = [
                (1, "Data", 48, 1),
                (1, "Instruction", 32, 1),
                (2, "Unified", 2048, 1),
                (3, "Unified", 32768, cores_per_l3),
            ];
            for (index, (level, kind, kib, cores)) in caches.into_iter().enumerate() {
                let files =
                    format!("level={level} type={kind} size={kib}K shared_cpu_list={}", sharing(cpu, cores));
                machine.files(
                    &format!("{CPU}/cpu{cpu}/cache/index{index}"),
                    &(files + " coherency_line_size=64 ways_of_associativity=8"),
                );
            }
        }
        for node in 0..2 {
            machine
                .write(&format!("sys/devices/system/node/node{node}/cpulist"), &sharing(node * half, half));
            machine.write(
                &format!("sys/devices/system/node/node{node}/meminfo"),
                &format!("Node {node} MemTotal: {} kB", (node + 1) << 20),
            );
        }
        machine.write(
            "proc/cpuinfo",
            &(0..machine.cpus).map(|cpu| format!("processor\t: {cpu}\n{identity}\n\n")).collect::<String>(),
        );
        machine.set_online(0..machine.cpus);
        machine.write("sys/kernel/tracing/events/sched/sched_switch/id", "316");
        machine.pmu("software", "type=1");
        machine.pmu("tracepoint", "type=2");
        machine
    }

    /// An x86 guest without a PMU.
    pub fn guest() -> Self {
        Self::x86("GenuineIntel", 6, 143, 8, 2)
    }

    fn x86(vendor: &str, family: u32, model: u32, stepping: u32, cores_per_l3: u32) -> Self {
        let identity = format!(
            "vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: Test \"CPU\"\nstepping\t: {stepping}\nflags\t\t: fpu hypervisor"
        );
        let machine = Self::new(2, cores_per_l3, &identity);
        machine.write("proc/sys/kernel/nmi_watchdog", "1");
        machine.pmu(
            "msr",
            "type=9 format/event=config:0-63 events/tsc=event=0x00 events/cpu_thermal_margin=event=0x07",
        );
        machine.pmu("msr", "events/cpu_thermal_margin.snapshot=1 events/cpu_thermal_margin.unit=C");
        machine
    }

    pub fn intel(model: u32, stepping: u32) -> Self {
        let machine = Self::x86("GenuineIntel", 6, model, stepping, 2);
        machine.intel_core("cpu", "type=4");
        machine.pmu("cpu", "format/any=config:21");
        machine.intel_uncore();
        machine
    }

    fn intel_uncore(&self) {
        self.rapl();
        for (name, type_id) in [("uncore_imc_0", 20), ("uncore_imc_1", 21), ("uncore_imc_free_running_0", 22)]
        {
            self.pmu(
                name,
                &format!("type={type_id} cpumask=0,2 format/event=config:0-7 format/umask=config:8-15"),
            );
            self.scaled(name, "cas_count_read", "event=0x05,umask=0xcf", "6.103515625e-5", "MiB");
            self.scaled(name, "cas_count_write", "event=0x05,umask=0xf0", "6.103515625e-5", "MiB");
        }
    }

    pub fn sapphire_rapids() -> Self {
        Self::intel(143, 8)
    }

    /// The odd CPUs are small cores, with half the L1 data cache line size.
    pub fn hybrid(model: u32) -> Self {
        let machine = Self::x86("GenuineIntel", 6, model, 2, 2);
        machine.intel_core("cpu_core", "type=4 cpus=0,2,4,6");
        machine.intel_core("cpu_atom", "type=10 cpus=1,3,5,7");
        machine.intel_uncore();
        for cpu in [1, 3, 5, 7] {
            machine.files(&format!("{CPU}/cpu{cpu}/cache/index0"), "size=32K coherency_line_size=32");
        }
        machine
    }

    /// Each core has an L3 of its own.
    pub fn amd(family: u32, model: u32) -> Self {
        let machine = Self::x86("AuthenticAMD", family, model, 1, 1).with_amd_pmus();
        machine.pmu("amd_l3", "type=11 cpumask=0-3 format/event=config:0-7 format/umask=config:8-15");
        machine.pmu(
            "amd_df",
            "type=13 cpumask=0,2 format/event=config:0-7,32-37 format/umask=config:8-15,24-27",
        );
        machine
    }

    /// The cores', the memory controllers' and the packages'.
    pub fn with_amd_pmus(self) -> Self {
        let (machine, second) = (&self, self.cpus / 4);
        machine.pmu(
            "cpu",
            "type=4 format/event=config:0-7,32-35 format/umask=config:8-15 format/cmask=config:24-31",
        );
        machine.pmu("cpu", "format/edge=config:18 format/inv=config:23 events/cpu-cycles=event=0x76 events/instructions=event=0xc0");
        machine.pmu("cpu", "events/branch-instructions=event=0xc2 events/branch-misses=event=0xc3 events/cache-misses=event=0x64,umask=0x09");
        for (unit, cpu) in [0, 0, second, second].into_iter().enumerate() {
            let files = format!(
                "type={} cpumask={cpu} format/event=config:0-7 format/rdwrmask=config:8-9",
                30 + unit
            );
            machine.pmu(&format!("amd_umc_{unit}"), &files);
        }
        machine.rapl();
        self
    }

    pub fn zen4() -> Self {
        Self::amd(25, 17)
    }

    /// `events` are the common events that sysfs lists, as `name=number`.
    pub fn arm(implementer: u32, part: u32, events: &str) -> Self {
        Self::arm_revision(implementer, part, (3, 1), events)
    }

    fn arm_revision(implementer: u32, part: u32, (variant, revision): (u32, u32), events: &str) -> Self {
        let identity = format!(
            "CPU implementer\t: {implementer:#x}\nCPU architecture: 8\nCPU variant\t: {variant:#x}\nCPU part\t: {part:#x}\nCPU revision\t: {revision}"
        );
        let machine = Self::new(1, 2, &identity);
        machine.pmu("armv8_pmuv3_0", "type=8 cpus=0-3 format/event=config:0-15 format/long=config1:0");
        for (name, code) in events.split_whitespace().map(|event| event.split_once('=').unwrap()) {
            machine.pmu("armv8_pmuv3_0", &format!("events/{name}=event={code}"));
        }
        machine
    }

    pub fn armv8(implementer: u32, part: u32) -> Self {
        Self::arm(implementer, part, ARMV8_EVENTS)
    }

    /// With a mesh in each socket.
    pub fn neoverse(part: u32, variant: u32, revision: u32) -> Self {
        let slots = if part == 0xd0c { "" } else { SLOT_EVENTS };
        let machine = Self::arm_revision(
            0x41,
            part,
            (variant, revision),
            &format!("{ARMV8_EVENTS} {NEOVERSE_EVENTS} {slots}"),
        );
        for socket in 0..2 {
            let files = format!(
                "type={} cpumask={} format/type=config:0-15 format/eventid=config:16-26",
                20 + socket,
                2 * socket
            );
            machine.pmu(&format!("arm_cmn_{socket}"), &(files + " events/hnf_mc_reqs=type=0x5,eventid=0xd"));
        }
        machine
    }

    pub fn neoverse_n1() -> Self {
        Self::neoverse(0xd0c, 3, 1)
    }

    pub fn grace() -> Self {
        let machine = Self::neoverse(0xd4f, 0, 0);
        for socket in 0..2 {
            machine.remove(&format!("{PMUS}/arm_cmn_{socket}"));
            let files = format!("type={} cpumask={} format/event=config:0-32", 20 + socket, 2 * socket);
            let events = " events/cmem_rd_data=event=0x1a5 events/cmem_wr_total_bytes=event=0x1db";
            machine.pmu(&format!("nvidia_scf_pmu_{socket}"), &(files + events));
        }
        machine
    }

    /// With the codes of the kernel's generic branch events.
    pub fn power(version: &str, branches: &str, misses: &str) -> Self {
        let machine = Self::new(
            2,
            2,
            &format!("cpu\t\t: POWER, altivec supported\nrevision\t: 2.2 (pvr {version} 1202)"),
        );
        machine.pmu(
            "cpu",
            "type=4 format/event=config:0-59 format/pmc=config:16-19 events/cpu-cycles=event=0x1e",
        );
        machine.pmu(
            "cpu",
            &format!("events/branch-instructions=event={branches} events/branch-misses=event={misses}"),
        );
        machine
    }

    fn intel_core(&self, name: &str, files: &str) {
        self.pmu(name, files);
        self.pmu(
            name,
            "format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 format/inv=config:23",
        );
        self.pmu(
            name,
            "format/cmask=config:24-31 format/offcore_rsp=config1:0-63 events/cpu-cycles=event=0x3c",
        );
        self.pmu(name, "events/instructions=event=0xc0 events/branch-instructions=event=0xc4 events/branch-misses=event=0xc5");
        self.pmu(
            name,
            "events/cache-references=event=0x2e,umask=0x4f events/cache-misses=event=0x2e,umask=0x41",
        );
        self.pmu(
            name,
            "events/ref-cycles=event=0x00,umask=0x03 format/frontend=config1:0-23 format/ldlat=config1:0-15",
        );
    }

    fn rapl(&self) {
        self.pmu("power", &format!("type=12 cpumask=0,{} format/event=config:0-7", self.cpus / 4));
        self.scaled("power", "energy-pkg", "event=0x02", "2.3283064365386962890625e-10", "Joules");
        self.scaled("power", "energy-ram", "event=0x03", "2.3283064365386962890625e-10", "Joules");
    }

    pub fn scaled(&self, pmu: &str, event: &str, terms: &str, scale: &str, unit: &str) {
        self.pmu(
            pmu,
            &format!("events/{event}={terms} events/{event}.scale={scale} events/{event}.unit={unit}"),
        );
    }

    /// `files` holds `name=content` pairs.
    pub fn pmu(&self, name: &str, files: &str) {
        self.files(&format!("{PMUS}/{name}"), files);
    }

    pub fn files(&self, folder: &str, files: &str) {
        for (name, text) in files.split(' ').map(|file| file.split_once('=').unwrap()) {
            self.write(&format!("{folder}/{name}"), &format!("{text}\n"));
        }
    }

    pub fn set_online(&self, cpus: impl IntoIterator<Item = u32>) {
        self.write(&format!("{CPU}/online"), &list(cpus));
    }

    pub fn write(&self, file: &str, text: &str) -> PathBuf {
        let path = self.root().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Makes a cgroup and those above it, and returns its inode.
    pub fn cgroup(&self, path: &str) -> u64 {
        self.write("sys/fs/cgroup/cgroup.controllers", "");
        let folder = self.root().join("sys/fs/cgroup").join(path);
        fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::MetadataExt::ino(&folder.metadata().unwrap())
    }

    pub fn remove(&self, folder: &str) {
        fs::remove_dir_all(self.root().join(folder)).unwrap();
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// Runs a command offline on this machine, with `config` as `config.yaml`.
    pub fn run(&self, config: &str, arguments: &[&str]) -> Output {
        self.write("config.yaml", config);
        let flags = ["--offline", "-c", "config.yaml", "--path.rootfs", "."];
        Output::of(Command::new(BINARY).current_dir(self.root()).args(arguments).args(flags))
    }

    /// The JSON rows of `list`.
    pub fn list(&self, config: &str, names: &[&str]) -> Vec<serde_json::Value> {
        let rows = self.run(config, &[&["list", "--format", "json"], names].concat()).json();
        rows.as_array().unwrap().clone()
    }

    /// Each row of `list` for a name, as its terms or else its reason.
    pub fn terms(&self, config: &str, name: &str) -> String {
        let rows: Vec<_> = self.list(config, &[name]).iter().map(terms_of).collect();
        rows.join(" | ")
    }

    pub fn plan(&self, config: &str) -> serde_json::Value {
        self.run(config, &["check", "--format", "json"]).json()
    }
}

/// `2*cpu:4:0x1c7 + cpu:4:0x1b7/0x10001`: coefficient, PMU, type, config and config1.
pub fn terms_of(row: &serde_json::Value) -> String {
    let text = |value: &serde_json::Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let term = |term: &serde_json::Value| {
        let coefficient =
            term["coefficient"].as_f64().filter(|&factor| factor != 1.0).map(|factor| format!("{factor}*"));
        let config1 = Some(text(&term["config1"]))
            .filter(|config1| config1 != "0x0")
            .map(|config1| format!("/{config1}"));
        let domain =
            Some(text(&term["domain"])).filter(|domain| domain != "all").map(|domain| format!(" ({domain})"));
        let event = [&term["pmu"], &term["type"], &term["config"]].map(text).join(":");
        [coefficient, Some(event), config1, domain].into_iter().flatten().collect::<String>()
    };
    match row["terms"].as_array() {
        _ if row["available"] == false => text(&row["reason"]),
        Some(terms) => terms.iter().map(term).collect::<Vec<_>>().join(" + "),
        None => "gauge".to_owned(),
    }
}

fn list(cpus: impl IntoIterator<Item = u32>) -> String {
    cpus.into_iter().map(|cpu| cpu.to_string()).collect::<Vec<_>>().join(",")
}
