//! From a name to the kernel's numbers.

use crate::machine::Machine;

#[track_caller]
pub fn assert_terms(machine: &Machine, cases: &[(&str, &str)]) {
    for (name, expected) in cases {
        assert_eq!(machine.terms("", name), *expected, "{name}");
    }
}

#[test]
fn kernel_names_tracepoints_and_perf_syntax_resolve() {
    assert_terms(
        &Machine::sapphire_rapids(),
        &[
            ("context-switches", "software:1:0x3"),
            ("CS", "software:1:0x3"),
            ("cpu-clock", "0.000000001*software:1:0x0"),
            ("cycles", "cpu:4:0x3c"),
            ("L1-dcache-load-misses", "cpu:3:0x10000"),
            ("dTLB-store-misses", "cpu:3:0x10103"),
            ("sched:sched_switch", "tracepoint:2:0x13c"),
            ("SCHED:Sched_Switch", "tracepoint:2:0x13c"),
            ("r01c2", "cpu:4:0x1c2"),
            ("msr/tsc/", "msr:9:0x0"),
            ("cpu/event=0xa3,umask=0x04,cmask=4/", "cpu:4:0x40004a3"),
            ("CPU/Event=163, umask=16, inv, edge, name=mine/", "cpu:4:0x8410a3"),
            ("cpu/umask=1,cache-misses/", "cpu:4:0x12e"),
            ("cpu/config=0x1b7,offcore_rsp=0x10001/u", "cpu:4:0x1b7/0x10001 (user)"),
            ("mem_load_retired:l3_miss", "cpu:4:0x20d1"),
            ("PAPI_TOT_CYC:k", "cpu:4:0x3c (kernel)"),
            ("uncore_imc/cas_count_read/", "64*uncore_imc_0:20:0xcf05 + 64*uncore_imc_1:21:0xcf05"),
            ("imc_1/event=1/", "uncore_imc_1:21:0x1"),
        ],
    );
    assert_terms(&Machine::zen4(), &[("cpu/event=0x1a0,umask=0x1e/", "cpu:4:0x100001ea0")]);
}

#[test]
fn what_only_this_machine_lacks_is_unavailable() {
    assert_terms(
        &Machine::sapphire_rapids(),
        &[
            ("L2D_CACHE_REFILL", "not_defined"),
            ("PAPI_BRU_IDL", "not_defined"),
            ("stalled-cycles-backend", "not_implemented"),
            ("xfs:xfs_file_fsync", "not_implemented"),
            ("msr/aperf/", "not_implemented"),
            ("amd_l3/event=4/", "no_pmu"),
            ("cpu/event=0x1a0/", "bad_event"),
            ("cpu/rdwrmask=1/", "bad_event"),
            ("msr/tsc/u", "no_domain"),
            ("cpu-clock:u", "no_domain"),
            ("context-switches:u", "no_domain"),
            ("cycles:h", "no_domain"),
            ("page-faults:u", "software:1:0x2 (user)"),
        ],
    );
    let guest = Machine::guest();
    guest.remove("sys/kernel/tracing/events");
    assert_terms(
        &guest,
        &[("PAPI_L3_TCM", "no_pmu"), ("r1c2", "no_pmu"), ("sched:sched_switch", "no_tracefs")],
    );
}

#[test]
fn the_detail_names_the_term_at_fault() {
    let machine = Machine::sapphire_rapids();
    machine.pmu("cpu", "events/latency=event=0xcd,offcore_rsp=?");
    for (name, part) in [
        ("cpu/event=0x1a0/", "event=0x1a0 is too wide for the 8 bits"),
        ("cpu/umsk=1/", "no term `umsk`"),
        ("cpu/latency/", "cpu/latency,offcore_rsp=N/"),
        ("sched:sched_swich", "did you mean sched:sched_switch?"),
    ] {
        let detail = machine.list("", &[name])[0]["detail"].to_string();
        assert!(detail.contains(part), "{detail}");
    }
    assert_terms(&machine, &[("cpu/latency,offcore_rsp=3/", "cpu:4:0xcd/0x3")]);
}

#[test]
fn all_110_presets_are_known() {
    let rows = Machine::guest().list("", &[]);
    let presets: Vec<_> = rows.iter().filter_map(|row| row["name"].as_str()?.strip_prefix("PAPI_")).collect();
    assert_eq!(presets.len(), 110);
    assert!(["L1_DCM", "REF_CYC", "BTAC_M", "HP_OPS", "VEC_HP"].iter().all(|name| presets.contains(name)));
}

#[test]
fn an_unknown_cpu_has_the_portable_fallback() {
    let intel =
        [("PAPI_TOT_INS", "cpu:4:0xc0"), ("PAPI_REF_CYC", "cpu:4:0x300"), ("PAPI_L3_TCM", "cpu:4:0x412e")];
    assert_terms(&Machine::intel(250, 0), &intel);
    let amd = [
        ("PAPI_TOT_CYC", "cpu:4:0x76"),
        ("PAPI_BR_INS", "cpu:4:0xc2"),
        ("PAPI_L3_TCM", "not_defined"),
        ("PAPI_L2_TCM", "not_defined"),
    ];
    assert_terms(&Machine::amd(99, 0), &amd);
    let report = Machine::amd(99, 0).run("", &["check"]).success();
    assert!(report.contains("portable fallback") && report.contains("papi_cache_misses_total"), "{report}");
}

#[test]
fn an_event_that_an_arm_core_lacks_is_absent() {
    assert_terms(
        &Machine::neoverse_n1(),
        &[
            ("PAPI_L1_DCM", "armv8_pmuv3_0:8:0x3"),
            ("L3D_CACHE_REFILL", "not_implemented"),
            ("r2a", "not_implemented"),
            ("r4004", "not_implemented"),
            ("r70", "armv8_pmuv3_0:8:0x70"),
            ("r8002", "not_implemented"),
            ("PAPI_REF_CYC", "not_implemented"),
            ("cpu/event=0x11/", "no_pmu"),
        ],
    );
    let emulated = Machine::arm(0x41, 0xd0c, "cpu_cycles=0x11");
    assert_terms(
        &emulated,
        &[
            ("PAPI_TOT_CYC", "armv8_pmuv3_0:8:0x11"),
            ("PAPI_TOT_INS", "not_implemented"),
            ("PAPI_LD_INS", "not_implemented"),
        ],
    );
}

#[test]
fn each_kind_of_core_has_its_own_pmu() {
    assert_terms(
        &Machine::hybrid(250),
        &[
            ("PAPI_TOT_INS", "cpu_core:4:0xc0 | cpu_atom:10:0xc0"),
            ("LLC-loads", "cpu_core:3:0x400000002 | cpu_atom:3:0xa00000002"),
            ("cpu_atom/event=0x71/", "not_defined | cpu_atom:10:0x71"),
        ],
    );
}

#[test]
fn alternatives_and_domains_pass_through_definitions() {
    let config = "define:\n  llc: {formula: [MEM_LOAD_RETIRED.L3_MISS, L2D_CACHE_REFILL]}\n  \
                  user: {formula: llc + kernel, domain: user}\n  kernel: {formula: PAPI_TOT_CYC, domain: kernel}";
    assert_eq!(Machine::sapphire_rapids().terms(config, "user"), "cpu:4:0x20d1 (user) + cpu:4:0x3c (kernel)");
    assert_eq!(Machine::neoverse_n1().terms(config, "llc"), "armv8_pmuv3_0:8:0x17");
    assert_eq!(Machine::zen4().terms(config, "llc"), "not_defined");
}

#[test]
fn the_exported_name_follows_from_the_formula() {
    let config = "define:\n  sum: 10 PAPI_L1_DCM + cycles / 2\n  difference: cycles - instructions\n  \
                  signed: {formula: cycles - instructions, type: counter}\n  offset: cycles + 1\n  \
                  fill: {formula: l1d_cache_line_size * PAPI_L1_DCM, unit: bytes}\n  read_bytes_total: {formula: cycles, unit: Bytes}\n  \
                  package: {event: power/energy-pkg/}\n  recent: {formula: cycles, type: gauge}";
    let machine = Machine::sapphire_rapids();
    for (name, expected) in [
        ("sum", "papi_sum_total"),
        ("difference", "papi_difference"),
        ("signed", "papi_signed_total"),
        ("offset", "papi_offset"),
        ("recent", "papi_recent"),
        ("fill", "papi_fill_bytes_total"),
        ("read_bytes_total", "papi_read_bytes_total"),
        ("package", "papi_package_joules_total"),
        ("papi_br_ucn", "papi_br_ucn_total"),
        ("ipc", "papi_ipc"),
        ("cpu-clock", "papi_cpu_clock_seconds_total"),
        ("msr/tsc/", "papi_msr_tsc_total"),
        ("msr/cpu_thermal_margin/", "papi_msr_cpu_thermal_margin_celsius"),
        ("uncore_imc/cas_count_read/", "papi_uncore_imc_cas_count_read_bytes_total"),
    ] {
        assert_eq!(machine.list(config, &[name])[0]["exported_as"], expected);
    }
}

#[test]
fn a_modifier_outranks_a_definitions_domain_and_inputs_follow_their_ratio() {
    let machine = Machine::sapphire_rapids();
    assert_eq!(
        machine.terms("define: {user: {formula: cycles, domain: user}}", "user:k"),
        "cpu:4:0x3c (kernel)"
    );
    let plan = machine.plan("metrics: [ipc]\ncpus: 0\ndefine: {ipc: {domain: user}}");
    assert_eq!(
        [&plan["metrics"][1]["exported_as"], &plan["descriptors"]],
        [&serde_json::json!("papi_tot_ins_u_total"), &2.into()]
    );
}
