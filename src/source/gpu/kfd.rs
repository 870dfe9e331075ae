//! AMD's GPUs and their attributes, from the topology of the kernel's compute driver.

use std::collections::HashMap;
use std::{fs, io};

use crate::host::{Folder, Gpu, GpuFault, GpuId, GpuProblem, GpuVendor};

const NODES: &str = "sys/class/kfd/kfd/topology/nodes";
const PROCESSES: &str = "sys/class/kfd/kfd/proc";
/// A partition's number stands where the PCI function would.
const PARTITION_BITS: u64 = 0x7;
/// The HSA runtime gives these for every GPU, and its own version as the capability.
#[rustfmt::skip]
const CONSTANTS: [(&str, u64); 9] = [
    ("workgroup_size", 1024), ("wg_dim_x", 1024), ("wg_dim_y", 1024), ("wg_dim_z", 1024),
    ("grd_dim_x", u32::MAX as u64), ("grd_dim_y", u32::MAX as u64), ("grd_dim_z", u32::MAX as u64),
    ("comp_cap_major", 1), ("comp_cap_minor", 1),
];

type Node = HashMap<String, u64>;

/// Each physical GPU, followed by its partitions if it has several.
pub fn devices(root: &Folder) -> Vec<Result<Vec<Gpu>, GpuProblem>> {
    let mut devices: Vec<Result<Vec<Node>, GpuProblem>> = Vec::new();
    for number in root.join(NODES).numbered("") {
        let path = root.path().join(format!("{NODES}/{number}/properties"));
        let node: Node = match fs::read_to_string(&path) {
            Ok(text) => text.lines().filter_map(property).collect(),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                let detail = format!("cannot read {}; allow this process /dev/dri/renderD*", path.display());
                devices.push(Err(GpuFault::Denied.because(detail)));
                continue;
            }
            Err(_) => continue,
        };
        if node.get("simd_count").is_none_or(|&count| count == 0) {
            continue;
        }
        match devices.iter_mut().flatten().find(|nodes| card(&nodes[0]) == card(&node)) {
            Some(nodes) => nodes.push(node),
            None => devices.push(Ok(vec![node])),
        }
    }
    (0..).zip(devices).map(|(index, nodes)| Ok(describe_device(root, index, &nodes?))).collect()
}

/// The processes that hold memory of the GPU or partition whose attribute `uid` this is.
pub fn processes(root: &Folder, uid: u64) -> Vec<u32> {
    let (all, nodes) = (root.join(PROCESSES), root.join(NODES));
    let processes = all.numbered("");
    let is_it = |node: &Folder| {
        node.text("properties")
            .is_some_and(|text| pci_id(&text.lines().filter_map(property).collect()) == Some(uid))
    };
    let node = || nodes.entries().into_iter().map(|number| nodes.join(number)).find(is_it)?.text("gpu_id");
    let Some(id) = processes.first().and_then(|_| node()) else { return Vec::new() };
    let uses_it =
        |process: &u32| all.parse::<u64>(&format!("{process}/vram_{id}")).is_some_and(|bytes| bytes > 0);
    processes.into_iter().filter(uses_it).collect()
}

fn property(line: &str) -> Option<(String, u64)> {
    let (name, value) = line.split_once(' ')?;
    Some((name.to_owned(), value.trim().parse().ok()?))
}

fn pci_id(node: &Node) -> Option<u64> {
    Some(node.get("domain").unwrap_or(&0) << 32 | node.get("location_id")?)
}

fn card(node: &Node) -> Option<u64> {
    pci_id(node).map(|id| id & !PARTITION_BITS)
}

fn describe_device(root: &Folder, index: u32, nodes: &[Node]) -> Vec<Gpu> {
    let id = |instance| GpuId { vendor: GpuVendor::Amd, index, instance };
    let mut whole = describe(root, id(None), &nodes[0]);
    if nodes.len() == 1 {
        return vec![whole];
    }
    let mut parts: Vec<_> =
        (0..).zip(nodes).map(|(part, node)| describe(root, id(Some(part)), node)).collect();
    whole.set("cu_count", parts.iter().map(|part| part.number("cu_count")).sum::<Option<u64>>());
    parts.iter_mut().for_each(|part| part.set("pci_address", whole.attributes.get("pci_address").cloned()));
    // Each partition has an id of its own.
    whole.attributes.shift_remove("uuid");
    let id = whole.pci_folder(root).text("unique_id");
    whole.set("uuid", id.map(|id| format!("GPU-{id}")));
    parts.insert(0, whole);
    parts
}

fn describe(root: &Folder, id: GpuId, node: &Node) -> Gpu {
    let get = |name: &str| node.get(name).copied();
    let target = get("gfx_target_version").filter(|&version| version != 0);
    let target =
        target.map(|version| format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100));
    let address =
        |id: u64| format!("{:04x}:{:02x}:{:02x}.{}", id >> 32, id >> 8 & 0xff, id >> 3 & 0x1f, id & 7);
    let simd_per_cu = get("simd_per_cu").filter(|&count| count > 0);

    let mut gpu = Gpu::new(id);
    gpu.set("device_name", target.clone());
    gpu.set("gfx_target", target);
    gpu.set("uuid", get("unique_id").filter(|&id| id != 0).map(|id| format!("GPU-{id:016x}")));
    gpu.set("uid", pci_id(node));
    gpu.set("pci_address", pci_id(node).map(address));
    // The driver that comes with Linux has no version of its own.
    let version = root.text("sys/module/amdgpu/version").or_else(|| root.text("proc/sys/kernel/osrelease"));
    gpu.set("driver_version", version);
    gpu.set("rocm_version", root.text("opt/rocm/.info/version"));
    gpu.set("wavefront_size", get("wave_front_size"));
    gpu.set("simd_per_cu", simd_per_cu);
    gpu.set("cu_count", get("simd_count").zip(simd_per_cu).map(|(simds, per_cu)| simds / per_cu));
    gpu.set("wave_per_cu", get("max_waves_per_simd").zip(simd_per_cu).map(|(waves, per_cu)| waves * per_cu));
    gpu.set("shm_per_wg", get("lds_size_in_kb").map(|kibibytes| kibibytes * 1024));
    CONSTANTS.into_iter().for_each(|(name, value)| gpu.set(name, Some(value)));
    gpu
}
