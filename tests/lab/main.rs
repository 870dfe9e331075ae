//! Tests against real consumers and an emulated PMU. `tests/lab/run` prepares and starts them.

#[path = "../support/mod.rs"]
mod support;

mod chart;
mod consumers;
mod dashboards;
mod emulated_pmu;
mod otlp;
mod packages;
mod programs;
mod vm;
mod workloads;
