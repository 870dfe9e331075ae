//! Why a number is absent.

use std::fmt;
use std::sync::Arc;

macro_rules! reasons {
    ($($variant:ident $label:literal $meaning:literal,)*) => {
        /// The values of the label `reason`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Reason {
            $(#[doc = $meaning] $variant,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)*
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}

reasons! {
    NoPmu "no_pmu" "the machine lacks the PMU that counts it",
    NotDefined "not_defined" "this CPU has no definition for it",
    NotImplemented "not_implemented" "the hardware or the kernel does not implement the event",
    BadEvent "bad_event" "the event's terms do not fit the PMU's format",
    NoDomain "no_domain" "the event cannot be counted in that domain alone",
    NoAttribute "no_attribute" "the kernel does not report an attribute that the formula uses",
    NoTracefs "no_tracefs" "tracefs is not mounted, or cannot be read",
    NoGpu "no_gpu" "the machine has no GPU",
    NoGpuLibrary "no_gpu_library" "there is an NVIDIA GPU, but libnvidia-ml.so.1 cannot be loaded",
    GpuDriver "gpu_driver" "the GPU's kernel driver is not loaded, or does not match its library",
    GpuDenied "gpu_denied" "the process may not use the GPU's device files",
    GpuLost "gpu_lost" "the GPU has fallen off the bus, needs a reset, or is in one",
    GpuTimeout "gpu_timeout" "the GPU's driver has given no value within `window`",
    GpuSuspended "gpu_suspended" "the GPU is suspended, and reading it would wake it",
    Paranoid "paranoid" "kernel.perf_event_paranoid is above 2, where CAP_PERFMON is not enough",
    NoCapability "no_capability" "the process lacks CAP_PERFMON",
    Seccomp "seccomp" "a seccomp filter refuses perf_event_open",
    Denied "denied" "a security module or kernel lockdown refuses perf_event_open",
    DescriptorLimit "descriptor_limit" "the limit on open files is too low",
    OpenFailed "open_failed" "the kernel refused the event for another cause, which the log gives",
    WouldMultiplex "would_multiplex" "its uncore events would take turns on the counters, which `default` never does; list it under `metrics`",
    NotPerWorkload "not_per_workload" "it counts for a whole core, unit or GPU, and not for a task",
    NoCgroup2 "no_cgroup2" "no cgroup v2 tree is mounted",
    NoBpf "no_bpf" "the BPF program is not allowed, or the kernel is too old for it",
    MapFull "map_full" "more cgroups ran during the last interval than the BPF program had room for",
    CpusExcluded "cpus_excluded" "the setting `cpus` leaves out CPUs that it needs",
    MixedCores "mixed_cores" "its formula or an attribute in it differs among the CPUs of one location",
    CpuOffline "cpu_offline" "a CPU is offline, or was during the last interval",
    Paused "paused" "it is paused, or was during the last interval",
    Starved "starved" "it got no hardware counter during the last interval",
    Implausible "implausible" "a busy CPU counted next to nothing, as when the hypervisor has no counter left for its guest",
    Reopened "reopened" "its counters were opened during the last interval",
    ReadFailed "read_failed" "the kernel gave an error or an impossible value",
    Undefined "undefined" "the formula divides by zero over this window",
}

/// A reason, and the particulars for a person to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub reason: Reason,
    pub detail: Arc<str>,
}

impl Reason {
    pub fn because(self, detail: impl Into<Arc<str>>) -> Unavailable {
        Unavailable { reason: self, detail: detail.into() }
    }

    /// Whether the process may not count at all, whatever the event.
    pub fn is_permission(self) -> bool {
        matches!(self, Self::Paranoid | Self::NoCapability | Self::Seccomp | Self::Denied)
    }

    /// Whether the operator can remove it, with the same hardware and config.
    pub fn is_fixable(self) -> bool {
        self.is_permission() || matches!(self, Self::NoTracefs | Self::DescriptorLimit | Self::OpenFailed)
    }

    /// Whether it is worth trying again later.
    pub fn may_pass(self) -> bool {
        self.is_fixable() || self == Self::CpuOffline
    }

    /// Of several reasons, the one with the lowest rank is most worth telling.
    pub fn rank(self) -> u8 {
        match self {
            _ if self.is_fixable() => 0,
            Self::NotDefined | Self::CpuOffline => 2,
            _ => 1,
        }
    }
}

impl From<Reason> for Unavailable {
    fn from(reason: Reason) -> Self {
        reason.because(reason.meaning())
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason.label(), self.detail)
    }
}
