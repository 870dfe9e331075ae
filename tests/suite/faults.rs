//! Events that fail to open or read.

use std::time::Duration;

use papi_exporter::catalog::Reason;
use proptest::prelude::*;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};

fn refusing(config: &str, refuse: impl Fn(u64, u32) -> Option<Reason> + Send + 'static) -> Rig {
    let mut kernel = Kernel::counting(|event, _| event.config[0] as f64);
    kernel.refuse = Box::new(move |event, cpu| refuse(event.config[0], cpu));
    Rig::start(Machine::zen4(), config, kernel)
}

#[test]
fn one_failing_event_stops_no_other() {
    let config = "metrics: [r090, r091, r092, either]\ndefine: {either: [r091, r093]}";
    let scrape = refusing(config, |config, _| (config == 0x91).then_some(Reason::NotImplemented)).after(1.0);
    assert_eq!(scrape.reason("r091"), "not_implemented");
    assert_eq!(
        ["r090", "r092", "either"].map(|name| scrape.value(&format!("papi_{name}_total cpu=7"))),
        [144.0, 146.0, 147.0]
    );
}

#[test]
fn an_event_that_fails_on_one_cpu_is_absent_there_and_tried_again() {
    let mut rig = refusing("metrics: [r090, r091, r092]", |config, cpu| {
        (config == 0x91 && cpu == 3).then_some(Reason::OpenFailed)
    });
    let scrape = rig.after(1.0);
    assert_eq!(
        ["r090", "r091", "r092"].map(|name| scrape.select(&format!("papi_{name}_total")).len()),
        [8, 7, 8]
    );
    assert_eq!(scrape.value("papi_metric_absent_series metric=r091 reason=open_failed"), 1.0);
    assert_eq!(scrape.value("papi_exporter_open_errors_total"), 1.0);
    rig.kernel().refuse = Box::new(|_, _| None);
    rig.after(30.0);
    assert_eq!(rig.after(1.0).value("papi_r091_total cpu=3"), 145.0);
}

#[test]
fn counting_starts_when_permission_is_given() {
    let mut rig = refusing("metrics: [cycles, page-faults]", |_, _| Some(Reason::Paranoid));
    let denied = rig.after(30.0);
    assert_eq!([denied.reason("cycles"), denied.reason("page-faults")], ["paranoid"; 2]);
    rig.kernel().refuse = Box::new(|_, _| None);
    rig.scheduler.tick();
    rig.after(1.0);
    assert_eq!(rig.after(1.0).value("papi_cycles_total cpu=0"), 2.0 * 118.0);
}

#[test]
fn too_few_descriptors_leave_the_rest_absent() {
    let mut kernel = Kernel::counting(|_, _| 1.0);
    kernel.descriptor_limit = 9;
    let scrape = Rig::start(Machine::zen4(), "metrics: [ipc, page-faults]", kernel).after(1.0);
    assert_eq!((scrape.sum("papi_page_faults_total"), scrape.reason("ipc")), (8.0, "descriptor_limit"));
}

#[test]
fn a_failed_read_is_a_gap_and_not_a_stale_value() {
    let mut rig = refusing("metrics: [page-faults]\ncpus: 0", |_, _| None);
    rig.after(1.0);
    rig.kernel().failing_reads = true;
    let failed = rig.after(1.0);
    assert_eq!(
        (failed.reason("page-faults"), failed.value("papi_exporter_read_errors_total")),
        ("read_failed", 1.0)
    );
    rig.kernel().failing_reads = false;
    assert_eq!(rig.after(1.0).value("papi_page_faults_total"), 4.0);
}

#[derive(Clone, Debug)]
enum Step {
    Scrape(f64),
    Tick,
    Pin(usize),
    Online(u32, bool),
    FailReads(bool),
    /// Sets one group's raw reading to anything at all.
    Corrupt(prop::sample::Index, i64, u32, u32),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => prop::sample::select(vec![0.0, 0.003, 0.05, 0.3]).prop_map(Step::Scrape),
        1 => Just(Step::Tick),
        1 => (0..7usize).prop_map(Step::Pin),
        2 => (1..4u32, any::<bool>()).prop_map(|(cpu, online)| Step::Online(cpu, online)),
        1 => prop::bool::weighted(0.3).prop_map(Step::FailReads),
        3 => any::<(prop::sample::Index, i64, u32, u32)>().prop_map(|(group, count, enabled, running)| Step::Corrupt(group, count, enabled, running)),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(32))]

    /// Each scrape of the rig checks that no counter fell and that every value is finite.
    #[test]
    fn totals_never_fall_under_any_readings(steps in prop::collection::vec(step(), 40)) {
        let config = "min_age: 0s\ncpus: 0-3\nmetrics: [ipc, r090, r091, r092, r093, faults, gain]\n\
                      define: {gain: {formula: r090 / 3 - r094, type: counter, per: socket}}";
        let mut kernel = Kernel::counting(|event, cpu| (event.config[0] * 1000 + u64::from(cpu)) as f64);
        (kernel.counters, kernel.pinned) = (6, 1);
        let mut rig = Rig::start(Machine::zen4(), config, kernel);
        for step in steps {
            match step {
                Step::Scrape(seconds) => drop(rig.after(seconds)),
                Step::Tick => rig.scheduler.tick(),
                Step::Pin(pinned) => rig.kernel().pinned = pinned,
                Step::Online(cpu, online) => rig.set_online(cpu, online),
                Step::FailReads(failing) => rig.kernel().failing_reads = failing,
                Step::Corrupt(index, count, enabled, running) => {
                    let mut kernel = rig.kernel();
                    let position = index.index(kernel.groups.len());
                    let group = kernel.groups.values_mut().nth(position).unwrap();
                    group.counts[0] = count as f64;
                    (group.enabled, group.running) = (Duration::from_nanos(enabled.into()), Duration::from_nanos(running.into()));
                }
            }
        }
        // Once all is well again, everything counts again and nothing has leaked.
        (1..4).for_each(|cpu| rig.set_online(cpu, true));
        rig.kernel().pinned = 1;
        rig.kernel().failing_reads = false;
        rig.after(0.3);
        rig.after(0.3);
        prop_assert_eq!(rig.after(0.3).select("papi_r090_total").len(), 4);
        prop_assert_eq!(rig.kernel().descriptors(), 4 * 8);
    }
}
