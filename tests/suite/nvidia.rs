//! NVIDIA's GPUs: the real binary on the double in tests/nvidia/.

use std::fs;
use std::process::Command;

use crate::machine::Machine;
use crate::support::program::BINARY;
use crate::support::scrape::Monotonic;
use crate::support::{Output, Scrape, Server, assert_near, eventually, nvidia_double};

const GIB: f64 = 1024.0 * 1024.0 * 1024.0;
const LIVE: &str = "metrics: [gpu]\nmin_age: 0s\nwindow: 2s";

/// Two sockets, with four GPUs on each, and these of the double's switches on.
pub fn machine(switches: &[&str]) -> Machine {
    let machine = Machine::guest();
    nvidia_double::add_cards(&machine);
    switches.iter().for_each(|switch| drop(machine.write(switch, "")));
    machine
}

pub fn command(machine: &Machine, config: &str) -> Command {
    machine.write("config.yaml", config);
    let mut command = Command::new(BINARY);
    command.current_dir(machine.root()).args(["-c", "config.yaml", "--path.rootfs", "."]);
    nvidia_double::load(&mut command, machine.root());
    command.env("CUDA_VISIBLE_DEVICES", "0");
    command
}

pub fn once(machine: &Machine, config: &str) -> Scrape {
    Scrape::parse(&Output::of(command(machine, config).args(["once", "--duration=600ms"])).stdout)
}

fn switch_off(machine: &Machine, switch: &str) {
    fs::remove_file(machine.root().join(switch)).unwrap();
}

#[test]
fn every_attribute_is_on_the_info_metric_and_in_devices() {
    let machine = machine(&[]);
    let expected = "blk_dim_x=1023 blk_dim_y=1022 blk_dim_z=64 blk_per_sm=31 comp_cap_major=9 comp_cap_minor=0 \
        cuda_version=13.2 device_name=Double driver_version=580.1 gpu=5 grd_dim_x=2147483647 grd_dim_y=65535 \
        grd_dim_z=65534 managed_mem=5 map_host_mem=2 memcpy_overlap=1 multi_kernel=3 numa=1 \
        pci_address=0000:1f:00.0 shm_per_blk=49152 shm_per_sm=233472 sm_count=135 socket=1 thr_per_blk=1024 \
        uid=GPU-5 unified_addr=4 uuid=GPU-5 vendor=nvidia warp_size=32";
    let scrape = once(&machine, "");
    assert_eq!(scrape.labels("papi_gpu_info gpu=5"), expected);
    assert_eq!(
        scrape.labels("papi_gpu_power_watts gpu=2"),
        "device_name=Double gpu=2 numa=0 socket=0 uuid=GPU-2"
    );
    let devices = Output::of(command(&machine, "").args(["devices", "--format=json"])).json();
    for (name, value) in
        expected.split(' ').filter_map(|pair| pair.split_once('=')).filter(|pair| pair.0 != "gpu")
    {
        assert_eq!(devices["gpus"][5]["attributes"][name].to_string().trim_matches('"'), value, "{name}");
    }
    let copied = once(&machine, "metrics: [gpu_power]\nlabels: {gpu: [SM_COUNT]}");
    assert_eq!(copied.labels("papi_gpu_power_watts gpu=2"), "gpu=2 numa=0 sm_count=132 socket=0");
}

#[test]
fn readings_come_in_base_units_and_unsupported_ones_are_absent() {
    let config = "metrics: [gpu, watts, errors, in, out]\ndefine: {watts: gpu_energy / seconds, \
        errors: gpu_ecc_corrected_errors / seconds, in: gpu_link_receive / seconds, out: gpu_link_transmit / seconds}";
    let scrape = once(&machine(&[]), config);
    #[rustfmt::skip]
    let levels = [
        ("utilization_ratio", 0.4), ("memory_used_bytes", 3.0 * GIB), ("memory_total_bytes", 80.0 * GIB),
        ("power_watts", 103.0), ("power_limit_watts", 700.0), ("temperature_celsius", 43.0),
        ("clock_hertz", 1.98e9), ("memory_clock_hertz", 2.619e9), ("power_throttled", 1.0), ("thermal_throttled", 0.0),
        ("ecc_uncorrected_errors_total", 0.0), ("xid_errors_total", 0.0), ("sm_activity_ratio", 0.75),
        ("sm_occupancy_ratio", 0.5), ("tensor_activity_ratio", 0.25), ("dram_bandwidth_ratio", 0.4),
        ("fp64_activity_ratio", 0.64), ("fp32_activity_ratio", 0.32), ("fp16_activity_ratio", 0.16),
        ("pcie_receive_bytes_per_second", 5_242_880.0), ("pcie_transmit_bytes_per_second", 3_145_728.0),
    ];
    for (name, expected) in levels {
        assert_eq!(scrape.value(&format!("papi_gpu_{name} gpu=3")), expected, "{name}");
    }
    for (name, expected) in [("watts", 103.0), ("errors", 1000.0), ("in", 2_048_000.0), ("out", 1_024_000.0)]
    {
        assert_near(scrape.value(&format!("papi_{name} gpu=3")), expected, 0.2);
    }
    assert!((50.0..5000.0).contains(&scrape.value("papi_gpu_energy_joules_total gpu=3")));
    assert_eq!(scrape.value("papi_gpu_pcie_receive_bytes_per_second gpu=1"), 2_048_000.0);
    for (metric, name) in [
        ("gpu_sm_activity", "gpu_sm_activity_ratio"),
        ("gpu_ecc_corrected_errors", "gpu_ecc_corrected_errors_total"),
    ] {
        assert!(!scrape.has(&format!("papi_{name} gpu=1")));
        assert_eq!(
            scrape.value(&format!("papi_metric_absent_series metric={metric} reason=not_implemented")),
            1.0
        );
    }
}

#[test]
fn formulas_use_attributes_and_add_gpus_up() {
    let config = "metrics: [busy_sms, gpu_power, heat, per_sm, partial]\ndefine:\n  busy_sms: gpu_sm_activity * sm_count\n  \
        gpu_power: {per: socket}\n  heat: {formula: gpu_temperature, per: host}\n  \
        per_sm: {formula: gpu_memory_used / sm_count, per: numa}\n  partial: {formula: gpu_sm_activity, per: host}";
    let scrape = once(&machine(&[]), config);
    assert_eq!(scrape.value("papi_busy_sms gpu=2"), 99.0);
    assert_eq!(
        [0, 1].map(|socket| scrape.value(&format!("papi_gpu_power_watts socket={socket}"))),
        [406.0, 422.0]
    );
    assert_eq!(scrape.value("papi_heat"), 43.5);
    assert_eq!(scrape.value("papi_per_sm numa=0 socket=0"), 12.0 * GIB / 526.0);
    assert_eq!(scrape.reason("partial"), "not_implemented");
}

#[test]
fn mig_instances_come_and_go_and_nothing_is_counted_twice() {
    let machine = machine(&[]);
    let config = "metrics: [gpu, used]\nmin_age: 0s\nwindow: 2s\ndefine: {used: {formula: gpu_memory_used, per: host}}";
    let server = Server::start(&mut command(&machine, config));
    machine.write("mig3", "");
    let scrape =
        eventually(|| server.scrape(), |scrape| scrape.has("papi_gpu_sm_activity_ratio gpu_instance=6"));
    assert_eq!(
        [5, 6].map(|id| scrape.value(&format!("papi_gpu_sm_activity_ratio gpu=3 gpu_instance={id}"))),
        [0.5, 0.6]
    );
    assert_eq!(scrape.select("papi_gpu_memory_used_bytes gpu=3").len(), 2);
    assert_eq!(scrape.sum("papi_gpu_memory_used_bytes gpu=3"), 3.0 * GIB);
    assert_eq!(scrape.one("papi_gpu_energy_joules_total gpu=3").labels["uuid"], "GPU-3");
    assert!(scrape.has("papi_gpu_info gpu_instance=5 uuid=MIG-3-1 sm_count=60 numa=0"));
    assert!(!scrape.has("papi_gpu_utilization_ratio gpu=3"));
    assert_eq!(scrape.value("papi_used"), 24.0 * GIB);
    switch_off(&machine, "mig3");
    let scrape = eventually(|| server.scrape(), |scrape| scrape.has("papi_gpu_utilization_ratio gpu=3"));
    assert!(!scrape.text.contains("gpu_instance"));
}

#[test]
fn a_gpu_that_is_lost_or_hangs_is_absent_alone_and_returns() {
    let machine = machine(&[]);
    let server = Server::start(&mut command(&machine, LIVE));
    let mut monotonic = Monotonic::default();
    let mut until = |selectors: &[&str]| {
        let scrape = || Some(server.scrape()).inspect(|scrape| monotonic.check(scrape)).unwrap();
        eventually(scrape, |scrape| selectors.iter().all(|selector| scrape.has(selector)))
    };
    let energy = |gpu| format!("papi_gpu_energy_joules_total gpu={gpu}");
    until(&[&energy(2), &energy(6)]);
    machine.write("xid4", "");
    eventually(|| server.scrape(), |scrape| scrape.text.contains("uuid=\"GPU-4\"} 1\npapi_gpu_xid"));
    for (switch, gpu, reason) in [("hang2", 2, "gpu_timeout"), ("lost6", 6, "gpu_lost")] {
        machine.write(switch, "");
        let scrape = until(&[&format!("papi_metric_absent_series metric=gpu_energy reason={reason}")]);
        assert!(!scrape.has(&energy(gpu)) && !scrape.has(&format!("papi_gpu_power_watts gpu={gpu}")));
        assert_eq!(scrape.select("papi_gpu_power_watts").len(), 7);
        machine.write(&format!("reset{gpu}"), "");
        switch_off(&machine, switch);
        until(&[&energy(gpu)]);
    }
    let before = until(&[&energy(6)]);
    assert!(before.sum("papi_gpu_energy_joules_total") < 1e6);
    assert_eq!(before.sum("papi_gpu_xid_errors_total"), 1.0);
    eventually(|| server.scrape(), |scrape| scrape.value(&energy(6)) > before.value(&energy(6)));
}

#[test]
fn one_gpus_fault_never_disturbs_another_nor_a_sum() {
    let machine = machine(&[]);
    let config = "metrics: [gpu_energy, gpu_xid_errors, own, all]\nmin_age: 0s\nwindow: 2s\nlabels: {gpu: [sm_count]}\n\
        define: {own: gpu_energy / seconds, all: {formula: gpu_energy / seconds, per: host}}";
    let server = Server::start(&mut command(&machine, config));
    eventually(|| server.scrape(), |scrape| scrape.has("papi_all"));
    let scrape = || {
        let scrape = server.scrape();
        assert!(scrape.value("papi_gpu_energy_joules_total gpu=0 sm_count=130") < 1e6);
        for (selector, watts) in [("papi_all", 828.0), ("papi_own gpu=3", 103.0)] {
            scrape.select(selector).iter().for_each(|sample| assert_near(sample.value, watts, 0.2));
        }
        scrape
    };
    // A new helper now fails, and the old one must stay.
    ["mismatch", "lost3", "xid3", "reset3", "reset0"]
        .iter()
        .for_each(|switch| drop(machine.write(switch, "")));
    fs::remove_file(machine.root().join("loaded")).unwrap();
    eventually(scrape, |scrape| !scrape.has("papi_all") && machine.root().join("loaded").exists());
    // GPU 0's total comes back from what was a false reading.
    ["mismatch", "lost3", "reset0"].iter().for_each(|switch| switch_off(&machine, switch));
    let back = eventually(scrape, |scrape| scrape.has("papi_all"));
    assert_eq!(back.value("papi_gpu_xid_errors_total gpu=3"), 1.0);
}

#[test]
fn a_gpu_that_hangs_from_the_start_holds_up_neither_the_server_nor_the_others() {
    let machine = machine(&["hang0"]);
    let server = Server::start(&mut command(&machine, LIVE));
    let scrape = eventually(|| server.scrape(), |scrape| scrape.select("papi_gpu_power_watts").len() == 7);
    assert_eq!(scrape.value("papi_metric_absent_series metric=gpu_power reason=gpu_timeout"), 1.0);
}

#[test]
fn each_fault_at_start_has_its_reason() {
    let config = "metrics: [gpu_power, all]\ndefine: {all: {formula: gpu_power, per: host}}";
    for switch in ["mismatch", "unloaded"] {
        assert_eq!(once(&machine(&[switch]), config).reason("gpu_power"), "gpu_driver");
    }
    let scrape = once(&machine(&["denied5"]), config);
    assert_eq!(scrape.value("papi_metric_absent_series metric=gpu_power reason=gpu_denied"), 1.0);
    assert_eq!(scrape.reason("all"), "gpu_denied");

    let machine = machine(&[]);
    machine.write("broken/libnvidia-ml.so.1", "not a library");
    let output = Output::of(command(&machine, config).env("LD_LIBRARY_PATH", "broken").arg("once"));
    assert_eq!(Scrape::parse(&output.stdout).reason("gpu_power"), "no_gpu_library");
}

#[test]
fn nothing_is_loaded_or_said_unless_there_is_a_gpu_and_a_use_for_it() {
    let machine = machine(&[]);
    assert!(!once(&machine, "metrics: [page-faults]").text.contains("gpu"));
    assert!(!machine.root().join("loaded").exists());

    let without = Machine::guest();
    without.write("unloaded", "");
    assert!(!once(&without, "").text.contains("gpu"));
    assert_eq!(once(&without, "metrics: [default, gpu_energy]").reason("gpu_energy"), "no_gpu");
    let server = Server::start(&mut command(&without, LIVE));
    eventually(|| server.scrape(), |scrape| scrape.reason("gpu_energy") == "no_gpu");
    switch_off(&without, "loaded");
    for _ in 0..3 {
        std::thread::sleep(std::time::Duration::from_millis(600));
        server.scrape();
    }
    assert!(!without.root().join("loaded").exists());
}

/// The processes that the exporter has started.
fn helpers(server: &Server) -> String {
    fs::read_to_string(format!("/proc/{0}/task/{0}/children", server.process.0.id())).unwrap()
}

#[test]
fn a_pause_or_a_reload_ends_the_process_that_holds_the_gpus() {
    let machine = machine(&[]);
    let server = Server::start(command(&machine, LIVE).arg("--control.socket=control.sock"));
    let control = |words: &str| {
        Output::of(command(&machine, LIVE).arg("--control.socket=control.sock").args(words.split(' ')))
            .success()
    };
    let energy = || {
        eventually(|| server.scrape(), |scrape| scrape.has("papi_gpu_energy_joules_total gpu=0"))
            .value("papi_gpu_energy_joules_total gpu=0")
    };
    control("pause --only cpu --lease other --for 1h");
    let (before, began) = (energy(), std::time::Instant::now());
    assert_ne!(helpers(&server), "");
    control("pause --only gpu --lease reset --for 1h");
    assert_eq!((helpers(&server).as_str(), server.scrape().reason("gpu_power")), ("", "paused"));
    std::thread::sleep(std::time::Duration::from_secs(2));
    control("resume reset");
    // At 100 W, less the two seconds.
    let gain = energy() - before;
    assert!((0.0..100.0 * (began.elapsed().as_secs_f64() - 1.0)).contains(&gain), "{gain}");

    for (config, has_gpus) in [("metrics: [page-faults]", false), (LIVE, true)] {
        machine.write("config.yaml", config);
        server.signal(rustix::process::Signal::HUP);
        eventually(|| server.scrape(), |scrape| scrape.has("papi_gpu_power_watts") == has_gpus);
        assert_eq!(helpers(&server).is_empty(), !has_gpus);
    }
}

#[test]
fn each_gpu_or_instance_is_mapped_to_the_workloads_that_use_it() {
    let machine = machine(&["mig2"]);
    ["train.service/worker", "jobs/serve.service"].iter().for_each(|cgroup| _ = machine.cgroup(cgroup));
    // The last as seen from within another cgroup namespace.
    for (process, cgroup) in [(100, "/train.service/worker"), (101, "/"), (102, "/../../serve.service")] {
        machine.write(&format!("proc/{process}/cgroup"), &format!("1:cpu:/\n0::{cgroup}\n"));
    }
    let scrape = once(&machine, "metrics: [gpu_power]\nlabels: {gpu: []}\nworkloads: {method: perf}");
    assert_eq!(scrape.select("papi_gpu_workload_info").len(), 2);
    assert_eq!(
        scrape.labels("papi_gpu_workload_info gpu=0"),
        "cgroup=/train.service gpu=0 numa=0 socket=0 unit=train.service"
    );
    assert!(scrape.has("papi_gpu_workload_info gpu=2 gpu_instance=6 unit=serve.service"));
}
