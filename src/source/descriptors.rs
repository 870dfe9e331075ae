//! The limit on open files: each event on each CPU takes one.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::CapabilitySet;

use super::privilege;
use crate::catalog::{Reason, Unavailable};

/// Never given to counters, so that the server can still accept a scrape and read sysfs.
const SPARE_DESCRIPTORS: usize = 32;
/// Asked for beyond the counters' need, for connections.
const HEADROOM: usize = 1024;

/// The soft limit.
pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Raises the limit as far as is needed and allowed. Returns how many descriptors counters may take.
pub fn reserve(wanted: usize) -> usize {
    let hard = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
    let comfortable = (wanted + HEADROOM) as u64;
    if descriptor_limit() < comfortable {
        // Raising the hard limit takes CAP_SYS_RESOURCE; without it, the soft limit goes up to the hard one.
        let set = |soft: u64| {
            setrlimit(Resource::Nofile, Rlimit { current: Some(soft), maximum: Some(soft.max(hard)) })
        };
        let _ = privilege::with(CapabilitySet::SYS_RESOURCE, || set(comfortable))
            .or_else(|_| set(hard.min(comfortable)));
    }
    usize::try_from(descriptor_limit()).unwrap_or(usize::MAX).saturating_sub(SPARE_DESCRIPTORS)
}

pub fn shortfall(wanted: Option<usize>) -> Unavailable {
    let need = wanted.map_or("more".to_owned(), |wanted| (wanted + SPARE_DESCRIPTORS).to_string());
    Reason::DescriptorLimit.because(format!(
        "the limit on open files is {}, and this config needs {need}; raise it with `ulimit -n`, LimitNOFILE= or \
         `--ulimit nofile`, or count fewer events or CPUs",
        descriptor_limit()
    ))
}
