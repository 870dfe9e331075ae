//! Mistakes in a config, and files as people really save them.

use std::process::Command;

use crate::machine::Machine;
use crate::support::Output;
use crate::support::program::BINARY;

#[test]
fn a_mistake_shows_its_line_and_a_next_step() {
    let machine = Machine::sapphire_rapids();
    #[rustfmt::skip]
    let cases = [
        ("per: cpu\nmetric: [ipc]", 2, "unknown key `metric`", "did you mean metrics?"),
        ("define:\n  x:\n    formla: ipc", 3, "unknown key `formla`", "did you mean formula?"),
        ("per: cpu\nwindow: 1s\nper: core", 3, "duplicate key `per`", "remove one"),
        ("define:\n  x: cycles\n  x: ipc", 3, "duplicate key `x`", "remove one"),
        ("define:\n  x_y: cycles\n  X-y: ipc", 3, "collides with `x_y`", "rename"),
        ("metrics: ipc", 1, "expected a list", "[a, b]"),
        ("metrics: []", 1, "is empty", "name a metric"),
        ("labels: [uarch]", 1, "expected keys and values", "key: value"),
        ("per: [cpu]", 1, "expected a single value", "remove the list"),
        ("metrics:\n  - sched: sched_switch", 2, "found keys and values", "docs/configuration.md"),
        ("metrics:\n\t- ipc", 2, "tab", "indent with spaces"),
        ("window: 1s\nper:\u{a0}core", 2, "", "line 2 holds a no-break space"),
        ("per: sockets", 1, "`sockets` is not a valid value", "did you mean socket?"),
        ("window: 10", 1, "not a length of time", "10s"),
        ("min_age: -1s", 1, "not a length of time", "250ms"),
        ("cpus: 7-3", 1, "runs backwards", "0-15,32"),
        ("cpus: 0-3,x", 1, "`x` is not a number", "0-15,32"),
        ("cpus: 0-4000000000", 1, "above the limit", "0-15,32"),
        ("metrics:\n  - ipc\n  - PAPI_TOT_INSS", 3, "unknown name `PAPI_TOT_INSS`", "did you mean PAPI_TOT_INS?"),
        ("metrics: [tot_ins]", 1, "unknown name", "did you mean PAPI_TOT_INS?"),
        ("metrics: [defualt]", 1, "unknown name", "did you mean default?"),
        ("metrics: ['mem_load_retired:l3_mis']", 1, "unknown name", "did you mean MEM_LOAD_RETIRED.L3_MISS?"),
        ("metrics: [PAPI_TOT_INS / PAPI_TOT_CYC]", 1, "pmu/terms/", "goes under `define:`"),
        ("metrics: [cpu/event=zz/]", 1, "`zz`", "cpu/event=0x3c"),
        ("define:\n  x: {formula: 2 * (ipc + 1}", 2, "where `)` should follow", "close each"),
        ("define:\n  x: ipc / 0", 2, "divides by zero", "divisor"),
        ("define:\n  x: context-switches / seconds", 2, "is a subtraction", "write context_switches"),
        ("define:\n  x: ref-cycles", 2, "is a subtraction", "write ref_cycles"),
        ("define:\n  x: 2 * name", 2, "is text", "labels.cpu"),
        ("define:\n  x: {help: nothing}", 2, "has no formula", "`formula:`"),
        ("define:\n  x: {formula: ipc, event: cycles}", 2, "not both", "remove one"),
        ("define:\n  x: {formula: cycles, domain: users}", 2, "not a valid value", "did you mean user?"),
        ("define:\n  x: {formula: ipc, type: counter}", 2, "must be a sum", "type: gauge"),
        ("define:\n  x: {formula: ipc, unit: B/s}", 2, "cannot end", "bytes_per_second"),
        ("define:\n  a: b + 1\n  b: 2 c\n  c: a", 2, "a -> b -> c -> a", "without the others"),
        ("define:\n  PAPI_TOT_INS: {formula: ipc * cycles}", 2, "PAPI_TOT_INS -> ipc -> PAPI_TOT_INS", "without the others"),
        ("define:\n  tot_ins: cycles\nmetrics:\n  - default\n  - tot_ins", 5, "both become papi_tot_ins_total", "another name"),
        ("define:\n  cpu_info: ipc\nmetrics: [cpu_info]", 3, "the exporter's own", "another name"),
        ("labels:\n  cpu: [uarch, l2_cache_size]", 2, "not a CPU attribute", "did you mean l2u_cache_size?"),
        ("labels:\n  static: {socket: a}", 2, "the exporter's own", "site_socket"),
        ("labels:\n  static: {my-rack: a}", 2, "not a Prometheus label name", "letters"),
        ("include: [absent.yaml]", 1, "cannot read absent.yaml", "relative"),
        ("include: [config.yaml]", 1, "includes itself", "remove"),
        ("uarch: mine", 1, "belong in a CPU file", "match:"),
        ("match: [{vendor: ARM}]\nbase: zen_4", 2, "no CPU file called", "did you mean zen4?"),
    ];
    for (config, line, message, help) in cases {
        let Output { status, stderr, .. } = machine.run(config, &["check"]);
        let excerpt = config.lines().nth(line - 1).unwrap().trim();
        assert_eq!(status, 2, "{config}\n{stderr}");
        for part in [&format!("config.yaml:{line}:"), excerpt, message] {
            assert!(stderr.contains(part), "no `{part}` in\n{stderr}");
        }
        assert!(
            stderr.split_once("help: ").is_some_and(|(_, step)| step.contains(help)),
            "no `{help}` in\n{stderr}"
        );
    }
}

#[test]
fn the_mark_stands_under_the_name_in_a_formula() {
    let config = "\u{feff}# é\r\ndefine:\r\n  x: \"1 + cylces\"\r\n";
    let stderr = Machine::guest().run(config, &["check"]).stderr;
    assert!(stderr.contains("config.yaml:3:11") && stderr.contains(" ^^^^^^\n"), "{stderr}");
}

#[test]
fn a_mistake_stops_the_server_and_once() {
    let machine = Machine::guest();
    let path = machine.write("bad.yaml", "metrics: [ipcc]");
    for command in [&["--web.listen-address=127.0.0.1:0"], &["once"]] {
        let output = Output::of(Command::new(BINARY).args(command).arg("-c").arg(&path));
        assert!(output.status == 2 && output.stderr.contains("did you mean ipc?"), "{output:?}");
    }
}

#[test]
fn other_spellings_give_the_same_plan() {
    let machine = Machine::sapphire_rapids();
    let clean = "metrics:\n  - PAPI_TOT_INS\n  - context-switches\n  - MEM_LOAD_RETIRED.L3_MISS\n  - x\n\
                 define:\n  x:\n    formula: PAPI_TOT_CYC / seconds\n    domain: user\nper: socket\ncpus: 0-2\nwindow: 10s\n";
    let expected = machine.plan(clean);
    assert_eq!(expected["descriptors"], 12);
    for variant in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "  # remark\n\n"),
        format!("---\n{clean}labels:\ninclude:\nmin_age:\n"),
        clean
            .replace("PAPI_TOT", "papi_Tot")
            .replace("socket", "Socket")
            .replace("user", "USER")
            .replace("seconds", "Seconds"),
        clean.replace("context-switches", "Context_Switches"),
        clean.replace("0-2", "[0, 1-2]"),
        clean.replace("0-2", "\"2, 1, 0,\"").replace("10s", "'10 s'"),
    ] {
        assert_eq!(machine.plan(&variant), expected, "{variant}");
    }
    machine.cgroup("");
    let numbers = |quote: &str| {
        machine.plan(&format!("workloads: {{max: {quote}7{quote}, max_descriptors: {quote}900{quote}}}"))
    };
    assert_eq!((&numbers("'")["workloads"]["max"], numbers("\"")), (&7.into(), numbers("")));
    assert_eq!(machine.plan("# nothing yet\n"), machine.plan("metrics: [default]"));
}

#[test]
fn what_is_not_a_config_is_named_as_such() {
    let machine = Machine::guest();
    let utf16: Vec<_> = "\u{feff}per: cpu".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(machine.root().join("wide.yaml"), utf16).unwrap();
    for (path, message) in
        [("wide.yaml", "not UTF-8"), ("/dev/zero", "larger than 4 MiB"), ("sys", "Is a directory")]
    {
        let output = machine.run(&format!("include: {path}"), &["check"]);
        assert!(output.status == 2 && output.stderr.contains(message), "{output:?}");
    }
}
