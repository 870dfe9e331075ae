//! Letting go of the counters for a profiler.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;
use std::process::Stdio;

use papi_exporter::scheduler::Paused;
use rustix::process::{Pid, Signal, kill_process};

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::program::Running;
use crate::support::setup::{NOBODY, Setup, has_sys_admin, may_count, needs};
use crate::support::{Output, Server, eventually};

const CONFIG: &str = "min_age: 0s\nmetrics: [cpu-clock]";

fn is_paused(server: &Server) -> bool {
    server.scrape().value("papi_exporter_paused") == 1.0
}

/// A `pause` whose command has begun, and runs until its input ends.
fn holder(setup: &Setup, script: &str) -> Running {
    let mut command = setup.command(&["pause", "--", "sh", "-c", script]);
    let mut holder = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    BufReader::new(holder.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    holder
}

#[test]
fn a_pause_is_a_gap_and_totals_go_on_after_it() {
    let mut rig = Rig::start(Machine::zen4(), "metrics: [ipc]", Kernel::counting(|_, _| 1000.0));
    rig.pass(2.0);
    rig.scheduler.set_paused(Paused { cpu: true, gpu: false });
    let scrape = rig.after(60.0);
    assert_eq!((scrape.reason("ipc"), scrape.value("papi_exporter_paused")), ("paused", 1.0));
    // Nothing that happens meanwhile opens a counter, not even to try it.
    let opened = rig.kernel().opened;
    rig.reload("metrics: [ipc, PAPI_BR_INS, PAPI_BR_MSP]").unwrap();
    rig.set_online(7, false);
    rig.scheduler.tick();
    assert_eq!(rig.after(60.0).reason("PAPI_BR_INS"), "paused");
    assert_eq!(rig.kernel().opened, opened);
    assert_eq!(rig.kernel().descriptors(), 0);

    rig.scheduler.set_paused(Paused::default());
    assert!(!rig.after(1.0).has("papi_tot_ins_total"));
    let scrape = rig.after(1.0);
    assert_eq!(
        [scrape.value("papi_tot_ins_total cpu=0"), scrape.value("papi_br_ins_total cpu=0")],
        [4000.0, 2000.0]
    );
    assert!(scrape.value("papi_metric_counted_seconds_total metric=ipc") <= 4.0);
}

#[test]
fn the_command_runs_with_the_counters_closed_and_gives_its_status() {
    if !may_count() {
        return;
    }
    let setup = Setup::new(CONFIG);
    let server = setup.serve(&[]);
    assert!(!server.descriptors("perf_event").is_empty());
    let script = format!("ls -l /proc/{}/fd; exit 7", server.process.0.id());
    let output = setup.run(&["pause", "--", "sh", "-c", &script]);
    assert!(
        output.status == 7 && output.stdout.contains("socket") && !output.stdout.contains("perf_event"),
        "{output:?}"
    );
    eventually(|| server.scrape(), |scrape| scrape.has("papi_cpu_clock_seconds_total"));
    assert_eq!(setup.run(&["pause", "--", "sh", "-c", "kill -9 $$"]).status, 137);
    assert_eq!(setup.run(&["pause", "--", "./no-such-program"]).status, 127);
}

#[test]
fn a_signal_reaches_the_command_and_a_killed_holder_ends_the_pause() {
    let setup = Setup::new(CONFIG);
    let server = setup.serve(&[]);
    let mut polite = holder(&setup, "trap 'exit 5' TERM; echo; while :; do sleep 0.1; done");
    kill_process(Pid::from_child(&polite.0), Signal::TERM).unwrap();
    assert_eq!(polite.0.wait().unwrap().code(), Some(5));

    let mut killed = holder(&setup, "echo; cat");
    assert!(is_paused(&server));
    killed.0.kill().unwrap();
    eventually(|| is_paused(&server), |&paused| !paused);
}

#[test]
fn a_holder_pauses_an_exporter_that_starts_later() {
    let setup = Setup::new(CONFIG);
    // Left by an exporter that was killed.
    drop(UnixListener::bind(setup.folder().join("control.sock")).unwrap());
    let _holder = holder(&setup, "echo; cat");
    let server = setup.serve(&[]);
    eventually(|| is_paused(&server), |&paused| paused);
    let second = setup.run(&["--web.listen-address=127.0.0.1:0"]);
    assert!(second.status == 1 && second.stderr.contains("another exporter listens there"), "{second:?}");
}

#[test]
fn leases_overlap_and_run_out() {
    let setup = Setup::new(CONFIG);
    let server = setup.serve(&[]);
    for name in ["job1", "job2", "job1"] {
        setup.run(&["pause", "--lease", name, "--for", "1h"]).success();
    }
    setup.run(&["resume", "job1"]).success();
    assert!(is_paused(&server));
    setup.run(&["resume", "job2"]).success();
    assert!(!is_paused(&server));
    let again = setup.run(&["resume", "job2"]);
    assert!(again.status == 0 && again.stderr.contains("no lease job2"), "{again:?}");
    setup.run(&["pause", "--lease", "short", "--for", "300ms"]).success();
    server.wait_for_log("the pause by the lease short");
    assert!(!is_paused(&server));
    assert_eq!(setup.run(&["pause", "--lease", "endless"]).status, 2);
}

#[test]
fn only_root_and_the_group_may_pause() {
    if !needs("root", has_sys_admin()) {
        return;
    }
    let setup = Setup::new(CONFIG);
    for (flags, status) in [(vec![], 1), (vec![format!("--control.group={NOBODY}")], 0)] {
        let _server = Server::start(setup.command(&[]).args(flags));
        let output = Output::of(&mut setup.unprivileged(&["pause", "--", "echo", "ran"]));
        assert_eq!((output.status, output.stdout.contains("ran")), (status, status == 0), "{output:?}");
    }
}
