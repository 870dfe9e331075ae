//! Workloads on the real kernel, by both methods.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rustix::process::Signal;

use crate::support::cgroups::TestCgroups;
use crate::support::program::Running;
use crate::support::scrape::Monotonic;
use crate::support::setup::Setup;
use crate::support::{Scrape, Server, assert_near, eventually};

const SECONDS: &str = "papi_workload_cpu_clock_seconds_total";
const FAULTS: &str = "papi_workload_page_faults_total";
/// Each with how near it comes to `cpu.stat`.
const METHODS: [(&str, f64); 2] = [("bpf", 0.03), ("perf", 0.07)];

struct Trial {
    server: Server,
    setup: Setup,
    cgroups: TestCgroups,
    config: String,
}

impl Trial {
    /// The workloads are the top's children, and those below them that are called `inner`.
    fn start(method: &str, names: &[&str], more: &str) -> Option<Self> {
        let cgroups = TestCgroups::new()?;
        names.iter().for_each(|name| drop(cgroups.make(name)));
        let patterns = format!("cgroups: ['{0}/*', '{0}/**/inner']", cgroups.path);
        let config = format!(
            "min_age: 0s\nmetrics: [context-switches]\nworkloads: {{method: {method}, {patterns}{more}, metrics: [cpu-clock, page-faults]}}"
        );
        let setup = Setup::new(&config);
        let server = setup.serve(&[]);
        assert!(
            server.scrape().has(&format!("papi_exporter_workload_method_info method={method}")),
            "{}",
            server.log()
        );
        Some(Self { server, setup, cgroups, config })
    }

    fn value(&self, scrape: &Scrape, family: &str, name: &str) -> f64 {
        scrape.value(&format!("{family} cgroup={}/{name}", self.cgroups.path))
    }

    #[track_caller]
    fn assert_faults(&self, name: &str, expected: f64) {
        let found = self.value(&self.server.scrape(), FAULTS, name);
        // Starting a child and a thread takes a few more.
        assert!(
            (expected..expected * 1.03).contains(&found),
            "{name}: {found} for {expected} in {}",
            self.config
        );
    }
}

#[test]
fn time_and_faults_land_on_the_deepest_workload() {
    for (method, tolerance) in METHODS {
        let Some(trial) = Trial::start(method, &["a/own", "a/x/inner/child", "b"], "") else { return };
        std::thread::scope(|scope| {
            for (name, milliseconds, faults) in
                [("a/own", 600, 10_000), ("a/x/inner/child", 400, 20_000), ("b", 800, 30_000)]
            {
                let cgroups = &trial.cgroups;
                scope.spawn(move || {
                    [("spin", milliseconds), ("fault", faults)]
                        .map(|(task, amount)| cgroups.work(name, task, amount))
                });
            }
        });
        let scrape = trial.server.scrape();
        for (workload, cgroup, faults) in
            [("a", "a/own", 10_000.0), ("a/x/inner", "a/x/inner", 20_000.0), ("b", "b", 30_000.0)]
        {
            assert_near(
                trial.value(&scrape, SECONDS, workload),
                trial.cgroups.cpu_seconds(cgroup),
                tolerance,
            );
            trial.assert_faults(workload, faults);
        }
        assert_eq!((scrape.select(SECONDS).len(), scrape.sum("papi_workload_coverage_ratio")), (3, 3.0));
    }
}

#[test]
fn a_task_that_joins_a_cgroup_brings_no_idle_time_along() {
    let Some(trial) = Trial::start("bpf", &["a"], "") else { return };
    for _ in 0..3 {
        std::thread::sleep(std::time::Duration::from_millis(700));
        trial.cgroups.work("a", "spin", 300);
    }
    assert_near(trial.value(&trial.server.scrape(), SECONDS, "a"), trial.cgroups.cpu_seconds("a"), 0.03);
}

#[test]
fn a_task_that_never_sleeps_is_up_to_date() {
    for (method, tolerance) in METHODS {
        let Some(trial) = Trial::start(method, &["a"], "") else { return };
        let _task = Running(trial.cgroups.command("a", "spin", 60_000).spawn().unwrap());
        let before = eventually(|| trial.cgroups.cpu_seconds("a"), |&seconds| seconds > 0.7);
        let (seen, after) =
            (trial.value(&trial.server.scrape(), SECONDS, "a"), trial.cgroups.cpu_seconds("a"));
        assert!(
            (before * (1.0 - tolerance)..after * (1.0 + tolerance)).contains(&seen),
            "{method}: {before} {seen} {after}"
        );
    }
}

#[test]
fn a_short_lived_child_a_reused_path_a_reload_and_a_pause_keep_the_total_right() {
    for (method, _) in METHODS {
        let Some(trial) = Trial::start(method, &["unit"], "") else { return };
        trial.cgroups.work("unit/brief/briefer", "fault", 10_000);
        trial.cgroups.remove("unit/brief");
        trial.assert_faults("unit", 10_000.0);

        trial.cgroups.remove("unit");
        trial.assert_faults("unit", 10_000.0);
        trial.cgroups.make("unit");
        trial.server.scrape();
        trial.cgroups.work("unit", "fault", 10_000);

        trial.setup.write("config.yaml", &trial.config.replace("[context-switches]", "[cpu-migrations]"));
        trial.server.signal(Signal::HUP);
        trial.server.wait_for_log("reloaded");
        trial.cgroups.work("unit", "fault", 10_000);
        trial.assert_faults("unit", 30_000.0);

        trial.setup.run(&["pause", "--lease=job", "--for=1h"]).success();
        trial.cgroups.work("unit", "fault", 50_000);
        assert_eq!(trial.server.scrape().reason("workload:page-faults"), "paused");
        assert_eq!(
            [trial.server.descriptors("perf_event"), trial.server.descriptors("bpf")].concat(),
            [""; 0]
        );
        trial.setup.run(&["resume", "job"]).success();
        trial.server.scrape();
        trial.cgroups.work("unit", "fault", 10_000);
        trial.assert_faults("unit", 40_000.0);
    }
}

#[test]
fn a_new_workload_has_all_its_counts_and_its_name_stays_text() {
    let Some(trial) = Trial::start("bpf", &[], "") else { return };
    trial.cgroups.work("new", "fault", 10_000);
    trial.assert_faults("new", 10_000.0);
    [b"a\"\\<b>\xff", b"a\"\\<b>\xfe"]
        .iter()
        .for_each(|name| drop(trial.cgroups.make(OsStr::from_bytes(&name[..]))));
    assert_eq!(trial.value(&trial.server.scrape(), FAULTS, "a\"\\<b>\u{fffd}ff"), 0.0);
}

#[test]
fn five_thousand_cgroups_come_and_go_and_leave_nothing_behind() {
    for (method, _) in METHODS {
        let Some(trial) = Trial::start(method, &["stays"], ", max: 50") else { return };
        let (descriptors, mut monotonic, mut memory) =
            (trial.server.descriptors("anon_inode").len(), Monotonic::default(), Vec::new());
        for round in 0..50 {
            let names: Vec<_> = (0..100).map(|index| format!("{round}-{index}")).collect();
            names.iter().for_each(|name| drop(trial.cgroups.make(name)));
            trial.cgroups.work(&names[0], "fault", 10);
            let scrape = trial.server.scrape();
            monotonic.check(&scrape);
            assert_eq!(
                [
                    scrape.value("papi_exporter_workloads"),
                    scrape.value("papi_exporter_workloads_omitted reason=limit")
                ],
                [50.0, 51.0]
            );
            assert!(scrape.select(FAULTS).len() <= 50);
            memory.push(scrape.value("process_resident_memory_bytes"));
            names.iter().for_each(|name| trial.cgroups.remove(name));
        }
        assert_eq!(trial.server.scrape().value("papi_exporter_workloads"), 1.0);
        assert_eq!(trial.server.descriptors("anon_inode").len(), descriptors);
        assert!(memory[49] < memory[10] + 2e6, "{memory:?}");
    }
}

#[test]
fn a_reload_turns_workloads_on_and_off() {
    let Some(trial) = Trial::start("bpf", &["a"], "") else { return };
    for (config, is_on) in [("metrics: [context-switches]", false), (trial.config.as_str(), true)] {
        trial.setup.write("config.yaml", config);
        trial.server.signal(Signal::HUP);
        eventually(|| trial.server.scrape(), |scrape| scrape.has(FAULTS) == is_on);
        assert_eq!(trial.server.descriptors("bpf").is_empty(), !is_on);
    }
}
