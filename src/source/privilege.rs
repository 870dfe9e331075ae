//! Makes a capability effective only around the call that needs it. Capabilities belong to a thread, and
//! one that is not permitted is simply not raised.

use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

/// Leaves effective only those of `kept` that are permitted. The rest can be raised again.
pub fn limit_capabilities(kept: CapabilitySet) {
    if let Ok(sets) = capabilities(None) {
        _ = set_capabilities(None, CapabilitySets { effective: sets.permitted & kept, ..sets });
    }
}

/// Runs `action`, which reads files that may belong to another user.
pub fn with_file_access<T>(action: impl FnOnce() -> T) -> T {
    with(CapabilitySet::DAC_READ_SEARCH, action)
}

pub(super) fn with<T>(wanted: CapabilitySet, action: impl FnOnce() -> T) -> T {
    let lacking = capabilities(None).ok().filter(|sets| !sets.effective.contains(sets.permitted & wanted));
    let Some(before) = lacking else { return action() };
    let effective = before.effective | before.permitted & wanted;
    _ = set_capabilities(None, CapabilitySets { effective, ..before });
    let outcome = action();
    _ = set_capabilities(None, before);
    outcome
}

/// Tries `call` with `wanted`, and if the kernel refuses, with CAP_SYS_ADMIN too: Debian's and Ubuntu's
/// kernels ask for it, as do all before 5.8.
pub(super) fn with_least<T>(
    wanted: CapabilitySet,
    mut call: impl FnMut() -> std::io::Result<T>,
) -> std::io::Result<T> {
    match with(wanted, &mut call) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            with(wanted | CapabilitySet::SYS_ADMIN, call)
        }
        outcome => outcome,
    }
}
