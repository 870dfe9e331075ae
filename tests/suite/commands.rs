//! What the commands print, and their exit status.

use std::process::{Command, Stdio};

use papi_exporter::catalog::Reason;
use papi_exporter::source::Access;

use crate::machine::Machine;
use crate::support::Output;
use crate::support::program::BINARY;

#[test]
fn check_shows_formulas_groups_and_totals() {
    let config = "metrics: [fill, uncore_imc/cas_count_read/, LD_SPEC]\nper: socket\n\
                  define: {fill: {formula: l1d_cache_line_size * PAPI_L1_DCM, unit: bytes}}";
    let expected = r#"Test "CPU" (uarch sapphire_rapids), CPUs 0-7

papi_fill_bytes_total: counter per socket, 2 series, coverage 100%
  fill = l1d_cache_line_size * PAPI_L1_DCM
    l1d_cache_line_size = 64
    PAPI_L1_DCM = L1D.REPLACEMENT
      L1D.REPLACEMENT = cpu/config=0x151/

papi_uncore_imc_cas_count_read_bytes_total: counter per socket, 2 series, coverage 100%
  uncore_imc/cas_count_read/ = 64.0 * uncore_imc_0/config=0xcf05/, summed over 2 boxes

GROUP ON              CPUS  COVERAGE  EVENTS
cpu                   0-7   100%      L1D.REPLACEMENT
uncore_imc (2 boxes)  0,2   100%      uncore_imc/cas_count_read/

UNAVAILABLE  REASON       DETAIL
LD_SPEC      not_defined  sapphire_rapids has no definition of LD_SPEC

note: cpu has 8 general and 3 fixed counters free
note: in a virtual machine, each reading and each turn of events that share counters exits to the hypervisor; papi_exporter_read_seconds_total shows what the readings cost
The config is valid: 2 of 3 metrics available, 4 series, 12 descriptors in 12 groups.
"#;
    assert_eq!(Machine::sapphire_rapids().run(config, &["check"]).success(), expected);
}

#[test]
fn strict_fails_on_anything_unavailable() {
    let status = |machine: Machine| machine.run("metrics: [ipc]", &["check", "--strict"]).status;
    assert_eq!([status(Machine::sapphire_rapids()), status(Machine::guest())], [0, 1]);
}

#[test]
fn list_and_devices_print_tables() {
    let machine = Machine::neoverse_n1();
    let words = |arguments: &[&str]| {
        machine.run("", arguments).success().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let list = words(&["list", "ipc", "PAPI_REF_CYC"]);
    assert!(list.contains("ipc Instructions retired per core cycle PAPI_TOT_INS / PAPI_TOT_CYC"), "{list}");
    assert!(list.contains("not_implemented: armv8_pmuv3_0 lacks the event"), "{list}");
    let devices = words(&["devices"]);
    assert!(
        devices.contains("1 1 1 neoverse_n1 0-1 2-3") && devices.contains("l3u 32768 KiB 64 8 2"),
        "{devices}"
    );
    let typo = machine.run("", &["list", "PAPI_TOT_CYCLES"]);
    assert!(typo.status == 2 && typo.stderr.contains("did you mean PAPI_TOT_CYC?"), "{typo:?}");
}

#[test]
fn flags_stand_before_or_after_the_command() {
    let machine = Machine::zen4();
    let root = format!("--path.rootfs={}", machine.root().display());
    let run = |arguments: [&str; 2]| Output::of(Command::new(BINARY).args(arguments));
    assert_eq!(run([&root, "devices"]).success(), run(["devices", &root]).success());
    assert_eq!(run(["devices", "--no-such-flag"]).status, 2);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Output::of(
        Command::new(BINARY).args(["list", "--offline", "--format=json"]).stdout(Stdio::from(writer)),
    );
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
}

#[test]
fn each_way_of_being_refused_has_its_own_reason() {
    let plain = Access {
        paranoid: Some(2),
        perfmon: false,
        sys_admin: false,
        in_user_namespace: false,
        seccomp_filter: false,
    };
    let capable = Access { perfmon: true, ..plain };
    for (access, errno, reason, fix) in [
        (plain.clone(), libc::EACCES, Reason::NoCapability, "setcap cap_perfmon"),
        (Access { seccomp_filter: true, ..plain }, libc::EACCES, Reason::NoCapability, "setcap cap_perfmon"),
        (Access { in_user_namespace: true, ..capable }, libc::EACCES, Reason::NoCapability, "user namespace"),
        (
            Access { paranoid: Some(3), ..capable },
            libc::EACCES,
            Reason::Paranoid,
            "perf_event_paranoid=2, or grant CAP_SYS_ADMIN",
        ),
        (
            Access { paranoid: Some(4), ..plain },
            libc::EACCES,
            Reason::Paranoid,
            "perf_event_paranoid=2, and then",
        ),
        (Access { seccomp_filter: true, ..capable }, libc::EPERM, Reason::Seccomp, "profile"),
        (Access { seccomp_filter: true, ..capable }, libc::ENOSYS, Reason::Seccomp, "profile"),
        (capable.clone(), libc::EACCES, Reason::Denied, "SELinux"),
        (Access { paranoid: None, ..capable }, libc::ENOSYS, Reason::Denied, "CONFIG_PERF_EVENTS"),
    ] {
        let why = access.explain(errno);
        assert!(why.reason == reason && why.detail.contains(fix), "{access:?}: {why}");
    }
}
