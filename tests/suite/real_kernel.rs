//! The real binary against the real kernel.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::support::program::fault_pages;
use crate::support::setup::{Setup, has_sys_admin, may_count, needs, paranoid};
use crate::support::{Output, Scrape, Server, assert_near};

fn before_exec(
    command: &mut Command,
    prepare: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) -> Output {
    // SAFETY: each caller's closure only makes system calls.
    Output::of(unsafe { command.pre_exec(prepare) })
}

fn succeeded(status: i32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Hides tracefs from the child, in a mount namespace of its own, or mounts it there.
fn with_tracefs(command: &mut Command, is_mounted: bool) -> Output {
    let kind = if is_mounted { c"tracefs" } else { c"tmpfs" };
    // SAFETY: the strings are static and end in a NUL.
    before_exec(command, move || unsafe {
        let (kind, none) = (kind.as_ptr(), std::ptr::null());
        succeeded(libc::unshare(libc::CLONE_NEWNS))?;
        succeeded(libc::mount(none, c"/".as_ptr(), none, libc::MS_REC | libc::MS_PRIVATE, none.cast()))?;
        libc::umount2(c"/sys/kernel/debug".as_ptr(), libc::MNT_DETACH);
        libc::umount2(c"/sys/kernel/tracing".as_ptr(), libc::MNT_DETACH);
        succeeded(libc::mount(kind, c"/sys/kernel/tracing".as_ptr(), kind, 0, none.cast()))
    })
}

fn kernel_faults() -> f64 {
    let vmstat = std::fs::read_to_string("/proc/vmstat").unwrap();
    vmstat.lines().find_map(|line| line.strip_prefix("pgfault ")).unwrap().parse().unwrap()
}

#[test]
fn twenty_thousand_page_faults_are_seen() {
    if !may_count() {
        return;
    }
    let setup = Setup::new("metrics: [page-faults:u]\nmin_age: 0s");
    let server = Server::start(&mut setup.command(&[]));
    let (kernel_before, before) = (kernel_faults(), server.scrape().sum("papi_page_faults_u_total"));
    fault_pages(20_000);
    let (seen, by_kernel) =
        (server.scrape().sum("papi_page_faults_u_total") - before, kernel_faults() - kernel_before);
    // Other tests fault too, so the upper bound is the kernel's own count.
    assert!((20_000.0..=by_kernel * 1.05).contains(&seen), "saw {seen}; the kernel counted {by_kernel}");
}

#[test]
fn once_counts_for_the_time_given() {
    if !may_count() {
        return;
    }
    let setup = Setup::new("metrics: [default, cpu-clock, share]\ndefine: {share: cpu_clock / seconds}");
    let scrape = Scrape::parse(&Output::of(&mut setup.command(&["once", "--duration=300ms"])).success());
    assert!(scrape.select("papi_cpu_clock_seconds_total").iter().all(|sample| sample.value >= 0.29));
    assert_near(scrape.sum("papi_share"), scrape.select("papi_context_switches_total").len() as f64, 0.1);
    assert!(scrape.sum("papi_context_switches_total") >= 1.0);
}

#[test]
fn what_is_missing_is_logged_once_in_one_line() {
    if !may_count() {
        return;
    }
    let setup = Setup::new("metrics: [page-faults, absent/a/, absent/b/]\nmin_age: 0s");
    let server = Server::start(&mut setup.command(&[]));
    (0..3).for_each(|_| assert_eq!(server.scrape().reason("page-faults"), ""));
    let (_, log) = server.terminate();
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("level=WARN")).collect();
    assert!(warnings.len() == 1 && warnings[0].contains("absent/a/, absent/b/ (no_pmu: "), "{log}");
}

#[test]
fn without_permission_the_server_stays_up_and_once_fails() {
    if !needs("kernel.perf_event_paranoid above 0", paranoid() > 0) {
        return;
    }
    let (reason, fix) = if paranoid() > 2 { ("paranoid", "sysctl") } else { ("no_capability", "setcap") };
    let setup = Setup::new("");
    let server = Server::start(&mut setup.unprivileged(&[]));
    let scrape = server.scrape();
    assert_eq!((scrape.sum("papi_metric_available"), scrape.reason("page-faults")), (0.0, reason));
    assert!(server.log().contains(fix), "{}", server.log());
    assert_eq!(Output::of(&mut setup.unprivileged(&["once"])).status, 1);
    let doctor = Output::of(&mut setup.unprivileged(&["doctor"]));
    assert!(doctor.status == 1 && doctor.stdout.contains(&format!("{reason}: ")), "{doctor:?}");
    assert_eq!(
        Output::of(&mut setup.unprivileged(&["list", "page-faults", "--format=json"])).json()[0]["reason"],
        reason
    );
}

#[test]
fn doctor_names_seccomp() {
    let instruction = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_perf_event_open as u32),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let output = before_exec(&mut Setup::new("").command(&["doctor"]), move || {
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
        // SAFETY: the program points at its four instructions for the length of the call.
        succeeded(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) })
    });
    assert!(output.status == 1 && output.stdout.contains("seccomp: "), "{output:?}");
}

#[test]
fn tracepoints_count_and_doctor_names_a_missing_tracefs() {
    if !needs("root", has_sys_admin()) {
        return;
    }
    let setup = Setup::new("metrics: [sched:sched_switch, context-switches]");
    let scrape =
        Scrape::parse(&with_tracefs(&mut setup.command(&["once", "--duration=200ms"]), true).success());
    let (traced, counted) =
        (scrape.sum("papi_sched_sched_switch_total"), scrape.sum("papi_context_switches_total"));
    assert!(traced >= 1.0 && traced <= counted + 16.0, "{traced} against {counted}");
    let doctor = with_tracefs(&mut setup.command(&["doctor"]), false);
    assert!(doctor.stdout.contains("PROBLEM  no_tracefs: tracefs is not mounted"), "{doctor:?}");
}

#[test]
fn the_descriptor_limit_is_raised_or_named() {
    let setup = Setup::new("");
    let limit = |current, maximum| {
        move || Ok(setrlimit(Resource::Nofile, Rlimit { current: Some(current), maximum })?)
    };
    let doctor = before_exec(&mut setup.unprivileged(&["doctor"]), limit(33, Some(33)));
    assert!(doctor.stdout.contains("descriptor_limit: the limit on open files is 33"), "{doctor:?}");
    if may_count() {
        let once = before_exec(
            &mut setup.command(&["once", "--duration=10ms"]),
            limit(6, getrlimit(Resource::Nofile).maximum),
        );
        let scrape = Scrape::parse(&once.success());
        assert!(
            scrape.reason("page-faults").is_empty()
                && !scrape.has("papi_metric_absent_series reason=descriptor_limit")
        );
    }
}
