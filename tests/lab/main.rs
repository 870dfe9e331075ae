//! Tests against real consumers and an emulated PMU. `tests/lab/run` prepares and starts them.

#[path = "../support/mod.rs"]
mod support;

mod consumers;
mod emulated_pmu;
mod otlp;
mod programs;
mod vm;
mod workloads;
