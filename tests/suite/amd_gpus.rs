//! AMD's GPUs, on fixtures of KFD and amdgpu.

use std::time::Duration;
use std::{fs, thread};

use crate::machine::Machine;
use crate::nvidia;
use crate::scripted::{Kernel, Rig};
use crate::support::amd_gpu::{CARD, with_gpu};
use crate::support::{Scrape, eventually};

const LIVE: &str = "metrics: [gpu]\nmin_age: 0s";

/// Replaces a file at once, as a helper may be reading it.
fn replace(machine: &Machine, file: &str, bytes: &[u8]) {
    fs::write(machine.root().join("new"), bytes).unwrap();
    fs::rename(machine.root().join("new"), machine.root().join(CARD).join(file)).unwrap();
}

/// A table of all ones, but for these fields: an offset, a width and a value each.
fn table(revision: u8, size: usize, fields: &[(usize, usize, u64)]) -> Vec<u8> {
    let mut bytes = vec![0xff; size];
    bytes[..4].copy_from_slice(&[size as u8, (size >> 8) as u8, 1, revision]);
    fields
        .iter()
        .for_each(|&(at, width, value)| bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]));
    bytes
}

/// The self-describing table 1.9, from each attribute's id, type and values.
fn described_table(attributes: &[(u64, u64, &[u64])]) -> Vec<u8> {
    let mut bytes = vec![0, 0, 1, 9, attributes.len() as u8, 0, 0, 0];
    for &(id, kind, values) in attributes {
        bytes.extend((5 << 24 | kind << 20 | id << 10 | values.len() as u64).to_le_bytes());
        values
            .iter()
            .for_each(|value| bytes.extend(&value.to_le_bytes()[..[1, 1, 2, 2, 4, 4, 8, 8][kind as usize]]));
    }
    bytes
}

fn polled(rig: &mut Rig) -> Scrape {
    rig.scheduler.refresh_gpus();
    rig.after(1.0)
}

fn idle() -> Kernel {
    Kernel::counting(|_, _| 0.0)
}

#[test]
fn attributes_and_sensors_come_from_sysfs() {
    let mut rig = Rig::start(with_gpu(Machine::guest(), 90010, 1), "", idle());
    replace(&rig.machine, "ras/umc_err_count", b"ue: 2\nce: 23\nde: 9\n");
    let scrape = polled(&mut rig);
    assert_eq!(
        scrape.labels("papi_gpu_info"),
        "comp_cap_major=1 comp_cap_minor=1 cu_count=104 device_name=gfx90a driver_version=6.12.1 gfx_target=gfx90a gpu=0 \
         grd_dim_x=4294967295 grd_dim_y=4294967295 grd_dim_z=4294967295 numa=1 pci_address=0001:c3:00.0 \
         rocm_version=7.1.0 shm_per_wg=65536 simd_per_cu=4 socket=1 uid=4295017216 uuid=GPU-000000000000beef vendor=amd \
         wave_per_cu=32 wavefront_size=64 wg_dim_x=1024 wg_dim_y=1024 wg_dim_z=1024 workgroup_size=1024"
    );
    #[rustfmt::skip]
    let values = [
        ("utilization_ratio", 0.37), ("memory_used_bytes", 1024.0), ("memory_total_bytes", 4096.0), ("power_watts", 250.0),
        ("power_limit_watts", 300.0), ("temperature_celsius", 61.5), ("clock_hertz", 1.7e9), ("memory_clock_hertz", 1.6e9),
        ("ecc_corrected_errors_total", 3.0), ("ecc_uncorrected_errors_total", 1.0),
    ];
    values.iter().for_each(|(name, expected)| {
        assert_eq!(scrape.value(&format!("papi_gpu_{name}")), *expected, "{name}")
    });
    assert_eq!(["gpu_energy", "gpu_xid_errors"].map(|name| scrape.reason(name)), ["not_implemented"; 2]);
}

/// The sizes and offsets are those that a C compiler gives for Linux 7.2's structures.
#[test]
fn each_layout_of_gpu_metrics_gives_energy_and_link_traffic() {
    #[rustfmt::skip]
    let layouts = [(3, 120, 24, None), (4, 288, 24, Some(104)), (5, 360, 88, Some(176)), (6, 1664, 16, Some(128)),
                   (7, 2208, 24, Some(136)), (8, 3872, 24, Some(136)), (9, 0, 0, Some(0))];
    for (revision, size, energy, xgmi) in layouts {
        let after = |n: u64| match revision {
            9 => described_table(&[
                (0, 2, &[55]),
                (7, 6, &[n << 16]),
                (29, 6, &[n, 2 * n, u64::MAX]),
                (30, 6, &[7 * n]),
            ]),
            _ => {
                let links =
                    xgmi.into_iter().flat_map(|at| [(at, 8, n), (at + 56, 8, 2 * n), (at + 64, 8, 7 * n)]);
                table(revision, size, &Vec::from_iter(links.chain([(energy, 8, n << 16)])))
            }
        };
        let machine = with_gpu(Machine::guest(), 90402, 1);
        replace(&machine, "gpu_metrics", &after(1000));
        let mut rig = Rig::start(machine, LIVE, idle());
        replace(&rig.machine, "gpu_metrics", &after(1010));
        let scrape = polled(&mut rig);
        assert_eq!(scrape.value("papi_gpu_energy_joules_total"), 10.0, "{revision}");
        let links = ["receive", "transmit"].map(|way| {
            scrape.select(&format!("papi_gpu_link_{way}_bytes_total")).first().map(|sample| sample.value)
        });
        assert_eq!(links, [30_720.0, 71_680.0].map(|bytes| xgmi.and(Some(bytes))), "{revision}");
    }
}

#[test]
fn throttling_is_told_by_its_cause_and_a_table_that_cannot_be_trusted_gives_nothing() {
    let mut rig = Rig::start(with_gpu(Machine::guest(), 110000, 1), LIVE, idle());
    replace(&rig.machine, "gpu_metrics", &table(3, 120, &[(24, 8, 5000), (112, 8, 1 << 36)]));
    let scrape = polled(&mut rig);
    assert_eq!(
        ["power", "thermal"].map(|cause| scrape.value(&format!("papi_gpu_{cause}_throttled"))),
        [0.0, 1.0]
    );
    assert_eq!(scrape.reason("gpu_energy"), "not_implemented");
    for bytes in [
        &table(3, 120, &[(112, 8, 1)])[..115],
        &table(77, 120, &[(112, 8, 1)]),
        &[0, 0, 1, 9, 9, 9, 9, 9, 1],
        &[],
    ] {
        replace(&rig.machine, "gpu_metrics", bytes);
        assert_eq!(polled(&mut rig).reason("gpu_power_throttled"), "not_implemented");
    }
}

#[test]
fn partitions_are_locations_and_energy_appears_once() {
    let machine = with_gpu(Machine::guest(), 90402, 2);
    let busy = [(344, 4, 20), (348, 4, 40), (344 + 232, 4, 100), (348 + 232, 4, 50)];
    replace(
        &machine,
        "gpu_metrics",
        &table(7, 2208, &[&busy[..], &[(24, 8, 1), (48, 4, 9), (52, 4, 9)]].concat()),
    );
    let scrape = polled(&mut Rig::start(machine, LIVE, idle()));
    assert_eq!(
        [0, 1].map(|id| scrape.value(&format!("papi_gpu_utilization_ratio gpu=0 gpu_instance={id}"))),
        [0.3, 0.75]
    );
    assert!(!scrape.one("papi_gpu_energy_joules_total").labels.contains_key("gpu_instance"));
    assert_eq!(scrape.value("papi_gpu_power_throttled"), 0.0);
    assert_eq!(scrape.select("papi_gpu_info cu_count=52 numa=1 pci_address=0001:c3:00.0").len(), 2);
    assert!(scrape.has("papi_gpu_info cu_count=104 uuid=GPU-000000000000cafe"));
}

#[test]
fn the_first_die_of_an_mi250_has_the_power_of_both() {
    let machine = with_gpu(Machine::guest(), 90010, 1);
    let properties = "simd_count 440\ngfx_target_version 90010\nlocation_id 50176\ndomain 1\n";
    machine.write("sys/class/kfd/kfd/topology/nodes/2/properties", properties);
    machine.files("sys/bus/pci/devices/0001:c4:00.0/hwmon/hwmon4", "power1_cap=0");
    let config = "metrics: [gpu_power_limit, all]\ndefine: {all: {formula: gpu_power, per: host}}";
    let scrape = polled(&mut Rig::start(machine, config, idle()));
    assert_eq!([scrape.value("papi_all"), scrape.value("papi_gpu_power_limit_watts")], [250.0, 300.0]);
}

#[test]
fn a_suspended_gpu_is_not_read() {
    let machine = with_gpu(Machine::guest(), 90010, 1);
    machine.files(CARD, "power/runtime_status=suspended");
    // Opening one of these would block.
    for file in ["gpu_busy_percent", "hwmon/hwmon3/power1_input", "ras/umc_err_count", "gpu_metrics"] {
        let path = machine.root().join(CARD).join(file);
        drop(fs::remove_file(&path));
        rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into()).unwrap();
    }
    let scrape = polled(&mut Rig::start(machine, LIVE, idle()));
    assert_eq!(
        ["gpu_power", "gpu_energy", "gpu_utilization"].map(|name| scrape.reason(name)),
        ["gpu_suspended"; 3]
    );
    assert_eq!(scrape.value("papi_gpu_memory_used_bytes"), 1024.0);
}

#[test]
fn cpu_and_gpu_joules_add_up_and_a_lost_gpu_leaves_the_cpus_counting() {
    let machine = with_gpu(Machine::sapphire_rapids(), 90010, 1);
    replace(&machine, "gpu_metrics", &table(3, 120, &[(24, 8, 1 << 16)]));
    let config = "metrics: [package_energy, node]\ndefine: {node: {formula: package_energy + gpu_energy, per: host, unit: joules}}";
    // RAPL counts 2^-32 J: 100 W for each of two sockets.
    let mut rig = Rig::start(machine, config, Kernel::counting(|_, _| 100.0 * 2_f64.powi(32)));
    replace(&rig.machine, "gpu_metrics", &table(3, 120, &[(24, 8, 51 << 16)]));
    assert_eq!(polled(&mut rig).value("papi_node_joules_total"), 250.0);

    let (card, aside) = (rig.machine.root().join(CARD), rig.machine.root().join("aside"));
    fs::rename(&card, &aside).unwrap();
    let scrape = polled(&mut rig);
    assert_eq!((scrape.reason("node"), scrape.sum("papi_package_energy_joules_total")), ("gpu_lost", 400.0));
}

#[test]
fn polling_stops_five_minutes_after_the_last_request() {
    let mut rig = Rig::start(with_gpu(Machine::guest(), 90010, 1), LIVE, idle());
    let root = rig.machine.root().to_str().unwrap().to_owned();
    let is_polling = || {
        let commands = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .flat_map(|entry| fs::read_to_string(entry.path().join("cmdline")));
        commands.into_iter().any(|command| command.contains("gpu-helper") && command.contains(&root))
    };
    rig.after(1.0);
    rig.pass(299.0);
    rig.scheduler.tick();
    thread::sleep(Duration::from_millis(50));
    assert!(is_polling());
    rig.pass(2.0);
    rig.scheduler.tick();
    eventually(is_polling, |is_polling| !is_polling);
    replace(&rig.machine, "gpu_busy_percent", b"90\n");
    assert_eq!(rig.after(1.0).value("papi_gpu_utilization_ratio"), 0.9);
}

#[test]
fn two_vendors_gpus_of_one_number_stay_apart() {
    let machine = with_gpu(nvidia::machine(&[]), 90010, 1);
    let scrape = nvidia::once(&machine, "metrics: [gpu_power]\nlabels: {gpu: []}");
    let power =
        ["nvidia", "amd"].map(|vendor| scrape.value(&format!("papi_gpu_power_watts gpu=0 vendor={vendor}")));
    assert_eq!(power, [100.0, 250.0]);
    let offline = machine.run("", &["devices", "--format=json"]).json();
    assert_eq!(offline["gpus"].as_array().unwrap().len(), 1);
}

#[test]
fn mistakes_with_gpu_names_are_errors_with_advice() {
    for (config, advice) in [
        ("metrics: [gpu_enrgy]", "did you mean gpu_energy"),
        ("labels: {gpu: [sm_cont]}", "sm_count"),
        ("labels: {static: {uuid: a}}", "one of the exporter's own"),
        ("define: {x: 2 * uuid}", "labels.gpu"),
        ("define: {x: 2 * gpu-power}", "write gpu_power"),
        ("define: {x: {formula: gpu_power, type: counter}}", "type: gauge"),
    ] {
        let output = Machine::guest().run(config, &["check"]);
        assert!(output.status == 2 && output.stderr.contains(advice), "{config}: {}", output.stderr);
    }
}

#[test]
fn a_partition_is_mapped_to_the_workload_that_holds_its_memory() {
    let machine = with_gpu(Machine::guest(), 90402, 2);
    machine.files(
        "sys/class/kfd/kfd",
        "topology/nodes/1/gpu_id=71 topology/nodes/2/gpu_id=72 proc/9/vram_71=0 proc/9/vram_72=4096",
    );
    machine.cgroup("slurm/job_5");
    machine.write("proc/9/cgroup", "0::/slurm/job_5\n");
    let scrape = Rig::start(machine, &format!("{LIVE}\nworkloads: {{}}"), idle()).after(1.0);
    assert!(
        scrape.one("papi_gpu_workload_info").labels["gpu_instance"] == "1"
            && scrape.has("papi_gpu_workload_info slurm_job=5")
    );
}
