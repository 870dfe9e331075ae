//! Vendors' names: the built-in tables, users' JSON lists, and libpfm4.

use papi_exporter::config::EventTable;
use proptest::prelude::*;

use crate::machine::Machine;
use crate::names::assert_terms;
use crate::support::setup::needs;

#[test]
fn vendor_names_and_their_modifiers_need_nothing_installed() {
    assert_terms(
        &Machine::sapphire_rapids(),
        &[
            ("CYCLE_ACTIVITY.STALLS_TOTAL", "cpu:4:0x40004a3"),
            ("UOPS_RETIRED.STALLS", "cpu:4:0x18002c2"),
            ("INT_MISC.CLEARS_COUNT", "cpu:4:0x10401ad"),
            ("OCR.DEMAND_DATA_RD.ANY_RESPONSE", "cpu:4:0x12a/0x10001"),
            ("FRONTEND_RETIRED.L1I_MISS", "cpu:4:0x1c6/0x12"),
            ("INST_RETIRED.ANY", "cpu:4:0xc0"),
            ("CPU_CLK_UNHALTED.THREAD", "cpu:4:0x3c"),
            ("spr::INST_RETIRED:ANY_P", "cpu:4:0xc0"),
            ("ix86arch::LLC_MISSES", "cpu:4:0x412e"),
            ("uops_issued:any:c=1:i:e", "cpu:4:0x18401ae"),
            ("UOPS_ISSUED.ANY:u:c3", "cpu:4:0x30001ae (user)"),
            ("UOPS_ISSUED.ANY:cmask=0x10:u=0", "cpu:4:0x100001ae (kernel)"),
            ("cycles:u=1:k=1", "cpu:4:0x3c (user and kernel)"),
            ("UNC_M_CAS_COUNT.WR", "uncore_imc_0:20:0xf005 + uncore_imc_1:21:0xf005"),
            ("UOPS_ISSUED.ANY:c=256", "bad_event"),
            ("UOPS_ISSUED.ANY:depth=1", "bad_event"),
            ("MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4", "not_implemented"),
            ("icx::INST_RETIRED:ANY_P", "not_defined"),
            ("ex_ret_instr", "not_defined"),
            ("op_retired", "not_defined"),
        ],
    );
    assert_terms(&Machine::intel(63, 2), &[("L2_LINES_IN:E", "cpu:4:0x4f1")]);
    assert_terms(
        &Machine::zen4(),
        &[
            ("ex_ret_instr", "cpu:4:0xc0"),
            ("l3_lookup_state.l3_miss", "amd_l3:11:0x104"),
            ("slots", "not_defined"),
        ],
    );
    assert_terms(
        &Machine::hybrid(151),
        &[("BR_INST_RETIRED.COND", "cpu_core:4:0x11c4 | cpu_atom:10:0x7ec4")],
    );
}

#[test]
fn a_name_that_only_this_sysfs_has_needs_its_pmu() {
    let machine = Machine::zen4();
    machine.pmu("cpu", "events/novelty=event=1");
    let output = machine.run("metrics: [novelty]", &["check"]);
    assert!(output.status == 2 && output.stderr.contains("did you mean cpu/novelty/?"), "{output:?}");
}

#[test]
fn list_searches_the_native_events() {
    let machine = Machine::sapphire_rapids();
    let names = |pattern| {
        machine
            .list("", &["--native", pattern])
            .iter()
            .map(|row| row["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names("mem_load_retired:l*_miss"),
        ["L1", "L2", "L3"].map(|level| format!("MEM_LOAD_RETIRED.{level}_MISS"))
    );
    assert_eq!(names("energy-pkg"), ["power/energy-pkg/"]);
    assert!(
        machine
            .run("", &["list", "--native", "l1d.repl"])
            .success()
            .contains("L1D.REPLACEMENT  cpu/config=0x151/")
    );
    assert_eq!(machine.run("", &["list", "--native", "nothing like it"]).status, 1);
}

/// A machine of an unknown Intel model, with a CPU file that names `list`.
fn with_list(list: &str) -> Machine {
    let machine = Machine::intel(250, 0);
    machine.pmu("uncore_cha_0", "type=50 cpumask=0,2 format/event=config:0-7 format/umask=config:8-15,32-63 format/thresh=config:24-31");
    machine.write(
        "site/new.yaml",
        &format!("match: [{{vendor: GenuineIntel, model: 250}}]\nuarch: new\nevent_list: {list}"),
    );
    machine
}

const INCLUDE: &str = "include: site/new.yaml";

#[test]
fn a_newer_cpus_list_hides_that_of_its_base() {
    let machine = with_list("new.json\nbase: sierra_forest");
    machine.write(
        "site/new.json",
        r#"[{"EventName": "FP_FLOPS_RETIRED.FP32", "EventCode": "0x77", "UMask": "0x1"},
            {"EventName": "NEW.OMR", "EventCode": "0x2a", "MSRIndex": "0x3e0", "MSRValue": "0x1"},
            {"EventName": "OLD.FIXED", "Counter": "Fixed counter 1"},
            {"EventName": "UNC_NEW", "Unit": "CHA", "EventCode": "0x35"}]"#,
    );
    for (name, expected) in [
        ("PAPI_SP_OPS", "cpu:4:0x177"),
        ("PAPI_DP_OPS", "not_defined"),
        ("UOPS_RETIRED.ALL", "not_defined"),
        ("NEW.OMR", "bad_event"),
        ("UNC_NEW:c=2", "uncore_cha_0:50:0x2000035"),
    ] {
        assert_eq!(machine.terms(INCLUDE, name), expected, "{name}");
    }
}

#[test]
fn a_file_that_builds_on_the_machines_own_cpu_changes_nothing_else() {
    let machine = Machine::sapphire_rapids();
    machine.write("site/extra.json", r#"[{"EventName": "EXTRA", "EventCode": "0x77"}]"#);
    machine.write(
        "site/new.yaml",
        "match: [{vendor: GenuineIntel}]\nbase: sapphire_rapids\nevent_list: extra.json",
    );
    assert_eq!(machine.terms(INCLUDE, "PAPI_BR_MSP"), "cpu:4:0x11c5");
    assert_eq!(machine.plan(INCLUDE), machine.plan(""));
}

#[test]
fn a_misspelt_event_code_in_a_list_is_an_error() {
    let machine = with_list("new.json");
    machine.write("site/new.json", r#"[{"EventName": "NEW", "EvntCode": "0x51", "UMask": "0x1"}]"#);
    let output = machine.run(INCLUDE, &["check"]);
    assert!(output.status == 2 && output.stderr.contains("write EventCode"), "{}", output.stderr);
}

#[test]
fn a_mistyped_modifier_is_an_error() {
    let output = Machine::sapphire_rapids().run("metrics: [\"MEM_LOAD_RETIRED.L3_MISS:uu\"]", &["check"]);
    assert_eq!(output.status, 2, "{}", output.stdout);
}

#[test]
fn a_folder_of_perfs_or_intels_lists_serves_a_newer_cpu() {
    let machine = with_list("lists/new");
    machine.write(
        "site/lists/new/perf.json",
        r#"[{"EventName": "NEW.STALLS", "EventCode": "0xa3", "UMask": "0x4", "CounterMask": "12", "Invert": "1"},
            {"MetricName": "ignored", "MetricExpr": "a / b"}, {"ArchStdEvent": "standard_one"}, {"ArchStdEvent": "frontend_bound"}]"#,
    );
    machine.write("site/lists/new/metricgroups.json", r#"{"Backend": "a group"}"#);
    machine.write("site/lists/recommended.json", r#"[{"EventName": "STANDARD_ONE", "EventCode": "0x47"}]"#);
    machine.write(
        "site/lists/new/intel.json",
        "\u{feff}{\"Header\": {}, \"Events\": [
          {\"EventName\": \"NEW.OCR\", \"EventCode\": \"0x2A, 0x2B\", \"UMask\": \"0x01\", \"MSRIndex\": \"0x1a6,0x1a7\", \"MSRValue\": \"0x3FBFC00001\",
           \"CounterMask\": \"0\", \"EdgeDetect\": \"0\"},
          {\"EventName\": \"NEW.PLAIN\", \"EventCode\": \"0x51\", \"UMask\": \"0x01\", \"MSRIndex\": \"0x00\", \"MSRValue\": \"0x00\"},
          {\"EventName\": \"UNC_NEW\", \"Unit\": \"CHA\", \"EventCode\": \"0x35\", \"UMask\": \"0x01\", \"UMaskExt\": \"0x00C817FE\",
           \"PortMask\": \"0x00\", \"Filter\": \"na\", \"CounterType\": \"PGMABLE\"}]}",
    );
    for (name, expected) in [
        ("new:stalls", "cpu:4:0xc8004a3"),
        ("STANDARD_ONE", "cpu:4:0x47"),
        ("NEW.OCR", "cpu:4:0x12a/0x3fbfc00001"),
        ("NEW.PLAIN", "cpu:4:0x151"),
        ("UNC_NEW", "uncore_cha_0:50:0xc817fe00000135"),
        ("PAPI_L3_TCM", "cpu:4:0x412e"),
    ] {
        assert_eq!(machine.terms(INCLUDE, name), expected, "{name}");
    }
}

#[test]
fn a_broken_list_is_named() {
    for (list, text, message) in [
        ("bad.json", "[{\"EventName\": \"A\",\n}]", "bad.json is not valid JSON: trailing comma at line 2"),
        ("bad.json", r#"[{"EventName": "A", "EventCode": "12h"}]"#, "bad.json: A: EventCode is `12h`"),
        ("bad.json", r#"[{"EventName": "A"}]"#, "A: it has no EventCode"),
        ("bad.json", r#"[{"ArchStdEvent": "CPU_CYCLES"}]"#, "needs perf's common-and-microarch.json"),
        ("bad.json", "{}", "holds no event"),
        ("absent/folder", "", "cannot read site/absent/folder"),
        ("amdzen55", "", "did you mean amdzen5?"),
    ] {
        let machine = with_list(list);
        machine.write("site/bad.json", text);
        let output = machine.run(INCLUDE, &["check"]);
        assert!(
            output.status == 2 && output.stderr.contains(message) && output.stderr.contains("new.yaml:3"),
            "{output:?}"
        );
    }
}

#[test]
fn names_that_only_libpfm4_knows_resolve_through_it() {
    // SAFETY: the library has no constructors that could harm this process.
    let is_installed = unsafe { libloading::Library::new("libpfm.so.4") }.is_ok();
    if !needs("libpfm.so.4 for x86", is_installed && cfg!(target_arch = "x86_64")) {
        return;
    }
    assert_terms(
        &Machine::zen4(),
        &[
            ("RETIRED_INSTRUCTIONS", "cpu:4:0xc0"),
            ("LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:c=2:u", "cpu:4:0x2000329 (user)"),
            ("PERF_COUNT_SW_CONTEXT_SWITCHES", "software:1:0x3"),
            ("zen4::RETIRED_INSTRUCTIONS", "cpu:4:0xc0"),
            ("RETIRED_INSTRUCTIONS:u=1:k=0:h=1", "bad_event"),
            ("RETIRED_INSTRUCTIONS:g=1", "bad_event"),
            ("spr::INST_RETIRED:ANY_P", "not_defined"),
        ],
    );
    let skylake = Machine::intel(85, 4);
    assert_terms(
        &skylake,
        &[
            ("skx::OFFCORE_RESPONSE_0:SNP_ANY", "cpu:4:0x1b7/0x3f800185b7"),
            ("RETIRED_INSTRUCTIONS", "not_defined"),
            ("skx::INST_RETIRED:mh=0:mg=1", "bad_event"),
            ("MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=3", "not_implemented"),
        ],
    );
    assert_eq!(skylake.run("metrics: [RETIRED_INSTRUCTIONZ]", &["check"]).status, 2);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_table_finds_exactly_its_names(names in prop::collection::btree_set("[a-c][a-c0._]{0,3}", 0..20), sought in "[a-c][a-c0._]{0,3}") {
        let table = EventTable::new(names.iter().map(|name| (name.to_uppercase(), format!("{name}=1"))));
        for name in names.iter().chain([&sought]) {
            let found: Vec<_> = table.get(name).map(|(_, encoding)| encoding.to_owned()).collect();
            prop_assert_eq!(found, Vec::from_iter(names.contains(name).then(|| format!("{name}=1"))));
        }
    }
}
