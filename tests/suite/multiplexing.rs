//! More events than counters.

use serde_json::Value;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::assert_near;

/// Raw events from `r0<first>` on, on one CPU.
fn raw_events(first: u32, count: u32) -> String {
    let names: Vec<_> = (first..first + count).map(|code| format!("r0{code:x}")).collect();
    format!("cpus: 0\nmetrics: [{}]\n", names.join(", "))
}

/// Each event counts a thousand times its number a second.
fn kernel(counters: usize, pinned: usize) -> Kernel {
    let mut kernel = Kernel::counting(|event, _| event.config[0] as f64 * 1000.0);
    (kernel.counters, kernel.pinned) = (counters, pinned);
    kernel
}

fn groups(plan: &Value) -> Vec<Vec<&str>> {
    let groups = plan["groups"].as_array().unwrap().iter().map(|group| group["events"].as_array().unwrap());
    groups.map(|events| events.iter().map(|event| event["config"].as_str().unwrap()).collect()).collect()
}

fn sizes(machine: &Machine, config: &str) -> Vec<usize> {
    groups(&machine.plan(config)).iter().map(Vec::len).collect()
}

#[test]
fn groups_fill_the_counters_that_the_watchdog_leaves() {
    let (amd, intel) = (Machine::zen4(), Machine::sapphire_rapids());
    assert_eq!(sizes(&amd, &raw_events(0x90, 12)), [5, 5, 2]);
    // The FLOP event takes two counters.
    assert_eq!(sizes(&amd, &raw_events(0x03, 5)), [4, 1]);
    // Most events below 0x90 can use four of Intel's eight.
    assert_eq!(sizes(&intel, &raw_events(0x40, 5)), [4, 1]);
    let with_fixed = raw_events(0x90, 8).replace('[', "[instructions, ref-cycles, cycles, ");
    assert_eq!(sizes(&intel, &with_fixed), [10, 1]);
    intel.write("proc/sys/kernel/nmi_watchdog", "0");
    assert_eq!(sizes(&intel, &with_fixed), [11]);
}

#[test]
fn the_events_of_a_formula_share_a_group() {
    let config = raw_events(0x90, 8).replace(']', ", ratio, huge]")
        + "define: {ratio: r090 / r097, huge: r091 + r092 + r093 + r094 + r095 + r096}";
    let plan = Machine::zen4().plan(&config);
    assert!(groups(&plan).iter().any(|group| group.contains(&"0x90") && group.contains(&"0x97")));
    let notes = plan["notes"].to_string();
    assert!(
        notes.contains("the events of huge do not fit in one group") && !notes.contains("of ratio"),
        "{notes}"
    );
}

#[test]
fn scaled_totals_are_right_and_the_coverage_is_as_predicted() {
    let config = raw_events(0x90, 12).replace(']', ", page-faults]");
    let predicted = Machine::zen4().plan(&config);
    let scrape = Rig::start(Machine::zen4(), &config, kernel(6, 1)).after(12.0);
    for (index, code) in (0x90..0x9c).enumerate() {
        assert_near(scrape.value(&format!("papi_r0{code:x}_total")), f64::from(code) * 12_000.0, 1e-5);
        assert_near(scrape.value(&format!("papi_metric_coverage_ratio metric=r0{code:x}")), 1.0 / 3.0, 0.01);
        assert_near(predicted["metrics"][index]["coverage"].as_f64().unwrap(), 1.0 / 3.0, 1e-9);
    }
    assert_eq!(scrape.value("papi_metric_coverage_ratio metric=page-faults"), 1.0);
}

#[test]
fn each_interval_is_scaled_by_its_own_times() {
    let mut rig = Rig::start(Machine::zen4(), &raw_events(1, 1), kernel(6, 1));
    rig.kernel().pinned = 6;
    rig.pass(9.0);
    rig.kernel().pinned = 0;
    assert_eq!(rig.after(1.0).value("papi_r01_total"), 10_000.0);
    // Scaling the lifetime totals would now give 1100 * 20 / 11.
    rig.kernel().rate = Box::new(|_, _| 10.0);
    assert_eq!(rig.after(10.0).value("papi_r01_total"), 10_100.0);
}

#[test]
fn scrapes_faster_than_the_rotation_lose_nothing() {
    let mut rig = Rig::start(Machine::zen4(), &(raw_events(0x90, 15) + "min_age: 0s"), kernel(6, 1));
    let present = (0..300).filter(|_| rig.after(0.004).has("papi_r090_total")).count();
    assert_eq!(present, 100);
    assert_near(rig.after(0.8).value("papi_r090_total"), 144_000.0 * 2.0, 1e-3);
}

#[test]
fn counters_held_by_others_are_found_at_start() {
    for (machine, counters, pinned) in
        [(Machine::zen4(), 6, 3), (Machine::zen4(), 3, 0), (Machine::amd(99, 0), 4, 1)]
    {
        let mut rig = Rig::start(machine, &raw_events(0x90, 6), kernel(counters, pinned));
        assert_eq!(rig.kernel().groups.values().map(|group| group.events.len()).collect::<Vec<_>>(), [3, 3]);
        assert_near(rig.after(4.0).value("papi_metric_coverage_ratio metric=r095"), 0.5, 0.01);
    }
}

#[test]
fn a_group_that_stops_running_is_split() {
    let mut rig = Rig::start(Machine::zen4(), &raw_events(0x90, 4), kernel(6, 1));
    assert_eq!(rig.after(1.0).value("papi_r090_total"), 144_000.0);
    rig.kernel().pinned = 4;
    let starved = rig.after(1.0);
    assert!(!starved.has("papi_r090_total") && starved.reason("r090") == "starved");
    let split = rig.after(1.0);
    assert_near(split.value("papi_r090_total"), 288_000.0, 1e-4);
    assert_eq!(split.value("papi_exporter_group_splits_total"), 1.0);
    assert_eq!(split.value("papi_metric_counted_seconds_total metric=r090"), 2.0);
}

#[test]
fn a_group_that_never_runs_is_split_before_the_first_scrape() {
    let mut kernel = kernel(6, 4);
    // Without an event to try the counters with, only the real group can show it.
    kernel.refuse = Box::new(|event, _| {
        (event.config[0] >= 0xc0).then_some(papi_exporter::catalog::Reason::NotImplemented)
    });
    let scrape = Rig::start(Machine::zen4(), &raw_events(0x90, 5), kernel).after(3.0);
    assert_near(scrape.value("papi_r094_total"), 148_000.0 * 3.0, 1e-4);
}

#[test]
fn a_gap_is_absent_and_restarts_the_window() {
    let config = "cpus: 0\nmetrics: [rate]\ndefine: {rate: r01 / seconds}\nwindow: 1m";
    let mut rig = Rig::start(Machine::zen4(), config, kernel(6, 1));
    assert_eq!(rig.after(1.0).value("papi_rate"), 1000.0);
    rig.kernel().pinned = 6;
    assert_eq!(rig.after(1.0).reason("rate"), "starved");
    rig.kernel().pinned = 0;
    rig.kernel().rate = Box::new(|_, _| 50.0);
    assert_eq!(rig.after(1.0).value("papi_rate"), 50.0);
}

#[test]
fn a_difference_gains_nothing_while_one_side_is_starved() {
    let config = "cpus: 0\nmetrics: [up, down]\n\
                  define: {up: {formula: faults - r01, type: counter}, down: {formula: 3 r01 - faults, type: counter}}";
    let mut rig = Rig::start(Machine::zen4(), config, kernel(6, 1));
    rig.after(1.0);
    rig.kernel().pinned = 6;
    rig.after(5.0);
    rig.kernel().pinned = 1;
    let scrape = rig.after(1.0);
    assert_eq!([scrape.value("papi_up_total"), scrape.value("papi_down_total")], [2000.0; 2]);
}
