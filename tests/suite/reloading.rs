//! A new config for a running exporter.

use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::program::fault_pages;
use crate::support::scrape::Monotonic;
use crate::support::setup::{Setup, may_count};
use crate::support::{Server, assert_near, eventually};

const SUCCESSFUL: &str = "papi_exporter_config_last_reload_successful";

#[test]
fn only_a_changed_definition_restarts() {
    let config = |factor, more| {
        format!("metrics: [PAPI_TOT_INS, mine, page-faults{more}]\ndefine: {{mine: {factor} PAPI_TOT_CYC}}")
    };
    let mut rig = Rig::start(Machine::zen4(), &config(2, ""), Kernel::counting(|_, _| 1000.0));
    rig.after(1.0);
    rig.pass(1.0);
    // Each group gains a member, and so is opened anew.
    rig.reload(&config(3, ", PAPI_BR_INS, context-switches")).unwrap();
    let scrape = rig.after(1.0);
    let values = ["tot_ins", "page_faults", "mine", "br_ins"]
        .map(|name| scrape.value(&format!("papi_{name}_total cpu=0")));
    assert_eq!(values, [3000.0, 3000.0, 3000.0, 1000.0]);
    assert_eq!(scrape.value("papi_metric_counted_seconds_total metric=PAPI_TOT_INS"), 3.0);
    rig.reload("metrics: [PAPI_TOT_INS]").unwrap();
    assert_eq!(rig.after(1.0).value("papi_tot_ins_total cpu=0"), 4000.0);
    assert_eq!(rig.kernel().descriptors(), 8);
    rig.reload("metrics: [page-faults]").unwrap();
    assert_eq!(rig.after(1.0).reason("page-faults"), "reopened");
    assert_eq!(rig.after(1.0).value("papi_page_faults_total cpu=0"), 5000.0);
}

#[test]
fn a_new_gauge_is_right_at_once() {
    let mut rig = Rig::start(
        Machine::zen4(),
        "metrics: [PAPI_TOT_INS]",
        Kernel::counting(|event, _| event.config[0] as f64),
    );
    rig.pass(7.0);
    rig.reload("metrics: [PAPI_TOT_INS, rate]\ndefine: {rate: PAPI_TOT_INS / seconds}").unwrap();
    let scrape = rig.after(1.0);
    assert_near(scrape.value("papi_rate cpu=0"), scrape.value("papi_tot_ins_total cpu=0") / 8.0, 1e-9);
}

#[test]
fn without_room_for_both_plans_there_is_a_gap_and_no_fall() {
    let mut kernel = Kernel::counting(|_, _| 1000.0);
    kernel.descriptor_limit = 16;
    let mut rig = Rig::start(Machine::zen4(), "metrics: [PAPI_TOT_INS]", kernel);
    rig.after(1.0);
    rig.reload("metrics: [PAPI_TOT_INS, PAPI_TOT_CYC]").unwrap();
    assert!(rig.after(1.0).has("papi_metric_absent_series metric=PAPI_TOT_INS reason=reopened"));
    assert_eq!(rig.after(1.0).sum("papi_tot_ins_total"), 8.0 * 3000.0);
}

#[test]
fn a_bad_config_leaves_the_old_one_and_logs_what_check_says() {
    let setup = Setup::new("metrics: [page-faults]");
    let server = setup.serve(&[]);
    for bad in [
        "metrics: [PAPI_TOT_INX]",
        "metrics: [page-faults\n",
        "metrics: [a, a_total]\ndefine: {a: faults, a_total: cs}",
    ] {
        setup.write("config.yaml", bad);
        server.signal(Signal::HUP);
        let message = serde_json::to_string(setup.run(&["check"]).stderr.trim_end()).unwrap();
        server.wait_for_log(&message[1..]);
        let scrape = eventually(|| server.scrape(), |scrape| scrape.value(SUCCESSFUL) == 0.0);
        assert!(scrape.has("papi_metric_available metric=page-faults"));
    }
    // Mending it takes no signal.
    setup.write("config.yaml", "metrics: [cpu-clock]");
    let scrape = eventually(|| server.scrape(), |scrape| scrape.value(SUCCESSFUL) == 1.0);
    assert!(scrape.has("papi_metric_available metric=cpu-clock"));
}

#[test]
fn a_swapped_link_to_an_included_file_is_noticed() {
    let setup = Setup::new("include: site.yaml");
    let path = |name| setup.folder().join(name);
    setup.write("v1/site.yaml", "labels: {static: {rack: r1}}");
    setup.write("v2/site.yaml", "labels: {static: {rack: r2}}");
    symlink("v1", path("..data")).unwrap();
    symlink("..data/site.yaml", path("site.yaml")).unwrap();
    let server = setup.serve(&[]);
    symlink("v2", path("..data_tmp")).unwrap();
    std::fs::rename(path("..data_tmp"), path("..data")).unwrap();
    eventually(|| server.scrape(), |scrape| scrape.has("papi_exporter_build_info rack=r2"));
}

#[test]
fn a_config_from_a_pipe_is_not_read_again_as_empty() {
    let setup = Setup::new("");
    std::fs::remove_file(setup.folder().join("config.yaml")).unwrap();
    symlink("/dev/stdin", setup.folder().join("config.yaml")).unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, b"metrics: [cpu-clock]").unwrap();
    drop(writer);
    let server = Server::start(setup.command(&[]).stdin(Stdio::from(reader)));
    server.signal(Signal::HUP);
    server.wait_for_log("cannot be read again");
    assert_eq!(server.scrape().select("papi_metric_available").len(), 1);
}

#[test]
fn two_hundred_reloads_under_load_lose_no_count_and_leak_no_descriptor() {
    if !may_count() {
        return;
    }
    let config = |more| format!("min_age: 0s\nmetrics: [page-faults:u, cpu-clock{more}]");
    let setup = Setup::new(&config(""));
    let server = setup.serve(&[]);
    let (before, descriptors, is_done) =
        (server.scrape(), server.descriptors("anon_inode").len(), AtomicBool::new(false));
    let mut faults = 0;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut monotonic = Monotonic::default();
            while !is_done.load(Ordering::Relaxed) {
                let scrape = server.scrape();
                monotonic.check(&scrape);
                assert!(!scrape.has("papi_metric_absent_series") && scrape.reason("cpu-clock").is_empty());
            }
        });
        for round in 1..=200 {
            setup.write("config.yaml", &config([", context-switches", ""][(round + 1) % 2]));
            server.signal(Signal::HUP);
            while server.log().matches("reloaded the config").count() < round {
                fault_pages(50);
                faults += 50;
            }
        }
        is_done.store(true, Ordering::Relaxed);
    });
    let after = server.scrape();
    let increase = |selector| after.sum(selector) - before.sum(selector);
    assert!(increase("papi_page_faults_u_total") >= f64::from(faults));
    // Each CPU's clock gains a second every second, so it shows any time that was lost or counted twice.
    let seconds = increase("papi_metric_counted_seconds_total metric=cpu-clock");
    assert_near(increase("papi_cpu_clock_seconds_total cpu=0"), seconds, 0.02);
    assert_eq!(server.descriptors("anon_inode").len(), descriptors);
}
