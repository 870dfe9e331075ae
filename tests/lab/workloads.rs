//! Workloads and `stat` on the emulated PMU.

use crate::support::assert_near;
use crate::vm;

/// Runs a loop of twice that many instructions in a cgroup.
const IN_CGROUP: &str = "mkdir /sys/fs/cgroup/a /sys/fs/cgroup/b\n\
    within() { sh -c \"echo 0 >/sys/fs/cgroup/$1/cgroup.procs; exec guest loop $2\"; }\n";

#[test]
fn two_cgroups_get_their_own_instructions_also_while_multiplexed() {
    let crowd = "r23, r23:u, r23:k, r24, r24:u, r24:k, r11:u, r11:k";
    for method in ["bpf", "perf"] {
        for (host, tolerance) in [("page-faults", 0.02), (crowd, 0.1)] {
            let config = format!(
                "min_age: 0s\nmetrics: [{host}]\nworkloads: {{method: {method}, cgroups: /*, metrics: [PAPI_TOT_INS]}}"
            );
            let script =
                format!("{IN_CGROUP}serve; within a 500000000 & within b 1000000000; wait $!; scrape after");
            let scrape = vm::run("--smp 1 --icount", &config, &script).scrape("after");
            for (cgroup, expected) in [("a", 1e9), ("b", 2e9)] {
                let [found, coverage] = ["tot_ins_total", "coverage_ratio"]
                    .map(|name| scrape.value(&format!("papi_workload_{name} cgroup=/{cgroup}")));
                println!("{method}: {found} for {expected}, at coverage {coverage:.2}");
                assert_near(found, expected, tolerance);
            }
            assert_eq!(
                scrape.value("papi_metric_coverage_ratio metric=workload:PAPI_TOT_INS") < 0.95,
                host == crowd
            );
        }
    }
}

#[test]
fn a_workload_counts_on_after_hotplug() {
    for method in ["bpf", "perf"] {
        let config = format!(
            "min_age: 0s\nmetrics: [page-faults]\nworkloads: {{method: {method}, cgroups: /a, metrics: [cpu-clock]}}"
        );
        let script = "cpu=/sys/devices/system/cpu/cpu1/online; usage() { sed -n 's/usage_usec //p' /sys/fs/cgroup/a/cpu.stat; }\n\
            work() { taskset 2 sh -c 'echo 0 >/sys/fs/cgroup/a/cgroup.procs; exec guest loop 200000000'; }\n\
            serve; work; scrape first; echo 0 >$cpu; scrape away; echo 1 >$cpu; scrape returning; scrape back; work\n\
            echo 0 >$cpu; echo 1 >$cpu; scrape blinked; scrape again; work; scrape last; show usage usage";
        let run = vm::run("--smp 2", &config, &format!("{IN_CGROUP}{script}"));
        let family = "papi_workload_cpu_clock_seconds_total";
        assert!(!run.scrape("blinked").has(family), "{method}");
        assert_near(run.scrape("last").value(family), run.json("usage").as_f64().unwrap() / 1e6, 0.07);
    }
}

#[test]
fn without_cap_bpf_or_the_controller_the_numbers_stay_right() {
    let config = "min_age: 0s\nmetrics: [page-faults]\nworkloads: {cgroups: /*, metrics: [PAPI_TOT_INS]}";
    // As systemd's hybrid layout has it, where the event `cgroup-switches` is blind to the v2 tree.
    let as_v1 = "mkdir /tmp/v1; mount -t cgroup -o perf_event none /tmp/v1\n";
    let unprivileged = "mkdir /etc; echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd; chmod 755 /lab\n\
        echo 0 >/proc/sys/kernel/perf_event_paranoid; runner='su nobody -c'\n";
    for (preparation, method) in [(as_v1, "bpf"), (unprivileged, "perf")] {
        let script = format!(
            "{preparation}{IN_CGROUP}serve; within a 100000000 & within b 200000000; wait $!; scrape after"
        );
        let scrape = vm::run("--smp 1 --icount", config, &script).scrape("after");
        assert!(scrape.has(&format!("papi_exporter_workload_method_info method={method}")));
        assert_near(scrape.value("papi_workload_tot_ins_total cgroup=/a"), 2e8, 0.03);
    }
}

#[test]
fn stat_counts_a_known_loop_and_pauses_an_exporter_that_would_starve_it() {
    let stat = "papi-exporter stat --format json -m PAPI_TOT_INS:u,PAPI_TOT_CYC -- guest loop 500000000";
    let script = format!(
        "mkdir /etc; echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd; chmod 755 /lab; echo 2 >/proc/sys/kernel/perf_event_paranoid\n\
         show alone {stat}; serve; show beside {stat}; show denied su nobody -c 'PATH=/lab {stat}'"
    );
    let run = vm::run("--smp 1 --icount", "metrics: [cycles, r23, r23:u, r23:k, r24, r24:u, r24:k]", &script);
    for name in ["alone", "beside"] {
        let report = run.json(name);
        println!("{name}: {report}");
        assert_near(report["metrics"]["PAPI_TOT_INS:u"].as_f64().unwrap(), 1e9, 0.001);
        assert_eq!(report["notes"].to_string().contains("was paused"), name == "beside");
    }
    let denied = run.json("denied");
    assert!(
        denied["not_counted"]["PAPI_TOT_CYC"]["reason"] == "starved"
            && denied["notes"].to_string().contains("--control.group"),
        "{denied}"
    );
}
