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
    megabytes(process, "VmRSS:")
}

/// The resident memory that is not a file's, and so cannot be dropped or shared.
pub fn private_megabytes(process: u32) -> f64 {
    megabytes(process, "RssAnon:")
}

fn megabytes(process: u32, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    status.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0
        / 1e6
}
