//! The files of KFD and amdgpu.

use super::machine::Machine;

pub const CARD: &str = "sys/bus/pci/devices/0001:c3:00.0";

/// Adds one GPU to `machine`, on its second socket.
pub fn with_gpu(machine: Machine, target: u32, partitions: u32) -> Machine {
    machine.write("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\n");
    for partition in 0..partitions {
        let properties = format!(
            "simd_count {}\nsimd_per_cu 4\nmax_waves_per_simd 8\nlds_size_in_kb 64\nwave_front_size 64\n\
             gfx_target_version {target}\nlocation_id {}\ndomain 1\nunique_id 48879\n",
            416 / partitions,
            0xc300 + partition
        );
        machine.write(&format!("sys/class/kfd/kfd/topology/nodes/{}/properties", 1 + partition), &properties);
    }
    machine.files(CARD, "numa_node=1 unique_id=000000000000cafe gpu_busy_percent=37 mem_info_vram_used=1024 mem_info_vram_total=4096");
    machine.files(
        CARD,
        "power/runtime_status=active hwmon/hwmon3/power1_input=250000000 hwmon/hwmon3/power1_cap=300000000",
    );
    machine.files(
        &format!("{CARD}/hwmon/hwmon3"),
        "temp2_input=61500 freq1_input=1700000000 freq2_input=1600000000",
    );
    machine.write(&format!("{CARD}/ras/umc_err_count"), "ue: 1\nce: 20\nde: 5\n");
    machine.write("sys/module/amdgpu/version", "6.12.1\n");
    machine.write("opt/rocm/.info/version", "7.1.0\n");
    machine
}
