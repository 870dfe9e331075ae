//! CPUs that go offline and come back.

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};

/// `faults` is alone in its group, which does not dissolve; `whole` adds it up over the host.
const CONFIG: &str =
    "metrics: [cycles, instructions, faults, whole]\ndefine: {whole: {formula: faults, per: host}}";

fn rig(machine: Machine, config: &str) -> Rig {
    Rig::start(machine, config, Kernel::counting(|_, _| 100.0))
}

#[test]
fn a_cpu_that_comes_back_keeps_its_totals() {
    let mut rig = rig(Machine::zen4(), CONFIG);
    let labels = rig.after(1.0).labels("papi_cycles_total cpu=1");
    rig.pass(1.0);
    rig.set_online(1, false);
    rig.set_online(5, false);
    let leaving = rig.after(1.0);
    assert!(!leaving.has("papi_cycles_total cpu=1") && !leaving.has("papi_faults_total cpu=1"));
    assert_eq!(leaving.value("papi_cycles_total cpu=0"), 300.0);

    let away = rig.after(1.0);
    assert_eq!(away.value("papi_whole_total"), 6.0 * 400.0 + 2.0 * 200.0);
    assert_eq!(away.value("papi_metric_absent_series metric=cycles reason=cpu_offline"), 2.0);
    assert_eq!(away.one("papi_cpu_info socket=0").labels["thread_count"], "6");
    assert_eq!(rig.kernel().descriptors(), 18);

    rig.set_online(1, true);
    let returning = rig.after(1.0);
    assert!(!returning.has("papi_cycles_total cpu=1") && !returning.has("papi_whole_total"));
    let back = rig.after(1.0);
    assert_eq!(
        [back.value("papi_instructions_total cpu=1"), back.value("papi_faults_total cpu=1")],
        [300.0; 2]
    );
    assert_eq!(back.labels("papi_cycles_total cpu=1"), labels);
    assert_eq!(back.value("papi_cycles_total cpu=3"), 600.0);
    // Of six seconds, two had CPUs leaving and one had a CPU coming.
    assert_eq!(back.value("papi_metric_counted_seconds_total metric=whole"), 3.0);
}

#[test]
fn the_reading_that_finds_a_dead_group_reopens_it_although_reads_take_time() {
    let mut rig = rig(Machine::zen4(), CONFIG);
    rig.kernel().reading = std::time::Duration::from_micros(5);
    [false, true].into_iter().for_each(|is_online| rig.set_online(2, is_online));
    assert_eq!([(); 2].map(|()| rig.after(1.0).has("papi_cycles_total cpu=2")), [false, true]);
}

#[test]
fn off_and_on_between_two_scrapes_is_noticed() {
    let mut rig = rig(Machine::zen4(), CONFIG);
    rig.pass(1.0);
    rig.set_online(2, false);
    rig.set_online(2, true);
    let gap = rig.after(1.0);
    assert!(
        !gap.has("papi_cycles_total cpu=2")
            && !gap.has("papi_faults_total cpu=2")
            && !gap.has("papi_whole_total")
    );
    let after = rig.after(1.0);
    assert_eq!([after.value("papi_cycles_total cpu=2"), after.value("papi_faults_total cpu=2")], [200.0; 2]);
    assert_eq!(after.value("papi_metric_counted_seconds_total metric=whole"), 1.0);
}

#[test]
fn the_tick_takes_up_a_cpu_that_was_offline_at_the_start() {
    let machine = Machine::zen4();
    machine.set_online(1..8);
    let mut rig = rig(machine, CONFIG);
    assert_eq!(
        rig.after(1.0).labels("papi_cycles_total cpu=1"),
        "core=1 cpu=1 l3=0 numa=0 socket=0 uarch=zen4"
    );
    rig.set_online(0, true);
    rig.scheduler.tick();
    assert!(!rig.after(1.0).has("papi_whole_total"));
    let scrape = rig.after(1.0);
    assert_eq!(scrape.value("papi_cycles_total cpu=0 core=0 l3=3"), 200.0);
    assert_eq!(scrape.labels("papi_cycles_total cpu=1"), "core=1 cpu=1 l3=0 numa=0 socket=0 uarch=zen4");
}

#[test]
fn an_uncore_event_that_the_kernel_moves_is_not_opened_again() {
    let mut rig = rig(Machine::zen4(), "metrics: [amd_l3/event=4/]");
    rig.after(1.0);
    let opened: Vec<_> = rig.kernel().groups.keys().copied().collect();
    rig.migrate("amd_l3", 1, 5, "0,2-3,5");
    rig.set_online(1, false);
    assert_eq!(rig.after(1.0).value("papi_amd_l3_event_4_total l3=1"), 200.0);
    assert_eq!(rig.after(1.0).sum("papi_amd_l3_event_4_total"), 1200.0);
    assert!(rig.kernel().groups.keys().eq(&opened));
}

#[test]
fn a_unit_whose_cpus_all_left_resumes_under_its_labels() {
    let mut rig = rig(Machine::zen4(), "metrics: [amd_l3/event=4/]");
    let labels = rig.after(1.0).labels("papi_amd_l3_event_4_total l3=3");
    rig.machine.pmu("amd_l3", "cpumask=0,2");
    [1, 3, 5, 7].into_iter().for_each(|cpu| rig.set_online(cpu, false));
    assert_eq!(rig.after(1.0).value("papi_amd_l3_event_4_total l3=2"), 200.0);
    rig.machine.pmu("amd_l3", "cpumask=0,2,7");
    rig.set_online(7, true);
    rig.after(1.0);
    let scrape = rig.after(1.0);
    assert_eq!(
        (scrape.value("papi_amd_l3_event_4_total l3=3"), scrape.labels("papi_amd_l3_event_4_total l3=3")),
        (200.0, labels)
    );
}
