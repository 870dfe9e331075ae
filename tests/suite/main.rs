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
mod hosts;
mod hotplug;
mod importing;
mod includes;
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
