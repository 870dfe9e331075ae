//! What the test suite, the lab and the benchmarks share.
#![allow(dead_code, unused_imports, reason = "each of them uses a part")]

pub mod program;
pub mod scrape;

pub use program::{Output, Server};
pub use scrape::Scrape;

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= expected.abs() * tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
