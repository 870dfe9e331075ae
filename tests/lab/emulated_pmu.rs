//! The real binary on Linux's Arm PMU driver. The emulator counts a cycle each nanosecond, idle or not.

use crate::support::assert_near;
use crate::support::scrape::Monotonic;
use crate::vm;

/// Nine events for seven counters.
fn crowded_config() -> (String, Vec<String>) {
    let events = ["cpu_cycles", "stall_frontend", "stall_backend"];
    let pairs = events.iter().flat_map(|event| ["all", "user", "kernel"].map(|domain| (event, domain)));
    let (names, definitions): (Vec<_>, String) = pairs
        .map(|(event, domain)| {
            (
                format!("{event}_{domain}"),
                format!("  {event}_{domain}: {{event: {event}, domain: {domain}}}\n"),
            )
        })
        .unzip();
    (format!("min_age: 0s\nmetrics: [{}]\ndefine:\n{definitions}", names.join(", ")), names)
}

#[test]
fn instructions_match_a_loop_of_known_length() {
    let config = "min_age: 0s\nmetrics: [default, PAPI_TOT_INS:u, PAPI_L1_DCM, PAPI_LD_INS]";
    // Long enough that the two scrapes and the timer interrupts stay under the tolerance.
    let run =
        vm::run("--smp 1 --icount", config, "serve; scrape before; guest loop 2500000000; scrape after");
    for series in ["papi_tot_ins_total", "papi_tot_ins_u_total"] {
        let counted = run.increase(series, "before", "after");
        println!("{series}: {counted} for a loop of 5000000000");
        assert_near(counted, 5e9, 0.01);
    }
    // Each of these opens, and would read zero.
    let after = run.scrape("after");
    assert_eq!(
        ["PAPI_L1_DCM", "PAPI_L2_TCM", "PAPI_LD_INS"].map(|name| after.reason(name)),
        ["not_implemented"; 3]
    );
}

#[test]
fn multiplexing_gives_the_predicted_coverage_and_totals_that_never_fall() {
    let (config, names) = crowded_config();
    let script = "show plan papi-exporter check -c config.yaml --format json; serve\n\
                  for n in $(seq 20); do guest loop 50000000; scrape $n; done";
    let run = vm::run("--smp 1 --icount", &config, script);
    let mut monotonic = Monotonic::default();
    (1..=20).for_each(|n| monotonic.check(&run.scrape(&n.to_string())));
    let (plan, last) = (run.json("plan"), run.scrape("20"));
    for (name, metric) in names.iter().zip(plan["metrics"].as_array().unwrap()) {
        let (predicted, found) = (
            metric["coverage"].as_f64().unwrap(),
            last.value(&format!("papi_metric_coverage_ratio metric={name}")),
        );
        println!("{name}: coverage {found:.3}, predicted {predicted}");
        assert!(predicted < 1.0);
        assert_near(found, predicted, 0.05);
    }
    let seconds = last.value("papi_metric_counted_seconds_total metric=cpu_cycles_all");
    assert_near(last.value("papi_cpu_cycles_all_total"), seconds * 1e9, 0.02);
}

#[test]
fn groups_fit_around_counters_that_another_program_pins() {
    let (config, _) = crowded_config();
    let script = "guest pin 2 & sleep 1; show plan papi-exporter check -c config.yaml --format json\n\
                  serve; sleep 1; scrape fitted\n\
                  guest pin 3 & sleep 1; for n in 1 2 3 4 5 6; do sleep 1; scrape $n; done";
    let run = vm::run("--smp 1", &config, script);
    assert!(run.json("plan")["notes"].to_string().contains("has 4 general and 1 fixed counters free"));
    let (fitted, last) = (run.scrape("fitted"), run.scrape("6"));
    assert_eq!(
        (fitted.sum("papi_metric_available"), fitted.value("papi_exporter_group_splits_total")),
        (9.0, 0.0)
    );
    assert!(
        last.sum("papi_metric_available") == 9.0 && last.value("papi_exporter_group_splits_total") > 0.0,
        "{}",
        last.text
    );
}

#[test]
fn a_cpu_that_went_offline_counts_again() {
    // Cycles are alone in their group, and the software events are not: each dies in its own way.
    let config = "min_age: 0s\nmetrics: [PAPI_TOT_CYC, cpu-clock, page-faults]";
    let script = "cpu=/sys/devices/system/cpu/cpu1/online; serve; sleep 1; scrape before\n\
                  echo 0 >$cpu; sleep 1; scrape away; echo 1 >$cpu; scrape returning; scrape back; sleep 1; scrape later\n\
                  echo 0 >$cpu; echo 1 >$cpu; sleep 1; scrape blinked; scrape again; sleep 1; scrape last";
    let run = vm::run("--smp 2", config, script);
    let mut monotonic = Monotonic::default();
    for name in ["before", "away", "returning", "back", "later", "blinked", "again", "last"] {
        let scrape = run.scrape(name);
        monotonic.check(&scrape);
        let is_gap = ["away", "returning", "blinked"].contains(&name);
        assert_eq!(
            [scrape.has("papi_tot_cyc_total cpu=1"), scrape.has("papi_page_faults_total cpu=1")],
            [!is_gap; 2],
            "{name}"
        );
    }
    for (from, to) in [("back", "later"), ("again", "last")] {
        let seconds = run.increase("papi_cpu_clock_seconds_total cpu=0", from, to);
        assert_near(run.increase("papi_tot_cyc_total cpu=1", from, to), seconds * 1e9, 0.1);
    }
}

#[test]
fn cycles_add_up_over_two_sockets() {
    let config = "min_age: 0s\nmetrics: [PAPI_TOT_CYC, by_socket, cpu-clock]\ndefine: {by_socket: {formula: PAPI_TOT_CYC, per: socket}}";
    let run = vm::run("--smp 8,sockets=2,cores=2,threads=2", config, "serve; sleep 3; scrape only");
    let scrape = run.scrape("only");
    assert_eq!(scrape.select("papi_by_socket_total").len(), 2);
    for (socket, cpus) in [(0, 0..4), (1, 4..8)] {
        let of_cpus = |name| {
            cpus.clone()
                .map(|cpu| scrape.value(&format!("{name} cpu={cpu} socket={socket} numa={socket}")))
                .sum::<f64>()
        };
        let total = scrape.value(&format!("papi_by_socket_total socket={socket}"));
        assert_eq!(total, of_cpus("papi_tot_cyc_total"));
        assert_near(total, of_cpus("papi_cpu_clock_seconds_total") * 1e9, 0.02);
    }
}

#[test]
fn doctor_names_paranoid_level_3_and_a_missing_pmu() {
    let script = "mkdir /etc; echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd; chmod 755 /lab\n\
                  show root papi-exporter doctor; show level3 su nobody -c '/lab/papi-exporter doctor'\n\
                  echo 2 >/proc/sys/kernel/perf_event_paranoid; show level2 su nobody -c '/lab/papi-exporter doctor'";
    let run = vm::run("--smp 1", "", script);
    assert!(
        run.text("root").contains("has 6 general and 1 fixed counters free")
            && !run.text("root").contains("exit")
    );
    assert!(
        run.text("level3").contains("paranoid: kernel.perf_event_paranoid is 3"),
        "{}",
        run.text("level3")
    );
    assert!(run.text("level2").contains("no_capability: "), "{}", run.text("level2"));

    let run = vm::run(
        "--smp 1 --cpu neoverse-n1,pmu=off",
        "",
        "show doctor papi-exporter doctor; serve; scrape only",
    );
    assert!(run.text("doctor").contains("PROBLEM  no_pmu: "), "{}", run.text("doctor"));
    assert_eq!(
        [run.scrape("only").reason("PAPI_TOT_CYC"), run.scrape("only").reason("page-faults")],
        ["no_pmu", ""]
    );
}

#[test]
fn presets_and_vendor_names_agree_with_perf_stat() {
    let config = "min_age: 0s\nmetrics: [PAPI_TOT_INS:u, CPU_CYCLES:u]";
    let script = "serve; scrape before; show perf perf stat -a -x, -e instructions:u,cycles:u guest loop 2500000000; scrape after";
    let run = vm::run("--smp 1 --icount --perf", config, script);
    for (event, series) in [("instructions", "papi_tot_ins_u_total"), ("cycles", "papi_cpu_cycles_u_total")] {
        let row = run.text("perf").lines().find(|line| line.contains(event)).unwrap();
        assert_near(
            run.increase(series, "before", "after"),
            row.split(',').next().unwrap().parse().unwrap(),
            0.01,
        );
    }
}

#[test]
fn under_pause_perf_stat_has_every_counter() {
    // Seven events for seven counters.
    let events = "cycles,r23:u,r23:k,r23,r24:u,r24:k,r24";
    let perf = format!("perf stat -x, -e {events} guest loop 200000000");
    let script = format!(
        "serve; scrape before; show beside {perf}; show paused papi-exporter pause -- {perf}; scrape gap; scrape after"
    );
    let run =
        vm::run("--smp 1 --icount --perf", "min_age: 0s\nmetrics: [PAPI_TOT_INS, PAPI_TOT_CYC]", &script);
    let unmultiplexed =
        |name| run.text(name).lines().filter(|row| row.split(',').nth(4) == Some("100.00")).count();
    assert_eq!([unmultiplexed("beside"), unmultiplexed("paused")], [0, 7], "{}", run.text("paused"));
    // The first loop is in the total, and the second is not.
    assert!((4e8..7e8).contains(&run.increase("papi_tot_ins_total", "before", "after")));
    assert_eq!(run.scrape("gap").reason("PAPI_TOT_INS"), "paused");
}
