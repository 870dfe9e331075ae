//! Tells apart the ways in which the kernel can forbid counting.

use std::path::Path;

use rustix::thread::{CapabilitySet, capabilities};

use crate::catalog::{Reason, Unavailable};
use crate::host::Folder;

const DROP_IN: &str = "/usr/share/papi-exporter/sys-admin.conf";

/// What decides whether this process may count on every CPU.
#[derive(Clone, Debug)]
pub struct Access {
    /// Absent on a kernel without perf events.
    pub paranoid: Option<i32>,
    pub perfmon: bool,
    pub sys_admin: bool,
    /// Capabilities do not count there.
    pub in_user_namespace: bool,
    pub seccomp_filter: bool,
}

impl Access {
    pub fn of_this_process() -> Self {
        let proc = Folder::new("/proc");
        let permitted = capabilities(None).map_or(CapabilitySet::empty(), |sets| sets.permitted);
        let maps_everyone = |map: String| map.split_whitespace().eq(["0", "0", "4294967295"]);
        let is_filter = |line: &str| line.split_whitespace().eq(["Seccomp:", "2"]);
        Self {
            paranoid: proc.parse("sys/kernel/perf_event_paranoid"),
            perfmon: permitted.contains(CapabilitySet::PERFMON),
            sys_admin: permitted.contains(CapabilitySet::SYS_ADMIN),
            in_user_namespace: proc.text("self/uid_map").is_some_and(|map| !maps_everyone(map)),
            seccomp_filter: proc.text("self/status").is_some_and(|status| status.lines().any(is_filter)),
        }
    }

    /// The cause of an EACCES, EPERM or ENOSYS from `perf_event_open`, and its fix.
    pub fn explain(&self, errno: i32) -> Unavailable {
        let Some(paranoid) = self.paranoid else {
            return Reason::Denied
                .because("this kernel has no perf events; boot one built with CONFIG_PERF_EVENTS");
        };
        let (perfmon, sys_admin) =
            (self.perfmon && !self.in_user_namespace, self.sys_admin && !self.in_user_namespace);
        let grant = match self.in_user_namespace {
            true => "run it outside this user namespace, where capabilities do not count".to_owned(),
            false => {
                format!("run it as root, or grant CAP_PERFMON: sudo setcap cap_perfmon=ep {}", program())
            }
        };
        // Those who installed it from the chart or a package have one thing to do.
        let shortcut = match Path::new(DROP_IN).exists() && errno == libc::EACCES {
            _ if std::env::var_os("K8S_NODE_NAME").is_some() => {
                "set the Helm chart's value sysAdmin=true; otherwise ".to_owned()
            }
            true => format!("for the service, install the drop-in {DROP_IN} as it says; otherwise "),
            false => String::new(),
        };
        match errno {
            // The kernel's own refusal is EACCES; a filter answers before the kernel is asked.
            libc::EPERM | libc::ENOSYS if self.seccomp_filter => Reason::Seccomp.because(format!(
                "a seccomp filter refuses perf_event_open; {shortcut}allow that call in the container's profile (Docker's and \
                 containerd's do with --cap-add PERFMON) or in the unit's SystemCallFilter="
            )),
            libc::EACCES if paranoid > 2 && !sys_admin => Reason::Paranoid.because(format!(
                "kernel.perf_event_paranoid is {paranoid}, and above 2 Debian's and Ubuntu's kernels ignore CAP_PERFMON; \
                 {shortcut}run: sudo sysctl kernel.perf_event_paranoid=2{}",
                if perfmon { ", or grant CAP_SYS_ADMIN".to_owned() } else { format!(", and then {grant}") }
            )),
            libc::EACCES if paranoid > 0 && !perfmon && !sys_admin => Reason::NoCapability.because(format!(
                "counting on every CPU needs CAP_PERFMON while kernel.perf_event_paranoid is {paranoid}; {grant}"
            )),
            _ => Reason::Denied.because(
                "the kernel refuses perf_event_open although the process has the privilege; look for a denial by \
                 SELinux, AppArmor or lockdown in the audit log or dmesg",
            ),
        }
    }
}

fn program() -> String {
    std::env::current_exe().map_or("papi-exporter".to_owned(), |path| path.display().to_string())
}
