//! What the exporter itself costs.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};

use crate::source::descriptor_limit;

#[derive(Clone, Copy, Debug, Default)]
pub struct Process {
    pub cpu_seconds: f64,
    pub resident_bytes: Option<f64>,
    pub descriptor_limit: f64,
    pub start_time: f64,
}

/// Make one at start-up.
pub struct ProcessMeter {
    statm: Option<File>,
    start_time: f64,
}

impl Default for ProcessMeter {
    fn default() -> Self {
        Self { statm: File::open("/proc/self/statm").ok(), start_time: unix_time() }
    }
}

impl ProcessMeter {
    pub fn read(&self) -> Process {
        let cpu = clock_gettime(ClockId::ProcessCPUTime);
        Process {
            cpu_seconds: (cpu.tv_sec as f64 * 1e9 + cpu.tv_nsec as f64) / 1e9,
            resident_bytes: self.resident_pages().map(|pages| pages * rustix::param::page_size() as f64),
            descriptor_limit: descriptor_limit() as f64,
            start_time: self.start_time,
        }
    }

    fn resident_pages(&self) -> Option<f64> {
        let mut buffer = [0; 128];
        let length = self.statm.as_ref()?.read_at(&mut buffer, 0).ok()?;
        str::from_utf8(&buffer[..length]).ok()?.split(' ').nth(1)?.parse().ok()
    }
}

pub fn unix_time() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// The Kubernetes node, in a pod that was told it.
pub fn node_name() -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    variable("K8S_NODE_NAME").or_else(|| variable("KUBERNETES_SERVICE_HOST").and(variable("NODE_NAME")))
}

/// A pod's own host name is the pod's.
pub fn host_name() -> String {
    node_name().unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into())
}
