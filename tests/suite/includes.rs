//! Configs of several files, and CPU files of the user's.

use crate::machine::Machine;

#[test]
fn the_including_file_wins_and_metrics_add_up() {
    let machine = Machine::sapphire_rapids();
    machine.write(
        "site/base.yaml",
        "include: more.yaml\nmetrics: [x]\nper: host\ndefine: {x: {formula: cycles, unit: bytes}}",
    );
    machine.write("site/more.yaml", "sets: {mine: [page-faults]}\ncpus: 0");
    let config =
        "include: [site/base.yaml, site/more.yaml]\nmetrics: [mine]\nper: core\ndefine: {x: 2 instructions}";
    let plan = machine.plan(config);
    let summary = |metric: &serde_json::Value| {
        format!("{} {} {}", metric["exported_as"], metric["per"], metric["series"])
    };
    let metrics: Vec<_> = plan["metrics"].as_array().unwrap().iter().map(summary).collect();
    assert_eq!(metrics, [r#""papi_x_bytes_total" "core" 1"#, r#""papi_page_faults_total" "core" 1"#]);
    assert_eq!(machine.terms(config, "x"), "2*cpu:4:0xc0");
}

#[test]
fn a_file_adds_a_cpu_and_leaves_the_others_alone() {
    let file = "match: [{vendor: AuthenticAMD, family: 99, model: 0x10-0x1f}]\nuarch: zen99\nbase: zen4\n\
                events: {new_thing: 'event=0x1ab,umask=2'}\ndefine: {PAPI_L3_TCM: 2 new_thing, extra: new_thing}";
    let (new, old) = (Machine::amd(99, 17), Machine::sapphire_rapids());
    new.write("cpu.yaml", file);
    old.write("cpu.yaml", file);
    let config = "include: cpu.yaml";
    assert_eq!(new.terms(config, "PAPI_L3_TCM"), "2*cpu:4:0x1000002ab");
    assert_eq!(new.terms(config, "PAPI_BR_CN"), "cpu:4:0xd1");
    assert_eq!(new.list(config, &["ipc"])[0]["uarch"], "zen99");
    assert_eq!(old.terms(config, "PAPI_L3_TCM"), "cpu:4:0x412e");
    assert_eq!([old.terms(config, "new_thing"), old.terms(config, "extra")], ["not_defined"; 2]);
}

#[test]
fn a_typo_in_another_cpus_file_is_an_error_everywhere() {
    let machine = Machine::sapphire_rapids();
    machine.write("cpu.yaml", "match: [{vendor: ARM}]\ndefine: {PAPI_L1_DCM: L1D_CACHE_REFIL}");
    let output = machine.run("include: cpu.yaml", &["check"]);
    assert!(output.status == 2 && output.stderr.contains("cpu.yaml:2:"), "{output:?}");
}

#[test]
fn a_metric_has_one_type_on_every_machine() {
    let machine = Machine::sapphire_rapids();
    machine.write("cpu.yaml", "match: [{vendor: ARM}]\ndefine: {x: cycles - instructions}");
    assert_eq!(machine.terms("include: cpu.yaml\ndefine: {x: cycles}", "x"), "gauge");
    assert_eq!(machine.terms("define: {x: [cycles, LD_SPEC / cycles]}", "x"), "gauge");
}

#[test]
fn a_users_name_does_not_capture_an_event_in_a_preset() {
    let config = "define: {instructions: 3 PAPI_TOT_INS, l1d_cache_refill: 2 PAPI_L1_DCM}";
    let machine = Machine::neoverse_n1();
    assert_eq!(machine.terms(config, "instructions"), "3*armv8_pmuv3_0:8:0x8");
    assert_eq!(machine.terms(config, "l1d_cache_refill"), "2*armv8_pmuv3_0:8:0x3");
}

#[test]
fn definitions_nest_to_any_depth_and_may_double_at_each() {
    let chain = |formula: fn(usize) -> String| {
        let levels: String =
            (1..=5000).rev().map(|level| format!("  d{level}: {}\n", formula(level - 1))).collect();
        format!("define:\n{levels}  d0: cycles\n")
    };
    let machine = Machine::sapphire_rapids();
    assert_eq!(machine.terms(&chain(|below| format!("d{below} + cycles")), "d5000"), "5001*cpu:4:0x3c");
    assert_eq!(machine.terms(&chain(|below| format!("max(d{below}, d{below})")), "d5000"), "gauge");
}
