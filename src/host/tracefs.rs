//! Finds tracepoints.

use std::fs;
use std::io::ErrorKind;

use super::{Folder, Host, name_key};

/// The `events` folder of tracefs.
pub struct Tracefs(Folder);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TracefsError {
    NotMounted,
    Denied,
}

impl Host {
    pub fn tracefs(&self) -> Result<Tracefs, TracefsError> {
        let usual = self.root.join("sys/kernel/tracing/events");
        let under_debugfs = self.root.join("sys/kernel/debug/tracing/events");
        match fs::metadata(usual.path()) {
            Ok(_) => Ok(Tracefs(usual)),
            Err(_) if under_debugfs.path().is_dir() => Ok(Tracefs(under_debugfs)),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(TracefsError::Denied),
            Err(_) => Err(TracefsError::NotMounted),
        }
    }
}

impl Tracefs {
    /// The tracepoint's id, or `None` if this kernel has no such tracepoint.
    pub fn id(&self, subsystem: &str, name: &str) -> Result<Option<u64>, TracefsError> {
        let Some(event) = child(&self.0, subsystem).and_then(|folder| child(&folder, name)) else {
            return Ok(None);
        };
        match fs::read_to_string(event.join("id").path()) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(TracefsError::Denied),
            text => Ok(text.ok().and_then(|text| text.trim().parse().ok())),
        }
    }

    pub fn names_in(&self, subsystem: &str) -> Vec<String> {
        child(&self.0, subsystem).map(|folder| folder.entries()).unwrap_or_default()
    }
}

fn child(folder: &Folder, name: &str) -> Option<Folder> {
    Some(folder.join(name)).filter(|exact| exact.path().is_dir()).or_else(|| {
        let key = name_key(name);
        folder.entries().iter().find(|entry| name_key(entry) == key).map(|entry| folder.join(entry))
    })
}
