//! The test suite, as one binary.

#[path = "../support/mod.rs"]
mod support;

use support::{machine, scripted};

mod amd_gpus;
mod bad_config;
mod catalog;
mod commands;
mod cost;
mod dashboards;
mod docs;
mod faults;
mod formulas;
mod fuzzing;
mod guests;
mod hardship;
mod heap;
mod hosts;
mod hotplug;
mod importing;
mod includes;
mod limits;
mod locations;
mod multiplexing;
mod names;
mod nvidia;
mod pausing;
mod pushing;
mod real_cgroups;
mod real_kernel;
mod reference;
mod reloading;
mod server;
mod simulation;
mod stages;
mod stat;
mod values;
mod vendor_events;
mod web;
mod workloads;

/// The same cases on every run.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(10137);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Runs `test` in a process of its own, and returns how that went. Within that process it returns nothing.
fn alone(test: impl FnOnce()) -> Option<support::Output> {
    if std::env::var_os("PAPI_TEST_IS_ALONE").is_some() {
        test();
        return None;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    Some(support::Output::of(command.env("PAPI_TEST_IS_ALONE", "1")))
}
