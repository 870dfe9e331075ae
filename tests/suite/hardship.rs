//! The real binary in a hostile setting.

use std::os::unix::net::UnixListener;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::live::Live;
use crate::support::program::{BINARY, Running, agent, free_address, get};
use crate::support::setup::{Setup, has_sys_admin, may_count, needs};
use crate::support::{Output, Server, assert_near, eventually};

const CLOCK: &str = "metrics: [cpu-clock]\nmin_age: 0s\ncpus: 0";

/// The exporter, after a shell has run `preparation`.
fn after(preparation: &str, setup: &Setup) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(setup.folder()).args([
        "-ec",
        &format!("{preparation}\nexec \"$0\" -c config.yaml \"$@\""),
        BINARY,
    ]);
    command
}

#[test]
fn a_read_only_root_costs_only_the_control_socket() {
    if !needs("root", has_sys_admin()) {
        return;
    }
    let (setup, address) = (Setup::new(CLOCK), free_address());
    let script = "findmnt -rno TARGET | while read -r point; do mount -o remount,bind,ro \"$point\" || true; done; exec \"$@\"";
    let mut command = Command::new("unshare");
    command.current_dir(setup.folder()).args([
        "--mount",
        "sh",
        "-c",
        script,
        "-",
        BINARY,
        "-c",
        "config.yaml",
    ]);
    command.args(["--web.listen-address", &address]).stderr(std::process::Stdio::piped());
    let mut process = Running(command.spawn().unwrap());
    let scrape =
        eventually(|| get(&agent(), &format!("http://{address}/metrics"), &[]).ok(), Option::is_some)
            .unwrap();
    assert!(String::from_utf8_lossy(scrape.body()).contains("papi_cpu_clock_seconds_total{"));
    process.0.kill().unwrap();
    let log = std::io::read_to_string(process.0.stderr.take().unwrap()).unwrap();
    assert!(log.contains("`pause` cannot reach this exporter") && log.contains("Read-only"), "{log}");
}

#[test]
fn closed_or_full_outputs_stop_no_scrape_and_no_reload() {
    for redirection in ["<&- >&- 2>&-", ">/dev/full 2>/dev/full"] {
        let (setup, address) = (Setup::new(CLOCK), free_address());
        let mut command = after(&format!("exec {redirection}"), &setup);
        let process = Running(
            command
                .args(["--control.socket=control.sock", "--web.listen-address", &address])
                .spawn()
                .unwrap(),
        );
        let text = || {
            get(&agent(), &format!("http://{address}/metrics"), &[])
                .map_or(String::new(), |response| String::from_utf8(response.into_body()).unwrap())
        };
        eventually(text, |text| text.contains("cpu-clock"));
        setup.write("config.yaml", "metrics: [page-faults]");
        rustix::process::kill_process(rustix::process::Pid::from_child(&process.0), Signal::HUP).unwrap();
        eventually(text, |text| text.contains("page-faults"));
    }
    let full = Output::of(after("exec >/dev/full", &Setup::new(CLOCK)).arg("schema"));
    assert!(full.status == 1 && full.stderr.contains("No space"), "{full:?}");
}

#[test]
fn a_stopped_and_continued_exporter_has_lost_nothing() {
    if !may_count() {
        return;
    }
    let setup = Setup::new(CLOCK);
    let server = setup.serve(&[]);
    let (began, before) = (std::time::Instant::now(), server.scrape());
    server.signal(Signal::STOP);
    std::thread::sleep(Duration::from_secs(2));
    server.signal(Signal::CONT);
    let after = server.scrape();
    for name in ["papi_cpu_clock_seconds_total", "papi_metric_counted_seconds_total"] {
        assert_near(after.value(name) - before.value(name), began.elapsed().as_secs_f64(), 0.25);
    }
}

#[test]
fn a_stale_control_socket_is_replaced_and_a_live_one_is_not() {
    let setup = Setup::new(CLOCK);
    drop(UnixListener::bind(setup.folder().join("control.sock")).unwrap());
    // A program that another test has just started holds a copy of the listener until its `exec`.
    eventually(
        || std::os::unix::net::UnixStream::connect(setup.folder().join("control.sock")).is_err(),
        |&is_stale| is_stale,
    );
    let server = setup.serve(&[]);
    let second = setup.run(&["--web.listen-address=127.0.0.1:0"]);
    assert!(second.status == 1 && second.stderr.contains("another exporter listens there"), "{second:?}");
    setup.run(&["pause", "--lease=a", "--for=1m"]).success();
    assert_eq!(server.scrape().value("papi_exporter_paused"), 1.0);
}

#[test]
fn with_few_descriptors_it_serves_the_reason_or_says_why_it_cannot_start() {
    if !needs("root", has_sys_admin()) {
        return;
    }
    let setup = Setup::new(CLOCK);
    let limited = |most: u32| {
        let mut command = Command::new("setpriv");
        command.current_dir(setup.folder()).args([
            "--bounding-set=-sys_resource",
            "prlimit",
            &format!("--nofile={most}"),
            BINARY,
            "-c",
            "config.yaml",
        ]);
        command
    };
    assert_eq!(Server::start(&mut limited(24)).scrape().reason("cpu-clock"), "descriptor_limit");
    for most in 4..16 {
        let output = Output::of(
            limited(most).args(["--web.listen-address=127.0.0.1:0", "--control.socket=control.sock"]),
        );
        assert!(output.status == 1 && output.stderr.contains("ulimit -n"), "{most}: {output:?}");
    }
}

#[test]
fn the_process_ends_with_its_scheduler() {
    let ending = crate::alone(|| {
        let rig = Rig::start(Machine::guest(), CLOCK, Kernel::counting(|_, _| 1.0));
        rig.kernel().failing_reads = true;
        // The scheduler reopens the group that it could not read.
        rig.kernel().refuse = Box::new(|_, _| panic!("the scheduler dies"));
        papi_exporter::cli::end_on_panic();
        let live = Live::serve(rig);
        _ = get(&agent(), &format!("http://{}/metrics", live.address), &[]);
        println!("it lives on");
    });
    let Output { status, stdout, stderr } = ending.unwrap();
    assert!(
        status == -1 && stderr.contains("the scheduler dies") && !stdout.contains("lives on"),
        "{stdout}{stderr}"
    );
}
