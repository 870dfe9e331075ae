//! Adding up over cores, sockets and uncore units, and the labels that result.

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::{Scrape, assert_near};

/// Each event counts the CPU's number plus one a second; cycles count the square of that.
fn after_a_second(machine: Machine, config: &str) -> Scrape {
    let kernel =
        Kernel::counting(|event, cpu| f64::from(cpu + 1).powi(if event.config[0] == 0x3c { 2 } else { 1 }));
    Rig::start(machine, config, kernel).after(1.0)
}

#[test]
fn each_level_adds_up_to_the_same_whole() {
    for (per, series, first, labels) in [
        ("cpu", 8, 1.0, "core=0 cpu=0 l3=0 numa=0 socket=0 uarch=zen4"),
        ("core", 4, 6.0, "core=0 l3=0 numa=0 socket=0 uarch=zen4"),
        ("l3", 4, 6.0, "l3=0 numa=0 socket=0 uarch=zen4"),
        ("numa", 2, 14.0, "numa=0 socket=0 uarch=zen4"),
        ("socket", 2, 14.0, "socket=0 uarch=zen4"),
        ("host", 1, 36.0, "uarch=zen4"),
    ] {
        let scrape = after_a_second(Machine::zen4(), &format!("metrics: [PAPI_TOT_INS]\nper: {per}"));
        assert_eq!(
            (scrape.select("papi_tot_ins_total").len(), scrape.sum("papi_tot_ins_total")),
            (series, 36.0)
        );
        let selector = format!("papi_tot_ins_total {labels}");
        assert_eq!((scrape.value(&selector), scrape.labels(&selector).as_str()), (first, labels));
    }
}

#[test]
fn a_sockets_ratio_is_of_its_sums() {
    let scrape = after_a_second(Machine::sapphire_rapids(), "metrics: [ipc]\ndefine: {ipc: {per: socket}}");
    assert_eq!(scrape.value("papi_ipc socket=0"), (1.0 + 2.0 + 5.0 + 6.0) / (1.0 + 4.0 + 25.0 + 36.0));
    assert_eq!(scrape.select("papi_tot_ins_total").len(), 8);
}

#[test]
fn cpus_limits_where_core_events_are_opened() {
    let machine = Machine::zen4();
    machine.files("sys/devices/system/cpu", "isolated=1-3 nohz_full=3,6");
    assert!(machine.run("", &["check"]).success().contains("`cpus: housekeeping` spares them"));
    let scrape = after_a_second(machine, "metrics: [page-faults]\ncpus: housekeeping\nper: host");
    assert_eq!(scrape.value("papi_page_faults_total"), 1.0 + 5.0 + 6.0 + 8.0);
    assert_eq!(
        after_a_second(Machine::zen4(), "metrics: [page-faults]\ncpus: 64-127").reason("page-faults"),
        "cpus_excluded"
    );
}

#[test]
fn an_uncore_unit_appears_once_at_its_own_location() {
    let scrape = after_a_second(Machine::sapphire_rapids(), "metrics: [uncore_imc/cas_count_read/]");
    let selector = "papi_uncore_imc_cas_count_read_bytes_total socket=1";
    // Two boxes, read on CPU 2, and not their free-running twin.
    assert_eq!(
        (scrape.value(selector), scrape.labels(selector).as_str()),
        (2.0 * 3.0 * 64.0, "socket=1 uarch=sapphire_rapids")
    );
    assert_eq!(scrape.value("papi_exporter_descriptors"), 4.0);

    let scrape =
        after_a_second(Machine::zen4(), "metrics: [amd_l3/event=4/, amd_umc/event=10/, amd_umc_3/event=1/]");
    assert_eq!(scrape.labels("papi_amd_l3_event_4_total l3=3"), "l3=3 numa=1 socket=1 uarch=zen4");
    assert_eq!(scrape.sum("papi_amd_l3_event_4_total"), 10.0);
    assert_eq!(
        [0, 1].map(|socket| scrape.value(&format!("papi_amd_umc_event_10_total socket={socket}"))),
        [2.0, 6.0]
    );
    assert_eq!(scrape.labels("papi_amd_umc_3_event_1_total"), "socket=1 uarch=zen4");
}

#[test]
fn a_unit_that_serves_the_whole_machine_has_no_socket() {
    let machine = Machine::zen4();
    machine.pmu("fabric", "type=40 cpumask=0");
    assert_eq!(
        after_a_second(machine, "metrics: [fabric/config=1/]").labels("papi_fabric_config_1_total"),
        "uarch=zen4"
    );
}

#[test]
fn per_never_splits_a_shared_unit() {
    let machine = Machine::zen4();
    machine.files(
        "sys/devices/system/node",
        "node0/cpulist=0-1 node1/cpulist=2-3 node2/cpulist=4-5 node3/cpulist=6-7",
    );
    let scrape = after_a_second(machine, "metrics: [amd_l3/event=4/]\nper: numa");
    assert_eq!(scrape.labels("papi_amd_l3_event_4_total socket=1"), "socket=1 uarch=zen4");
}

#[test]
fn kinds_of_core_stay_apart_unless_a_formula_has_an_uncore_event() {
    let config = "metrics: [bytes, energy_each]\nper: socket\nlabels: {cpu: [l1d_cache_size]}\n\
                  define: {bytes: l1d_cache_line_size * instructions, energy_each: power/energy-pkg/ / instructions}";
    let scrape = after_a_second(Machine::hybrid(250), config);
    assert_eq!(
        scrape.value("papi_bytes_total socket=0 uarch=unknown_cpu_core l1d_cache_size=49152"),
        64.0 * (1.0 + 5.0)
    );
    assert_eq!(
        scrape.value("papi_bytes_total socket=0 uarch=unknown_cpu_atom l1d_cache_size=32768"),
        32.0 * (2.0 + 6.0)
    );
    assert_near(scrape.value("papi_energy_each socket=1"), 3.0 / 2f64.powi(32) / 22.0, 1e-12);
    assert_eq!(scrape.labels("papi_energy_each socket=1"), "socket=1");
    assert_eq!(
        scrape.one("papi_cpu_info socket=1 uarch=unknown_cpu_atom").labels["l1d_cache_line_count"],
        "1024"
    );

    let partial = after_a_second(Machine::hybrid(250), &format!("{config}\ncpus: 0-6"));
    assert!(partial.has("papi_energy_each socket=0") && !partial.has("papi_energy_each socket=1"));
    assert_eq!(partial.value("papi_metric_absent_series metric=energy_each reason=cpus_excluded"), 1.0);
}

#[test]
fn an_attribute_has_the_value_of_its_location() {
    let config = "metrics: [memory, whole]\nper: numa\ndefine: {memory: numa_mem_size / 1024, whole: {formula: memory, per: host}}";
    let scrape = after_a_second(Machine::zen4(), config);
    assert_eq!(
        [scrape.value("papi_memory numa=0"), scrape.value("papi_memory numa=1")],
        [1_048_576.0, 2_097_152.0]
    );
    assert_eq!(scrape.reason("whole"), "mixed_cores");
}

#[test]
fn the_info_metrics_hold_all_27_attributes() {
    let scrape = after_a_second(Machine::zen4(), "");
    assert_eq!(
        scrape.labels("papi_numa_info numa=1"),
        "numa=1 numa_mem_size=2147483648 thr_numa_affinity=1 thr_per_numa=4"
    );
    // The other 24, and socket, uarch and vendor.
    assert_eq!(scrape.one("papi_cpu_info socket=1").labels.len(), 27);
    assert_eq!(scrape.one("papi_exporter_build_info").labels["version"], env!("CARGO_PKG_VERSION"));
}
