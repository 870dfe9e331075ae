//! Input past a stated limit is refused, and large input below it works, within a cap on memory and on CPU time.

use std::process::Command;

use crate::machine::Machine;
use crate::support::Output;
use crate::support::program::BINARY;

fn capped(machine: &Machine, config: &str, words: &[&str]) -> Output {
    machine.write("config.yaml", config);
    let mut command = Command::new("sh");
    // The time is that of a build without optimisation.
    command.args([
        "-ec",
        "ulimit -v 1000000; ulimit -t 40; exec \"$@\"",
        "-",
        BINARY,
        "-c",
        "config.yaml",
        "--path.rootfs=.",
    ]);
    Output::of(command.args(words).current_dir(machine.root()))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|index| line(index) + "\n").collect()
}

/// Defines `d1` and so on, and exports them all.
fn exported(count: usize, formula: impl Fn(usize) -> String) -> String {
    let definitions = lines(count, |index| format!("  d{index}: {}", formula(index)));
    format!(
        "metrics:\n{}define:\n  d0: page_faults\n{definitions}",
        lines(count, |index| format!("- d{index}"))
    )
}

#[track_caller]
fn assert_refused(machine: &Machine, config: &str, message: &str) {
    let Output { status, stderr, .. } = capped(machine, config, &["check", "--offline"]);
    let shown = &stderr[..stderr.floor_char_boundary(2000)];
    assert!(
        status == 2 && stderr.contains(message) && stderr.contains("help: "),
        "{status}, not `{message}`: {shown}"
    );
    assert!(stderr.len() < 2000, "{shown}");
}

#[test]
fn too_much_text_is_refused() {
    let (machine, padding) = (Machine::guest(), format!("#{}\n", "x".repeat(3 << 20)));
    (1..=300).for_each(|index| {
        _ = machine.write(&format!("{index}.yaml"), &format!("include: {}.yaml", index + 1))
    });
    (1..=6).for_each(|index| _ = machine.write(&format!("large{index}.yaml"), &padding));
    machine.write("a.yaml", "include: b.yaml");
    machine.write("b.yaml", "include: a.yaml");
    let long = vec!["cs"; 30_000].join("+");
    for (config, message) in [
        (padding.repeat(2), "larger than 4 MiB"),
        ("include:\n".to_owned() + &lines(6, |index| format!("- large{index}.yaml")), "16 MiB together"),
        ("include: 1.yaml".into(), "at most 256 files"),
        ("include: a.yaml".into(), "a.yaml includes itself"),
        (format!("define: {{x: {long}}}"), "longer than 64 KiB"),
        (format!("define: {{x: '{}cs'}}", "(".repeat(101)), "100 deep"),
        (format!("metrics: {}", "[".repeat(100_000)), ""),
        (format!("labels: {{static: {{rack: {}}}}}", &long[..3000]), "2048 bytes"),
        (format!("metrics: [{0}]\ndefine: {{{0}: cs}}", "x".repeat(251)), "longer than 255"),
    ] {
        assert_refused(&machine, &config, message);
    }
}

#[test]
fn an_alias_bomb_is_refused_and_a_much_used_anchor_is_not() {
    let machine = Machine::guest();
    let level = |index: usize| {
        format!("    a{index}: &a{index} [{}]", vec![format!("*a{}", index - 1); 9].join(", "))
    };
    assert_refused(&machine, &format!("cpus:\n    a0: &a0 [x]\n{}", lines(12, level)), "aliases");
    let uses = |count| lines(count, |index| format!("  d{index}: *a"));
    assert_refused(
        &machine,
        &format!("define:\n  d0: &a {}\n{}", vec!["cs"; 20_000].join("+"), uses(40_000)),
        "aliases",
    );
    capped(&machine, &format!("define:\n  d0: &a {{formula: cs}}\n{}", uses(500)), &["check", "--offline"])
        .success();
}

#[test]
fn too_many_definitions_are_refused() {
    let machine = Machine::guest();
    let definitions = |count| "define:\n".to_owned() + &lines(count, |index| format!("  d{index}: cs"));
    assert_refused(&machine, &definitions(50_001), "50000 definitions");
    assert_refused(
        &machine,
        &(definitions(20_000) + "define_for: {zen3: {a: cs}, zen4: {a: cs}}"),
        "50000 definitions",
    );
}

#[test]
fn definitions_that_grow_when_written_out_are_refused() {
    let machine = Machine::guest();
    let growing = |index: usize| format!("d{} + software/config={}/", index - 1, 100 + index);
    assert_refused(&machine, &exported(3000, growing), "2000000 terms");
    assert_refused(&machine, &exported(3000, |index| format!("d{0} / d{0}", index - 1)), "2000000 terms");
}

#[test]
fn too_many_series_are_refused() {
    let machine = Machine::large(512);
    assert_refused(&machine, &exported(2000, |_| "cs".into()), "1000000 series");
    let wide = (100..200).map(|code| format!("software/config={code}/")).collect::<Vec<_>>().join(" + ");
    assert_refused(&machine, &exported(200, |_| wide.clone()), "8000000 terms");
    machine.cgroup("");
    assert_refused(
        &machine,
        &exported(11, |_| "cs".into())
            .replacen("metrics:", "workloads:\n max: 100000\n metrics:", 1)
            .replace("\n- ", "\n - "),
        "`workloads.max`",
    );
}

#[test]
fn thousands_of_definitions_that_build_on_each_other_work() {
    let (machine, config) = (Machine::guest(), exported(3000, |index| format!("d{} + cs", index - 1)));
    let report = capped(&machine, &config, &["check", "--offline"]).success();
    assert!(report.contains("3000 of 3000 metrics") && report.lines().count() < 3000 * 20);
    assert!(capped(&machine, &config, &["list", "--offline"]).success().contains("d3000"));
}

#[test]
fn an_events_file_of_nothing_but_mistakes_is_refused() {
    let machine = Machine::guest();
    machine.write("events.csv", &lines(150, |index| format!("EVENT,e{index},NOT_DERIVED,PAPI_NONE{index}")));
    let output = capped(&machine, "", &["import", "events.csv"]);
    assert!(output.status == 2 && output.stderr.contains("more than 100 definitions"), "{output:?}");
}
