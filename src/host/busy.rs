//! How long each CPU has been at work, by the kernel's own account.

use std::collections::HashMap;

use super::Folder;

/// From `/proc/stat`, whose columns are user, nice, system, idle, iowait, irq, softirq, steal, guest and guest_nice. The
/// first two include the last two, which the CPU's counters may not see.
pub fn busy_seconds(root: &Folder) -> HashMap<u32, f64> {
    let text = root.text("proc/stat").unwrap_or_default();
    let of_cpu = |line: &str| {
        let (cpu, columns) = line.strip_prefix("cpu")?.split_once(' ')?;
        let weights = [1.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, -1.0, -1.0];
        let ticks = columns
            .split(' ')
            .zip(weights)
            .map(|(ticks, weight)| Some(ticks.parse::<u64>().ok()? as f64 * weight));
        Some((
            cpu.parse().ok()?,
            ticks.sum::<Option<f64>>()? / rustix::param::clock_ticks_per_second() as f64,
        ))
    };
    text.lines().filter_map(of_cpu).collect()
}
