//! What a process costs.

use papi_exporter::host::Folder;

/// Of the threads that it has now.
pub fn cpu_microseconds(process: u32) -> f64 {
    let tasks = Folder::new(format!("/proc/{process}/task"));
    let nanoseconds =
        |task: &String| tasks.text(&format!("{task}/schedstat"))?.split(' ').next()?.parse::<f64>().ok();
    tasks.entries().iter().filter_map(nanoseconds).sum::<f64>() / 1e3
}

pub fn resident_megabytes(process: u32) -> f64 {
    let statm = std::fs::read_to_string(format!("/proc/{process}/statm")).unwrap();
    statm.split(' ').nth(1).unwrap().parse::<f64>().unwrap() * rustix::param::page_size() as f64 / 1e6
}
