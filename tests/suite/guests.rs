//! Virtual machines that have a PMU.

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::Scrape;

/// The CPUs 0 and 1 are busy, and the others idle. CPU 1 counts `rate` events a second.
fn second(rig: &mut Rig, number: u32, rate: f64) -> Scrape {
    let line = |cpu| {
        format!("cpu{cpu} {} 0 0 {} 0 0 0 0 0 0\n", if cpu < 2 { 100 * number } else { 0 }, 100 * number)
    };
    rig.machine.write(
        "proc/stat",
        &("cpu  9 9 9 9 9 9 9 9 9 9\n".to_owned() + &(0..8).map(line).collect::<String>()),
    );
    rig.kernel().rate = Box::new(move |_, cpu| [2e9, rate].get(cpu as usize).copied().unwrap_or(3000.0));
    rig.after(1.0)
}

#[test]
fn a_busy_cpu_that_counts_next_to_nothing_is_absent_and_an_idle_one_is_not() {
    let mut rig =
        Rig::start(Machine::zen4(), "metrics: [ipc, PAPI_BR_MSP, page-faults]", Kernel::counting(|_, _| 0.0));
    assert_eq!(second(&mut rig, 1, 2e9).value("papi_exporter_virtual_pmu"), 1.0);
    assert_eq!(rig.kernel().descriptors(), 8 * 4);
    for number in [2, 3] {
        let scrape = second(&mut rig, number, 3000.0);
        for (metric, name) in
            [("PAPI_TOT_INS", "tot_ins_total"), ("ipc", "ipc"), ("PAPI_BR_MSP", "br_msp_total")]
        {
            assert_eq!(
                scrape.value(&format!("papi_metric_absent_series metric={metric} reason=implausible")),
                1.0
            );
            assert!(!scrape.has(&format!("papi_{name} cpu=1")) && scrape.has(&format!("papi_{name} cpu=2")));
        }
        assert!(scrape.has("papi_page_faults_total cpu=1"));
    }
    assert_eq!(second(&mut rig, 4, 2e9).value("papi_tot_ins_total cpu=1"), 4e9);
}

#[test]
fn workloads_on_such_a_cpu_are_absent_too() {
    let (machine, mut kernel) = (Machine::zen4(), Kernel::counting(|_, _| 0.0));
    kernel.cgroups.insert(machine.cgroup("w"), 0.5);
    let mut rig =
        Rig::start(machine, "metrics: [ipc]\nworkloads: {cgroups: /*, metrics: [PAPI_BR_MSP, cs]}", kernel);
    let reasons =
        |scrape: Scrape| ["workload:PAPI_BR_MSP", "workload:cs"].map(|name| scrape.reason(name).to_owned());
    assert_eq!(reasons(second(&mut rig, 1, 2e9)), ["", ""]);
    assert_eq!(reasons(second(&mut rig, 2, 3000.0)), ["implausible", ""]);
}

#[test]
fn check_tells_what_a_virtual_pmu_costs() {
    let tells = |machine: Machine| machine.run("", &["check"]).success().contains("exits to the hypervisor");
    assert_eq!([Machine::zen4(), Machine::guest(), Machine::neoverse_n1()].map(tells), [true, false, false]);
}
