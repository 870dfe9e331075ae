//! Counting one command or process.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::cgroups::WORK;
use crate::support::program::Running;
use crate::support::setup::{Setup, has_sys_admin, may_count, needs, paranoid};
use crate::support::{Output, eventually};

#[track_caller]
fn assert_faults(report: &str, expected: u64) -> Value {
    let report: Value = serde_json::from_str(report).unwrap();
    assert!(
        (expected..expected + 500).contains(&report["metrics"]["page-faults"].as_u64().unwrap()),
        "{report}"
    );
    report
}

#[test]
fn a_command_is_counted_with_its_children_and_threads() {
    if !may_count() {
        return;
    }
    let setup = Setup::new("define: {bytes: {formula: 4096 page_faults}, busy: cpu_clock / seconds}");
    let output = Output::of(
        setup
            .command(&[
                "stat",
                "--format=json",
                "-m",
                "page-faults,bytes",
                "-m",
                "busy,absent/a=1,b=2/",
                "--",
            ])
            .arg(&*WORK)
            .args(["-", "fault", "40000"]),
    );
    let report = assert_faults(&output.stderr, 40_000);
    let number = |name: &str| report["metrics"][name].as_f64().unwrap();
    assert!(
        number("bytes") == 4096.0 * number("page-faults") && (0.0..2.1).contains(&number("busy")),
        "{report}"
    );
    assert_eq!([&report["not_counted"]["absent/a=1,b=2/"]["reason"], &report["domain"]], ["no_pmu", "all"]);
    let pages = report["peak_memory_bytes"].as_u64().unwrap() / rustix::param::page_size() as u64;
    assert!((20_000..25_000).contains(&pages), "{report}");
}

#[test]
fn the_command_keeps_its_output_status_and_limits() {
    let setup = Setup::new("");
    let script = ["sh", "-c", "ulimit -n; ls /proc/self/fd; exit 3"];
    let (alone, counted) = (
        Output::of(Command::new("sh").args(&script[1..])),
        Output::of(setup.command(&["stat", "-o", "report"]).args(script)),
    );
    assert_eq!((counted.status, counted.stdout, counted.stderr), (3, alone.stdout, String::new()));
    assert!(std::fs::read_to_string(setup.folder().join("report")).unwrap().contains("peak memory"));
    let typo = setup.run(&["stat", "-m", "ipcc", "--", "touch", "ran"]);
    assert!(
        typo.status == 2 && typo.stderr.contains("did you mean ipc?") && !setup.folder().join("ran").exists(),
        "{typo:?}"
    );
}

#[test]
fn a_running_process_is_counted_until_it_ends() {
    if !may_count() {
        return;
    }
    let setup = Setup::new("");
    let mut work =
        Running(Command::new(&*WORK).args(["-", "await", "20000"]).stdin(Stdio::piped()).spawn().unwrap());
    let stat = setup
        .command(&["stat", "--format=json", "-p", &work.0.id().to_string()])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually(
        || std::fs::read_to_string(format!("/proc/{}/wchan", stat.id())).unwrap(),
        |place| place.contains("poll"),
    );
    work.0.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert_faults(&String::from_utf8(stat.wait_with_output().unwrap().stderr).unwrap(), 20_000);
    assert!(setup.run(&["stat", "-p", "4194303"]).stderr.contains("there is no process"));
}

#[test]
fn an_ordinary_user_gets_the_user_domain_and_no_false_zero() {
    if !needs("kernel.perf_event_paranoid at 2", paranoid() == 2) {
        return;
    }
    let setup = Setup::new("");
    Output::of(Command::new("install").arg(&*WORK).arg(setup.folder())).success();
    let output = Output::of(&mut setup.unprivileged(&[
        "stat",
        "--format=json",
        "--",
        "./work",
        "-",
        "fault",
        "20000",
    ]));
    let report = assert_faults(&output.stderr, 20_000);
    assert_eq!(
        [&report["domain"], &report["not_counted"]["context-switches"]["reason"]],
        ["user", "no_capability"]
    );
    let others = Output::of(&mut setup.unprivileged(&["stat", "-p", "1", "--duration=10ms"]));
    assert!(others.stderr.contains("another user's"), "{others:?}");
}

#[test]
fn a_program_that_gains_privileges_is_not_reported_as_zero() {
    if !needs("root, with kernel.perf_event_paranoid at 2", has_sys_admin() && paranoid() == 2) {
        return;
    }
    let setup = Setup::new("");
    Output::of(Command::new("install").arg("-m4755").arg(&*WORK).arg(setup.folder())).success();
    for command in [&["./work", "-", "fault", "2"][..], &["sh", "-c", "./work - spin 200; true"]] {
        let output = Output::of(setup.unprivileged(&["stat", "-m", "page-faults"]).args(command));
        assert!(output.stderr.contains("put `sudo` first"), "{output:?}");
    }
}
