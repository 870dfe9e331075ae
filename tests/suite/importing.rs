//! PAPI user events files.

use std::process::Command;

use crate::machine::Machine;
use crate::scripted::{Kernel, Rig};
use crate::support::Output;
use crate::support::program::BINARY;

const FILE: &str = "\
# Our events
CPU,spr
CPU,icx
EVENT,ALIAS,NOT_DERIVED,L1D:REPLACEMENT,SDESC,short,LDESC,\"Fills: all, really\",NOTE,a # note
event,TOTAL,derived_add,ALIAS,PAPI_TOT_INS,INST_RETIRED:ANY_P:c=1  # a remark
EVENT,LESS,DERIVED_SUB,PAPI_TOT_INS,ALIAS,ix86arch::LLC_MISSES
EVENT,POST,DERIVED_POSTFIX,N0|N1|N2|-|-|2|*|,PAPI_TOT_INS,PAPI_TOT_CYC,ALIAS
EVENT,INFIX,DERIVED_INFIX,(N0+N1)/N1*100,ALIAS,PAPI_TOT_CYC
EVENT,RATE,DERIVED_PS,PAPI_TOT_CYC,ALIAS
EVENT,RATES,DERIVED_ADD_PS,PAPI_TOT_CYC,ALIAS,PAPI_TOT_INS
EVENT,CLOCKED,DERIVED_POSTFIX,N0|#|/|,PAPI_TOT_CYC
PRESET,PAPI_BRU_IDL,DERIVED_CMPD,ALIAS,PAPI_TOT_CYC

CPU,amd64_fam19h_zen4
EVENT,ALIAS,NOT_DERIVED,ex_ret_brn
";

fn import(machine: &Machine, text: &str) -> Output {
    machine.write("events.csv", text);
    Output::of(Command::new(BINARY).current_dir(machine.root()).args(["import", "events.csv"]))
}

#[test]
fn every_kind_gives_the_value_that_papi_defines() {
    let machine = Machine::sapphire_rapids();
    (0..8).for_each(|cpu| {
        machine.files(&format!("sys/devices/system/cpu/cpu{cpu}/cpufreq"), "cpuinfo_max_freq=4")
    });
    let yaml = import(&machine, FILE).success();
    let kernel = Kernel::counting(|event, _| match event.config[0] {
        0xc0 => 5000.0,
        0x3c => 2000.0,
        0x151 => 100.0,
        0x10000c0 => 7.0,
        0x412e => 30.0,
        _ => 1e9,
    });
    let scrape = Rig::start(machine, &yaml, kernel).after(1.0);
    for (name, expected) in [
        ("alias_total", 100.0),
        ("total", 5107.0),
        ("less_total", 4870.0),
        ("post_total", 6200.0),
        ("infix", 105.0),
        ("rate", 200.0),
        ("rates", 10_200.0),
        ("clocked_total", 0.5),
        ("bru_idl_total", 100.0),
    ] {
        assert_eq!(scrape.value(&format!("papi_{name} cpu=0")), expected, "{name}");
    }
    assert!(scrape.text.contains("# HELP papi_alias_total Fills: all, really\n"));
}

#[test]
fn each_section_holds_on_its_own_cpus() {
    let (intel, amd, other) = (Machine::intel(106, 6), Machine::zen4(), Machine::neoverse_n1());
    let yaml = import(&intel, FILE).success();
    let terms = [&intel, &amd, &other].map(|machine| machine.terms(&yaml, "ALIAS"));
    assert_eq!(terms, ["cpu:4:0x151", "cpu:4:0xc2", "not_defined"]);
    assert_eq!(amd.terms(&yaml, "LESS"), "not_defined");
    other.run(&yaml, &["check"]).success();
}

#[test]
fn a_file_from_windows_or_a_spreadsheet_gives_the_same() {
    let machine = Machine::guest();
    let expected = import(&machine, FILE).success();
    for variant in [
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        FILE.replace('\n', ",,,\n"),
        FILE.replace("EVENT,", "\tEvent , "),
        FILE.replace("CPU,", "CPU "),
        FILE.replace("EVENT,", "\"EVENT\","),
    ] {
        assert_eq!(import(&machine, &variant).success(), expected);
    }
}

#[test]
fn what_cannot_be_converted_is_named_by_line() {
    let text = "CPU,spr\nEVENT,GOOD,NOT_DERIVED,PAPI_TOT_INS\nEVENT,A,DERIVED_INFIX,N0%2,GOOD\nEVENT,B,DERIVED_POSTFIX,N0|+|,GOOD\n\
                EVENT,C,DERIVED_MUL,GOOD\nEVENT,D,DERIVED_INFIX,N0+N1,GOOD\nEVENT,E,NOT_DERIVED,PAPI_TOT_INZ\nEVENT,F,NOT_DERIVED,E\n\
                EVENT,2G,NOT_DERIVED,GOOD\nEVENT,H\nEVENT;I;NOT_DERIVED;GOOD\nCPU,ivb\nEVENT,J,NOT_DERIVED,PAPI_TOT_INS\n";
    let machine = Machine::sapphire_rapids();
    let output = import(&machine, text);
    assert_eq!(output.status, 1);
    for line in (3..=11).chain([13]) {
        assert!(
            output.stderr.contains(&format!("events.csv:{line}: not converted: ")),
            "{line}: {}",
            output.stderr
        );
        assert!(
            output.stdout.contains(&format!("# Line {line} is not converted")),
            "{line}: {}",
            output.stdout
        );
    }
    let metrics = machine.plan(&output.stdout)["metrics"].as_array().unwrap().clone();
    assert!(
        metrics.len() == 1 && metrics[0]["name"] == "GOOD" && metrics[0]["available"] == true,
        "{metrics:?}"
    );
}

#[test]
fn an_operand_keeps_its_meaning_when_its_name_is_defined_again() {
    let text = "CPU,spr\nEVENT,A,NOT_DERIVED,PAPI_TOT_INS\nEVENT,B,NOT_DERIVED,A\nEVENT,A,NOT_DERIVED,PAPI_TOT_CYC\n\
                EVENT,A,DERIVED_ADD,A,B\nEVENT,C,NOT_DERIVED,perf::PAGE-FAULTS:u\n";
    let machine = Machine::sapphire_rapids();
    let yaml = import(&machine, text).success();
    assert_eq!(machine.terms(&yaml, "C"), "software:1:0x2 (user)");
    let kernel = Kernel::counting(|event, _| if event.config[0] == 0xc0 { 5000.0 } else { 2000.0 });
    let scrape = Rig::start(machine, &yaml, kernel).after(1.0);
    assert_eq!([scrape.value("papi_b_total cpu=0"), scrape.value("papi_a_total cpu=0")], [5000.0, 7000.0]);
    assert!(!scrape.text.contains("papi_a_of_line"));
}

#[test]
fn what_would_change_its_meaning_is_not_converted() {
    let text = "CPU,spr\nEVENT,A,NOT_DERIVED,PAPI_L1_DCM\nPRESET,PAPI_L1_DCM,NOT_DERIVED,PAPI_TOT_INS\n\
                EVENT,B,NOT_DERIVED,rapl:::PACKAGE_ENERGY:PACKAGE0\nPRESET,PAPI_L2_DCM,DERIVED_ADD,PAPI_L2_DCM,PAPI_L2_ICM\n\
                EVENT,C,NOT_DERIVED,PAPI_TOT_INS\nEVENT,C,DERIVED_INFIX,N0%2,PAPI_TOT_INS\n";
    let output = import(&Machine::sapphire_rapids(), text);
    let failed = (1..=7).filter(|line| output.stdout.contains(&format!("# Line {line} is not converted")));
    assert_eq!(failed.collect::<Vec<_>>(), [2, 4, 5, 7], "{}", output.stdout);
    assert!(!output.stdout.contains("\"C\""), "{}", output.stdout);
}
