//! Counters, gauges and their windows, on the scripted kernel.

use papi_exporter::catalog::Event;
use papi_exporter::export::Format;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};

/// Instructions and cycles a second, and 10 of all else.
pub fn rates(instructions: f64, cycles: f64) -> impl Fn(&Event, u32) -> f64 + Send {
    move |event, _| match event.config[0] {
        0xc0 => instructions,
        0x3c => cycles,
        _ => 10.0,
    }
}

fn rig(config: &str) -> Rig {
    Rig::start(Machine::sapphire_rapids(), config, Kernel::counting(rates(2000.0, 1000.0)))
}

#[test]
fn the_default_set_needs_no_config() {
    let scrape = rig("").after(2.0);
    assert_eq!(
        scrape.labels("papi_tot_ins_total cpu=7"),
        "core=1 cpu=7 l3=1 numa=1 socket=1 uarch=sapphire_rapids"
    );
    assert_eq!([scrape.sum("papi_tot_ins_total"), scrape.sum("papi_tot_cyc_total")], [32_000.0, 16_000.0]);
    assert_eq!(scrape.value("papi_ipc cpu=3"), 2.0);
    for name in ["br_msp", "l2_tcm", "context_switches", "cpu_migrations", "page_faults", "msr_tsc"] {
        assert_eq!(scrape.sum(&format!("papi_{name}_total")), 160.0, "{name}");
    }
    assert_eq!(scrape.value("papi_metric_coverage_ratio metric=ipc"), 1.0);
    assert_eq!(scrape.value("papi_metric_counted_seconds_total metric=ipc"), 2.0);
}

#[test]
fn a_machine_without_a_pmu_has_the_rest() {
    let scrape = Rig::start(Machine::guest(), "", Kernel::counting(|_, _| 1.0)).after(1.0);
    assert_eq!(
        [scrape.reason("PAPI_TOT_INS"), scrape.reason("ipc"), scrape.reason("page-faults")],
        ["no_pmu", "no_pmu", ""]
    );
    assert!(!scrape.has("papi_tot_ins_total") && !scrape.has("papi_metric_coverage_ratio metric=ipc"));
    assert_eq!(scrape.sum("papi_page_faults_total"), 8.0);
}

#[test]
fn a_library_ratio_brings_its_inputs_and_shares_their_events() {
    let mut rig = rig("metrics: [ipc, cycles, mine]\ndefine: {mine: r3c / branches}\ncpus: 0");
    let scrape = rig.after(1.0);
    assert!(
        scrape.has("papi_tot_ins_total")
            && scrape.has("papi_tot_cyc_total")
            && !scrape.has("papi_branches_total")
    );
    assert_eq!([rig.kernel().descriptors(), scrape.value("papi_exporter_descriptors") as usize], [3, 3]);
}

#[test]
fn a_gauge_spans_a_window_however_often_it_is_scraped() {
    let mut rig = rig("metrics: [ipc, rate]\ndefine: {rate: instructions / seconds}\ncpus: 0\nwindow: 8s");
    (0..40).for_each(|_| assert_eq!(rig.after(0.5).value("papi_ipc"), 2.0));
    rig.kernel().rate = Box::new(rates(0.0, 1000.0));
    let values: Vec<_> = (0..20)
        .map(|_| rig.after(0.5))
        .map(|scrape| (scrape.value("papi_ipc"), scrape.value("papi_rate")))
        .collect();
    // After 4 s, half of a window of 8 s is busy; after 10 s, none of it.
    assert_eq!(values[7], (1.0, 1000.0));
    assert!(values[0].0 > 1.8 && values[14].0 > 0.0);
    assert_eq!(values[19], (0.0, 0.0));
}

#[test]
fn a_zero_denominator_leaves_the_series_out() {
    let busy = rates(2000.0, 1000.0);
    let kernel = Kernel::counting(move |event, cpu| if cpu == 1 { 0.0 } else { busy(event, cpu) });
    let scrape = Rig::start(Machine::sapphire_rapids(), "metrics: [ipc]", kernel).after(1.0);
    assert!(!scrape.has("papi_ipc cpu=1") && scrape.reason("ipc").is_empty());
    assert_eq!(scrape.value("papi_metric_absent_series metric=ipc reason=undefined"), 1.0);
}

#[test]
fn a_subtracting_counter_keeps_its_signed_sum() {
    let mut rig =
        rig("metrics: [gain]\ndefine: {gain: {formula: instructions - cycles, type: counter}}\ncpus: 0");
    assert_eq!(rig.after(1.0).value("papi_gain_total"), 1000.0);
    rig.kernel().rate = Box::new(rates(700.0, 1000.0));
    assert_eq!(rig.after(1.0).value("papi_gain_total"), 1000.0);
    rig.kernel().rate = Box::new(rates(1500.0, 1000.0));
    assert_eq!(rig.after(1.0).value("papi_gain_total"), 1200.0);
}

#[test]
fn requests_within_min_age_share_a_reading() {
    let mut rig = rig("metrics: [cycles, page-faults]\nmin_age: 1s");
    let first = rig.after(1.0).sum("papi_cycles_total");
    rig.kernel().reads = 0;
    assert_eq!(rig.after(0.5).sum("papi_cycles_total"), first);
    rig.scheduler.tick();
    assert_eq!(rig.kernel().reads, 0);
    assert_eq!(rig.after(0.5).sum("papi_cycles_total"), 2.0 * first);
    // One for each group: two on each of eight CPUs.
    assert_eq!(rig.kernel().reads, 16);
}

#[test]
fn a_level_is_neither_a_difference_nor_a_sum() {
    let kernel = Kernel::counting(|_, cpu| if cpu == 7 { -1.0 } else { 40.0 + f64::from(cpu) });
    let mut rig = Rig::start(Machine::guest(), "metrics: [msr/cpu_thermal_margin/]\nper: core", kernel);
    rig.after(20.0);
    let scrape = rig.after(20.0);
    assert_eq!(scrape.value("papi_msr_cpu_thermal_margin_celsius socket=0 core=1"), 43.0);
    assert!(!scrape.has("papi_msr_cpu_thermal_margin_celsius socket=1 core=1"));
}

#[test]
fn users_text_stays_text_in_both_formats() {
    let config = r#"
metrics: [x]
define: {x: {formula: cycles, help: "a \"b\" \\c\nd 1"}}
labels: {static: {note: "q\"\\\nz", rack: 012}, cpu: [name]}
"#;
    let mut rig = rig(config);
    let scrape = rig.after(1.0);
    let labels = &scrape.one("papi_x_total cpu=0").labels;
    assert_eq!([&labels["note"], &labels["rack"], &labels["name"]], ["q\"\\\nz", "012", "Test \"CPU\""]);
    assert!(scrape.samples.iter().all(|sample| sample.labels["rack"] == "012"));
    assert!(scrape.text.contains("# HELP papi_x_total a \"b\" \\\\c d 1\n"));
    assert!(rig.text(Format::OpenMetrics).contains("# HELP papi_x a \\\"b\\\" \\\\c d 1\n"));
}
