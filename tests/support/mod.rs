//! What the test suite, the lab and the benchmarks share.
#![allow(dead_code, unused_imports, reason = "each of them uses a part")]

pub mod amd_gpu;
pub mod certificates;
pub mod cgroups;
pub mod collector;
pub mod fuzz;
pub mod live;
pub mod machine;
pub mod nvidia_double;
pub mod program;
pub mod scrape;
pub mod scripted;
pub mod setup;
pub mod usage;

pub use program::{Output, Server};
pub use scrape::Scrape;

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= expected.abs() * tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

/// Looks again and again until what it sees is as wanted, and fails after half a minute.
#[track_caller]
pub fn eventually<T: std::fmt::Debug>(mut look: impl FnMut() -> T, is_wanted: impl Fn(&T) -> bool) -> T {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(30);
    loop {
        let seen = look();
        if is_wanted(&seen) {
            return seen;
        }
        assert!(std::time::Instant::now() < deadline, "still {seen:?}");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
