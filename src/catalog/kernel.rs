//! The events that the kernel names itself, with their numbers from `linux/perf_event.h`.

use std::sync::LazyLock;

use indexmap::IndexMap;

use crate::host::name_key;

pub const HARDWARE: u32 = 0;
pub const SOFTWARE: u32 = 1;
pub const TRACEPOINT: u32 = 2;
pub const HW_CACHE: u32 = 3;
pub const RAW: u32 = 4;

/// The other names that Intel's core PMUs have in sysfs, so that they are known on every machine.
pub const SYSFS_NAMES: &[&str] = &[
    "mem-loads",
    "mem-loads-aux",
    "mem-stores",
    "slots",
    "topdown-retiring",
    "topdown-bad-spec",
    "topdown-fe-bound",
    "topdown-be-bound",
    "topdown-heavy-ops",
    "topdown-br-mispredict",
    "topdown-fetch-lat",
    "topdown-mem-bound",
    "topdown-total-slots",
    "topdown-slots-issued",
    "topdown-slots-retired",
    "topdown-fetch-bubbles",
    "topdown-recovery-bubbles",
];

#[derive(Debug)]
pub struct KernelEvent {
    pub name: String,
    pub help: String,
    pub config: u64,
    pub class: KernelClass,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KernelClass {
    /// With the sysfs names under which a driver shows the raw event that it uses for this one.
    Hardware(&'static [&'static str]),
    Cache,
    /// Counts nanoseconds, whatever the privilege level.
    Clock,
    /// Happens in the kernel only.
    Scheduler,
    /// Belongs to the privilege level that caused it.
    Fault,
}

pub const CYCLES: &[&str] = &["cpu_cycles", "cycles"];

use KernelClass::{Clock, Fault, Hardware, Scheduler};

#[rustfmt::skip]
const EVENTS: &[(&[&str], u64, KernelClass, &str)] = &[
    (&["cycles", "cpu-cycles"], 0, Hardware(CYCLES), "Core cycles"),
    (&["instructions"], 1, Hardware(&["instructions", "inst_retired"]), "Instructions retired"),
    (&["cache-references"], 2, Hardware(&["cache_references", "l1d_cache"]), "Cache accesses: last level on Intel, L2 on AMD, L1 data on Arm and POWER"),
    (&["cache-misses"], 3, Hardware(&["cache_misses", "l1d_cache_refill"]), "Cache misses: last level on Intel, L2 on AMD, L1 data on Arm and POWER"),
    (&["branches", "branch-instructions"], 4, Hardware(&["branch_instructions", "br_retired", "pc_write_retired"]), "Branch instructions"),
    (&["branch-misses"], 5, Hardware(&["branch_misses", "br_mis_pred"]), "Mispredicted branches"),
    (&["bus-cycles"], 6, Hardware(&["bus_cycles"]), "Bus cycles"),
    (&["stalled-cycles-frontend", "idle-cycles-frontend"], 7, Hardware(&["stalled_cycles_frontend", "stall_frontend"]), "Cycles stalled in the front end"),
    (&["stalled-cycles-backend", "idle-cycles-backend"], 8, Hardware(&["stalled_cycles_backend", "stall_backend"]), "Cycles stalled in the back end"),
    (&["ref-cycles"], 9, Hardware(&["ref_cycles"]), "Cycles at the reference frequency while not halted"),
    (&["cpu-clock"], 0, Clock, "Time that the CPU was counted, idle or not"),
    (&["task-clock"], 1, Clock, "Time that the CPU ran any task, the idle task included"),
    (&["page-faults", "faults"], 2, Fault, "Page faults"),
    (&["context-switches", "cs"], 3, Scheduler, "Context switches"),
    (&["cpu-migrations", "migrations"], 4, Scheduler, "Tasks that moved here from another CPU"),
    (&["minor-faults"], 5, Fault, "Page faults served without I/O"),
    (&["major-faults"], 6, Fault, "Page faults that needed I/O"),
    (&["alignment-faults"], 7, Fault, "Unaligned accesses that the kernel fixed up"),
    (&["emulation-faults"], 8, Fault, "Instructions that the kernel emulated"),
    (&["cgroup-switches"], 11, Scheduler, "Context switches between cgroups"),
];

/// By [`name_key`].
pub static KERNEL_EVENTS: LazyLock<IndexMap<String, KernelEvent>> = LazyLock::new(|| {
    let named = EVENTS.iter().flat_map(|&(names, config, class, help)| {
        names.iter().map(move |&name| KernelEvent { name: name.into(), help: help.into(), config, class })
    });
    named.chain(cache_events()).map(|event| (name_key(&event.name), event)).collect()
});

/// `config` is the cache, the operation and the result, a byte each.
fn cache_events() -> impl Iterator<Item = KernelEvent> {
    let caches = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
    let counts = [
        ("loads", 0x0_00),
        ("load-misses", 0x1_00),
        ("stores", 0x0_01),
        ("store-misses", 0x1_01),
        ("prefetches", 0x0_02),
        ("prefetch-misses", 0x1_02),
    ];
    (0..).zip(caches).flat_map(move |(id, cache)| {
        counts.map(|(count, bits)| KernelEvent {
            name: format!("{cache}-{count}"),
            help: format!("The kernel's generic {cache}-{count}, whose meaning differs between CPUs"),
            config: id | bits << 8,
            class: KernelClass::Cache,
        })
    })
}
